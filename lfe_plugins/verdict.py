"""What a fit found out."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """Log loss on rows that chose nothing, for a model without and with the features tried.

    The figures are NaN if nothing was put to that test; `reason` then says why.
    """

    helped: bool  # Whether the features were kept.
    reason: str
    rows: int = 0
    loss_before: float = float("nan")
    loss_after: float = float("nan")
    gain: float = float("nan")  # The share of the loss removed.
    low: float = float("nan")  # The gain's 90% interval.
    high: float = float("nan")
    model: str = ""  # The user's own estimator, if that was the model tested.
    scoring: str = ""  # The user's own measure, if one decided. More is better.
    score_before: float = float("nan")
    score_after: float = float("nan")
    score_low: float = float("nan")  # The 90% interval of its rise.
    score_high: float = float("nan")

    def __bool__(self) -> bool:
        return self.helped

    def __str__(self) -> str:
        if not self.rows:
            return self.reason
        whose = f"{self.model}'s " if self.model else ""
        return (
            f"{self.reason} On {self.rows:,} held-out rows, {whose}log loss went from "
            f"{self.loss_before:.4f} to {self.loss_after:.4f} with them: a gain of {self.gain:.1%} "
            f"(90% interval {self.low:.1%} to {self.high:.1%}). {self.scored}"
        ).strip()

    @property
    def scored(self) -> str:
        """A sentence on the user's own measure, if there is one."""
        if not self.scoring:
            return ""
        return (
            f"The score that decided, {self.scoring}, went from {self.score_before:.4f} to "
            f"{self.score_after:.4f} (90% interval of the change {self.score_low:+.4f} to "
            f"{self.score_high:+.4f})."
        )


@dataclass(frozen=True)
class Pick:
    """A feature that the search chose. Picks that are kept match the recipe's outputs in order."""

    formula: str
    transformation: str
    columns: tuple[str, ...]
    contribution: float  # Its share of the picks' gain on the search rows.
    dropped: str = ""  # Why it is not in the recipe; empty if it is.


@dataclass(frozen=True)
class Findings:
    """The account of a search, for reports. It holds no rows."""

    picks: tuple[Pick, ...] = ()
    screened: tuple[tuple[str, int], ...] = ()  # Candidates built and measured, by transformation.
