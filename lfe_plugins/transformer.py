"""The scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn import exceptions
from sklearn.base import BaseEstimator, TransformerMixin
from threadpoolctl import ThreadpoolController

from lfe_plugins._utils.checks import feature_limit, one_of, seconds_allowed, seed_of, thread_count
from lfe_plugins._utils.runtime import Runtime
from lfe_plugins.build import Builder
from lfe_plugins.errors import InputError, LFEError
from lfe_plugins.history.memory import Memory
from lfe_plugins.history.past import Past
from lfe_plugins.models import accepts_missing, kind_of, task_for, title_of
from lfe_plugins.recipe import Recipe
from lfe_plugins.report import Report, Setup, collect_facts
from lfe_plugins.table import Table, to_table
from lfe_plugins.table.partitioned import is_partitioned
from lfe_plugins.target import TASKS, Target, to_target
from lfe_plugins.target.partitioned import draw_sample
from lfe_plugins.transformations.limits import Limits, limits_of
from lfe_plugins.verdict import Findings, Verdict

if TYPE_CHECKING:
    from lfe_plugins.search.guesses import Guesses
    from lfe_plugins.search.problem import Request

STRATEGIES = ("verified", "paper")


class NotFittedError(LFEError, exceptions.NotFittedError):
    """The transformer was used before `fit`."""


class LFETransformer(TransformerMixin, BaseEstimator):
    """Append a few readable features that help a model, or none if nothing helps.

    Parameters
    ----------
    model : "lightgbm", "random_forest", "linear" or an unfitted scikit-learn estimator
        The model that the features are for. Your own estimator makes the final decision, and the
        nearest of the three kinds guides the search.
    strategy : "verified" or "paper"
        "paper" is the one-shot method as published: it fits no model and verifies nothing.
    transformations : None, "formulas", "unary", "binary" or list of names
        None is all. "formulas" leaves out neighbour rates.
        "unary" and "binary" are the paper's ten and four.
    max_features : "auto" or int
        The most columns to add. "auto" is 30; for a linear model 25, or 50 with several classes.
    time_budget : float or None
        Seconds for `fit`. The search is cut short to meet it, so results can vary between runs.
    cv : None, int, splitter or list of (train, test) index pairs
        Governs every split inside `fit`. The test rows of its last few splits give the verdict.
        None suits the splits to the file.
    weights : path or None
        Recommender weights from `lfe train`, in place of the shipped ones.
    n_jobs : int or None
        Threads. The recipe does not depend on it.
    random_state : int, RandomState or None
    verbose : bool
        Show a progress bar.
    threshold : float or None
        The paper strategy's least score for a recommendation; None uses the weights' own.
    keep_rows : bool
        Let the recipe store training rows and keys that under 5 rows share. That allows
        neighbour rates and rates of rare keys, which gain more on some tables. Naming
        "neighbour_rate" in `transformations` has the same effect.
    exclude : None or list of columns
        Columns, by name or position, that the model sees but no feature reads.
    combine : None or list of lists of columns
        A feature reads from one of these lists only.
    suggestions : None or list of str
        Your own formulas, such as "debt / (income + 1)". They compete with the search's.
    scoring : None, a scikit-learn scorer or its name
        The measure that decides whether the features are kept. None is log loss or squared error.
    time : None or a column
        Dates or numbers, by name or position. Features are then found on earlier rows and judged
        on later ones. It works with `groups`, and replaces `cv`.
    task : "auto", "classification" or "regression"
        "auto" follows your own estimator, or else takes fractions as regression. It refuses whole
        numbers with over 50 values, which could be either.
    entities : None, a column or a list of columns
        With `time`: keys, such as a customer, whose own past the features may sum up.
    label_delay : None, a duration such as "0s" or "6h", or a number for a numeric time
        With `time`: how long after its row a label is known. None never reads past labels.
    outcomes : None, a column or a list of columns
        Columns that, like the label, are known only after `label_delay`. Features sum up their
        past, and `transform` leaves them out.

    Attributes
    ----------
    recipe_ : Recipe
        The features, fitted on all the rows.
    verdict_ : Verdict
        Whether they helped on rows that the search never saw, and by how much.
    findings_ : Findings
        What was screened, picked and dropped.
    trial_recipe_ : Recipe
        The features of the first split, kept or not, fitted without its held-out rows. Beside
        `recipe_` it could give those rows away, so a pickle keeps it only if that is safe.

    Examples
    --------
    >>> import numpy as np
    >>> from lfe_plugins import LFETransformer
    >>> X = np.random.default_rng(0).lognormal(size=(1_000, 2))
    >>> lfe = LFETransformer(max_features=1).fit(X, X[:, 0] / X[:, 1] > 1.5)
    >>> lfe.verdict_.helped, lfe.transform(X).shape
    (True, (1000, 3))
    """

    recipe_: Recipe
    trial_recipe_: Recipe

    def __init__(
        self,
        model: Any = "lightgbm",
        strategy: str = "verified",
        transformations: Any = None,
        max_features: int | str = "auto",
        time_budget: float | None = None,
        cv: Any = None,
        weights: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
        threshold: float | None = None,
        keep_rows: bool = False,
        exclude: Any = None,
        combine: Any = None,
        suggestions: Any = None,
        scoring: Any = None,
        time: Any = None,
        task: str = "auto",
        entities: Any = None,
        label_delay: Any = None,
        outcomes: Any = None,
    ) -> None:
        self.model = model
        self.strategy = strategy
        self.transformations = transformations
        self.max_features = max_features
        self.time_budget = time_budget
        self.cv = cv
        self.weights = weights
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.threshold = threshold
        self.keep_rows = keep_rows
        self.exclude = exclude
        self.combine = combine
        self.suggestions = suggestions
        self.scoring = scoring
        self.time = time
        self.task = task
        self.entities = entities
        self.label_delay = label_delay
        self.outcomes = outcomes

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        sample_weight: Any = None,
        history: Any = None,
        history_labels: Any = None,
    ) -> LFETransformer:
        """Search for features, verify them, and fit those that help.

        Parameters
        ----------
        X : table
        y : array-like
            The classes, or the numbers to predict.
        groups : array-like or None
            Rows that share a value are never split between search and verification.
        sample_weight : array-like or None
            Weighs the guide, the screen, rates and the verdict. Rows of weight 0 are ignored,
            except as other rows' past.
        history, history_labels
            As in `transform`, if X and y are only part of the past. It must include them.
        """
        kind_of(self.model)
        task = task_for(self.model, one_of("task", self.task, TASKS))
        one_of("strategy", self.strategy, STRATEGIES)
        seconds = seconds_allowed(self.time_budget)
        runtime = Runtime(seconds, thread_count(self.n_jobs), self.verbose)
        if isinstance(self.cv, Iterator):  # It could be neither used again nor pickled.
            self.cv = list(self.cv)
        reads_past = any(p is not None for p in (self.entities, self.label_delay, self.outcomes))
        if history is not None and not reads_past:
            raise InputError("history needs time=, with entities= or label_delay=, to be read.")
        past = _past_at_fit(X, y, history, history_labels)
        label = getattr(y, "name", None)
        given_rows = 0
        if is_partitioned(X):
            seed = seed_of(self.random_state)
            X, y, groups, sample_weight, task, given_rows = draw_sample(
                X, y, groups, sample_weight, self.cv, seed, task
            )
        self._memory: Memory | None = None
        with runtime, ThreadpoolController().limit(limits=1, user_api="blas"):
            if reads_past:
                table = self._fit_history(X, y, groups, sample_weight, task, label, past, runtime)
            else:
                table = self._fit_rows(X, y, groups, sample_weight, task, runtime)
        self._setup = Setup(label=label if isinstance(label, str) else "", given_rows=given_rows)
        self.n_features_in_ = len(table.columns)
        self.__dict__.pop("feature_names_in_", None)
        if table.named:
            self.feature_names_in_ = np.array([column.name for column in table.columns], object)
        return self

    def transform(self, X: Any, history: Any = None, history_labels: Any = None) -> Any:
        """X's original columns, unchanged and in fit's order, then the new ones.

        Parameters
        ----------
        X : table or dict
        history : table or None
            The whole past, for features that sum it up. X's rows count only if they are in it.
            With `keep_rows=True`, None goes on from the training rows and X's earlier rows.
        history_labels : array-like, str or None
            A label for each row of `history`, missing where it is not yet known; or the name of
            its column that holds them. By default, that is the name that y had at fit.
        """
        recipe, memory = self._fitted_recipe(), getattr(self, "_memory", None)
        if history is None and history_labels is None and memory and not is_partitioned(X):
            history = memory.before(X)
        return recipe.transform(
            X, self.n_jobs, complete=True, history=history, history_labels=history_labels
        )

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """`fit`, then `transform`. X and y are their own past, unless `history` is given."""
        self.fit(X, y, **fit_params)
        given = fit_params.get("history"), fit_params.get("history_labels")
        return self.transform(X, *_past_at_fit(X, y, *given))

    def report(self) -> Report:
        """The verdict and each feature explained: `.save(path)`, `.to_frame()` or display it."""
        stored = tuple(self._fitted_recipe().stored)
        if memory := getattr(self, "_memory", None):
            stored += (
                f"The transformer remembers {len(memory.rows):,} training rows, as a pickle will.",
            )
        setup = replace(getattr(self, "_setup", Setup()), parameters=self.get_params(deep=False))
        return Report(self._facts, self.verdict_, self.findings_, stored, setup)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns."""
        recipe = self._fitted_recipe()
        names = [column.name for column in recipe.columns]
        if input_features is not None:
            given = list(map(str, input_features))
            if len(given) != self.n_features_in_:
                raise InputError(
                    f"input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}."
                )
            if recipe.named and given != list(self.feature_names_in_):
                raise InputError("input_features is not equal to feature_names_in_.")
            names = names if recipe.named else given
        return np.array(names + recipe.names, object)

    def _fit_rows(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, task: str, runtime: Runtime
    ) -> Table:
        table = to_table(X)
        target = to_target(y, len(table), sample_weight, task)
        table, limits = self._limited(table, target)
        guesses = None
        if self.strategy == "paper":
            self._fit_paper(table, target, limits)
        else:
            from lfe_plugins.search.splits.time import time_order

            cv = self.cv if self.time is None else time_order(X, table, self.time, self.cv)
            guesses = self._search(
                table, target, self._request(X, table, target, limits), cv, groups, runtime
            )
        self._facts = collect_facts(table, target, self.recipe_, title_of(self.model), guesses)
        return table

    def _fit_history(
        self,
        X: Any,
        y: Any,
        groups: Any,
        sample_weight: Any,
        task: str,
        label: Any,
        past: tuple[Any, Any],
        runtime: Runtime,
    ) -> Table:
        """The search sees a sample of the rows, each with aggregates of its whole past."""
        from lfe_plugins.search.history.roles import read_roles
        from lfe_plugins.search.history.stage import Stage, searched_rows
        from lfe_plugins.search.splits.time import time_order

        if self.time is None or self.strategy == "paper":
            raise InputError(
                'entities, label_delay and outcomes need time= and strategy="verified". Name the '
                "column that says when each row happened (--time on the command line)."
            )
        seed = seed_of(self.random_state)
        X, target, groups, count = searched_rows(X, y, groups, sample_weight, task, seed)
        whole = to_table(X)
        table, limits = self._limited(whole, target)
        cv = time_order(X, table, self.time, self.cv)
        roles = read_roles(whole, self.time, self.entities, self.label_delay, self.outcomes, label)
        stage = Stage.of(X, table, target, limits, roles, cv.times, *past, runtime)
        request = self._request(stage.X, stage.own, target, stage.own_limits)
        request = replace(request, limits=stage.limits, offered=stage.offered)
        guesses = self._search(stage.table, target, request, cv, groups, runtime)
        shown = stage.without_entities(self.recipe_)
        facts = collect_facts(shown, target, self.recipe_, title_of(self.model), guesses)
        unread = set(facts.unread).difference(column.name for column in roles.entities)
        self._facts = replace(
            facts, rows=count, columns=len(stage.own.columns), unread=tuple(sorted(unread))
        )
        self.recipe_, self.trial_recipe_ = map(stage.recipe, (self.recipe_, self.trial_recipe_))
        if self.keep_rows and self.recipe_.history and not isinstance(past[0], Past):
            self._memory = Memory.of(self.recipe_.past_reader, self.recipe_.columns, *past)
        return whole

    def _limited(self, table: Table, target: Target) -> tuple[Table, Limits]:
        limits = limits_of(table, self.transformations, self.keep_rows, self.exclude, self.combine)
        return table.without_rare_levels(limits.least_rows, target.weights > 0), limits

    def _request(self, X: Any, table: Table, target: Target, limits: Limits) -> Request:
        from lfe_plugins.search.problem import Request
        from lfe_plugins.search.scoring import Scoring
        from lfe_plugins.search.suggestions import read_suggestions

        return Request(
            model=kind_of(self.model),
            limits=limits,
            max_features=feature_limit(self.max_features),
            weights=self.weights,
            seed=seed_of(self.random_state),
            suggestions=read_suggestions(self.suggestions, table, target.simplified(), limits),
            estimator=None if isinstance(self.model, str) else self.model,
            X=X,
            scoring=None if self.scoring is None else Scoring(self.scoring),
        )

    def _search(
        self, table: Table, target: Target, request: Request, cv: Any, groups: Any, runtime: Runtime
    ) -> Guesses | None:
        from lfe_plugins.search.verified import search

        result = search(table, target, request, cv, groups, runtime)
        self.recipe_, self.trial_recipe_ = result.recipe, result.trial_recipe
        self.verdict_, self.findings_ = result.verdict, result.findings
        return result.guesses

    def _fit_paper(self, table: Table, target: Target, limits: Limits) -> None:
        from lfe_plugins.search.paper import paper_features

        if not target.classes:
            raise InputError(
                'strategy="paper" is a method for classification, and y is continuous. Use the '
                "default strategy for regression."
            )
        if self.suggestions is not None or self.scoring is not None:
            raise InputError(
                'suggestions and scoring need strategy="verified": no other tests features.'
            )
        features = paper_features(
            table,
            target,
            model=kind_of(self.model).name,
            weights=self.weights,
            limits=limits,
            max_features=feature_limit(self.max_features),
            random_state=seed_of(self.random_state),
            threshold=self.threshold,
        )
        builder = Builder(table, target, limits)
        features = [feature for feature in features if builder.varies(feature)]
        self.recipe_ = self.trial_recipe_ = builder.recipe(
            features, not accepts_missing(self.model)
        )
        self.verdict_ = Verdict(
            False, f"Not verified: the paper's method recommended {len(features)} features unseen."
        )
        self.findings_ = Findings()

    def _fitted_recipe(self) -> Recipe:
        if not hasattr(self, "recipe_"):
            raise NotFittedError("This LFETransformer is not fitted yet. Call fit first.")
        return self.recipe_

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "recipe_" in state and self.recipe_.outputs and not self.recipe_.keep_rows:
            # The difference between two sets of fitted means is the rows that only one of them saw.
            state["trial_recipe_"] = self.recipe_.select([])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from an earlier release lacks the newer parameters."""
        super().__setstate__({**vars(LFETransformer()), **state})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        tags.target_tags.required = True
        return tags

    def _more_tags(self) -> dict[str, Any]:
        """The same tags, for scikit-learn before 1.6."""
        return {"allow_nan": True, "requires_y": True, "X_types": ["2darray", "string"]}


def _past_at_fit(X: Any, y: Any, history: Any, labels: Any) -> tuple[Any, Any]:
    if history is not None:
        return history, labels
    if labels is not None:
        raise InputError("history_labels are the labels of history's rows. Pass history= too.")
    return X, y.to_numpy() if isinstance(y, pd.Series) else y  # By position, whatever its index.
