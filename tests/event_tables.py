"""Event tables, recipes with every kind of aggregate, and a plain oracle."""

import numpy as np
import pandas as pd

from lfe_plugins import Recipe
from lfe_plugins.history.aggregates import Aggregate
from lfe_plugins.history.model import History
from lfe_plugins.recipe import Output, Step
from lfe_plugins.table import Column
from lfe_plugins.transformations import Difference, Itself

HOUR, DAY = 3_600, 86_400
DELAY = 6 * HOUR
SIDES = ("user", "peer")
AGGREGATES = (
    Aggregate("count", by=("user",)),
    Aggregate("count", by=("user",), span=2 * DAY),
    Aggregate("count", span=6 * HOUR),
    Aggregate("since_last", by=("user",)),
    Aggregate("since_first", by=("user", "shop")),
    Aggregate("mean", "amount", by=("user",), rows=1),
    Aggregate("mean", "amount", by=("user",), rows=3),
    Aggregate("sum", "amount", by=("shop",), span=DAY),
    Aggregate("min", "amount", by=("user",), span=7 * DAY),
    Aggregate("max", "amount", by=("user",), same="weekday"),
    Aggregate("std", "amount", by=("user",), rows=10),
    Aggregate("mean", "amount", by=("shop",), rows=1, lag=7 * DAY),
    Aggregate("mean", "label", "won", by=("user",)),
    Aggregate("sum", "label", "lost", by=("user",), span=3 * DAY),
    Aggregate("mean", "label", "won", by=("user",), rows=3),
    Aggregate("mean", "label", "won", same="hour", rows=5),
    Aggregate("mean", "refund", by=("shop",), rows=2),
    Aggregate("count", by=("peer",), sides=SIDES, span=3 * DAY),
    Aggregate("mean", "label", "won", "lost", True, ("user",), sides=SIDES, rows=4),
    Aggregate("sum", "label", "won", "lost", True, SIDES, sides=SIDES),
    Aggregate("mean", "refund", signed=True, by=("peer", "shop"), sides=SIDES),
    Aggregate("mean", "refund", by=("peer", "shop"), sides=SIDES),
)


def event_table(rows=250, seed=0):
    """Unsorted, full of ties, and with gaps in every column. `refund` is an outcome."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({
        "id": np.arange(rows),
        "at": pd.Timestamp("2024-03-01") + pd.to_timedelta(3 * random.integers(0, 150, rows), "h"),
        "user": random.choice(list("abcdefg"), rows).astype(object),
        "peer": random.choice(list("abcdefg"), rows).astype(object),
        "shop": random.integers(0, 3, rows).astype(float),
        "amount": random.lognormal(size=rows).round(2),
        "refund": random.normal(size=rows).round(2),
        "label": random.choice(["won", "lost", "drew"], rows).astype(object),
    })  # fmt: skip
    for name in table.columns[1:]:
        table[name] = table[name].mask(random.random(rows) < 0.04)
    return table


def recipe_of(aggregates=AGGREGATES, time=Column("at", "datetime")):  # noqa: B008
    """An output for each aggregate, and last `amount` less the first of them."""
    keys = Column("user", "category"), Column("peer", "category"), Column("shop", "number")
    columns = (time, *keys, Column("amount", "number"))
    label = Column("label", "category", ("drew", "lost", "won"), loose=True)
    read = (*columns[1:], Column("refund", "number"))
    history = History(time, 1e6, label, DELAY, ("refund",), read).only(aggregates)
    first = len(columns)
    steps = [Step(Itself(), (first + i,)) for i in range(len(aggregates))]
    steps.append(Step(Difference(), (first - 1, first)))
    formulas = [column.name for column in history.derived] + ["amount - the first"]
    outputs = (Output(f"f{i}", f, first + len(aggregates) + i) for i, f in enumerate(formulas))
    return Recipe(columns, True, label.levels, tuple(steps), tuple(outputs), False, history)


def oracle(aggregate, rows, past):
    """One row at a time, as the manual puts it."""
    past = past.assign(sign=1)
    if aggregate.sides:
        mirror = past.rename(columns=dict(zip(aggregate.sides, aggregate.sides[::-1])))
        past = pd.concat([past, mirror.assign(sign=-1 if aggregate.signed else 1)])
    value = past[aggregate.of or "sign"]
    if aggregate.level:
        value = (1.0 * (value == aggregate.level) - (value == aggregate.rival)).where(value.notna())
    past = past.assign(value=value * past["sign"]).sort_values("at")
    return np.array([_of_row(aggregate, row, past) for row in rows.to_dict("records")], float)


def _of_row(aggregate, row, past):
    if any(pd.isna(row[name]) for name in ("at", *aggregate.by)):
        return np.nan
    at, age = past["at"], (row["at"] - past["at"]).dt.total_seconds().to_numpy()
    delay = DELAY * (aggregate.of in ("label", "refund"))
    seen = (age > delay) & (age >= aggregate.lag)
    if aggregate.span:
        seen &= age <= delay + aggregate.span
    for name in aggregate.by:
        seen &= past[name].to_numpy() == row[name]
    if aggregate.same:
        part = {"hour": "hour", "weekday": "day_of_week"}[aggregate.same]
        seen &= getattr(at.dt, part).to_numpy() == getattr(row["at"], part)
    if aggregate.rows and seen.any():
        seen &= age <= age[seen][-aggregate.rows :].max()
    if aggregate.of:
        return getattr(past["value"][seen], aggregate.statistic)()
    days = pd.Series(age[seen] / DAY)
    return {"count": len, "since_last": pd.Series.min, "since_first": pd.Series.max}[
        aggregate.statistic
    ](days)


def purchases(rows=3_000, seed=0, customers=150):
    """A purchase is fraud if it is large for its customer, which no row shows by itself."""
    random = np.random.default_rng(seed)
    customer = random.integers(0, customers, rows)
    excess = random.normal(size=rows)
    X = pd.DataFrame({
        "at": pd.Timestamp("2024") + pd.to_timedelta(np.sort(random.integers(0, 10**7, rows)), "s"),
        "customer": [f"name{i:04}" for i in customer],
        "amount": (100 + 15 * random.normal(size=customers)[customer] + 4 * excess).round(2),
        "noise": random.normal(size=rows).round(2),
    })  # fmt: skip
    return X, pd.Series(excess + 0.4 * random.normal(size=rows) > 0.6, name="fraud")
