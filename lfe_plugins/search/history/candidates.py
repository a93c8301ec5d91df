"""The aggregates that are worth computing, and the formulas of them that are worth a try."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from lfe_plugins.history.aggregates import Aggregate, Grouping, Measure
from lfe_plugins.search.history.survey import DAY, Survey
from lfe_plugins.transformations import Difference, Product, Ratio, Sum, Transformation

Window = dict[str, Any]
SO_FAR: Window = {}
MOST_PAIRS = 6


@dataclass(frozen=True)
class Formula:
    transformation: type[Transformation]
    inputs: tuple[Formula | Aggregate | str, ...]  # Text names a column.


@dataclass
class Proposal:
    survey: Survey
    aggregates: dict[Aggregate, None] = field(default_factory=dict)
    formulas: list[Formula] = field(default_factory=list)

    def add(
        self,
        statistic: str,
        measure: Measure | None,
        grouping: Grouping,
        windows: Sequence[Window] = (SO_FAR,),
    ) -> list[Aggregate]:
        fields: dict[str, Any] = {**grouping._asdict(), **(measure._asdict() if measure else {})}
        aggregates = [Aggregate(statistic, **fields, **window) for window in windows]
        allowed = (a for a in aggregates if self.survey.may_read(self.survey.history.named_by(a)))
        self.aggregates.update(dict.fromkeys(allowed))
        return aggregates

    def offer(self, transformation: type[Transformation], *inputs: Any) -> None:
        self.formulas.append(Formula(transformation, inputs))


def propose(survey: Survey) -> Proposal:
    proposal = Proposal(survey)
    for entity in survey.keys:
        _of_entity(proposal, entity)
    _of_all_rows(proposal)
    pairs = [pair for pair in combinations(survey.keys, 2) if pair not in survey.sides]
    for pair in pairs[:MOST_PAIRS]:
        _of_narrow(proposal, Grouping(pair))
    for sides in survey.sides[:1]:
        _of_sides(proposal, sides)
    return proposal


def _rows(*counts: int) -> list[Window]:
    return [{"rows": count} for count in counts]


def _spans(spans: Sequence[float]) -> list[Window]:
    return [{"span": span} for span in spans]


def _of_entity(proposal: Proposal, entity: str) -> None:
    survey, add, own = proposal.survey, proposal.add, Grouping((entity,))
    spans = _spans(survey.spans)
    add("count", None, own, [SO_FAR, *spans])
    add("since_last", None, own)
    add("since_first", None, own)
    for measure in survey.labels + survey.outcomes:
        add("mean", measure, own, [SO_FAR, *_rows(1, 3, 10, 30, 100), *spans[::-2]])
        if measure.level is None:
            for statistic in ("min", "max", "std"):
                add(statistic, measure, own, _rows(10))
        else:
            add("sum", measure, own, [SO_FAR, *spans[-2::-2]])
        _of_seasons(proposal, measure, own)
    for name in survey.numbers(entity):
        last, recent, usual = add("mean", Measure(name), own, [*_rows(1, 10), SO_FAR])
        add("sum", Measure(name), own, spans[-2::-3])
        add("max", Measure(name), own)
        proposal.offer(Difference, name, last)
        proposal.offer(Difference, name, recent)
        proposal.offer(Difference, name, usual)
        if survey.is_amount(name):
            proposal.offer(Ratio, name, usual)
    for name in survey.categories(entity):
        _of_narrow(proposal, Grouping((entity, name)))
    for same in _cycles(survey):
        _of_narrow(proposal, Grouping((entity,), same))


def _of_all_rows(proposal: Proposal) -> None:
    survey, add, everything = proposal.survey, proposal.add, Grouping()
    spans = _spans(survey.spans)
    add("count", None, everything, spans[:4])
    add("since_last", None, everything)
    for measure in survey.labels + survey.outcomes:
        add("mean", measure, everything, [*_rows(1, 10, 100, 1000), *spans[:-2]])
        _of_seasons(proposal, measure, everything)
        for same in _cycles(survey):
            add("mean", measure, Grouping((), same), _rows(10, 100))


def _of_narrow(proposal: Proposal, grouping: Grouping) -> None:
    """For keys that few rows share."""
    proposal.add("count", None, grouping)
    proposal.add("since_last", None, grouping)
    for measure in proposal.survey.labels + proposal.survey.outcomes:
        proposal.add("mean", measure, grouping, [SO_FAR, *_rows(5)])


def _of_seasons(proposal: Proposal, measure: Measure, grouping: Grouping) -> None:
    """The value a season ago, and that value as grown since."""
    for lag in proposal.survey.seasons if measure.level is None else ():
        then, usual = proposal.add(
            "mean", measure, grouping, [{"rows": n, "lag": lag} for n in (1, 10)]
        )
        (now,) = proposal.add("mean", measure, grouping, _rows(10))
        less, more = (
            (Ratio, Product) if proposal.survey.is_amount(measure.of) else (Difference, Sum)
        )
        proposal.offer(less, then, usual)
        proposal.offer(more, Formula(less, (then, usual)), now)


def _of_sides(proposal: Proposal, sides: tuple[str, str]) -> None:
    """Each side's record in either place, and the difference between the two."""
    survey, spans = proposal.survey, _spans(proposal.survey.spans)

    def compare(statistic: str, measure: Measure | None, windows: list[Window], *more: str) -> None:
        both = (
            proposal.add(statistic, measure, Grouping((s, *more), "", sides), windows)
            for s in sides
        )
        for own, other in zip(*both):
            proposal.offer(Difference, own, other)

    compare("count", None, [SO_FAR, *spans[-5:]])
    compare("since_last", None, [SO_FAR])
    for measure in _signed(survey):
        compare("mean", measure, [SO_FAR, *_rows(10, 30, 100)])
        compare("sum", measure, spans[-5:])
        proposal.add("sum", measure, Grouping(sides, "", sides), [SO_FAR, *_rows(5)])
        proposal.add("mean", measure, Grouping(sides, "", sides), _rows(20))
        for name in survey.categories(sides[0]):
            compare("sum", measure, _rows(30), name)
    for measure in survey.labels + survey.outcomes:
        compare("mean", measure, _rows(30))


def _signed(survey: Survey) -> list[Measure]:
    """The ways in which one side's gain may be the other's loss."""
    label = survey.history.label
    numbers = [m for m in survey.labels + survey.outcomes if m.level is None]
    measures = [m._replace(signed=True) for m in numbers if not survey.is_amount(m.of)]
    if survey.labels and len(label.levels) <= 3:
        measures += [Measure(label.name, b, a, True) for a, b in combinations(label.levels, 2)]
    return measures


def _cycles(survey: Survey) -> list[str]:
    fine = {"hour": DAY / 2, "weekday": 2 * DAY}
    return [same for same, step in fine.items() if survey.is_dated and survey.step < step]
