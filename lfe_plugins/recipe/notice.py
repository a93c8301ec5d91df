"""What a recipe keeps of the training rows, from what each of its transformations declares."""

from __future__ import annotations

from dataclasses import dataclass

from lfe_plugins.recipe.steps import Plan
from lfe_plugins.table.frames import listed
from lfe_plugins.transformations import Stored, Transformation
from lfe_plugins.transformations.statistics import LEAST_ROWS


@dataclass(frozen=True)
class Notice:
    rows: int
    keys: list[str]  # Columns whose values are listed.
    keys_may_be_rare: bool
    undeclared: list[str]  # Transformations that do not say what they keep.
    words: list[str]  # Columns of whose text some words or parts are listed.

    @classmethod
    def of(cls, plan: Plan, keep_rows: bool) -> Notice:
        rows, undeclared = 0, []
        words: set[int] = set()
        keys = {i for i in plan.used_columns if plan.columns[i].levels}
        revealed: dict[int, set[int]] = plan.walk(
            {i: {i} for i in plan.used_columns},
            lambda step, inputs: [set() if _hides(step) else set().union(*inputs)] * step.width,
        )
        for step in plan.steps:
            stored = step.transformation.stores(len(step.inputs))
            if stored is None:
                undeclared.append(step.transformation.name)
                stored = Stored()
            rows = max(rows, stored.rows)
            listing = words if _reads_text(step.transformation) else keys
            listing.update(*(revealed[step.inputs[position]] for position in stored.keys))
        names, texts = ([plan.columns[i].name for i in sorted(some)] for some in (keys, words))
        return cls(rows, names, keep_rows, list(dict.fromkeys(undeclared)), texts)

    @property
    def may_hold_rows(self) -> bool:
        lists_rare = (self.keys or self.words) and self.keys_may_be_rare
        return bool(self.rows or self.undeclared or lists_rare)

    def sentences(self) -> list[str]:
        which = f" that at least {LEAST_ROWS} training rows share"
        which = ", however rare" if self.keys_may_be_rare else which
        said = {
            f"The recipe holds values and labels of {self.rows:,} training rows.": self.rows,
            f"The recipe lists values of {listed(self.keys)}{which}.": self.keys,
            f"The recipe lists words or parts of {listed(self.words)}{which}.": self.words,
            f"The recipe holds state of {listed(self.undeclared)}, which does not declare "
            "what it stores.": self.undeclared,
            "Guard it as you do the data.": self.may_hold_rows,
            "The recipe holds no training rows and no rare values.": not self.may_hold_rows,
        }
        return [sentence for sentence, holds in said.items() if holds]


def _reads_text(fitted: Transformation) -> bool:
    return fitted.takes == ("text",)


def _hides(fitted: Transformation) -> bool:
    """Whether a lookup by its results lists no value of its inputs. A part lists its own."""
    return fitted.is_coarse or (_reads_text(fitted) and fitted.gives == "key")
