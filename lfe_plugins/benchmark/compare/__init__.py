"""Our features beside those of other tools, on any tables."""

from typing import Any

# Each has a file in `methods`, and requirements in `environments`.
PEERS = ("dsm", "openfe", "tabprep", "autofeat")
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
