"""What a report knows of a fit. Pickles hold these, so every later field has a default."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lfe_plugins.report.profile import Profile


@dataclass(frozen=True)
class Knots:
    """The straight lines of a curve."""

    places: tuple[float, ...]
    heights: tuple[float, ...]
    missing: float  # The height of a missing value.
    is_continued: bool  # Whether the first and last knots only carry the end lines on.


@dataclass(frozen=True)
class FeatureFacts:
    name: str
    formula: str
    transformations: tuple[str, ...]  # Outermost first.
    columns: tuple[str, ...]
    profile: Profile | None  # None past PLOTTED_FEATURES.
    sources: tuple[Profile, ...]
    inner: Profile | None = None  # Of what a curve or a band is made of, which reads better.
    missed: Profile | None = None  # Along the same bins: the label less the model's guess.
    missed_class: str = ""  # The class whose chance that guess is.
    offset: float = 0.0  # What a centred sum lacks of its formula.
    knots: Knots | None = None
    words: tuple[tuple[str, float], ...] = ()  # Those that move a score over words most.


@dataclass(frozen=True)
class Suspect:
    """A column that all but gives the label away."""

    profile: Profile
    score: float  # From 0 for chance to 1 for perfect.
    is_categorical: bool = False

    def __str__(self) -> str:
        group = " If it names a customer or the like, make it the group." * self.is_categorical
        return (
            f"Column {self.profile.name!r} predicts the label almost perfectly on its own. If it "
            f"is derived from the label, or is not known when you predict, leave it out.{group}"
        )


@dataclass(frozen=True)
class Facts:
    model: str
    rows: int
    sampled_rows: int
    columns: int
    unread: tuple[str, ...]  # IDs and the like.
    classes: tuple[str, ...]  # Empty for regression.
    shares: tuple[float, ...]  # Of each class; or the label's mean.
    features: tuple[FeatureFacts, ...]
    strongest: tuple[Profile, ...]
    suspects: tuple[Suspect, ...]
    dates: tuple[str, ...] = ()
    holds_rows: bool = False


@dataclass(frozen=True, eq=False)
class Setup:
    """What the user gave and asked for. What is empty is not known."""

    parameters: Mapping[str, Any] = field(default_factory=dict)  # LFETransformer's.
    label: str = ""
    file: str = ""
    given_rows: int = 0  # Before any were sampled.
    group: str = ""
    weight: str = ""
    ignored: Sequence[str] = ()

    def has(self, parameter: str) -> bool:
        value = self.parameters.get(parameter)
        return value is not None and value is not False

    def columns(self, parameter: str) -> list[str]:
        """Those that a parameter names, by name or by position."""
        value = self.parameters.get(parameter)
        is_one = isinstance(value, str) or not hasattr(value, "__iter__")
        return [] if value is None else [str(value)] if is_one else list(map(str, value))
