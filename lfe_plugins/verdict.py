"""What a fit found out."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """What features did for a model, on rows that did not choose them.

    The figures are NaN if nothing was put to that test; `reason` then says why.

    Attributes
    ----------
    helped : bool
        Whether features were verified and kept. The paper's strategy verifies none.
    reason : str
    rows : int
        How many were held out.
    loss_before, loss_after : float
        Their loss, without and with the features.
    loss_name : "log loss" or "squared error"
    gain : float
        The share of that loss removed.
    low, high : float
        The 90% interval of the share that your model will see on new rows.
    held_out : str
        How rows were held out, such as "at random" or "in time order".
    noticed : tuple of str
        What the file showed, such as order or copies, and what to name for a better answer.
    model : str
        Your own estimator's name, if that was the model tested.
    scoring : str
        Your own measure, if one decided. More is better.
    score_before, score_after, score_low, score_high : float
        Its values, and the 90% interval of its rise.
    """

    helped: bool
    reason: str
    rows: int = 0
    loss_before: float = float("nan")
    loss_after: float = float("nan")
    gain: float = float("nan")
    low: float = float("nan")
    high: float = float("nan")
    model: str = ""
    scoring: str = ""
    score_before: float = float("nan")
    score_after: float = float("nan")
    score_low: float = float("nan")
    score_high: float = float("nan")
    held_out: str = ""
    noticed: tuple[str, ...] = ()
    loss_name: str = "log loss"

    def __bool__(self) -> bool:
        return self.helped

    def __str__(self) -> str:
        if not self.rows:
            return " ".join([self.reason, *self.noticed])
        whose = f"{self.model}'s " if self.model else ""
        held_out = f"{self.rows:,} rows held out {self.held_out}".rstrip()
        tried = "them" if self.helped else "the features that were tried and dropped"
        return (
            f"{self.reason} On {held_out}, {whose}{self.loss_name} went from "
            f"{self.change} with {tried}: a gain of {self.gain:.1%} "
            f"(90% interval {self.low:.1%} to {self.high:.1%}). "
            + " ".join([self.scored, *self.noticed]).strip()
        ).strip()

    @property
    def change(self) -> str:
        """The two losses, as in "0.4120 to 0.3871". Squared errors come with their roots."""
        before, after = self.loss_before, self.loss_after
        if self.loss_name == "log loss":
            return f"{before:.4f} to {after:.4f}"
        return f"{_amounts(before, after)} (RMSE {_amounts(before**0.5, after**0.5)})"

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


def _amounts(before: float, after: float) -> str:
    form = ",.0f" if after >= 1_000 else "#.4g"
    return f"{before:{form}} to {after:{form}}"


@dataclass(frozen=True)
class Pick:
    """A feature that the search chose. Picks that are kept match the recipe's outputs in order.

    Attributes
    ----------
    formula, transformation : str
    columns : tuple of str
    contribution : float
        Its share of the picks' gain on the rows searched.
    dropped : str
        Why it is not in the recipe; empty if it is.
    held_out : float
        The share of the remaining loss that features of its columns removed from rows that did
        not pick them, given the picks before them.
    recurrence : float
        The share of the rotations that picked a feature of its columns.
    """

    formula: str
    transformation: str
    columns: tuple[str, ...]
    contribution: float
    dropped: str = ""
    held_out: float = float("nan")
    recurrence: float = float("nan")


@dataclass(frozen=True)
class Findings:
    """The account of a search, for reports. It holds no rows.

    Attributes
    ----------
    picks : tuple of Pick
    screened : tuple of (str, int)
        How many candidates of each transformation were built and measured.
    """

    picks: tuple[Pick, ...] = ()
    screened: tuple[tuple[str, int], ...] = ()
