"""The text behind a column's values. It is parsed only when a feature asks, and each cell once."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from lfe_plugins.table.strings import Strings, strings_of

Result = TypeVar("Result")

SHARED_CELLS = 2**16  # With more distinct cells, a few rows parse only their own.
GLANCE = 300  # Texts, and the letters of each.


class Corpus:
    """A column's distinct cells, or those at the positions `wanted`, and what was made of them."""

    def __init__(self, cells: Any, wanted: np.ndarray | None = None) -> None:
        self._cells, self._wanted = cells, wanted
        self._made: dict[Hashable, Any] = {}

    def __len__(self) -> int:
        return len(self._cells if self._wanted is None else self._kept)

    def for_rows(self, codes: np.ndarray) -> Corpus:
        size = len(self._cells if self._wanted is None else self._wanted)
        return self if size <= max(SHARED_CELLS, 2 * len(codes)) else Corpus(self._cells, codes)

    @cached_property
    def strings(self) -> Strings:
        return strings_of(self._cells if self._wanted is None else self._cells.take(self._kept))

    @cached_property
    def glance(self) -> list[str]:
        """The starts of some of the texts, from all over the column."""
        some = np.arange(0, len(self), 1 + len(self) // GLANCE)
        cells = self._cells.take(some if self._wanted is None else self._kept[some])
        return list(filter(None, strings_of(cells).head(GLANCE).tolist()))

    def made(self, key: Hashable, make: Callable[[Strings], Result]) -> Result:
        if key not in self._made:
            self._made[key] = make(self.strings)
        return self._made[key]

    def locate(self, codes: np.ndarray) -> np.ndarray:
        if self._wanted is None:
            return codes
        return np.where(codes < 0, -1, np.searchsorted(self._kept, codes))

    @cached_property
    def _kept(self) -> np.ndarray:
        assert self._wanted is not None
        return np.unique(self._wanted[self._wanted >= 0])


class Texts(np.ndarray):
    """A column's values, which also know each row's text. So does any selection of its rows."""

    corpus: Corpus | None = None  # It is None for whatever else is computed from the values.
    codes: np.ndarray

    def __getitem__(self, rows: Any) -> Any:
        values = super().__getitem__(rows)
        if self.corpus is not None and values.ndim == 1:
            values.codes = self.codes[rows]
            values.corpus = self.corpus.for_rows(values.codes)
        return values

    def __array_wrap__(self, array: np.ndarray, *_: Any) -> Any:  # type: ignore[override]
        return np.asarray(array)[()]

    def __reduce__(self) -> Any:
        plain = np.asarray(self)
        if self.corpus is None:
            return plain.__reduce__()
        return with_texts, (plain, Corpus(self.corpus._cells), self.codes)

    @property
    def source(self) -> Corpus:
        assert self.corpus is not None
        return self.corpus

    def positions(self) -> np.ndarray:
        """Of each row's text among the corpus's strings, or -1 if it is missing."""
        if "_positions" not in vars(self):
            known = self.source.made("known", _positions_of_known)
            self._positions = known[self.source.locate(self.codes)]
        return self._positions

    def spread(self, values: np.ndarray) -> np.ndarray:
        """For each row, the value of its text, or NaN. The last axis of `values` is the texts."""
        extended = np.empty((*values.shape[:-1], values.shape[-1] + 1))
        extended[..., :-1], extended[..., -1] = values, np.nan
        return extended.take(self.positions(), -1)


def with_texts(values: np.ndarray, corpus: Corpus, codes: np.ndarray) -> Texts:
    texts = values.view(Texts)
    texts.corpus, texts.codes = corpus.for_rows(codes), codes
    return texts


def _positions_of_known(strings: Strings) -> np.ndarray:
    positions = np.arange(len(strings.lengths) + 1)
    positions[-1] = -1
    positions[:-1][strings.lengths == 0] = -1
    return positions
