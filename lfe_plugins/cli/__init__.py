"""The `lfe` command. Each subcommand is a module with HELP, add_arguments and run."""

from __future__ import annotations

import argparse
import csv
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from typing import Any

from lfe_plugins import LFEError, __version__
from lfe_plugins.errors import FormulaError, InputWarning

COMMANDS = ("fit", "apply", "select", "recommend", "sql", "train", "benchmark")
LONGEST_CELL = 2**24
STOP_SIGNALS = ("SIGTERM", "SIGHUP", "SIGQUIT")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand and return the exit status."""
    argv = sys.argv[1:] if argv is None else argv
    named = [name for name in argv[:1] if name in COMMANDS]  # Then no other is imported.
    name = " ".join(["lfe", *named])
    try:
        with _process_settings(), _plain_warnings(name):
            args = build_parser(named or COMMANDS).parse_args(argv)
            args.run_command(args)
    except BrokenPipeError:  # As in `lfe ... | head`.
        return 141
    except (LFEError, OSError) as error:
        lines = str(error).rsplit("\n", 2 * isinstance(error, FormulaError))
        print(f"{name}:", "\n".join(map(printable, lines)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{name}: interrupted.", file=sys.stderr)
        return 130
    return 0


def build_parser(names: Sequence[str] = COMMANDS) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lfe", description="Learned feature engineering for tables."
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
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return line.encode(encoding, "backslashreplace").decode(encoding)


@contextmanager
def _plain_warnings(name: str) -> Iterator[None]:
    """Warnings about the user's data are one line each, however many parts of a file raise them."""
    show_other, shown = warnings.showwarning, set()

    def show(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
        if not issubclass(category, InputWarning):
            show_other(message, category, *where, **more)
        elif str(message) not in shown:
            shown.add(str(message))
            print(f"{name}: warning: {printable(str(message))}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", InputWarning)
        warnings.showwarning = show
        yield


@contextmanager
def _process_settings() -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(csv.field_size_limit, csv.field_size_limit(LONGEST_CELL))
        # Unwind as on Ctrl-C, so that no temporary file is left. Under nohup, SIGHUP stays ignored.
        for number in signal.Signals:
            if number.name in STOP_SIGNALS and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        if sys.stdout is None:  # It was closed, so every write must fail.
            closed = stack.enter_context(open(os.open(os.devnull, os.O_RDONLY), "w"))
            stack.enter_context(redirect_stdout(closed))
        # Python's own stdout, if unbuffered, drops the rest of a short write. This one raises.
        if (own := sys.__stdout__) and sys.stdout == own:
            own.flush()
            stream = stack.enter_context(
                open(own.fileno(), "w", 1, own.encoding, own.errors, closefd=False)
            )
            stack.enter_context(redirect_stdout(stream))
        yield
