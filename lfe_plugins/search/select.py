"""Choosing among families of picks, by what they do on rows that did not pick them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lfe_plugins._utils.runtime import OutOfTime
from lfe_plugins.search import settings
from lfe_plugins.search.families import FAMILIES, Shared
from lfe_plugins.search.problem import Problem
from lfe_plugins.search.rotation import Rotation
from lfe_plugins.search.splits.pairs import Pair
from lfe_plugins.search.verify import Gain


@dataclass(frozen=True)
class Selection:
    rotations: list[Rotation]
    tried: list[str]  # Families, in the order in which they were added.
    kept: list[str]

    @property
    def tested(self) -> np.ndarray:
        return np.concatenate([rotation.pair[1] for rotation in self.rotations])

    def predictions(self, names: list[str]) -> np.ndarray:
        """For the `tested` rows, each from the rotation that did not see it."""
        problem = self.rotations[0].problem
        each = problem.guide.runtime.map(lambda r: r.predict(r.picks(names)), self.rotations)
        return np.concatenate(each)

    def gain(self, before: list[str], after: list[str]) -> Gain:
        splits, tested = self.rotations[0].problem.splits, self.tested
        old, new = self.predictions(before), self.predictions(after)
        return Gain.of(old, new, splits.target.take(tested), splits.units[tested])


def select(problem: Problem, shared: Shared) -> Selection:
    """The first rotation tries every family. The others try only those that show promise."""
    first_pair, *others = problem.splits.rotations
    first = Rotation(problem, first_pair, shared, FAMILIES)
    tried, test = list(first.families), first_pair[1]
    is_slight = len(test) < min(settings.ENOUGH_TO_STOP, len(problem.rows) / 4)
    if not is_slight and np.ptp(problem.splits.target.labels[test]):
        tried = _add_in_turn(Selection([first], tried, []), settings.PROMISE)
    rotations = [first]
    if not tried:
        return Selection(rotations, list(first.families), [])

    def rotate(pair: Pair) -> Rotation | None:
        with suppress(OutOfTime):
            rotation = Rotation(problem, pair, shared, tried)
            for count in range(len(tried) + 1):
                rotation.predict(rotation.picks(tried[:count]))
            return rotation
        return None

    rotations += filter(None, problem.guide.runtime.map(rotate, others))
    selection = Selection(rotations, tried, [])
    return Selection(rotations, tried, _add_in_turn(selection))


def _add_in_turn(selection: Selection, margin: float = 0.0) -> list[str]:
    """Keep each family that lowers the loss by `margin` standard errors, given those kept."""
    kept: list[str] = []
    for name in selection.tried:
        try:
            gain = selection.gain(kept, [*kept, name])
        except OutOfTime:
            break
        if gain.share > margin * gain.error:
            kept.append(name)
    return kept
