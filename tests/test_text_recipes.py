"""What a recipe keeps of a column whose text it reads, and what loading checks."""

import warnings

import pandas as pd
import pytest
from samples import feature, recipe_of

from lfe_plugins import Recipe
from lfe_plugins.errors import RecipeError

X = pd.DataFrame({"size": [f"{i % 9} sq ft" for i in range(200)], "fee": 1.5})


def test_levels_are_dropped_where_only_their_text_is_read():
    both = recipe_of(X, feature("number_in", 0), feature("count", 0))
    recipe = both.select("number_in(size)")
    assert "sq ft" in both.to_json()
    assert "sq ft" not in recipe.to_json() + recipe.to_sql("t")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # New levels are nothing to warn of.
        assert (recipe.features(X.assign(size="70 sq m")) == 70).all()


@pytest.mark.parametrize(
    ("made", "old", "new"),
    [
        (feature("number_in", 0), '"inputs":[0]', '"inputs":[1]'),
        (feature("number_in", 0), '"transformation":"number_in"', '"transformation":"square"'),
    ],
)
def test_text_and_numbers_cannot_stand_in_for_each_other(made, old, new):
    with pytest.raises(RecipeError, match="an input is of kind"):
        Recipe.from_json(recipe_of(X, made).to_json().replace(old, new))
