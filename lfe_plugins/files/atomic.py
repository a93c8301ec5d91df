"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lfe_plugins.errors import InputError


@contextmanager
def atomic_path(path: str | os.PathLike) -> Iterator[Path]:
    """A temporary path, with the same suffix, that replaces `path` if the block succeeds."""
    given = Path(path)
    if given.is_dir():
        raise InputError(f"Cannot write {given}: it is a folder. Name a file.")
    if given.exists() and not given.is_file():
        yield given  # A pipe or a device, such as /dev/stdout, must never be replaced.
        return
    final = given.resolve()
    temporary = final.with_name(f".lfe-{secrets.token_hex(6)}{given.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {given}: {error.strerror}.") from error
    try:
        if final.exists():
            shutil.copymode(final, temporary)
        yield temporary
        os.replace(temporary, final)
    finally:
        temporary.unlink(missing_ok=True)
