"""The `lfe` command. Each subcommand is a module with HELP, add_arguments and run."""

from __future__ import annotations

import argparse
import csv
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from lfe_plugins import LFEError, __version__

COMMANDS = ("fit", "apply", "recommend", "sql", "train", "benchmark")
LONGEST_CELL = 2**24


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return the exit status."""
    argv = sys.argv[1:] if argv is None else argv
    named = [name for name in argv[:1] if name in COMMANDS]  # Then no other is imported.
    args = build_parser(named or COMMANDS).parse_args(argv)
    try:
        with _process_settings():
            args.run_command(args)
    except BrokenPipeError:  # As in `lfe ... | head`.
        return 141
    except (LFEError, OSError) as error:
        print(f"lfe {args.command}: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"lfe {args.command}: interrupted.", file=sys.stderr)
        return 130
    return 0


def build_parser(names: Sequence[str] = COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lfe", description="Learned feature engineering for tabular classification."
    )
    parser.add_argument("--version", action="version", version=f"lfe {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in names:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(command)
        command.set_defaults(run_command=module.run)
    return parser


def printable(text: str) -> str:
    """One line in which a file's text cannot pass for terminal commands."""
    line = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text.replace("\n", " "))
    encoding = sys.stdout.encoding or "utf-8"
    return line.encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def _process_settings() -> Iterator[None]:
    """Allow long cells, and unwind on SIGTERM as on Ctrl-C so that no temporary file is left."""
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    limit = csv.field_size_limit(LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(limit)
        signal.signal(signal.SIGTERM, handler)
