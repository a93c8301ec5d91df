"""A file's label, surveyed in one pass: the task that it poses, and the strata of a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lfe_plugins.errors import InputError
from lfe_plugins.files.notation import TextSource
from lfe_plugins.files.numerals import GLANCE, parse_numbers
from lfe_plugins.files.source import Part, Source
from lfe_plugins.files.totals import RunningSum
from lfe_plugins.table.cells import from_arrow
from lfe_plugins.table.kinds import MOSTLY
from lfe_plugins.table.numerals import MARKS
from lfe_plugins.table.scalars import NO_VALUE
from lfe_plugins.target.gate import FEW_CLASSES, MAX_CLASSES
from lfe_plugins.target.sampling import Tally, are_zero, numbers_in


@dataclass(frozen=True)
class Labels:
    source: Source
    name: str
    task: str
    counts: Counter  # The rows of each stratum.

    @classmethod
    def of(cls, source: Source, name: str, task: str, parts: Iterable[Part]) -> Labels:
        """Every row is checked, so a fault does not depend on which rows are sampled."""
        tally, running, stray, last_row = Tally(), RunningSum(), "", ""
        for part in parts:
            numbers = _numbers(source, part, name, task)
            numbers[np.isinf(numbers)] = np.nan
            no_number = np.isnan(numbers).all(axis=0)
            if not stray and no_number.any():
                stray = _stray(source, part, name, int(no_number.argmax()))
            if len(part.table):
                running.add(numbers[np.isnan(numbers).sum(axis=1).argmin()])
                last_row = source.where(part, -1)
            counted = task != "regression" and len(tally.classes) <= MAX_CLASSES
            tally += Tally.of(_present(source, part, name) if counted else None, numbers)
            if stray and (task == "regression" or len(tally.classes) > MAX_CLASSES):
                break
        if not tally.rows:
            raise InputError(f"{source.path} has no rows.")
        if stray and task == "regression":
            raise InputError(stray)
        if running.ends_in_total and not stray:
            raise InputError(
                f"{last_row}: {name!r} holds the sum of all the rows above, so this looks like a "
                "row of totals. Remove it or, if it is data, move it up."
            )
        mostly_numbers = tally.others <= (1 - MOSTLY) * tally.rows
        are_many = len(tally.classes) > FEW_CLASSES
        if stray and task == "auto" and mostly_numbers and (are_many or tally.fractions):
            otherwise = " If the labels are classes, pass --task classification."
            raise InputError(stray if are_many and tally.fractions else stray + otherwise)
        task = tally.task(task)
        return cls(source, name, task, tally.strata(task))

    @property
    def rows(self) -> int:
        return sum(self.counts.values())

    def strata(self, part: Part) -> np.ndarray:
        if self.task == "regression":
            return are_zero(_numbers(self.source, part, self.name, self.task))
        return _present(self.source, part, self.name)

    def classes(self, part: Part) -> np.ndarray:
        return _present(self.source, part, self.name, self.source.classes(part, self.name))


def _present(source: Source, part: Part, name: str, cells: pa.Array | None = None) -> np.ndarray:
    labels = from_arrow(source.labels(part, name) if cells is None else cells)
    refuse_missing(source, part, name, np.asarray(pd.isna(labels)))
    return np.asarray(labels)


def _numbers(source: Source, part: Part, name: str, task: str) -> np.ndarray:
    """The labels as `Tally` takes them. In text, the decimal mark is not settled yet."""
    is_text = part.table[name].type in (pa.string(), pa.large_string())
    # Parquet has types, so its text is classes unless the user says otherwise.
    if not (isinstance(source, TextSource) or (is_text and task == "regression")):
        return numbers_in(_present(source, part, name))
    text = pc.utf8_trim_whitespace(part.table[name].combine_chunks())
    # Numbers with one mark are mostly not numbers with the other, and are slow to fail as such.
    glanced = {mark: parse_numbers(text[:GLANCE], mark).null_count for mark in MARKS}
    readings: list[np.ndarray] = []
    for mark in sorted(MARKS, key=glanced.__getitem__):
        readings.append(parse_numbers(text, mark).to_numpy(zero_copy_only=False))
        if max(glanced.values()) and not np.isnan(readings[0]).any():
            break
    return np.stack(readings)


def _stray(source: Source, part: Part, name: str, row: int) -> str:
    value = part.table[name][row].as_py()
    cell = "" if value is None else str(value).strip()
    if cell.lower() in NO_VALUE:
        return f"{source.where(part, row)}: {_missing(name)}"
    return f"{source.where(part, row)}: {name!r} holds {cell[:40]!r}, which is not a number."


def refuse_missing(source: Source, part: Part, name: str, missing: np.ndarray) -> None:
    refuse(source, part, missing, _missing(name))


def refuse(source: Source, part: Part, faulty: np.ndarray, problem: str) -> None:
    if faulty.any():
        raise InputError(f"{source.where(part, int(faulty.argmax()))}: {problem}")


def _missing(name: str) -> str:
    return f"{name!r} is missing. Fill it in, or remove such rows."
