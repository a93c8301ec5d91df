"""The report, as a page and as data frames."""

from __future__ import annotations

import html
import math
import os
from dataclasses import asdict, dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins._utils.checks import one_of
from lfe_plugins.models import KINDS
from lfe_plugins.report.charts import Comparison, Gauge
from lfe_plugins.report.facts import Facts, FeatureFacts
from lfe_plugins.report.formulas import terms
from lfe_plugins.transformations import TRANSFORMATIONS
from lfe_plugins.verdict import Findings, Pick, Verdict

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True, repr=False)
class Report:
    """What a fit added, why, and what it dropped. It holds no rows.

    `LFETransformer.report` returns one. A notebook displays it.

    Examples
    --------
    >>> import numpy as np
    >>> from lfe_plugins import LFETransformer
    >>> X = np.random.default_rng(0).lognormal(size=(1_000, 2))
    >>> report = LFETransformer().fit(X, X[:, 0] / X[:, 1] > 1.5).report()
    >>> report.save("report.html")
    >>> report.to_frame("verdict")["helped"].tolist()
    [True]
    """

    facts: Facts
    verdict: Verdict
    findings: Findings
    stored: tuple[str, ...] = ()  # What the recipe keeps of the training rows.

    @property
    def warnings(self) -> list[str]:
        """A note on each column that predicts the label suspiciously well."""
        return [str(suspect) for suspect in self.facts.suspects]

    def to_html(self) -> str:
        """One page that needs no other file, no network and no script."""
        dropped = [pick for pick in self.findings.picks if pick.dropped]
        used = {name for feature in self.facts.features for name in feature.transformations}
        return _template().render(
            facts=self.facts,
            model=KINDS[self.facts.model].title if self.facts.model in KINDS else self.facts.model,
            verdict=self.verdict,
            gauge=Gauge.of(self.verdict),
            kept=sorted(self._kept(), key=lambda kept: -max(0, kept[1].contribution)),
            dropped=dropped,
            screened=sorted((s for s in self.findings.screened if s[1]), key=lambda s: -s[1]),
            meanings=_meanings(used | {pick.transformation for pick in dropped}),
            stored=self.stored,
            compare=lambda profiles: Comparison.of(profiles, self.facts.shares),
        )

    def save(self, path: str | os.PathLike) -> None:
        """Write the page to a file."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_html(), "utf-8", "xmlcharrefreplace")

    def to_frame(self, part: str = "features") -> pd.DataFrame:
        """One of the page's parts: "features", "verdict", "plots", "screened" or "suspects"."""
        parts = {
            "features": self._features_frame,
            "verdict": lambda: pd.DataFrame([asdict(self.verdict)]),
            "plots": self._plots_frame,
            "screened": lambda: _frame(self.findings.screened, "transformation candidates"),
            "suspects": lambda: _frame(
                ((s.profile.name, s.score) for s in self.facts.suspects), "column score"
            ),
        }
        return parts[one_of("part", part, tuple(parts))]()

    def _kept(self) -> list[tuple[FeatureFacts, Pick]]:
        """Each feature and its evidence, which the paper's method does not measure."""
        picks = [pick for pick in self.findings.picks if not pick.dropped]
        unmeasured = [Pick("", "", (), math.nan)] * len(self.facts.features)
        return list(zip(self.facts.features, picks or unmeasured))

    def _features_frame(self) -> pd.DataFrame:
        kept = [
            (f.name, f.formula, f.transformations[0], f.columns, True, p.contribution,
             f.profile.separation if f.profile else math.nan, "", p.held_out, p.recurrence)
            for f, p in self._kept()
        ]  # fmt: skip
        dropped = [
            ("", p.formula, p.transformation, p.columns, False, p.contribution, math.nan,
             p.dropped, p.held_out, p.recurrence)
            for p in self.findings.picks
            if p.dropped
        ]  # fmt: skip
        names = "name formula transformation columns kept contribution separation dropped"
        return _frame(kept + dropped, f"{names} held_out recurrence").astype({"kept": bool})

    def _plots_frame(self) -> pd.DataFrame:
        facts = self.facts
        plotted = [p for f in facts.features if f.profile for p in (f.profile, *f.sources)]
        plotted += [*facts.strongest, *(suspect.profile for suspect in facts.suspects)]
        cells = (
            (profile.name, name, rows, label, share)
            for profile in {profile.name: profile for profile in plotted}.values()
            for name, rows, shares in zip(profile.bins, profile.rows, profile.shares)
            for label, share in zip(facts.classes, shares)
        )
        return _frame(cells, "column bin rows label share")

    def _repr_html_(self) -> str:
        # In a frame, neither page's styles can reach the other.
        return (
            f'<iframe sandbox title="Feature report" srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )

    def __repr__(self) -> str:
        formulas = [f"  {feature.formula}" for feature in self.facts.features]
        return "\n".join([str(self.verdict), *formulas, *self.warnings])


def _meanings(names: set[str]) -> list[tuple[str, str]]:
    declared = (each for name, each in TRANSFORMATIONS.items() if name in names)
    return [(each.name, each.explained()) for each in declared if each.explained()]


def _frame(rows: Any, names: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=names.split())


@cache
def _template() -> jinja2.Template:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lfe_plugins.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = lambda share, digits=0: f"{share:.{digits}%}".replace("-", "−")
    environment.filters["terms"] = terms
    environment.filters["along"] = "{:.2f}%".format
    environment.filters["counted"] = lambda n, noun: f"{n:,} {noun}{'' if n == 1 else 's'}"
    return environment.get_template("page.html")
