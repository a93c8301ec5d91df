"""Whole fits give the recipes that they gave before, so a change of structure changes nothing.

After a deliberate change to the search, run this file as a script and read the diff.
"""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lfe_plugins import LFETransformer

GOLDEN = Path(__file__).parent / "recipes" / "golden.json"
CASES = {
    "lightgbm": {},
    "random_forest": {"model": "random_forest"},
    "linear": {"model": "linear"},
    "paper": {"model": "linear", "strategy": "paper"},
}
NUMBER = re.compile(r"\d+\.\d+(?:e-\d+)?")


def fit(options):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.lognormal(0, 0.5, (3_000, 4)), columns=["debt", "income", "age", "fee"])
    shop, days = random.integers(0, 100, 3_000), random.integers(0, 30, 3_000)
    X["shop"] = [f"shop {i}" for i in shop]
    X["ordered"] = pd.to_datetime(random.integers(0, 9_000, 3_000), unit="D")
    X["shipped"] = X.ordered + pd.to_timedelta(days, unit="D")
    logits = 4 * np.sin(4 * np.log(X.debt / X.income)) + (days - 15) / 4
    logits += 2 * random.normal(size=100)[shop]
    recipe = LFETransformer(max_features=4, **options).fit(X, logits > random.logistic(size=3_000))
    formulas = [output.formula for output in recipe.recipe_.outputs]
    return {"formulas": formulas, "values": recipe.recipe_.features(X[:3]).round(4).tolist()}


@pytest.mark.parametrize("case", CASES)
def test_a_fit_gives_its_golden_recipe(case):
    found, golden = fit(CASES[case]), json.loads(GOLDEN.read_text())[case]
    assert golden["formulas"]
    # Fitted constants may differ in their last digit from one processor to another.
    assert [NUMBER.sub("#", f) for f in found["formulas"]] == [
        NUMBER.sub("#", f) for f in golden["formulas"]
    ]
    np.testing.assert_allclose(found["values"], golden["values"], rtol=0.02, atol=0.02)


if __name__ == "__main__":
    GOLDEN.write_text(json.dumps({case: fit(CASES[case]) for case in CASES}, indent=1) + "\n")
