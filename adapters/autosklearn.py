"""Learned features as auto-sklearn components."""

from __future__ import annotations

import copyreg
import os
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd

from lfe_plugins._utils.checks import one_of
from lfe_plugins.adapters.limits import limits_for
from lfe_plugins.errors import InputError
from lfe_plugins.models import MODELS
from lfe_plugins.transformer import STRATEGIES, LFETransformer

try:
    from autosklearn.pipeline.components import base, data_preprocessing, feature_preprocessing
except ImportError as error:
    raise ImportError(
        "This adapter needs auto-sklearn 0.15, which runs only on Python 3.9 and on Linux. Make a "
        'Python 3.9 environment and, in a clone of lfe-plugins, run: pip install ".[autosklearn]". '
        "On a newer Python that extra installs nothing; use LFETransformer in a Pipeline there."
    ) from error

from autosklearn.pipeline.components.base import AutoSklearnPreprocessingAlgorithm
from autosklearn.pipeline.components.data_preprocessing.feature_type import FeatTypeSplit
from autosklearn.pipeline.constants import DENSE, INPUT, UNSIGNED_DATA
from ConfigSpace import CategoricalHyperparameter, ConfigurationSpace, Constant, EqualsCondition

__all__ = [
    "LFEDataPreprocessor",
    "LFEFeaturePreprocessor",
    "ensemble_features",
    "register",
    "unregister",
]

# auto-sklearn sends its workers the add-ons in this table, but leaves data preprocessors out of
# it. A worker never calls register(); it imports this module when it unpickles a component.
base._addons["data_preprocessing"] = data_preprocessing._addons

_configure = data_preprocessing.DataPreprocessorChoice.set_hyperparameters


def _configure_with_seed(step: Any, *args: Any, **kwargs: Any) -> Any:
    """auto-sklearn hands its seed to every component but the data preprocessor."""
    _configure(step, *args, **kwargs)
    if isinstance(step.choice, LFEDataPreprocessor):
        step.choice.random_state = step.random_state
    return step


data_preprocessing.DataPreprocessorChoice.set_hyperparameters = _configure_with_seed

# Names the folder of finished searches. The environment is what evaluations inherit.
CACHE_VARIABLE = "LFE_AUTOSKLEARN_CACHE"
SETTINGS = ("strategy", "model", "transformations", "task")
# The feature preprocessor comes after imputation, and features for LightGBM may be missing.
MODELS_WITHOUT_GAPS = ("random_forest", "linear")
OFF = "off"


def register(
    warm_start: bool = False, *, keep_rows: bool = False, exclude: Any = None, combine: Any = None
) -> None:
    """Offer both components to every search in this process, until `unregister()`.

    Parameters
    ----------
    warm_start : bool
        Let LFEDataPreprocessor also stand in for auto-sklearn's own data preprocessor, so that the
        meta-learned first configurations all get our features.
    keep_rows, exclude, combine
        As for `LFETransformer`. LFEFeaturePreprocessor cannot tell your columns apart, so with
        `exclude` or `combine` it is not offered.

    Examples
    --------
    >>> from lfe_plugins.adapters.autosklearn import register, unregister
    >>> register(warm_start=True, exclude=["age"])  # Then fit a classifier or a regressor.
    >>> unregister()
    """
    from lfe_plugins.search.warm import warm_up

    unregister()
    limits_for((), keep_rows=keep_rows)
    given = {"keep_rows": keep_rows or None, "exclude": exclude, "combine": combine}
    limits = {name: value for name, value in given.items() if value is not None}
    if exclude is None and combine is None:
        feature_preprocessing.add_preprocessor(_limited(LFEFeaturePreprocessor, limits))
    data_preprocessing.add_preprocessor(_limited(LFEDataPreprocessor, limits))
    if warm_start:
        data_preprocessing.add_preprocessor(_limited(feature_type, limits))
    os.environ.setdefault(CACHE_VARIABLE, _private_folder().name)
    warm_up()  # Evaluations are new processes: they inherit the kernels, or find them on disk.


def unregister() -> None:
    """Give auto-sklearn back its own search space."""
    feature_preprocessing.additional_components.components.pop("LFEFeaturePreprocessor", None)
    for component in (LFEDataPreprocessor, feature_type):
        data_preprocessing._addons.components.pop(component.__name__, None)


def ensemble_features(automl: Any) -> pd.DataFrame:
    """The features in a fitted classifier's or regressor's ensemble, heaviest pipeline first.

    Returns
    -------
    pandas.DataFrame
        Each feature's `model_id` (as in `leaderboard()`), `weight`, `fold`, `step`, `name` and
        `formula`. With cross-validation, each fold has its own features.

    Examples
    --------
    >>> ensemble_features(automl)[["weight", "formula"]]  # doctest: +SKIP
    """
    if getattr(automl.automl_, "ensemble_", None) is None:
        raise InputError("This auto-sklearn estimator has no ensemble. Call fit first.")
    rows = [
        (identifier[1], weight, fold, step, output.name, output.formula)
        for identifier, weight in automl.automl_.ensemble_.get_identifiers_with_weights()
        if weight > 0  # The others were candidates only, and are not loaded.
        for fold, pipeline in enumerate(_fitted_pipelines(automl.automl_, identifier))
        for step, lfe in _searches(pipeline)
        for output in lfe.recipe_.outputs
    ]
    table = pd.DataFrame(rows, columns=["model_id", "weight", "fold", "step", "name", "formula"])
    return table.sort_values("weight", ascending=False, kind="stable", ignore_index=True)


class LFEFeaturePreprocessor(AutoSklearnPreprocessingAlgorithm):
    """Appends features of the encoded, imputed and rescaled columns, which have no names."""

    limits: Mapping[str, Any] = {}  # From `register`.
    task = "classification"  # For a component that was pickled without it.

    def __init__(
        self,
        strategy: str = "verified",
        model: str = "random_forest",
        transformations: str = "all",
        random_state: Any = None,
        task: str = "classification",
    ) -> None:
        self.task = task
        self.strategy = strategy
        self.model = model
        self.transformations = transformations
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> LFEFeaturePreprocessor:
        one_of("model", self.model, MODELS_WITHOUT_GAPS)
        settings = {name: getattr(self, name) for name in SETTINGS}
        self.lfe_ = _search(X, y, self.random_state, **settings, **self.limits)
        return self

    def transform(self, X: Any) -> Any:
        return self.lfe_.transform(X)

    @staticmethod
    def get_properties(dataset_properties: Any = None) -> dict[str, Any]:
        return _properties(output=(DENSE, UNSIGNED_DATA))

    @classmethod
    def get_hyperparameter_search_space(
        cls, feat_type: Any = None, dataset_properties: Any = None
    ) -> ConfigurationSpace:
        space, task = ConfigurationSpace(), _task(dataset_properties)
        return _with_settings(space, STRATEGIES, MODELS_WITHOUT_GAPS, cls.limits, task)


class LFEDataPreprocessor(AutoSklearnPreprocessingAlgorithm):
    """Appends features of the raw columns, then runs auto-sklearn's own data preprocessing."""

    strategies: tuple[str, ...] = STRATEGIES
    limits: Mapping[str, Any] = {}  # From `register`.

    def __init__(
        self,
        config: Mapping[str, Any] | None = None,
        feat_type: Mapping[Any, str] | None = None,
        dataset_properties: Any = None,
        init_params: Any = None,
        random_state: Any = None,
    ) -> None:
        self.config = config
        self.feat_type = feat_type
        self.dataset_properties = dataset_properties
        self.init_params = init_params
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> LFEDataPreprocessor:
        config = dict(self.config or {})
        settings = {name: config.pop(name) for name in SETTINGS if name in config}
        self.lfe_, feat_type = None, self.feat_type
        if settings.setdefault("strategy", self._unconfigured_strategy()) != OFF:
            self.lfe_ = _search(self._typed(X), y, self.random_state, **settings, **self.limits)
            kinds = self._kinds(X) + ["numerical"] * len(self.lfe_.recipe_.outputs)
            feat_type = dict(enumerate(kinds))
        self.preprocessor = FeatTypeSplit(
            config=config, feat_type=feat_type, init_params=self.init_params
        ).fit(self._widened(X), y)
        return self

    def transform(self, X: Any) -> Any:
        return self.preprocessor.transform(self._widened(X))

    @staticmethod
    def get_properties(dataset_properties: Any = None) -> dict[str, Any]:
        return _properties(output=(INPUT,))

    def get_hyperparameter_search_space(
        self, feat_type: Any = None, dataset_properties: Any = None
    ) -> ConfigurationSpace:
        kinds = self.feat_type
        applies = _is_dense_with_one_label(dataset_properties or {})
        if applies and kinds is not None:
            limits_for(kinds, **self.limits)  # Now, as `fit` hides an evaluation's error.
            kinds = dict(enumerate([*kinds.values(), "numerical"]))  # For the new columns.
        host = FeatTypeSplit(feat_type=kinds, dataset_properties=dataset_properties)
        space = host.get_hyperparameter_search_space(dataset_properties=dataset_properties)
        if not applies:
            return space
        return _with_settings(
            space, self.strategies, MODELS, self.limits, _task(dataset_properties)
        )

    def _unconfigured_strategy(self) -> str:
        return self.strategies[0]

    def _kinds(self, X: Any) -> list[str]:
        if self.feat_type is None:
            return ["numerical"] * X.shape[1]
        return [self.feat_type[label] for label in getattr(X, "columns", range(X.shape[1]))]

    def _typed(self, X: Any) -> Any:
        """An array's categorical columns are known only from `feat_type`."""
        if isinstance(X, pd.DataFrame):
            return X
        codes = [f"x{i}" for i, kind in enumerate(self._kinds(X)) if kind.lower() != "numerical"]
        return pd.DataFrame(X).add_prefix("x").astype(dict.fromkeys(codes, "category"))

    def _widened(self, X: Any) -> Any:
        if self.lfe_ is None:
            return X
        widened = self.lfe_.transform(X)
        # By position: scikit-learn refuses a mix of numbers and text as column labels.
        is_frame = isinstance(widened, pd.DataFrame)
        return widened.set_axis(np.arange(widened.shape[1]), axis=1) if is_frame else widened


class feature_type(LFEDataPreprocessor, AutoSklearnPreprocessingAlgorithm):
    """LFEDataPreprocessor under the name that auto-sklearn's stored configurations ask for.

    It replaces the built-in for every task, so where we do not apply it is just the built-in.
    """

    strategies = (*STRATEGIES, OFF)

    @staticmethod
    def get_properties(dataset_properties: Any = None) -> dict[str, Any]:
        ours = LFEDataPreprocessor.get_properties()
        return {name: FeatTypeSplit.get_properties().get(name, ours[name]) for name in ours}

    def _unconfigured_strategy(self) -> str:
        return OFF


class _Limited(type):
    """A component with `register`'s limits. Workers are sent nothing but its class."""

    limits: Mapping[str, Any]


def _limited(component: type, limits: Mapping[str, Any]) -> Any:
    if not limits:
        return component
    # auto-sklearn knows a component by its name, and insists on this direct base.
    bases = (component, AutoSklearnPreprocessingAlgorithm)
    return _Limited(component.__name__, bases, {"limits": limits})


copyreg.pickle(_Limited, lambda cls: (_limited, (cls.__bases__[0], cls.limits)))


def _search(
    X: Any,
    y: Any,
    seed: Any,
    transformations: str = "all",
    task: str = "classification",
    **settings: Any,
) -> LFETransformer:
    """A fitted transformer. Evaluations with the same rows and settings share it in a file."""
    allowed = None if transformations == "all" else transformations
    lfe = LFETransformer(transformations=allowed, random_state=seed or 0, task=task, **settings)
    folder = os.environ.get(CACHE_VARIABLE, "")
    memory = joblib.Memory(folder if os.path.isdir(folder) else None, verbose=0)
    return memory.cache(_fit)(lfe, X, y)


def _fit(lfe: LFETransformer, X: Any, y: Any) -> LFETransformer:
    return lfe.fit(X, y)


@cache
def _private_folder() -> tempfile.TemporaryDirectory:
    """Readable by this user alone, as recipes can hold rows. It is removed when Python exits."""
    return tempfile.TemporaryDirectory(prefix="lfe-autosklearn-")


def _with_settings(
    space: ConfigurationSpace,
    strategies: tuple[str, ...],
    models: tuple[str, ...],
    limits: Mapping[str, Any],
    task: str,
) -> ConfigurationSpace:
    """Few and discrete, so that most evaluations reuse a search. Each default comes first."""
    if task == "regression":  # Only the configuration reaches `fit`, and y could be either.
        space.add_hyperparameter(Constant("task", task))
        strategies = tuple(name for name in strategies if name != "paper")
    strategy = space.add_hyperparameter(CategoricalHyperparameter("strategy", list(strategies)))
    space.add_hyperparameter(CategoricalHyperparameter("model", list(models)))
    if limits.get("keep_rows"):  # Otherwise there are no neighbour rates to leave out.
        kinds = CategoricalHyperparameter("transformations", ["all", "formulas"])
        space.add_condition(EqualsCondition(space.add_hyperparameter(kinds), strategy, "verified"))
    return space


def _properties(output: tuple[int, ...]) -> dict[str, Any]:
    return {
        "shortname": "LFE",
        "name": "Learned feature engineering",
        "handles_classification": True,
        "handles_multiclass": True,
        "handles_multilabel": False,
        "handles_regression": True,
        "handles_multioutput": False,
        "is_deterministic": True,
        "input": (DENSE, UNSIGNED_DATA),
        "output": output,
    }


def _task(properties: Mapping[str, Any] | None) -> str:
    return (properties or {}).get("target_type", "classification")


def _is_dense_with_one_label(properties: Mapping[str, Any]) -> bool:
    return not any(map(properties.get, ("sparse", "multilabel", "multioutput")))


def _fitted_pipelines(automl: Any, identifier: Any) -> list[Any]:
    """The pipelines that predict: one, or one for each fold until `refit` is called."""
    pipeline = automl.models_[identifier]
    if not hasattr(pipeline, "steps"):
        return []  # The dummy model.
    if automl.cv_models_ and not hasattr(pipeline.steps[0][1], "fitted_"):
        return automl.cv_models_[identifier].estimators_
    return [pipeline]


def _searches(pipeline: Any) -> Iterator[tuple[str, LFETransformer]]:
    for name, step in pipeline.steps:
        lfe = getattr(getattr(step, "choice", None), "lfe_", None)
        if lfe is not None:
            yield name, lfe
