"""Arguments that the commands which read users' files share."""

from __future__ import annotations

import argparse
import os
import re
import sys
from contextlib import suppress
from dataclasses import fields
from datetime import datetime, timezone
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lfe_plugins.files.past import FilePast
    from lfe_plugins.files.source import Source
    from lfe_plugins.recipe import Recipe


def add_recipe_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", help="from lfe fit or Recipe.save")
    add("--for-new-rows", action="store_true", help="plain lookups; never for training rows")


def load_recipe(args: argparse.Namespace) -> Recipe:
    from lfe_plugins.recipe import Recipe

    recipe = Recipe.load(args.recipe)
    return recipe.for_new_rows() if args.for_new_rows else recipe


def add_history_arguments(parser: argparse.ArgumentParser, default: str = "") -> None:
    add = parser.add_argument_group("the past, for history features").add_argument
    whole = f"repeatable; together, the whole past{default}"
    add("--history", action="append", default=[], metavar="FILE", help=whole)
    add("--history-labels", metavar="COLUMN", help="its labels, if not under the target's name")


def open_past(args: argparse.Namespace) -> FilePast | None:
    from lfe_plugins.files.past import FilePast

    # A file that is named twice must not be counted twice.
    paths = {os.path.realpath(path): path for path in args.history}
    sources = [open_input(path, args) for path in paths.values()]
    return FilePast(sources, args.history_labels, shows_progress(args)) if sources else None


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="no progress bar or summary")
    add = parser.add_argument_group("CSV options, for when a file leaves doubt").add_argument
    add("--encoding", type=_encoding, default="utf-8", help="default: utf-8")
    add("--delimiter", type=_delimiter, metavar="CHARACTER", help=r"such as ';' or '\t'")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add("--date-format", type=_date_format, metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--header-line", type=positive, metavar="N", help="the line that holds the column names")
    add("--no-header", dest="header", action="store_false", help="call the columns x0, x1, ...")


def open_input(path: str, args: argparse.Namespace) -> Source:
    from lfe_plugins.files.delimited import CsvOptions
    from lfe_plugins.files.opening import open_source

    options = {field.name: getattr(args, field.name) for field in fields(CsvOptions)}
    return open_source(path, CsvOptions(**options))


def shows_progress(args: argparse.Namespace) -> bool:
    return not args.quiet and sys.stderr.isatty()


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a text encoding") from None
    return text


def _date_format(text: str) -> str:
    """A format that can read nothing would silently leave the dates as text."""
    with suppress(ValueError, re.error):
        if "%" in text and datetime.strptime(datetime.now(timezone.utc).strftime(text), text):
            return text
    raise argparse.ArgumentTypeError(f"{text!r} is not a strptime format, such as %d/%m/%Y")


def _delimiter(text: str) -> str:
    text = "\t" if text in (r"\t", "tab") else text
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character that can separate cells")
    return text
