"""Columns whose few values can each be written in several forms, all of which mean the same."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
from queries import DOUBLE

ABSENT = object()  # A value that a form cannot write, so a batch in that form lacks it.


@dataclass
class Form:
    cells: list
    dtype: object = object
    sql: str = "TEXT"
    blank: object = None  # A missing cell.
    at_fit: bool = True  # Or it shows too little to fit on, such as no time zone.
    needs_fit: bool = False  # A notation that is only understood if fit saw it.

    def __post_init__(self):
        self.cells = list(self.cells)
        self.held = [i for i, cell in enumerate(self.cells) if cell is not ABSENT]
        self.at_fit &= len(self.held) == len(self.cells)

    def series(self, codes):
        """A code of -1 is a missing cell."""
        cells = [*self.cells, self.blank]
        return pd.Series([cells[code] for code in codes], dtype=self.dtype)


def numbers(values, *more):
    return [Form(values, float, DOUBLE), Form(values, "Float64", DOUBLE), *more]


def padded(texts):
    return Form([f" {text}  " for text in texts], sql="VARCHAR(30)")


def decimals(texts):
    return Form(map(Decimal, texts), sql="NUMERIC(24, 4)")


PRICES = ["1.99", "0.1", "24.5", "1000.01"]
BIG = [2**53 + 1, 2**53, 2**62 + 1, 2**62 + 3]
TOWNS = ["São Paulo", "New York", "new york", "it's"]
SIZES = [1, 2, 9, ABSENT]

KEYS = {
    "price": numbers(
        [*map(float, PRICES)],
        Form(map(float, PRICES), np.float32, "REAL"),
        decimals(PRICES),
        Form([f"{p}0" for p in PRICES], at_fit=False),
    ),
    "account": [
        Form(BIG, "Int64", "BIGINT"),
        Form(BIG, sql="NUMERIC(24, 0)"),
        Form(map(str, BIG)),
    ],
    "size": [
        Form(["1", "2", "9", "10+"]),
        Form(["1.0", "2.0", "9.0", "10+"], "category"),
        *numbers(SIZES, Form(SIZES, "Int8", "SMALLINT"), Form(SIZES, np.float32, "REAL")),
    ],
    "district": [
        Form(["01", "02", "09", "2A"]),
        Form(["1", "2", "9", "2A"], "string"),
        *numbers(SIZES, Form(SIZES, "Int64", "INT")),
    ],
    "zip": [
        Form(["00123", "01000", "90210"]),
        Form([123, 1000, 90210], "Int32", "INT"),
        *numbers([123, 1000, 90210]),
    ],
    "country": [Form(["NA", "DE", "US"]), padded(["NA", "DE", "US"])],
    "town": [
        Form(TOWNS),
        Form(TOWNS, "category", "CHAR(20)"),
        Form(TOWNS, blank="NA"),
        Form(TOWNS, "string", blank=""),
        Form(["Sa\u0303o Paulo", "New\xa0York", "new  york", "it's"]),
        padded(TOWNS),
    ],
    "member": [
        Form(["yes", "no"]),
        Form(["TRUE", "FALSE"]),
        Form([True, False], "boolean", "BOOLEAN"),
        Form([1, 0], "Int8", "SMALLINT"),
    ],
    "smoker": [
        Form(["True", "False", "unknown"]),
        Form(["TRUE", "FALSE", "unknown"]),
        Form([True, False, ABSENT], "boolean", "BOOLEAN"),
    ],
}

AMOUNTS = [2838.0, 0.125, -17.5, 1_234_567.5]
AMOUNT = numbers(
    AMOUNTS,
    Form(AMOUNTS, np.float32, "REAL"),
    decimals(map(str, AMOUNTS)),
    Form([f" {amount:.8E}" for amount in AMOUNTS], blank="N/A", at_fit=False),
)
# In a frame, text that repeats is levels. Only a file shows that these are numbers.
COMMA_AMOUNT = Form(["2.838", "0,125", "-17,5", "1.234.567,5"], needs_fit=True)

DAYS = pd.to_datetime(["2024-07-04", "2024-03-31", "2024-10-28", "1999-01-01"])
BERLIN = DAYS.tz_localize("Europe/Berlin")
WITHOUT_ZONE = [
    Form(DAYS, "datetime64[ns]", "TIMESTAMP"),
    Form(DAYS.date, sql="DATE"),
    Form(DAYS.strftime("%Y-%m-%d"), blank="NA"),
    Form(DAYS.strftime("%Y-%m-%dT%H:%M:%S")),
]
DAY_FIRST = Form(DAYS.strftime("%d.%m.%Y"), needs_fit=True)
DATES = {
    "day": [
        *WITHOUT_ZONE,
        DAY_FIRST,
        Form(DAYS.strftime("%Y-%m-%d"), blank="TBD", needs_fit=True),
        *(Form(DAYS.strftime(f), needs_fit=True) for f in ("%d/%m/%Y", "%m/%d/%y", "%d%b%Y")),
    ],
    "midnight": [
        Form(BERLIN, BERLIN.dtype, "TIMESTAMPTZ"),
        Form([moment.isoformat() for moment in BERLIN]),
        Form(BERLIN.tz_convert("UTC"), "datetime64[ns, UTC]", "TIMESTAMPTZ", at_fit=False),
        Form(BERLIN.tz_convert("UTC").strftime("%Y-%m-%dT%H:%MZ"), at_fit=False),
        *(Form(f.cells, f.dtype, f.sql, f.blank, at_fit=False) for f in WITHOUT_ZONE),
    ],
}
