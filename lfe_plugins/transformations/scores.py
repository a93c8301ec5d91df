"""One score for a text, from what the training rows that share its words had as labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfe_plugins.table.strings import ManyStrings, Strings
from lfe_plugins.table.terms import LETTERS, WORDS, Splitter, Terms
from lfe_plugins.table.texts import Texts
from lfe_plugins.target import Target
from lfe_plugins.transformations.base import Transformation
from lfe_plugins.transformations.state import Floats, Ints, Stored, require, require_array
from lfe_plugins.transformations.statistics import LEAST_ROWS, TINY, are_moderate, rounded

if TYPE_CHECKING:
    from lfe_plugins.sql import Query

FOLDS = 5
FIT_ROWS = 50_000
MAX_TERMS = 2_000
STEPS = 6  # Of conjugate gradients. More change the score by little.
POINT = 0.05  # Of the label's deviation.


@dataclass(frozen=True, eq=False)
class WordScore(Transformation):
    """A ridge regression of the label on the terms that a text holds.

    Texts are dealt into folds by their length, and each fold has points that were learnt from the
    others. So a training row never sees its own label, nor that of a row with the same text.
    """

    name = "word_score"
    takes = ("text",)
    reads_label = True
    meaning = (
        "Each common word, or pair of words, has points for how it goes with the label, and a text "
        "adds up its points. They are learnt from texts of other lengths, so that no row sees its "
        "own label."
    )
    output_axes: ClassVar[Mapping[str, int]] = dict.fromkeys(
        ["points", "units", "offsets", "labels"], 0
    )
    splitter: ClassVar[Splitter] = WORDS
    ridge: ClassVar[float] = 0.3

    terms: tuple[str, ...]
    points: Ints  # (outputs, folds, terms). Being whole, they add up alike in any order.
    units: Floats  # (outputs,): what a point is worth.
    offsets: Floats  # (outputs, folds)
    labels: Ints

    @classmethod
    def fit(cls, inputs: Sequence[Any], target: Target, **settings: Any) -> WordScore:
        rows, target = target.sample(FIT_ROWS, settings.get("seed", 0))
        x, labels = inputs[0][rows], np.array(settings["variants"])
        least_rows, texts = settings.get("least_rows", LEAST_ROWS), x.positions()
        order = np.lexsort((target.weights, target.labels, texts))[np.count_nonzero(texts < 0) :]
        texts, target = texts[order], target.take(order)
        # A search fits the same rows twice, in another order and for fewer classes.
        same = blake2b(np.array([texts, target.labels, target.weights]).data).digest()
        fits = x.source.made((cls, least_rows, same), lambda _: list[WordScore]())
        if not (fits and set(labels) <= set(fits[-1].labels)):
            fits.append(cls._learn(x, texts, target, labels, least_rows))
        return fits[-1].only([fits[-1].labels.tolist().index(label) for label in labels])

    @classmethod
    def _learn(
        cls, x: Texts, texts: np.ndarray, target: Target, labels: np.ndarray, least_rows: int
    ) -> WordScore:
        found = cls.terms_in(x)
        common = common_terms(found, np.bincount(texts, minlength=found.held.shape[0]), least_rows)
        if not len(common):
            nothing = np.zeros((len(labels), FOLDS))
            return cls((), nothing[:, :, None][..., :0].astype(int), nothing[:, 0], nothing, labels)
        truth = np.array([target.truth(label) for label in labels], float).T
        truth -= np.average(truth, 0, target.weights)
        deviations = np.maximum(truth.std(axis=0), TINY)
        problem = _Problem(
            found.held[:, common], texts, truth / deviations, target.weights,
            *cls._folds_and_scales(x.source.strings),
        )  # fmt: skip
        points = np.rint(problem.solve(cls.ridge, least_rows) / POINT).astype(np.int64)
        units = rounded(POINT * deviations, 2)
        offsets = np.rint(-100 * np.einsum("tfo,tf->of", points, problem.means)) / 100
        terms = ManyStrings(found.spelt(common)).tolist()
        order = sorted(range(len(terms)), key=terms.__getitem__)  # Or it would follow the rows.
        return cls(tuple(sorted(terms)), points[order].T, units, offsets, labels)

    def only(self, outputs: Sequence[int]) -> WordScore:
        kept: Any = super().only(outputs)
        used = kept.points.any(axis=(0, 1))
        return replace(kept, terms=tuple(compress(self.terms, used)), points=kept.points[..., used])

    @classmethod
    def terms_in(cls, x: Texts) -> Terms:
        return x.source.made(cls.splitter, cls.splitter.terms)

    def apply(self, x: Texts) -> np.ndarray:
        strings = x.source.strings
        folds, scales = self._folds_and_scales(strings)
        totals = self._totals(x)[np.arange(len(folds)), folds].T
        return x.spread((totals * scales + self.offsets[:, folds]) * self.units[:, None])

    def sql(self, query: Query, x: str) -> list[str]:
        text, splitter = query.text_of(x), self.splitter
        head, letters = f"LEFT({text}, {splitter.reach})", "".join(self.terms)
        prepared = query.let(
            query.words(head, letters)
            if splitter.by_word
            else f"' ' || {query.lowered(head, letters)} || ' '",
            "text",
        )
        fold = query.let(f"LENGTH({text}) % {FOLDS}", "fold")
        scale = query.let(f"1 / SQRT(CAST(LENGTH({head}) AS DOUBLE PRECISION))", "scale")
        held = list(map(query.can_hold, self.terms))
        points = self.points[..., np.flatnonzero(held)]
        columns = {f"points{o}_{f}": points[o, f] for o, f in np.ndindex(self.offsets.shape)}
        cases = [f"WHEN {f} THEN entry.points{{0}}_{f}" for f in range(FOLDS)]
        own = [f"CASE {fold} {' '.join(cases).format(o)} END" for o in range(self.width)]
        totals = ["0"] * self.width
        if any(held):
            totals = query.sums(own, prepared, list(compress(self.terms, held)), columns)
        return [
            f"({total} * {scale} + {query.element(offsets, fold)}) * {query.number(unit)}"
            for total, offsets, unit in zip(totals, self.offsets, self.units)
        ]

    @property
    def sql_is_in_range(self) -> bool:
        return are_moderate(self.units, self.offsets)

    def formula(self, inputs: Sequence[str], output: int, classes: Sequence[str]) -> str:
        of = f"{classes[self.labels[output]]} by " if classes else ""
        return f"{self.name}({of}{inputs[0]})"

    def stores(self, inputs: int) -> Stored:
        return Stored([0])

    def check(self, inputs: int, classes: int) -> None:
        require_array(self.labels, "labels", (None,), 0, max(classes - 1, 0))
        outputs = len(self.labels)
        require_array(self.points, "points", (outputs, FOLDS, len(self.terms)), -(2**31), 2**31)
        require_array(self.units, "units", (outputs,))
        require_array(self.offsets, "offsets", (outputs, FOLDS))
        are_whole = all(term in self.splitter.terms_of(term) for term in self.terms)
        require(
            are_whole and len(self._positions) == len(self.terms), "terms are not distinct terms"
        )

    def _totals(self, x: Texts) -> np.ndarray:
        """(texts, folds, outputs)"""
        strings, points = x.source.strings, self._by_term
        if isinstance(strings, ManyStrings):
            found = self.terms_in(x)
            at = x.source.made((self.splitter, "spelt"), lambda _: _all_spelt(found))
            held, listed = _among(at, self.terms)
            totals = found.held[:, held] @ points[listed]
        else:
            texts = map(self.splitter.terms_of, self.splitter.prepared(strings).tolist())
            known = self._positions
            positions = ([known[term] for term in own if term in known] for own in texts)
            totals = np.array([points.take(some, 0).sum(axis=0) for some in positions])
        return totals.reshape(-1, FOLDS, self.width)

    @classmethod
    def _folds_and_scales(cls, strings: Strings) -> tuple[np.ndarray, np.ndarray]:
        lengths = strings.lengths
        return lengths % FOLDS, 1 / np.sqrt(np.maximum(np.minimum(lengths, cls.splitter.reach), 1))

    @cached_property
    def _by_term(self) -> np.ndarray:
        return self.points.T.reshape(len(self.terms), FOLDS * self.width).astype(float)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {term: i for i, term in enumerate(self.terms)}


class LetterScore(WordScore):
    name = "letter_score"
    meaning = (
        "Each common run of four characters has points for how it goes with the label, and a text "
        "adds up its points. They are learnt from texts of other lengths, so that no row sees its "
        "own label."
    )
    splitter = LETTERS
    ridge = 1.0


def common_terms(found: Terms, counts: np.ndarray, least_rows: int) -> np.ndarray:
    """The commonest that are in enough rows, and in two texts: one text's would only spell it."""
    rows, texts = (np.array([counts, counts > 0], np.float32) @ found.held).round()
    enough = np.flatnonzero((rows >= least_rows) & (texts > 1))
    return enough[np.argsort(-rows[enough], kind="stable")[:MAX_TERMS]]


def _all_spelt(found: Terms) -> Any:
    return found.spelt(np.arange(found.held.shape[1]))


def _among(spelt: Any, terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The positions in each of the terms that are in both."""
    import pyarrow as pa
    import pyarrow.compute as pc

    at = np.asarray(pc.index_in(spelt, pa.array(terms, pa.string())).fill_null(-1))
    return np.flatnonzero(at >= 0), at[at >= 0]


class _Problem:
    """The ridge regressions of every fold and output, solved together."""

    def __init__(
        self, held: Any, texts: np.ndarray, truth: np.ndarray, weights: np.ndarray,
        folds: np.ndarray, scales: np.ndarray,
    ) -> None:  # fmt: skip
        """`texts`, `truth` and `weights` are by row. The others are by text."""
        present, texts = np.unique(texts, return_inverse=True)
        self.held, self.truth, self.row_folds = held[present], truth, folds[present][texts]
        self.design = self.held.copy()
        self.design.data *= np.repeat(scales[present], np.diff(self.held.indptr))
        outside = folds[present, None] != np.arange(FOLDS)
        self.counts = np.bincount(texts)[:, None] * outside
        self.weights = (np.bincount(texts, weights)[:, None] * outside).astype(np.float32)
        self.mass = np.maximum(self.weights.sum(axis=0), 1e-9)
        self.means = self.design.T @ self.weights / self.mass  # (terms, folds)
        sums = np.transpose([np.bincount(texts, weights * column) for column in truth.T])
        self.sums = (sums[:, None] * outside[..., None]).astype(np.float32)

    def solve(self, ridge: float, least_rows: int) -> np.ndarray:
        """(terms, folds, outputs)"""
        means, mass = self.means[..., None], self.mass[:, None]
        squares = self.design.power(2).T
        diagonal = ((squares @ self.weights)[..., None] - mass * means**2).clip(0) + ridge
        left = _times(self.design.T, self.sums) - means * self.sums.sum(axis=0)
        sizes = np.sqrt(np.asarray(squares.sum(axis=1) / self.held.T.sum(axis=1)))
        left += self._decoys(least_rows) * sizes[..., None]
        solution, step, progress = np.zeros_like(left), np.zeros_like(left), np.ones_like(left[0])
        for _ in range(STEPS):
            scaled, before = left / diagonal, progress
            progress = _dot(left, scaled)
            step = scaled + progress / before * step
            effect = _times(self.design.T, self.weights[..., None] * _times(self.design, step))
            effect += ridge * step - means * (mass * (means * step).sum(axis=0))
            length = progress / _dot(step, effect)
            solution += length * step
            left -= length * effect
        return solution

    def _decoys(self, least_rows: int) -> np.ndarray:
        """The difference between two folds' points describes the few rows in which they differ.
        The labels of other rows make those up to `least_rows`, so that it shows no label."""
        outside = self.held.T @ self.counts
        fewest = np.minimum(outside, outside.sum(axis=1, keepdims=True) / (FOLDS - 1) - outside)
        short = np.where(fewest > 0, least_rows - fewest, 0).clip(0).astype(int)
        totals = np.zeros((*short.shape, self.truth.shape[1]), np.float32)
        random = np.random.default_rng(0)
        for fold in range(FOLDS):
            terms = np.repeat(np.arange(len(short)), short[:, fold])
            drawn = random.choice(self.truth[self.row_folds != fold], len(terms))
            for output, labels in enumerate(drawn.T):
                totals[:, fold, output] = np.bincount(terms, labels, len(short))
        return totals


def _times(matrix: Any, values: np.ndarray) -> np.ndarray:
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum(np.einsum("tfo,tfo->fo", a, b), np.float32(1e-20))
