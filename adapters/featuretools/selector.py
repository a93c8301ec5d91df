"""Choosing which primitives to apply to which columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import featuretools as ft
import pandas as pd
from sklearn.base import BaseEstimator

from lfe_plugins._utils.checks import feature_limit, one_of, seed_of
from lfe_plugins.adapters.featuretools.candidates import (
    Candidates,
    aggregations,
    list_candidates,
    own_columns,
)
from lfe_plugins.adapters.featuretools.definitions import Translator
from lfe_plugins.adapters.featuretools.examples import Examples, Features, column_names
from lfe_plugins.adapters.featuretools.leaks import label_columns
from lfe_plugins.adapters.featuretools.request import Request
from lfe_plugins.adapters.featuretools.schema import emptied, without_data
from lfe_plugins.adapters.limits import limits_for
from lfe_plugins.errors import InputError
from lfe_plugins.models import MODELS
from lfe_plugins.search.columns import choose_columns
from lfe_plugins.search.splits.given import TimeOrder
from lfe_plugins.transformations.limits import Limits
from lfe_plugins.transformer import STRATEGIES, LFETransformer, NotFittedError
from lfe_plugins.verdict import Verdict

SEARCH_ROWS = 100_000
PERIODS_FROM = 12  # With so many cutoffs, rows are held out by period.
FILTERS = ("drop_contains", "drop_exact", "return_types")


class LFEPrimitiveSelector(BaseEstimator):
    """Choose the features that `dfs` should compute, without holding all of them at once.

    Parameters
    ----------
    model, strategy, weights, random_state, threshold, task
        As for `LFETransformer`.
    transformations : None or list of names
        What the recommender may propose. None follows `trans_primitives` or, if those are not
        given either, is every transformation that does not read the label.
    max_features : "auto" or int
        The most features to add to the target's own columns.
    sample_rows : int
        The most rows on which Featuretools computes the candidates of other than standard
        primitives; never more than half the labelled ones. Standard ones are computed on all the
        labelled rows, up to 100,000 or to this many.
    cv : None, int or splitter
        Governs every split. It sees sampled rows, in time order. With None, 12 or more cutoff
        times and no groups, rows are held out by period.
    keep_rows : bool
        Let counts and group means list keys that fewer than 5 rows have.
    exclude : None or list of names
        Columns of the target that stay in the matrix, but that no feature reads or joins by.
    combine : None or list of lists of names
        Of the target's columns, a feature reads those of one list only.

    Attributes
    ----------
    features_ : list of feature definitions
        The target's own columns, the seed features and the chosen ones, as `dfs` orders them.
    chosen_ : list of feature definitions
        Only the chosen ones.
    n_screened_ : int
        How many candidates were computed.
    label_columns_ : list of (table, column)
        Where the label was found. No feature reads these.
    verdict_ : Verdict
        Whether the recommender's features helped, beyond the screened ones.

    Examples
    --------
    >>> import featuretools as ft
    >>> from lfe_plugins.adapters.featuretools import LFEPrimitiveSelector
    >>> es = ft.demo.load_mock_customer(n_sessions=600, n_transactions=3_000, return_entityset=True)
    >>> spent = es["transactions"].groupby("session_id")["amount"].sum()
    >>> y = (spent > spent.median()).rename("big_spender")
    >>> selector = LFEPrimitiveSelector(max_features=1)
    >>> selector.fit(es, "sessions", y, agg_primitives=["sum", "mean"]).chosen_
    [<Feature: SUM(transactions.amount)>]
    """

    # For a selector that was pickled without them.
    keep_rows: bool = False
    exclude: Any = None
    combine: Any = None
    task: str = "auto"

    def __init__(
        self,
        model: str = "lightgbm",
        strategy: str = "verified",
        transformations: Any = None,
        max_features: int | str = "auto",
        sample_rows: int = 3_000,
        cv: Any = None,
        weights: Any = None,
        random_state: Any = 0,
        threshold: float | None = None,
        keep_rows: bool = False,
        exclude: Any = None,
        combine: Any = None,
        task: str = "auto",
    ) -> None:
        self.model = model
        self.strategy = strategy
        self.transformations = transformations
        self.max_features = max_features
        self.sample_rows = sample_rows
        self.cv = cv
        self.weights = weights
        self.random_state = random_state
        self.threshold = threshold
        self.keep_rows = keep_rows
        self.exclude = exclude
        self.combine = combine
        self.task = task

    def fit(
        self,
        entityset: ft.EntitySet,
        target_dataframe_name: str,
        y: pd.Series | str,
        groups: pd.Series | str | None = None,
        **dfs_arguments: Any,
    ) -> LFEPrimitiveSelector:
        """Choose among what `dfs` would build with these arguments.

        `y` and `groups` are indexed by the target's index column, or name a column of the target
        or of `cutoff_time`. Rows that `y` leaves out take no part.
        """
        self._check_parameters()
        request = Request.of(
            entityset=entityset, target_dataframe_name=target_dataframe_name, **dfs_arguments
        )
        given = request["max_features"]
        limit = feature_limit(self.max_features if given in (-1, None) else given)
        examples = Examples.of(request, y, groups, self.task)
        label = label_columns(examples, y if isinstance(y, str) else y.name)
        limits = limits_for(request.table, exclude=self.exclude, combine=self.combine)
        candidates = list_candidates(request, self.transformations, label, limits)
        chosen = self._choose(replace(examples, anchor=candidates.anchor), candidates, limit)

        features = [*candidates.kept, *chosen]
        if not aggregations(features):
            features += candidates.anchor
        empty = emptied(entityset)
        self._arguments = _only(request, without_data(features, empty))
        self.features_ = without_data(_listed(request, self._arguments), empty)
        by_name = {feature.get_name(): feature for feature in self.features_}
        self.chosen_ = [by_name[f.get_name()] for f in chosen if f.get_name() in by_name]
        self.n_screened_ = len(candidates.screened)
        self.label_columns_ = sorted(label)
        return self

    def dfs_arguments(self) -> dict[str, Any]:
        """What to pass to `dfs`, beside the data, the target's name and the times."""
        if not hasattr(self, "features_"):
            raise NotFittedError("This LFEPrimitiveSelector is not fitted yet. Call fit first.")
        return dict(self._arguments)

    def _check_parameters(self) -> None:
        one_of("model", self.model, MODELS)
        one_of("strategy", self.strategy, STRATEGIES)
        if not isinstance(self.sample_rows, Integral) or self.sample_rows < 20:
            raise InputError(f"sample_rows must be 20 or more, not {self.sample_rows!r}.")
        if not (self.cv is None or isinstance(self.cv, Integral) or hasattr(self.cv, "split")):
            raise InputError(
                "cv must be None, a number of folds or a splitter. "
                "Index pairs cannot follow the rows once they are sorted and sampled."
            )

    def _choose(self, examples: Examples, candidates: Candidates, limit: int | None) -> Features:
        seed, own = seed_of(self.random_state), [*candidates.kept, *candidates.dates]
        most = examples.sample(max(SEARCH_ROWS, self.sample_rows), seed)
        size = min(self.sample_rows, (len(examples) + 1) // 2)
        few = examples.sample(size, seed, few_cutoffs=True)

        def rows_for(features: Features) -> Examples:
            return most if most.can_afford(own + features) else few

        quick, slow = most.by_speed(candidates.screened)
        screened = self._screen(rows_for([]), candidates.kept, quick, limit)
        screened += self._screen(few, candidates.kept + screened, slow, limit)
        chosen = screened + self._recommend(rows_for(screened), candidates, screened, limit)
        if limit is not None and len(chosen) > limit:
            return self._screen(rows_for(chosen), candidates.kept, chosen, limit)
        return chosen

    def _screen(
        self, examples: Examples, known: Features, features: Features, limit: int | None
    ) -> Features:
        """Those of `features` that add most to the `known` ones."""
        if limit == 0 or not features:
            return []
        names: list[str] = []

        def batches() -> Iterator[pd.DataFrame]:
            for batch in examples.batches(features):
                names.extend(batch.columns)
                yield batch

        positions = choose_columns(
            examples.compute(known),
            batches(),
            examples.target.labels,
            model=self.model,
            task=examples.target.task,
            max_features=limit,
            cv=self._cv(examples),
            groups=examples.groups,
            random_state=self.random_state,
        )
        owners = {name: i for i, f in enumerate(features) for name in f.get_feature_names()}
        return [features[i] for i in dict.fromkeys(owners[names[at]] for at in positions)]

    def _cv(self, examples: Examples) -> Any:
        """Rows of one cutoff share their luck, which a random split would let a model learn."""
        if self.cv is None and examples.groups is None and examples.n_cutoffs >= PERIODS_FROM:
            return TimeOrder(pd.factorize(examples.keys["time"])[0])
        return self.cv

    def _recommend(
        self, examples: Examples, candidates: Candidates, screened: Features, limit: int | None
    ) -> Features:
        request = examples.request
        at_hand = [*candidates.kept, *candidates.dates, *screened]
        inputs = [
            feature
            for feature in at_hand
            if feature.number_output_features == 1 and _depth(feature, request) < request.max_depth
        ]
        if not inputs or not candidates.transformations or limit == 0:
            self.verdict_ = Verdict(False, "There was nothing for the recommender to try.")
            return []
        rows = examples.compute(inputs)
        rows = rows.astype({f.get_name(): "category" for f in inputs if _is_key(f)})
        lfe = LFETransformer(
            model=self.model,
            strategy=self.strategy,
            transformations=sorted(candidates.transformations),
            max_features="auto" if limit is None else limit,
            task=examples.target.task,
            cv=self._cv(examples),
            weights=self.weights,
            random_state=self.random_state,
            threshold=self.threshold,
            keep_rows=self.keep_rows,
            **_limits_on_inputs(inputs, candidates.limits, request),
        ).fit(rows, examples.target.labels, groups=examples.groups)
        self.verdict_ = lfe.verdict_
        parts = [part for f in at_hand for part in (f, *f.get_dependencies(deep=True))]
        taken = [*request.table.columns, *column_names(parts)]
        if request.has_row_cutoffs:  # Its other columns are passed on to the matrix.
            taken.extend(request["cutoff_time"].columns)
        features = Translator(lfe.recipe_, inputs, rows, candidates.named, taken).outputs()
        return [feature for feature in features if _depth(feature, request) <= request.max_depth]


def _limits_on_inputs(inputs: Features, limits: Limits, request: Request) -> dict[str, Any]:
    """`exclude` and `combine` for a table of features, from those for the target's columns."""
    reads = {feature.get_name(): own_columns(feature, request) for feature in inputs}
    lists = [[name for name in reads if reads[name] <= some] for some in limits.lists or ()]
    return {
        "exclude": [name for name in reads if not limits.may_read(reads[name])],
        "combine": lists or None,
    }


def _depth(feature: ft.FeatureBase, request: Request) -> int:
    return feature.get_depth(stop_at=request["seed_features"])


def _is_key(feature: ft.FeatureBase) -> bool:
    """Woodwork calls an integer key numeric too, but arithmetic on it would mean nothing."""
    return "foreign_key" in feature.column_schema.semantic_tags


def _only(request: Request, features: Features) -> dict[str, Any]:
    """Arguments with which `dfs` builds these features and no others."""
    own = {feature.get_name() for feature in features if isinstance(feature, ft.IdentityFeature)}
    return {
        "seed_features": [f for f in features if not isinstance(f, ft.IdentityFeature)],
        "agg_primitives": [],
        "trans_primitives": [],
        "max_depth": 1,
        "ignore_dataframes": [
            n for n in request.entityset.dataframe_dict if n != request.target_name
        ],
        "ignore_columns": {request.target_name: [c for c in request.table if c not in own]},
        **{name: value for name, value in request.some(*FILTERS).items() if value is not None},
    }


def _listed(request: Request, arguments: dict[str, Any]) -> Features:
    return ft.dfs(
        **request.some("entityset", "target_dataframe_name"), **arguments, features_only=True
    )
