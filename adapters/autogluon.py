"""Learned features as an AutoGluon feature generator."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype, is_list_like

from lfe_plugins.errors import InputError
from lfe_plugins.transformer import LFETransformer

try:
    from autogluon.features.generators import (
        AbstractFeatureGenerator,
        AutoMLPipelineFeatureGenerator,
    )
except ImportError as error:
    raise ImportError(
        "This adapter needs AutoGluon 1.6, on Python 3.10 or newer. In a clone of lfe-plugins, "
        'run: pip install ".[autogluon]".'
    ) from error

__all__ = ["LFEFeatureGenerator", "predictor_features"]

TASKS = {
    "binary": "classification",
    "multiclass": "classification",
    "regression": "regression",
    "quantile": "regression",
}
HISTORY_PARAMETERS = ("entities", "label_delay", "outcomes")
SHARE_OF_TIME_LIMIT = 0.75  # Of the time for preprocessing. The rest is for the clean-up.
NOT_IN_LIGHTGBM = re.compile(r'[",:{}\[\] ]')  # AutoGluon puts _ for these in a column's name.


class LFEFeatureGenerator(AbstractFeatureGenerator):
    """Append verified features, for a whole `TabularPredictor` or for one of its models.

    As a predictor's `feature_generator` it reads the raw columns, and AutoGluon's usual clean-up
    follows. Under `ag.model_specific_feature_generator_kwargs` it is fitted anew in each fold.

    Parameters
    ----------
    passthrough : bool
        Return the original columns too. Turn it off beside generators that already do.
    **parameters
        Those of `LFETransformer` but the ones for history, and those of AutoGluon's
        `AbstractFeatureGenerator`. The task is AutoGluon's problem type.

    Attributes
    ----------
    lfe_ : LFETransformer
        The fitted transformer, with its `verdict_`, `recipe_` and `report()`.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from lfe_plugins.adapters.autogluon import LFEFeatureGenerator
    >>> X = pd.DataFrame(np.random.default_rng(0).lognormal(size=(1_000, 2)), columns=["a", "b"])
    >>> generator = LFEFeatureGenerator(max_features=1, verbosity=0)
    >>> generator.fit_transform(X, X.a / X.b > 1.5).shape
    (1000, 3)
    """

    def __init__(self, passthrough: bool = True, **parameters: Any) -> None:
        if asked := [name for name in HISTORY_PARAMETERS if parameters.get(name) is not None]:
            raise InputError(
                f"AutoGluon passes on no past when it predicts, so {asked[0]} cannot be used here. "
                "Add history features with LFETransformer first, and give AutoGluon its output."
            )
        ours = parameters.keys() & LFETransformer().get_params().keys() - {"random_state"}
        self.parameters = {name: parameters.pop(name) for name in sorted(ours)}
        super().__init__(passthrough=passthrough, **parameters)

    def fit_transform(
        self, X: pd.DataFrame, y: Any = None, feature_metadata_in: Any = None, **kwargs: Any
    ) -> pd.DataFrame:
        # A model or a pipeline passes metadata. With none, we stand in for the predictor's whole
        # pipeline, and its models cannot read text or dates as they come.
        if feature_metadata_in is not None or not self.passthrough or self.is_fit():
            return super().fit_transform(X, y, feature_metadata_in, **kwargs)
        clean_up = AutoMLPipelineFeatureGenerator(verbosity=self.verbosity)
        self._post_generators.insert(0, clean_up)
        cleaned = super().fit_transform(X, y, **kwargs)
        self._require_only(clean_up.features_in)
        return cleaned

    def _fit_transform(
        self,
        X: pd.DataFrame,
        y: Any,
        problem_type: str | None = None,
        time_limit: float | None = None,
        **_: Any,
    ) -> tuple[pd.DataFrame, dict[str, list[str]]]:
        problem_type = problem_type or self.target_type
        if y is None or problem_type not in (None, *TASKS):
            raise InputError(
                f"LFEFeatureGenerator needs one label for each row, for one of {', '.join(TASKS)}. "
                f"It was given {'no labels' if y is None else problem_type}."
            )
        self.lfe_ = LFETransformer(random_state=self.random_state or 0, **self.parameters)
        if problem_type:
            self.lfe_.task = TASKS[problem_type]
        if time_limit and self.lfe_.time_budget is None:
            self.lfe_.time_budget = SHARE_OF_TIME_LIMIT * max(time_limit, 1)

        labels = pd.Series(y)
        rows = np.flatnonzero(labels.notna())  # `unlabeled_data` comes along too.
        is_numbered = is_integer_dtype(X.index) and X.index.is_unique
        if is_numbered and self.lfe_.cv is None:
            # A holdout split shuffles the rows, and the verdict's checks need the file's order.
            rows = rows[np.argsort(X.index[rows], kind="stable")]
        self._spellings = _users_spellings(self.parameters, X.columns)
        self.lfe_.fit(self._respelt(X).iloc[rows], labels.iloc[rows])
        self._log(20, f"\t{self.lfe_.verdict_}")
        return self._transform(X), {}

    def _transform(self, X: pd.DataFrame) -> pd.DataFrame:
        recipe = self.lfe_.recipe_
        return pd.DataFrame(
            recipe.features(self._respelt(X), self.lfe_.n_jobs), X.index, recipe.names
        )

    def _respelt(self, X: pd.DataFrame) -> pd.DataFrame:
        return X.rename(columns=self._spellings) if self._spellings else X

    def _require_only(self, wanted: list[str]) -> None:
        """As with AutoGluon's own pipeline, new rows may lack an ID or a constant column."""
        recipe = self.lfe_.recipe_
        needed = {*wanted, *(recipe.columns[i].name for i in recipe.used_columns)}
        self.features_in: list[str] = [name for name in self.features_in if name in needed]
        self.feature_metadata_in: Any = self.feature_metadata_in.keep_features(self.features_in)
        self.passthrough_features = list(self.features_in)

    @staticmethod
    def get_default_infer_features_in_args() -> dict[str, Any]:
        return {}


def _users_spellings(parameters: dict[str, Any], columns: pd.Index) -> dict[str, str]:
    """The columns that the parameters name, by what AutoGluon's LightGBM has renamed them to."""
    named = _flat([parameters.get(each) for each in ("exclude", "combine", "time")])
    formulas = _flat(parameters.get("suggestions"))
    quoted = (name for formula in formulas for name in re.findall("`([^`]+)`", str(formula)))
    absent = (name for name in map(str, (*named, *quoted)) if name not in columns)
    spellings = {NOT_IN_LIGHTGBM.sub("_", name): name for name in absent}
    # Of two names that become one, it numbers the second, so either could be the one meant.
    return {new: x for new, x in spellings.items() if new in columns and f"{new}_2" not in columns}


def _flat(values: Any) -> list[Any]:
    return [x for value in values for x in _flat(value)] if is_list_like(values) else [values]


def predictor_features(predictor: Any) -> pd.DataFrame:
    """The features that a fitted `TabularPredictor` computes.

    Returns
    -------
    pandas.DataFrame
        Each feature's `model` (as in `leaderboard()`, or "all"), `fold`, `name` and `formula`.

    Examples
    --------
    >>> predictor_features(predictor)[["model", "formula"]]  # doctest: +SKIP
    """
    if not predictor.is_fit:
        raise InputError("This predictor has no models. Call fit first.")
    rows = [
        (model, fold, output.name, output.formula)
        for model, fold, generator in _generators(predictor)
        for lfe in _searches(generator)
        for output in lfe.recipe_.outputs
    ]
    return pd.DataFrame(rows, columns=["model", "fold", "name", "formula"])


def _generators(predictor: Any) -> Iterator[tuple[str, int, Any]]:
    yield "all", 0, predictor._learner.feature_generator
    for name in predictor.model_names():
        model = predictor._trainer.load_model(name)
        folds = map(model.load_child, model.models) if hasattr(model, "load_child") else [model]
        for fold, fitted in enumerate(folds):
            yield name, fold, fitted._model_specific_feature_generators


def _searches(generator: Any) -> Iterator[LFETransformer]:
    if isinstance(generator, LFEFeatureGenerator):
        yield generator.lfe_
    for stage in (
        *getattr(generator, "generators", ()),
        getattr(generator, "_post_generators", ()),
    ):
        for inner in stage:
            yield from _searches(inner)
