"""The API reference, from the docstrings.

The source is read and not imported, because the adapters' hosts cannot be installed together.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import griffe

PAGE = Path(__file__).with_suffix(".md")
# Each section's names, below `lfe_plugins`. A star stands for a module's `__all__`.
SECTIONS = {
    "Fitting and applying": ["LFETransformer", "Recipe", "files.*"],
    "What a fit returns": [
        "verdict.Verdict",
        "report.Report",
        "verdict.Findings",
        "verdict.Pick",
        "recipe.Output",
        "table.Column",
    ],
    "The paper's method": ["recommend", "Paradigm"],
    "Your own transformations": ["Transformation", "transformations.Stored"],
    "Adapters": [
        "adapters.lightgbm.*",
        "adapters.featuretools.*",
        "adapters.autogluon.*",
        "adapters.autosklearn.*",
    ],
    "Training a recommender": [
        "training.corpus.list_tables",
        "training.classifiers.label_tables",
        "training.classifiers.fit_weights",
        "training.paper_labels.Limits",
        "parallel.Runner",
        "recommender.load_weights",
    ],
    "Errors": [
        "LFEError",
        "errors.InputError",
        "errors.InputTypeError",
        "errors.RecipeError",
        "errors.WeightsError",
        "errors.InputWarning",
    ],
}
# Where a class also has documented members that only the package calls: those that users do.
MEMBERS = {
    "Column": "",
    "LFELGBMClassifier": "fit add_features predict_proba decision_function importances_",
    "Recipe": "names stored holds_rows transform features select for_new_rows to_sql save load "
    "to_json from_json",
    "Runner": "",
    "Transformation": "apply fit sql stores check candidates formula",
}
NOT_CONSTRUCTED = {
    "Column",
    "Findings",
    "Output",
    "Paradigm",
    "Pick",
    "Recipe",
    "Report",
    "Transformation",
    "Verdict",
}


def page() -> str:
    parts = ["# API reference", "`make docs` writes this page from the docstrings."]
    parts.append("\n".join(f"- {title}: {_links(title)}" for title in SECTIONS))
    for title in SECTIONS:
        parts.append(f"## {title}")
        for module, each in public(title):
            parts += [f"### {each.name}", f"In `{module}`.", *_described(each, each.name)]
            for member in members(each):
                parts += [f"#### {each.name}.{member.name}", *_described(member, member.name)]
    return "\n\n".join(parts) + "\n"


def public(title: str) -> Iterator[tuple[str, Any]]:
    """A section's objects, each with the module to import it from."""
    for path in SECTIONS[title]:
        home, _, name = f"lfe_plugins.{path}".rpartition(".")
        module = _package().modules_collection[home]
        yield from ((home, module[str(n)]) for n in (module.exports if name == "*" else [name]))


def members(each: Any) -> list[Any]:
    if each.name in MEMBERS:
        return [each[name] for name in MEMBERS[each.name].split()]
    return [m for name, m in each.members.items() if m.docstring and not name.startswith("_")]


@cache
def _package() -> Any:
    return griffe.load("lfe_plugins", search_paths=[PAGE.parents[1]], allow_inspection=False)


def _links(title: str) -> str:
    return ", ".join(f"[`{each.name}`](#{each.name.lower()})" for _, each in public(title))


def _described(each: Any, name: str) -> Iterator[str]:
    is_called = each.is_function or (each.is_class and "__init__" in each.members)
    if is_called and name not in NOT_CONSTRUCTED:
        yield f"```py\n{_signature(name, each.parameters)}\n```"
    if not each.docstring:
        raise ValueError(f"{each.path} is public, and needs a docstring.")
    summary, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", each.docstring.value)
    yield summary
    for heading, body in zip(sections[::2], sections[1::2]):
        yield f"**{heading}**"
        if heading == "Examples":
            yield "```pycon\n" + re.sub(r" *# doctest: .*", "", body) + "\n```"
        elif heading in ("Parameters", "Attributes", "Returns", "Raises"):
            yield "\n".join(map(_item, re.split(r"\n(?=\S)", body)))
        else:
            yield body


def _item(entry: str) -> str:
    head, _, text = entry.partition("\n")
    name, _, kind = head.partition(" : ")
    label = f"- `{name}`" + (f" ({kind})" if kind else "")
    return f"{label}: {' '.join(text.split())}" if text.strip() else label


def _signature(name: str, parameters: Any) -> str:
    kinds, texts = griffe.ParameterKind, []
    for parameter in parameters:
        stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
        if parameter.kind is kinds.keyword_only and not any(t.startswith("*") for t in texts):
            texts.append("*")
        default = "" if stars or parameter.default is None else f"={parameter.default}"
        if parameter.name not in ("self", "cls", "_"):
            texts.append(f"{stars}{parameter.name}{default}".replace("'", '"'))
    line = f"{name}({', '.join(texts)})"
    return line if len(line) <= 100 else f"{name}(\n" + "".join(f"    {t},\n" for t in texts) + ")"
