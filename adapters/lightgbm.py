"""LightGBM's classifier, trained on the table plus the features that were found to help it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.utils.class_weight import compute_sample_weight

from lfe_plugins.errors import InputError
from lfe_plugins.recipe import Recipe
from lfe_plugins.table import to_table
from lfe_plugins.target import to_target
from lfe_plugins.transformer import LFETransformer, NotFittedError
from lfe_plugins.verdict import Verdict

SEARCH_PARAMETERS = (
    "strategy",
    "transformations",
    "max_features",
    "time_budget",
    "cv",
    "weights",
    "threshold",
)
# LightGBM's per-column restrictions, under all their aliases, and the entry that means "none".
UNRESTRICTED = {
    **dict.fromkeys(["monotone_constraints", "monotone_constraint", "monotonic_cst", "mc"], 0),
    **dict.fromkeys(["feature_contri", "feature_contrib", "feature_penalty", "fc", "fp"], 1),
    **dict.fromkeys(["cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"], 0),
}
DEFAULT_MAX_BIN = 255


class LFELGBMClassifier(LGBMClassifier):
    """`LGBMClassifier`, which first appends the features of `LFETransformer(model="lightgbm")`.

    The parameters named here are LFETransformer's, and all others are LGBMClassifier's.
    `random_state` and `n_jobs` serve both.

    Attributes
    ----------
    lfe_ : LFETransformer
        The fitted search. Its `recipe_` and `verdict_` are attributes here too.
    feature_name_ : list of str
        The booster's columns: X's, then the new ones. Importances and contributions follow it.
    feature_names_in_, n_features_in_
        X's columns alone.
    """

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
        **kwargs: Any,
    ) -> None:
        self.strategy = strategy
        self.transformations = transformations
        self.max_features = max_features
        self.time_budget = time_budget
        self.cv = cv
        self.weights = weights
        self.threshold = threshold
        super().__init__(**kwargs)

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        init_score: Any = None,
        eval_set: Any = None,
        eval_names: Any = None,
        eval_sample_weight: Any = None,
        eval_class_weight: Any = None,
        eval_init_score: Any = None,
        eval_metric: Any = None,
        feature_name: Any = "auto",
        categorical_feature: Any = "auto",
        callbacks: Any = None,
        init_model: Any = None,
        *,
        eval_X: Any = None,
        eval_y: Any = None,
        groups: Any = None,
    ) -> LFELGBMClassifier:
        """Search X for features, then boost. Validation sets are transformed, never searched.

        Rows that share a value of `groups` are never split between search and verification.
        """
        validation = _validation_sets(eval_set, eval_X, eval_y)
        if init_model is None:
            columns = _Columns(X, feature_name)
            lfe = self._search(columns.read(X), y, sample_weight, groups, categorical_feature)
        else:
            columns, lfe = _continued(init_model)
        with _undone_on_failure(self), warnings.catch_warnings():
            self._columns, self.lfe_ = columns, lfe
            train = self.add_features(X)
            widened = [(train if V is X else self.add_features(V), y_v) for V, y_v in validation]
            # LightGBM 4.7 deprecates eval_set, but encodes the labels of nothing else.
            warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
            super().fit(
                train,
                y,
                sample_weight=None if sample_weight is None else np.asarray(sample_weight),
                init_score=init_score,
                eval_set=widened or None,  # type: ignore[arg-type]
                eval_names=eval_names,
                eval_sample_weight=eval_sample_weight,
                eval_class_weight=eval_class_weight,
                eval_init_score=eval_init_score,
                eval_metric=eval_metric,
                categorical_feature=categorical_feature,
                callbacks=callbacks,
                init_model=init_model,
            )
        return self

    def add_features(self, X: Any) -> pd.DataFrame:
        """The table that `booster_` sees: X's columns, then the new ones."""
        recipe = self.recipe_
        frame = self._columns.read(X)
        widened = recipe.transform(frame)
        if len(recipe.columns) == frame.shape[1]:
            return widened
        return pd.concat([frame, widened[recipe.names]], axis=1)

    def predict_proba(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        """As LGBMClassifier's. Its `predict` comes through here too."""
        return super().predict_proba(self.add_features(X), *args, **kwargs)

    def decision_function(self, X: Any, **kwargs: Any) -> Any:
        """The raw scores."""
        return self.predict_proba(X, raw_score=True, **kwargs)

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
        return np.array([column.name for column in self._columns.arranger.columns], object)

    def _fitted_search(self) -> LFETransformer:
        if "lfe_" not in vars(self):
            raise NotFittedError("This LFELGBMClassifier is not fitted yet. Call fit first.")
        return self.lfe_

    def _search(
        self, frame: pd.DataFrame, y: Any, sample_weight: Any, groups: Any, categorical: Any
    ) -> LFETransformer:
        settings = {name: getattr(self, name) for name in SEARCH_PARAMETERS}
        seed = self.random_state
        if isinstance(seed, np.random.Generator):
            seed = int(seed.integers(2**31 - 1))
        if self.class_weight is not None:
            weights = to_target(y, len(frame), sample_weight).weights
            sample_weight = weights * compute_sample_weight(self.class_weight, y)
        free = self._unrestricted_columns(frame)
        if not free:
            free, settings["max_features"] = list(frame), 0
        declared = (
            set() if categorical is None or isinstance(categorical, str) else set(categorical)
        )
        categories = {name: "category" for i, name in enumerate(frame) if declared & {i, name}}
        lfe = LFETransformer(random_state=seed or 0, n_jobs=self.n_jobs or None, **settings)
        return lfe.fit(frame.astype(categories)[free], y, groups, sample_weight)

    def _unrestricted_columns(self, frame: pd.DataFrame) -> list[str]:
        """The columns to build on. A feature of any other would get round its restriction."""
        params = self.get_params()
        if params.get("interaction_constraints"):
            return []
        free = np.ones(frame.shape[1], bool)
        for name, unrestricted in UNRESTRICTED.items():
            if entries := _entries(params.get(name)):
                if len(entries) != len(free):
                    raise InputError(
                        f"{name} has {len(entries)} entries, but X has {len(free)} columns. "
                        "Give one for each of X's own columns."
                    )
                free &= np.array(entries, float) == unrestricted
        return list(frame.columns[free])

    def _process_params(self, stage: str) -> dict[str, Any]:
        """The booster's parameters: none of the search's, and an entry for every new column."""
        params = super()._process_params(stage)
        for name in SEARCH_PARAMETERS:
            del params[name]
        bins = params.get("max_bin", params.get("max_bins", DEFAULT_MAX_BIN))
        for name, entry in {**UNRESTRICTED, "max_bin_by_feature": bins}.items():
            if entries := _entries(params.get(name)):
                params[name] = entries + [entry] * len(self.recipe_.outputs)
        return params

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {**super()._more_tags(), "X_types": ["2darray", "1dlabels"]}


class _Columns:
    """Reads any kind of table as a pandas frame with fit's columns, under LightGBM's names."""

    def __init__(self, X: Any, feature_name: Any) -> None:
        table = to_table(X)
        # A recipe of no features only checks the columns and puts them in order.
        self.arranger = Recipe(table.columns, table.named, (), (), ())
        own = [column.name for column in table.columns]
        given = feature_name is not None and not isinstance(feature_name, str)
        self.names = list(map(str, feature_name)) if given else own
        if len(self.names) != len(own):
            raise InputError(f"feature_name has {len(self.names)} names for {len(own)} columns.")
        self.categories = list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []

    def read(self, X: Any) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and X.columns.tolist() == self.names:
            return X
        arranged = self.arranger.transform(X)
        if isinstance(arranged, np.ndarray):
            if self.categories:
                raise InputError(
                    f"An array cannot hold the categories of {self.categories[0]!r}. "
                    "Pass a data frame in which that column has the dtype category."
                )
            return pd.DataFrame(arranged.astype(float, copy=False), columns=self.names)
        return nw.from_native(arranged).to_pandas().set_axis(self.names, axis=1)


@contextmanager
def _undone_on_failure(model: LFELGBMClassifier) -> Iterator[None]:
    """Or a fit that fails or is interrupted would leave the old trees reading new features."""
    before = dict(vars(model))
    try:
        yield
    except BaseException:
        model.__dict__ = before
        raise


def _continued(init_model: Any) -> tuple[_Columns, LFETransformer]:
    if not isinstance(init_model, LFELGBMClassifier):
        raise InputError(
            "init_model must be a fitted LFELGBMClassifier, whose features are then reused: "
            f"a {type(init_model).__name__} does not say which features its trees were grown on."
        )
    lfe = init_model._fitted_search()
    return init_model._columns, lfe


def _validation_sets(eval_set: Any, eval_X: Any, eval_y: Any) -> list[tuple[Any, Any]]:
    if eval_X is None and eval_y is None:
        return [eval_set] if isinstance(eval_set, tuple) else list(eval_set or [])
    if eval_set is not None or eval_X is None or eval_y is None:
        raise InputError("Give either eval_set, or both eval_X and eval_y.")
    tables, labels = (given if isinstance(given, tuple) else (given,) for given in (eval_X, eval_y))
    if len(tables) != len(labels):
        raise InputError(f"eval_X has {len(tables)} tables, but eval_y has {len(labels)}.")
    return list(zip(tables, labels))


def _entries(setting: Any) -> list[Any]:
    """A per-column parameter, which LightGBM takes as a sequence or as text."""
    if isinstance(setting, str):
        return setting.split(",") if setting else []
    return [] if setting is None else list(setting)
