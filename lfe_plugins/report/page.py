"""The report, and what its page is given."""

from __future__ import annotations

import html
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

import pandas as pd

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins._utils.checks import one_of
from lfe_plugins._utils.formula_layout import runs, terms
from lfe_plugins.models import KINDS
from lfe_plugins.report import glossary
from lfe_plugins.report.advice import is_sure, next_steps
from lfe_plugins.report.charts import Gauge, Line, Means, Shares, drawn_classes
from lfe_plugins.report.facts import Facts, FeatureFacts, Setup
from lfe_plugins.report.frames import curves_frame, features_frame, frame_of, plots_frame
from lfe_plugins.report.numbers import percent, spelt, told_apart
from lfe_plugins.report.profile import Profile
from lfe_plugins.verdict import Findings, Pick, Verdict

if TYPE_CHECKING:
    import jinja2

SELDOM = 0.5  # The share of the searches under which a pick is unsteady.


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
    setup: Setup = Setup()  # noqa: RUF009

    def about(self, **given: Any) -> Report:
        """The same report, which also names what the fit could not know.

        Parameters
        ----------
        **given
            Any of `file`, `label`, `group` and `weight` (names), `ignored` (a list of names) and
            `given_rows` (how many there were before you sampled them).
        """
        return replace(self, setup=replace(self.setup, **given))

    @property
    def warnings(self) -> list[str]:
        """A note on each column that predicts the label suspiciously well."""
        return [str(suspect) for suspect in self.facts.suspects]

    def to_html(self) -> str:
        """One page that needs no other file, no network and no script."""
        facts, verdict, dropped = self.facts, self.verdict, self._dropped()
        # A feature's number is its place in the recipe. The cards come in order of strength.
        cards = sorted(enumerate(self._kept(), 1), key=lambda c: -max(0, c[1][1].contribution))
        screened = sorted((s for s in self.findings.screened if s[1]), key=lambda s: -s[1])
        used = {name for feature in facts.features for name in feature.transformations}
        used |= {pick.transformation for pick in dropped}
        formulas = [feature.formula for feature in facts.features] + [p.formula for p in dropped]
        leading = [f.profile for f in facts.features if f.profile] or facts.strongest
        classes = drawn_classes(facts, [*leading, *(s.profile for s in facts.suspects)])

        def axis(profiles: Sequence[Profile]) -> Shares | Means:
            if facts.classes:
                return Shares.of(profiles, classes, facts.shares)
            return Means.of(profiles, facts.shares[0])

        return _template().render(
            facts=facts,
            setup=self.setup,
            model=KINDS[facts.model].title if facts.model in KINDS else facts.model,
            verdict=verdict,
            is_sure=is_sure(verdict),
            gauge=Gauge.of(verdict),
            steps=next_steps(facts, verdict, self.setup, cards[-1][0] if cards else 0),
            kept=cards,
            seldom=SELDOM,
            dropped=dropped,
            screened=screened,
            meanings=glossary.meanings({name for name, _ in screened}),
            glossary=glossary.entries(used, formulas, bool(facts.classes)),
            stored=self.stored,
            axis=axis,
            gaps=Means.of_gaps(facts),
        )

    def save(self, path: str | os.PathLike) -> None:
        """Write the page to a file."""
        with atomic_path(path) as temporary:
            temporary.write_text(self.to_html(), "utf-8", "xmlcharrefreplace")

    def to_frame(self, part: str = "features") -> pd.DataFrame:
        """A part: "features", "verdict", "plots", "curves", "screened" or "suspects"."""
        parts = {
            "features": lambda: features_frame(self._kept(), self._dropped()),
            "verdict": lambda: pd.DataFrame([asdict(self.verdict)]),
            "plots": lambda: plots_frame(self.facts),
            "curves": lambda: curves_frame(self.facts),
            "screened": lambda: frame_of(self.findings.screened, "transformation candidates"),
            "suspects": lambda: frame_of(
                ((s.profile.name, s.score) for s in self.facts.suspects), "column score"
            ),
        }
        return parts[one_of("part", part, tuple(parts))]()

    def _kept(self) -> list[tuple[FeatureFacts, Pick]]:
        """Each feature and its evidence, which the paper's method does not measure."""
        picks = [pick for pick in self.findings.picks if not pick.dropped]
        unmeasured = [Pick("", "", (), math.nan)] * len(self.facts.features)
        return list(zip(self.facts.features, picks or unmeasured))

    def _dropped(self) -> list[Pick]:
        return [pick for pick in self.findings.picks if pick.dropped]

    def _repr_html_(self) -> str:
        # In a frame, neither page's styles can reach the other.
        return (
            f'<iframe sandbox title="Feature report" srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )

    def __repr__(self) -> str:
        formulas = [f"  {feature.formula}" for feature in self.facts.features]
        return "\n".join([str(self.verdict), *formulas, *self.warnings])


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
    environment.filters.update(percent=percent, terms=terms, runs=runs)
    environment.filters.update(spelt=spelt, told_apart=told_apart)
    environment.globals.update(line=Line.of)
    environment.filters["along"] = "{:.2f}%".format
    environment.filters["counted"] = lambda n, noun: f"{n:,} {noun}{'' if n == 1 else 's'}"
    return environment.get_template("page.html")
