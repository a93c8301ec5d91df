"""What the classifier and the regressor share."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lfe_plugins.adapters.lightgbm import parameters
from lfe_plugins.adapters.lightgbm.columns import _Columns, booster_names
from lfe_plugins.errors import InputError
from lfe_plugins.recipe import Recipe
from lfe_plugins.transformer import LFETransformer, NotFittedError
from lfe_plugins.verdict import Verdict

# At run time it must have no `get_params`, or LightGBM would take it for the estimator's parent.
if TYPE_CHECKING:
    from lightgbm import LGBMModel as _Host
else:
    _Host = object

SEARCH_PARAMETERS = (
    "strategy",
    "transformations",
    "max_features",
    "time_budget",
    "cv",
    "weights",
    "threshold",
    "keep_rows",
    "exclude",
    "combine",
    "suggestions",
    "scoring",
    "time",
)


class WithFeatures(_Host):
    """Comes before one of LightGBM's estimators, and widens each table that is given to it."""

    # For a model that was pickled without them.
    keep_rows: bool = False
    exclude: Any = None
    combine: Any = None
    suggestions: Any = None
    scoring: Any = None
    time: Any = None

    def __init__(
        self,
        *,
        strategy: str = "verified",
        transformations: Any = None,
        max_features: int | str = "auto",
        time_budget: float | None = None,
        cv: Any = None,
        weights: Any = None,
        threshold: float | None = None,
        keep_rows: bool = False,
        exclude: Any = None,
        combine: Any = None,
        suggestions: Any = None,
        scoring: Any = None,
        time: Any = None,
        **kwargs: Any,
    ) -> None:
        self.strategy = strategy
        self.transformations = transformations
        self.max_features = max_features
        self.time_budget = time_budget
        self.cv = cv
        self.weights = weights
        self.threshold = threshold
        self.keep_rows = keep_rows
        self.exclude = exclude
        self.combine = combine
        self.suggestions = suggestions
        self.scoring = scoring
        self.time = time
        super().__init__(**kwargs)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        validation: list[tuple[Any, Any]],
        feature_name: Any,
        categorical_feature: Any,
        init_model: Any,
        **passed_on: Any,
    ) -> None:
        if isinstance(self.cv, Iterator):  # It could be neither used again nor pickled.
            self.set_params(cv=list(self.cv))
        if init_model is None:
            columns = _Columns(X, feature_name)
            frame = columns.arrange(X)
            levels = [list(dtype.categories) for dtype in frame.dtypes if dtype.name == "category"]
        else:
            columns, lfe = _continued(init_model, self)
            frame, levels = columns.arrange(X), init_model.booster_.pandas_categorical
        typed = columns.typed(frame, levels)
        categorical = parameters.categorical(self.get_params(), typed, categorical_feature)
        if init_model is None:
            lfe = self._search(frame, y, sample_weight, groups, categorical)
        with _undone_on_failure(self), warnings.catch_warnings():
            self._columns, self.lfe_ = columns, lfe
            train = self._widened(frame, levels)
            widened = [(train if V is X else self._widened(V, levels), v) for V, v in validation]
            # LightGBM 4.7 deprecates eval_set, but encodes the labels of nothing else.
            warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
            super().fit(
                train,
                y,
                sample_weight=None if sample_weight is None else np.asarray(sample_weight),
                eval_set=widened or None,  # type: ignore[arg-type]
                feature_name=booster_names(list(train)),
                categorical_feature=categorical,
                init_model=init_model,
                **passed_on,
            )

    def add_features(self, X: Any) -> pd.DataFrame:
        """The table that `booster_` sees: X's columns, then the new ones."""
        self._fitted_search()
        return self._widened(X, self.booster_.pandas_categorical or [])

    @property
    def recipe_(self) -> Recipe:
        return self._fitted_search().recipe_

    @property
    def verdict_(self) -> Verdict:
        return self._fitted_search().verdict_

    @property
    def importances_(self) -> pd.Series:
        """`feature_importances_` under column names and whole formulas, largest first."""
        formulas = [output.formula for output in self.recipe_.outputs]
        importances = pd.Series(self.feature_importances_, self._columns.names + formulas)
        return importances.sort_values(ascending=False, kind="stable")

    @property
    def coef_(self) -> np.ndarray:
        """An importance for each of X's own columns, with equal shares of those of its features.

        `RFE` and `SelectFromModel` need exactly that, and look under this name first.
        """
        own, new = np.split(self.feature_importances_.astype(float), [self.n_features_in_])
        for importance, columns in zip(new, self._columns_read().values()):
            own[columns] += importance / len(columns)
        return own

    @property
    def n_features_in_(self) -> int:
        self._fitted_search()
        return len(self._columns.names)

    @n_features_in_.setter
    def n_features_in_(self, value: int) -> None:
        """Ignore LightGBM's count, which includes the new columns."""

    @property
    def feature_names_in_(self) -> np.ndarray:  # type: ignore[override]
        self._fitted_search()
        if not self._columns.arranger.named:
            raise AttributeError("feature_names_in_ exists only after a fit on named columns.")
        return np.array(self._columns.own_names, object)

    def _fitted_search(self) -> LFETransformer:
        if "lfe_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.lfe_

    def _search(
        self, frame: pd.DataFrame, y: Any, sample_weight: Any, groups: Any, categorical: list[int]
    ) -> LFETransformer:
        params = self.get_params()
        settings = {name: params[name] for name in SEARCH_PARAMETERS}
        own, weights = self._for_the_task(params, y, len(frame), sample_weight)
        settings.update(own)
        settings.update(parameters.column_limits(params, list(frame)))
        settings.update(random_state=parameters.seed(params), n_jobs=parameters.threads(params))
        frame = frame.astype(dict.fromkeys(frame.columns[categorical], "category"))
        return LFETransformer(**settings).fit(frame, y, groups, weights)

    def _for_the_task(
        self, params: dict[str, Any], y: Any, rows: int, sample_weight: Any
    ) -> tuple[dict[str, Any], Any]:
        """The search's parameters that the task settles, and its rows' weights."""
        raise NotImplementedError

    def _widened(self, X: Any, levels: Sequence[list[Any]]) -> pd.DataFrame:
        frame, recipe = self._columns.arrange(X), self.recipe_
        new = pd.DataFrame(recipe.features(frame), frame.index, recipe.names)
        return pd.concat([self._columns.typed(frame, levels), new], axis=1)

    def _columns_read(self) -> dict[str, list[int]]:
        """For each new column, the positions of those of X that it is made of."""
        recipe, names = self.recipe_, self._columns.names
        read = {name: recipe.select(name).used_columns for name in recipe.names}
        return {f: [names.index(recipe.columns[i].name) for i in read[f]] for f in read}

    def _process_params(self, stage: str) -> dict[str, Any]:
        """The booster's parameters: none of the search's, and a place for every new column."""
        params = super()._process_params(stage)
        for name in SEARCH_PARAMETERS:
            del params[name]
        if stage != "fit":
            return params
        return parameters.widened(params, self._columns.names, self._columns_read())

    def __sklearn_tags__(self) -> Any:
        tags: Any = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {**super()._more_tags(), "X_types": ["2darray", "1dlabels"]}


@contextmanager
def _undone_on_failure(model: WithFeatures) -> Iterator[None]:
    """Or a fit that fails or is interrupted would leave the old trees reading new features."""
    before = dict(vars(model))
    try:
        yield
    except BaseException:
        model.__dict__ = before
        raise


def _continued(init_model: Any, model: WithFeatures) -> tuple[_Columns, LFETransformer]:
    ours = next(kind for kind in type(model).__mro__ if WithFeatures in kind.__bases__)
    if not isinstance(init_model, WithFeatures) or not isinstance(init_model, ours):
        raise InputError(
            f"init_model must be a fitted {ours.__name__}, whose features are then reused: "
            f"a {type(init_model).__name__} does not say which features its trees were grown on."
        )
    lfe = init_model._fitted_search()
    return init_model._columns, lfe


def validation_sets(eval_set: Any, eval_X: Any, eval_y: Any) -> list[tuple[Any, Any]]:
    if eval_X is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else list(eval_set or [])
    if eval_set is not None or eval_X is None or eval_y is None:
        raise InputError("Give either eval_set, or both eval_X and eval_y.")
    tables, labels = (given if isinstance(given, tuple) else (given,) for given in (eval_X, eval_y))
    if len(tables) != len(labels):
        raise InputError(f"eval_X has {len(tables)} tables, but eval_y has {len(labels)}.")
    return list(zip(tables, labels))
