"""A report's parts as data frames."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from lfe_plugins.report.facts import Facts, FeatureFacts
from lfe_plugins.report.profile import Profile
from lfe_plugins.verdict import Pick


def frame_of(rows: Iterable[Any], names: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=names.split())


def features_frame(
    kept: Sequence[tuple[FeatureFacts, Pick]], dropped: Sequence[Pick]
) -> pd.DataFrame:
    rows = [
        {
            **asdict(pick),
            "name": feature.name,
            "formula": feature.formula,
            "transformation": feature.transformations[0],
            "columns": feature.columns,
            "kept": True,
            "separation": _separation(feature.profile),
            "adds": _separation(feature.missed),
        }
        for feature, pick in kept
    ]
    rows += ({**asdict(pick), "name": "", "kept": False} for pick in dropped)
    names = "name formula transformation columns kept contribution separation dropped"
    return frame_of(rows, f"{names} held_out recurrence adds").astype({"kept": bool})


def plots_frame(facts: Facts) -> pd.DataFrame:
    plotted = [p for f in facts.features if f.profile for p in (f.profile, *f.sources)]
    plotted += [*facts.strongest, *(suspect.profile for suspect in facts.suspects)]
    cells = (
        (profile.name, name, rows, label, share)
        for profile in {profile.name: profile for profile in plotted}.values()
        for name, rows, shares in zip(profile.bins, profile.rows, profile.shares)
        for label, share in zip(facts.classes or [""], shares)
    )
    if facts.classes:
        return frame_of(cells, "column bin rows label share")
    return frame_of(cells, "column bin rows label mean").drop(columns="label")


def curves_frame(facts: Facts) -> pd.DataFrame:
    curves = ((f.name, f.knots) for f in facts.features if f.knots)
    knots = (
        (name, *knot)
        for name, each in curves
        for knot in (*zip(each.places, each.heights), (math.nan, each.missing))
    )
    return frame_of(knots, "name knot height")


def _separation(profile: Profile | None) -> float:
    return profile.separation if profile else math.nan
