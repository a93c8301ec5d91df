"""Parts of dates, their cycles, and ages."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from lfe_plugins import transformations as t
from lfe_plugins.search.candidates import singles
from lfe_plugins.search.candidates.extracts.found import Extracts, feature_of, key_operand, usable
from lfe_plugins.search.candidates.operands import feature_operand
from lfe_plugins.search.screen.residual import Residual
from lfe_plugins.search.screen.space import SearchSpace
from lfe_plugins.table.calendar import YEAR, holds_years, is_in_order, period_of
from lfe_plugins.table.zones import DAY
from lfe_plugins.transformations.feature import Feature, Term

MAX_DATES = 8
MAX_YEARS = 4
PEAKS = 4  # Of the waves that are tried for one cycle. Those half a period on are their mirrors.
# The days after which each part comes round. Until it has, it only tells early rows from late.
PERIODS: dict[type[t.Transformation], float] = {
    t.Hour: 1, t.TimeOfDay: 1, t.Weekday: 7, t.Day: 31, t.Month: YEAR, t.DayOfYear: YEAR,
}  # fmt: skip
TURNS = 6  # Where new rows will be later ones. After fewer, a part mostly tells the date.
CYCLES = {t.TimeOfDay: 24.0, t.DayOfYear: YEAR}
STEPS = 25  # With no more values than this, they say only what the hour or the month does.
SMOOTH_FAVOUR = 1.1  # The screen's bins hide what they say beyond the hour or the month.


def date_extracts(space: SearchSpace, residual: Residual) -> Extracts:
    dates = space.columns("datetime")[:MAX_DATES]
    parts = usable(space, [part for i in dates for part in _parts(space, i)])
    ages = usable(space, _ages(space, dates))
    cycles = [(p, CYCLES[p.transformation]) for p in parts if p.transformation in CYCLES]
    waves = [wave for part, period in cycles for wave in waves_of(part, period)]
    waves += [wave for i, period in _cyclic_columns(space) for wave in waves_of(i, period)]
    coarse = [part for part in parts if part.transformation in t.CALENDAR]
    fine = [part for part, _ in cycles if len(np.unique(space.builder.values(part))) > STEPS]
    candidates = singles.built(space, residual, coarse + ages)
    smooth = singles.built(space, residual, fine + usable(space, waves))
    return Extracts(
        candidates + [replace(each, boost=SMOOTH_FAVOUR) for each in smooth],
        [key_operand(space, part) for part in coarse] + [feature_operand(space, a) for a in ages],
    )


def waves_of(term: Term, period: float) -> list[Feature]:
    peaks = (round(period * i / PEAKS / 2, period < 24) for i in range(PEAKS))
    return [feature_of(t.Cycle, term, period=period, peak=peak) for peak in peaks]


def _parts(space: SearchSpace, column: int) -> list[Feature]:
    values = space.table.values[column]
    days = (np.fmax.reduce(values) - np.fmin.reduce(values)) / DAY
    turns = TURNS if is_in_order(values, space.order) else 1
    # Times that were given without a day all fall on one.
    parts = [p for p, period in PERIODS.items() if period == 1 or days >= min(turns * period, YEAR)]
    return [_dated(space, part, column) for part in parts]


def _ages(space: SearchSpace, dates: list[int]) -> list[Feature]:
    ages = [_dated(space, t.DaysBetween, i, j) for i in dates for j in dates if i < j]
    numbers = space.columns("number") if dates else []
    years = [i for i in numbers if holds_years(space.table.values[i])][:MAX_YEARS]
    return ages + [_dated(space, t.YearsSince, year, date) for year in years for date in dates]


def _dated(space: SearchSpace, transformation: Any, *inputs: int) -> Feature:
    columns = (space.table.columns[i] for i in inputs)
    zone, *others = {column.zone for column in columns if column.kind == "datetime"}
    return feature_of(transformation, *inputs, zone="UTC" if others else zone)


def _cyclic_columns(space: SearchSpace) -> list[tuple[int, float]]:
    table = space.table
    periods = (
        (i, period_of(table.columns[i].name, table.values[i])) for i in space.columns("number")
    )
    return [(i, period) for i, period in periods if period in (12, 24, YEAR)]
