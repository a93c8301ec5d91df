"""Our features beside those of other tools, on any tables."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Peer:
    """A method that is not ours. It runs in the environment named as its file, if there is one."""

    file: str  # `methods/with_FILE.py`.
    function: str = "generate"
    options: dict[str, Any] = field(default_factory=dict)
    only_judge: str | None = None
    is_plain: bool = False  # It needs `Split.plain`.
    reads_history: bool = False  # It is for event tables alone.


PEERS = {
    "placebo": Peer("placebo"),
    "splines": Peer("splines", only_judge="linear", is_plain=True),
    "plain_history": Peer("plain_history", reads_history=True),
    "skrub": Peer("skrub"),
    "dsm": Peer("dsm", is_plain=True),
    "openfe": Peer("openfe", is_plain=True),
    "tabprep": Peer("tabprep"),
    "autofeat": Peer("autofeat", only_judge="linear", is_plain=True),
    # These two stand in for the LightGBM judge, with the booster that AutoGluon gives TabPrep.
    "tabprep_booster": Peer("tabprep", "predict", {"has_tabprep": True}, "lightgbm"),
    "booster_alone": Peer("tabprep", "predict", {"has_tabprep": False}, "lightgbm"),
}
# LFETransformer's parameters.
OURS: dict[str, dict[str, Any]] = {
    "paper": {"strategy": "paper"},
    "lfe": {},
    "lfe_keep_rows": {"keep_rows": True},
}
JUDGE_TITLES = {
    "lightgbm": "LightGBM",
    "random_forest": "Random forest",
    "linear": "Logistic regression",
    "tuned_lightgbm": "Tuned LightGBM",
}
REGRESSION_TITLES = {
    judge: "Ridge regression" if judge == "linear" else f"{title}, regression"
    for judge, title in JUDGE_TITLES.items()
}
EVENT_TITLES = {
    judge: f"{'Linear model' if judge == 'linear' else title}, event tables"
    for judge, title in JUDGE_TITLES.items()
}
