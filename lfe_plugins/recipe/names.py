"""Names for new columns: readable, unique, and accepted by models, databases and spreadsheets."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from lfe_plugins.recipe.steps import Plan

MAX_NAME = 60  # PostgreSQL cuts names at 63 bytes.
SPELT = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "is", "!=": "is not"}


def output_names(plan: Plan, classes: Sequence[str], slots: Sequence[int]) -> list[str]:
    """Each slot's formula in plain characters. Folds are left out, as `for_new_rows` drops them."""
    names = [column.name for column in plan.columns]
    spelt = {name for name in names if _plain(name) == name}
    plain = [name if _plain(name) == name else _numbered(_plain(name), spelt) for name in names]
    formulas = plan.for_new_rows().formulas(classes, plain) if slots else {}
    own = [column.name for column in plan.columns if not column.derived]
    taken = {name.lower() for name in (*own, *map(_plain, own))}
    return [_numbered(_stem(formulas[slot]), taken, str.lower) for slot in slots]


def _plain(text: str) -> str:
    """Without what LightGBM and XGBoost refuse in a name, or would rewrite."""
    text = re.sub(r" ([<>]=?|[=!]=) ", lambda sign: f" {SPELT[sign[1]]} ", text)
    text = re.sub(r" ([-+*/]|\*\*) ", r"\1", text).replace(", ", "&")
    return re.sub(r"""[\s,:;\[\]{}"'`<>\\\x00-\x1f]+""", "_", text)


def _stem(formula: str) -> str:
    """Short enough for a database, and never a spreadsheet formula."""
    stem = re.sub(r"^(?=[-=+@])", "_", _plain(formula.replace('"', "")))
    if len(stem.encode()) > MAX_NAME:
        return stem.encode()[: MAX_NAME - 5].decode(errors="ignore") + "...)"
    return stem


def _numbered(stem: str, taken: set[str], key: Callable[[str], str] = str) -> str:
    name, copies = stem, 1
    while key(name) in taken:
        copies += 1
        name = f"{stem}_{copies}"
    taken.add(key(name))
    return name
