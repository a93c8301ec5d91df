"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lfe_plugins.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """A temporary path, with the same suffix, that replaces `path` if the block succeeds.

    A pipe, a device or an open descriptor, such as /dev/stdout, is written to and never replaced.
    """
    given = Path(path)
    if given.is_dir():
        raise InputError(f"Cannot write {given}: it is a folder. Name a file.")
    if given.exists() and not given.is_file():
        yield given
        return
    descriptor = _descriptor(given)
    with _replacing(given) if descriptor is None else _appending(given, descriptor) as temporary:
        yield temporary


def would_replace(path: str | os.PathLike) -> bool:
    """Whether `atomic_path` would put the output in the place of an existing file."""
    return Path(path).is_file() and _descriptor(Path(path)) is None


def _descriptor(path: Path) -> int | None:
    """The number of the open file that a name such as /dev/stdout stands for."""
    if not path.exists():
        return None
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / os.readlink(path)
    return int(path.name)


@contextmanager
def _replacing(given: Path) -> Iterator[Path]:
    final = Path(os.path.realpath(given))
    if final.exists() and not os.access(final, os.W_OK):
        raise InputError(f"Cannot write {given}: it is read-only.")
    temporary = final.with_name(f".lfe-{secrets.token_hex(6)}{given.suffix}")
    try:
        try:
            temporary.touch(exist_ok=False)
        except OSError as error:
            raise InputError(f"Cannot write {given}: {error.strerror}.") from error
        if final.exists():
            shutil.copymode(final, temporary)
        yield temporary
        os.replace(temporary, final)
    finally:
        if os.path.exists(temporary):
            temporary.unlink()


@contextmanager
def _appending(given: Path, descriptor: int) -> Iterator[Path]:
    """Opening the name again would empty the file that the shell opened with >>."""
    with tempfile.TemporaryDirectory(prefix="lfe-") as folder:
        temporary = Path(folder, given.name)
        temporary.touch()
        yield temporary
        with temporary.open("rb") as written, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(written, stream)
