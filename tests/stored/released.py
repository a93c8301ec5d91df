"""The files that the release wrote (see make.py), and the table that they were fitted on."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent
SHOPS = ["NA", " padded ", "padded", "null", "01", "1", "1.0", "TRUE", "yes", "Köln", "it's", None]
RARE_SHOPS = [f"rare {i}" for i in range(12)]
FEES = [0.1, 0.3, 1.99, 2.49, 4.95, 9.99, 12.345678912, 19.9]


def orders(rows=700, seed=0):
    """Awkward columns, and for each kind of feature a label that calls for it."""
    random = np.random.default_rng(seed)
    cost, margin = random.normal(500, 100, rows).round(2), random.normal(0, 3, rows).round(2)
    shop, fee = random.integers(len(SHOPS), size=rows), random.integers(len(FEES), size=rows)
    shops = np.array(SHOPS, object)[shop]
    shops[5:65:5] = RARE_SHOPS
    moments = pd.to_datetime(1_700_000_000 + 1_800 * random.integers(20_000, size=rows), unit="s")
    days = random.integers(1, 30, rows)
    ticket = random.integers(rows, size=rows) * 0.37
    X = pd.DataFrame(
        {
            "cost": cost,
            "price": (cost + margin).round(2),
            "east": random.uniform(0, 1, rows).round(4),
            "north": random.uniform(0, 1, rows).round(4),
            "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(18, 80, rows)),
            "fee": np.array(FEES)[fee],
            "ticket": ticket.round(2),
            "shop": shops,
            "placed": moments.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "sent": moments + pd.to_timedelta(days, "D"),
        }
    )
    local = X["placed"].dt
    labels = {
        "margin": margin + random.normal(0, 1, rows) > 0,
        "keys": (shop * 5 + fee * 3) % 7 < 3,
        "repeats": X["ticket"].duplicated(keep=False) ^ (random.random(rows) < 0.05),
        "place": np.sin(9 * (X["east"] + X["north"])) * np.sin(9 * (X["east"] - X["north"])) > 0,
        "dates": 1 * (local.hour < 8) + 1 * (local.day_of_week > 4) + 1 * (days > 20) > 0,
        "bend": np.digitize(np.abs(X["age"].fillna(30) - 45) + margin, [8, 20]),
        "noise": random.random(rows) < 0.5,
    }
    return X, {name: np.asarray(y).astype(int) for name, y in labels.items()}


def recorded_rows():
    """70 training rows, whose folds and neighbours are special, then 30 new ones."""
    return pd.read_parquet(FOLDER / "rows.parquet")


def recorded(name):
    """What the release computed for those rows."""
    return pd.read_csv(FOLDER / "expected" / f"{name}.csv.gz")


def assert_recorded(values, name):
    np.testing.assert_allclose(np.asarray(values, float), recorded(name), rtol=1e-12, atol=1e-12)


def stored(name):
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes())


def unpickled(name):
    return pickle.loads(stored(f"pickles/{name}.pickle"))


def plain_columns(X, categories=False):
    numbers = X[["cost", "price", "east", "north", "age", "fee"]]
    return numbers.assign(shop=X["shop"].astype("category")) if categories else numbers


def entity_set(X):
    import featuretools as ft

    table = X.assign(id=range(len(X)), shop=X["shop"].astype("category"))
    return ft.EntitySet("shop").add_dataframe(table, "orders", "id")
