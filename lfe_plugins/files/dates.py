"""Which form each of a file's date columns is in, and their cells as timestamps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from lfe_plugins.table import Column
from lfe_plugins.table.dates import FORMS, ISO, best_forms, days_in, disputed, is_written_in
from lfe_plugins.table.kinds import Datetime
from lfe_plugins.table.reader import Doubt

# The named columns' text in each of the file's parts.
Scan = Callable[[Sequence[str]], Iterator[Mapping[str, pa.Array]]]


class DateForms:
    """Each part that is read narrows down the forms that a column can be in."""

    def __init__(self, given: str | None, scan: Scan) -> None:
        self.given, self._scan = given or ISO, scan
        self._fitted: dict[str, str] = {}
        self._possible: dict[str, list[str]] = {}

    def expect(self, name: str, fitted: str = ISO) -> None:
        if name not in self._possible:
            self._fitted[name] = fitted
            self._possible[name] = list(dict.fromkeys([ISO, self.given, fitted, *FORMS]))

    def days(self, name: str, text: pa.Array) -> dict[str, str]:
        return days_in(text.unique().to_pylist(), self.given or self._fitted.get(name, ISO))

    def choose(self, name: str, days: dict[str, str]) -> str:
        """By the option, the column's cells, the other columns' or the recipe, in that order."""
        forms = self._possible[name] = best_forms(days, self._possible[name])[0]
        if self.given and self.given in forms and any(is_written_in(d, self.given) for d in days):
            forms = self._possible[name] = [self.given]
        if disputed(days, forms):
            self._look_ahead(name, days)
            forms = self._possible[name]
        if day := disputed(days, forms):
            # A column that is as it was at fit says nothing new about another.
            proven = {
                some[0]
                for other, some in self._possible.items()
                if len(some) == 1 and (some[0] != self._fitted[other] or not self._fitted[name])
            }
            for likely in (proven, [self._fitted[name]]):
                forms = [form for form in forms if form in likely] or forms
            if disputed(days, forms):
                options = " or ".join(f"--date-format {form}" for form in forms)
                raise Doubt(
                    f"the order of day, month and year in {days[day]!r} in column {name!r} is "
                    f"unclear. Pass {options}"
                )
            self._possible[name] = forms
        return forms[0]

    def _look_ahead(self, name: str, days: dict[str, str]) -> None:
        for texts in self._scan(list(self._possible)):
            for other, text in texts.items():
                forms, unread = best_forms(self.days(other, text), self._possible[other])
                if not unread:
                    self._possible[other] = forms
            if not disputed(days, self._possible[name]):
                return


def plain_iso(values: pa.Array) -> pa.Array | None:
    """Timestamps, if every cell is ISO 8601 without an offset. Arrow reads those far faster."""
    try:
        return values.cast(pa.timestamp("us"))
    except pa.ArrowInvalid:
        return None


def timestamps(text: pa.Array, column: Column, zone: str | None) -> pa.Array:
    encoded = text.dictionary_encode()
    seconds = np.array(list(map(Datetime(column).read_cell, encoded.dictionary.to_pylist())), float)
    micro = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(micro, pa.timestamp("us", zone), mask=np.isnan(seconds)).take(encoded.indices)
