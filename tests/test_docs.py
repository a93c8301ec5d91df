"""Run the manual's code and the docstrings' examples, each in the environment that has its host."""

import doctest
import re
from importlib import import_module, metadata

import pytest
from refresh import PAGES, ROOT, agree, code_of, run, with_outputs

from lfe_plugins.transformations import TRANSFORMATIONS
from lfe_plugins.transformations.limits import transformation_names

EXAMPLES = sorted(ROOT.glob("examples/*.py"))
SOURCES = sorted({*ROOT.glob("adapters/**/*.py"), *ROOT.glob("lfe_plugins/**/*.py")})
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
HOSTS = {  # Module: distribution.
    "autogluon": "autogluon.tabular",
    "autosklearn": "auto-sklearn",
    "featuretools": "featuretools",
}
INSTALLED = {host for host, name in HOSTS.items() if any(metadata.distributions(name=name))}
STALE = "Run `make docs`, and read the diff."


def hosts_imported_by(code):
    return {host for host in HOSTS if re.search(rf"(?m)^\s*(from|import) [\w.]*\b{host}\b", code)}


def runs_here(path):
    code = code_of(path)
    return bool(code) and hosts_imported_by(code) == INSTALLED


def modules_with_examples():
    for path in SOURCES:
        parts = [
            part for part in path.relative_to(ROOT).with_suffix("").parts if part != "__init__"
        ]
        if ">>> " in path.read_text("utf-8") and set(HOSTS) & set(parts) == INSTALLED:
            yield ".".join(["lfe_plugins", *parts[parts[0] == "lfe_plugins" :]])


@pytest.mark.parametrize(
    "path", list(filter(runs_here, PAGES + EXAMPLES)), ids=lambda path: str(path.relative_to(ROOT))
)
def test_code_runs_and_prints_what_is_shown(path, tmp_path):
    text = path.read_text("utf-8")
    assert with_outputs(text, run(path, tmp_path)) == text, STALE


def test_only_last_digits_may_differ_from_what_is_shown():
    shown = "x0 - 0.709 * b  gains 0.01 on 12 rows"
    assert agree(shown, "x0 - 0.71 * b gains 0.02 on 12 rows")
    for old, new in [("x0", "x1"), ("-", "+"), ("0.709", "0.8"), ("12", "13"), ("rows", "rows 1")]:
        assert not agree(shown, shown.replace(old, new))
    page = "```python\na\n```\n\n```python\nb\n```\n\n```text\nold\n```\n"
    assert with_outputs(page, ["unshown\n", "new\n"]) == page.replace("old", "new")


@pytest.mark.parametrize("module", sorted(set(modules_with_examples())))
def test_docstrings_examples_hold(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = set(TRANSFORMATIONS)
    results = doctest.testmod(import_module(module), verbose=False)
    for name in set(TRANSFORMATIONS) - known:  # Later searches would try an example's class.
        del TRANSFORMATIONS[name]
    assert results.attempted and not results.failed


@pytest.mark.skipif(bool(INSTALLED), reason="The newest libraries' environment writes it.")
def test_the_reference_is_that_of_the_docstrings():
    assert import_module("reference").page() == REFERENCE, STALE


def test_the_reference_has_every_name_that_is_exported_or_shown():
    names = set(import_module("lfe_plugins").__all__) - {"__version__"}
    code = "\n".join(map(code_of, PAGES))
    for module, imported in re.findall(r"(?m)^from (lfe_plugins\S*) import (.+)", code):
        folder = ROOT / module.replace(".", "/")
        names.update(name for name in imported.split(", ") if not (folder / f"{name}.py").exists())
    assert names - set(re.findall(r"(?m)^### (\w+)", REFERENCE)) == set()


def test_every_transformation_is_explained():
    page = (ROOT / "docs" / "transformations.md").read_text("utf-8")
    assert [name for name in transformation_names() if f"`{name}`" not in page] == []


def test_all_code_has_an_environment():
    """The hosts cannot be installed together, so code that imports both would run nowhere."""
    assert [
        path.name for path in PAGES + EXAMPLES if len(hosts_imported_by(code_of(path))) > 1
    ] == []


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_pages_resolve():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {name}#{anchor}")
    assert broken == []
