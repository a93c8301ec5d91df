"""Rewrite the manual's generated parts: the API reference, and what its Python blocks print.

Run it with `make docs`. A `text` block that directly follows a `python` block is that one's output.
"""

from __future__ import annotations

import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r"^(?P<indent> *)```python\n(?P<code>.*?)^ *```\n(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
END_OF_BLOCK = "--- end of block ---"
NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?)")
TOLERANCE = 0.05  # Processors differ in last digits, and a fitted model magnifies that a little.


def code_of(path: Path) -> str:
    """An example's code, or a page's blocks as one script in which each line keeps its number."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    script = ""
    for block in BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start("code")) - script.count("\n"))
        script += re.sub(f"(?m)^{block['indent']}", "", block["code"])
        script += f"print({END_OF_BLOCK!r}, flush=True)\n"
    return script


def run(path: Path, folder: Path) -> list[str]:
    """Run a page or an example in `folder`, and return what each block printed."""
    script = path
    if path.suffix == ".md":
        script = folder / f"{path.stem}_page.py"
        script.write_text(code_of(path), encoding="utf-8")
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # LightGBM's threads otherwise spin while they wait, which is very slow on a busy machine.
    settings = {"PATH": search_path, "COLUMNS": "100", "OMP_WAIT_POLICY": "passive"}
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        timeout=900,
    )
    if done.returncode:
        raise RuntimeError(f"{path.name} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.split(f"{END_OF_BLOCK}\n")


def with_outputs(text: str, printed: list[str]) -> str:
    """The page, with each output that no longer agrees replaced by what was printed."""
    for block, output in reversed(list(zip(BLOCK.finditer(text), printed))):
        if block["output"] is not None and not agree(block["output"], output):
            output = re.sub(r"(?m) +$", "", output)
            text = text[: block.start("output")] + output + text[block.end("output") :]
    return text


def agree(shown: str, printed: str) -> bool:
    """Whether the words are the same, and the numbers nearly so."""
    ours, theirs = (NUMBER.split(" ".join(text.split())) for text in (shown, printed))
    return ours[::2] == theirs[::2] and all(map(_is_close, ours[1::2], theirs[1::2]))


def _is_close(shown: str, printed: str) -> bool:
    decimals = len(shown.partition(".")[2])
    last_digit = 1.5 * 10.0**-decimals if decimals else 0
    return math.isclose(float(shown), float(printed), rel_tol=TOLERANCE, abs_tol=last_digit)


def main() -> None:
    import reference

    reference.PAGE.write_text(reference.page(), encoding="utf-8")
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        if any(block["output"] is not None for block in BLOCK.finditer(text)):
            with tempfile.TemporaryDirectory() as folder:
                page.write_text(with_outputs(text, run(page, Path(folder))), encoding="utf-8")


if __name__ == "__main__":
    main()
