"""A slip in an output's name must not cost the user a file."""

from __future__ import annotations

import os
import re
from pathlib import Path

from lfe_plugins._utils.atomic import would_replace
from lfe_plugins.errors import InputError

# What the start of each kind of output holds, in every release.
SIGNS = {
    "a recipe": rb'"format":\s*"lfe-recipe"',
    "a report": rb"(?s)<!doctype html>.*default-src 'none'",
    "a query": rb"\A(--.*\n|\s)*(WITH|SELECT)\s",
    "recommender weights": rb"(?s)\APK.{28}header\.npy",
}
SIGN_BYTES = 4096


def refuse_overwriting(output: str, *others: str) -> None:
    """Refuse an output that is one of the command's other files."""
    for other in others:
        if os.path.realpath(output) == os.path.realpath(other) or (
            os.path.isfile(output) and os.path.isfile(other) and os.path.samefile(output, other)
        ):
            raise InputError(f"Writing {output} would overwrite {other}. Choose another name.")


def refuse_replacing_other_than(kind: str, output: str | Path) -> None:
    """An output may replace an earlier one of its kind, or an empty file, and nothing else."""
    if not would_replace(output):
        return
    with open(output, "rb") as file:
        start = file.read(SIGN_BYTES)
    if start and not re.search(SIGNS[kind], start):
        raise InputError(
            f"Writing {kind} would overwrite {output}, which holds something else. "
            "Choose another name, or remove that file first."
        )
