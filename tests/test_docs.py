"""Run the manual's Python blocks and the examples, each in the environment that has its host."""

import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
HOSTS = {"autosklearn": "auto-sklearn", "featuretools": "featuretools"}  # Module: distribution.


def code_of(path):
    """A page's Python blocks as one script, in which each line keeps its number."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    script = ""
    for block in re.finditer(r"^( *)```python\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL):
        script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n"))
        script += re.sub(f"(?m)^{block[1]}", "", block[2])
    return script


def hosts_imported_by(code):
    return {host for host in HOSTS if re.search(rf"(?m)^\s*(from|import) [\w.]*\b{host}\b", code)}


def installed_hosts():
    return {host for host, name in HOSTS.items() if any(metadata.distributions(name=name))}


def runs_here(path):
    code = code_of(path)
    return bool(code) and hosts_imported_by(code) == installed_hosts()


@pytest.mark.parametrize(
    "path", list(filter(runs_here, PAGES + EXAMPLES)), ids=lambda path: str(path.relative_to(ROOT))
)
def test_code_runs(path, tmp_path):
    script = path
    if path.suffix == ".md":
        script = tmp_path / f"{path.stem}_page.py"
        script.write_text(code_of(path), encoding="utf-8")
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env={**os.environ, "PATH": search_path},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_all_code_has_an_environment():
    """The hosts cannot be installed together, so code that imports both would run nowhere."""
    assert [
        path.name for path in PAGES + EXAMPLES if len(hosts_imported_by(code_of(path))) > 1
    ] == []


def test_links_between_pages_resolve():
    broken = [
        f"{page.relative_to(ROOT)}: {target}"
        for page in PAGES
        for target in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[^)]*)?\)", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []
