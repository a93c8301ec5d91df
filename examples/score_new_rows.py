"""Fit once, save the recipe, and score a row that arrives as JSON."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from lfe_plugins import LFETransformer, Recipe

random = np.random.default_rng(0)
ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 365, 1_000), "D")
days = random.integers(1, 15, 1_000)
orders = pd.DataFrame({"ordered": ordered, "delivered": ordered + pd.to_timedelta(days, "D")})
complained = days + random.normal(0, 2, 1_000) > 9

lfe = LFETransformer().fit(orders, complained)
print(lfe.verdict_)

with tempfile.TemporaryDirectory() as folder:
    lfe.recipe_.save(Path(folder) / "recipe.json")
    recipe = Recipe.load(Path(folder) / "recipe.json")

print(recipe.transform(json.loads('{"ordered": "2025-03-01", "delivered": "2025-03-12"}')))
