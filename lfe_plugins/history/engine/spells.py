"""Values that each count for a stretch of queries, for when the past is no single range.

That is so where events stop counting in another order than they began, or change their value.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lfe_plugins.history.engine.loops import Loop, helper
from lfe_plugins.history.engine.summaries import WIDTH, numbered, summarise_spells

DISTINCT, MODE, MIDDLE = range(3)


@dataclass(frozen=True, eq=False)
class Spells:
    """Each value counts for the queries from its `first` up to its `end`, which must be later.

    Codes are whole numbers from 0, with -1 for a missing value, in results too.

    Examples
    --------
    >>> spells = Spells.of(first=np.array([0, 1]), end=np.array([3, 2]), size=3)
    >>> spells.aggregates(["sum"], np.array([1.0, 10.0])).tolist()
    [[1.0, 11.0, 1.0]]
    """

    size: int  # How many queries there are.
    rows: np.ndarray  # Where each sorted spell's value is.
    first: np.ndarray
    end: np.ndarray

    @classmethod
    def of(cls, first: np.ndarray, end: np.ndarray, size: int) -> Spells:
        rows = np.argsort(first * (size + 1) + end, kind="stable")
        return cls(size, rows, first[rows], end[rows])

    def where(self, kept: np.ndarray) -> Spells:
        """Without some of the spells. Values are still given for all."""
        kept = kept[self.rows]
        return Spells(self.size, self.rows[kept], self.first[kept], self.end[kept])

    def count(self) -> np.ndarray:
        """How many spells there are, with a value or not."""
        begun, ended = (np.bincount(at, minlength=self.size + 1) for at in (self.first, self.end))
        return np.cumsum(begun - ended)[:-1]

    def aggregates(self, statistics: Sequence[str], values: np.ndarray) -> np.ndarray:
        """As `Ranges.aggregates`."""
        out, tree = np.empty((len(statistics), self.size)), np.zeros((2 * self.size, WIDTH))
        values, steps = values[self.rows].astype(np.float64, copy=False), len(self.rows) + len(tree)
        summarise_spells(steps, values, self.first, self.end, numbered(statistics), out, tree)
        return out

    def distinct(self, codes: np.ndarray) -> np.ndarray:
        return self._tallied(DISTINCT, codes)[0]

    def mode(self, codes: np.ndarray) -> np.ndarray:
        """The commonest code; of several, the least."""
        return self._tallied(MODE, codes)[0]

    def median(self, values: np.ndarray) -> np.ndarray:
        ordered, codes = np.unique(values, return_inverse=True)
        middle = self._tallied(MIDDLE, np.where(np.isnan(values), -1, codes))
        with np.errstate(invalid="ignore", over="ignore"):
            return np.append(ordered, np.nan)[middle].mean(axis=0)

    def _tallied(self, kind: int, codes: np.ndarray) -> np.ndarray:
        depth = int(codes.max(initial=0)).bit_length()
        out, tree = np.full((2, self.size), -1), np.zeros(2 << depth, np.int64)
        codes, steps = codes[self.rows].astype(np.int64), (len(self.rows) + self.size) * (depth + 1)
        _tally(steps, kind, codes, self.first, self.end, self._by_end, tree, out)
        return out

    @cached_property
    def _by_end(self) -> np.ndarray:
        return np.argsort(self.end, kind="stable")


@helper
def _change(kind: int, tree: np.ndarray, code: int, by: int) -> None:
    """Leaves count a code each. A node holds its children's sum or, for the mode, their most."""
    if code < 0:
        return
    node = len(tree) // 2 + code
    tree[node] += by
    if kind == DISTINCT:
        tree[0] += int(tree[node] > 0) - int(tree[node] > by)
        return
    while node > 1:
        own, other = tree[node], tree[node ^ 1]
        node >>= 1
        tree[node] = max(own, other) if kind == MODE else own + other


@helper
def _descend(kind: int, tree: np.ndarray, place: int) -> int:
    """The commonest code, or the one at this place in their order."""
    node = 1
    while node < len(tree) // 2:
        node *= 2
        if tree[node] < tree[node + 1] if kind == MODE else tree[node] <= place:
            place -= tree[node]
            node += 1
    return node - len(tree) // 2


@Loop
def _tally(
    kind: int,
    codes: np.ndarray,
    first: np.ndarray,
    end: np.ndarray,
    by_end: np.ndarray,
    tree: np.ndarray,
    out: np.ndarray,
) -> None:
    begun = ended = 0
    for query in range(out.shape[1]):
        while ended < len(codes) and end[by_end[ended]] <= query:
            _change(kind, tree, codes[by_end[ended]], -1)
            ended += 1
        while begun < len(codes) and first[begun] <= query:
            _change(kind, tree, codes[begun], 1)
            begun += 1
        if kind == DISTINCT:
            out[0, query] = tree[0]
        elif tree[1] > 0:
            out[0, query] = _descend(kind, tree, (tree[1] - 1) // 2)
            if kind == MIDDLE:
                out[1, query] = _descend(kind, tree, tree[1] // 2)
