"""Makes the files in this folder with release 0.1.0 (commit 72988a9), and records their values.

They stand for what users stored, so never make them again with later code. A pickle belongs to the
libraries that wrote it, so each part runs in its own environment of tests/constraints:

    git worktree add ../release 72988a9 && export PYTHONPATH=../release
    .venv/bin/python tests/stored/make.py core
    .venv-featuretools/bin/python tests/stored/make.py featuretools
    .venv-autosklearn/bin/python tests/stored/make.py autosklearn
"""

import gzip
import json
import pickle
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
from released import FOLDER, entity_set, orders, plain_columns, recorded_rows

from lfe_plugins import LFETransformer, Recipe, recommend
from lfe_plugins.cli import main

X, LABELS = orders()
DATES = ["hour", "weekday", "day", "month", "days_between"]
# Name: the label, the model, the transformations allowed, and those that must come out.
RECIPES = {
    "arithmetic": ("margin", "lightgbm", "formulas", set()),
    "rates": ("keys", "lightgbm", ["target_rate", "log_odds"], {"target_rate"}),
    "linear-rates": ("keys", "linear", "formulas", {"target_rate", "curve"}),
    "repeats": ("repeats", "random_forest", ["repeats"], {"repeats"}),
    "neighbours": ("place", "lightgbm", None, {"neighbour_rate"}),
    "curves": ("bend", "linear", "formulas", {"curve"}),
    "dates": ("dates", "linear", [*DATES, "curve"], {"hour", "weekday", "days_between"}),
}


def path(name):
    (FOLDER / name).parent.mkdir(exist_ok=True)
    return FOLDER / name


def record(name, values):
    pd.DataFrame(values).to_csv(path(f"expected/{name}.csv.gz"), index=False)


def store(name, content):
    path(f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


def keep(name, fitted):
    store(f"pickles/{name}.pickle", pickle.dumps(fitted))


def record_search(name, lfe, rows):
    record(name, lfe.transform(rows)[lfe.recipe_.names].assign(row=range(len(rows))))
    account = {
        "verdict": asdict(lfe.verdict_),
        "picks": [asdict(pick) for pick in lfe.findings_.picks],
        "trial": lfe.trial_recipe_.names,
    }
    path(f"expected/{name}.json").write_text(json.dumps(account) + "\n")


def recipes(rows):
    for name, (label, model, allowed, wanted) in RECIPES.items():
        recipe = LFETransformer(model, transformations=allowed).fit(X, LABELS[label]).recipe_
        assert recipe.names and wanted <= {step.transformation.name for step in recipe.steps}
        store(f"recipes/{name}.json", recipe.to_json().encode())
        record(name, recipe.transform(rows)[recipe.names])


def command_line(rows, scratch):
    X.assign(label=LABELS["keys"]).to_csv(scratch / "train.csv", index=False)
    rows.to_csv(path("rows.csv"), index=False)
    saved, scored = scratch / "recipe.json", scratch / "scored.csv"
    assert not main(["fit", str(scratch / "train.csv"), "-t", "label", "-o", str(saved)])
    assert not main(["apply", str(saved), str(path("rows.csv")), "-o", str(scored)])
    store("recipes/from-csv.json", saved.read_bytes())
    record("from-csv", pd.read_csv(scored, dtype=str)[Recipe.load(saved).names])


def transformers(rows):
    fits = {
        "verified": LFETransformer("linear", max_features=3).fit(X, LABELS["keys"]),
        "nothing-helped": LFETransformer().fit(X, LABELS["noise"]),
        "paper": LFETransformer("linear", "paper", max_features=4).fit(X, LABELS["bend"]),
    }
    assert [bool(lfe.recipe_.names) for lfe in fits.values()] == [True, False, True]
    for name, lfe in fits.items():
        keep(name, lfe)
        record_search(name, lfe, rows)


def classifiers(rows):
    from lfe_plugins.adapters.lightgbm import LFELGBMClassifier

    fits = {
        "lightgbm-plain": ("margin", False, {}),
        "lightgbm-categories": ("keys", True, {"transformations": "formulas"}),
        "lightgbm-monotone": ("margin", False, {"monotone_constraints": [0, 0, 1, 0, -1, 0]}),
    }
    for name, (label, categories, settings) in fits.items():
        model = LFELGBMClassifier(n_estimators=8, num_leaves=6, verbose=-1, **settings)
        model.fit(plain_columns(X, categories), LABELS[label])
        assert model.recipe_.names
        keep(name, model)
        table = plain_columns(rows, categories)
        record_search(name, model.lfe_, table)
        record(f"{name}-chances", model.predict_proba(table))


def weights(scratch):
    from lfe_plugins.recommender import load_weights
    from lfe_plugins.training import classifiers, ranker

    classifiers.HIDDEN, classifiers.MIN_STEPS, ranker.HIDDEN = 2, 15, 4  # To keep the files small.
    (scratch / "history").mkdir()
    for seed, label in enumerate(["margin", "bend", "place"]):
        table, labels = orders(300, seed)
        table = plain_columns(table).assign(target=labels[label])
        table.to_csv(scratch / "history" / f"{label}.csv", index=False)
    for strategy in ("verified", "paper"):
        options = ["--strategy", strategy, "--model", "linear", "--folds", "0", "--jobs", "1"]
        places = ["-o", str(path("weights")), "--cache", str(scratch / "cache")]
        assert not main(["train", str(scratch / "history"), "--quiet", *options, *places])
        networks = load_weights(strategy, "linear", path("weights")).networks
        inputs = [np.sin(np.arange(len(network.input_mean)))[None] for network in networks]
        logits = [network.logits(row)[0] for network, row in zip(networks, inputs)]
        record(f"weights-{strategy}", np.array(logits, float))
    advice = recommend(
        plain_columns(X), LABELS["bend"], "linear", weights=path("weights"), threshold=0
    )
    record("weights-advice", [asdict(paradigm) for paradigm in advice])


def core():
    rows = pd.concat([X[:70], orders(70, seed=1)[0][40:]], ignore_index=True)
    rows.loc[[97, 98, 99], "shop"] = ["new", " NA", "Padded"]
    rows.to_parquet(path("rows.parquet"), index=False)
    with tempfile.TemporaryDirectory() as scratch:
        recipes(recorded_rows())
        command_line(recorded_rows(), Path(scratch))
        transformers(recorded_rows())
        classifiers(recorded_rows())
        weights(Path(scratch))


def featuretools():
    import featuretools as ft

    from lfe_plugins.adapters.featuretools import LFEPrimitive, LFEPrimitiveSelector
    from lfe_plugins.adapters.featuretools.primitive import LABEL_FREE

    entityset = entity_set(X)
    table = entityset["orders"]

    def fitted(transformation, *columns, **settings):
        primitive = LFEPrimitive.fit(transformation, *(table[c] for c in columns), **settings)
        return ft.Feature([ft.Feature(table.ww[c]) for c in columns], primitive=primitive)

    unary = "log sqrt square round tanh sigmoid zscore normalize log_odds"
    binary = "sum difference product ratio scaled_sum scaled_difference"
    features = [
        *(fitted(name, "age") for name in unary.split()),
        *(fitted(name, "price", "age") for name in binary.split()),
        *(fitted(name, "placed") for name in DATES[:4]),
        ft.Feature(table.ww["sent"], primitive=LFEPrimitive("hour")),
        fitted("days_between", "placed", "sent"),
        fitted("band", "age", bands=4),
        fitted("frequency", "fee"),
        fitted("frequency", "ticket"),
        fitted("count", "shop"),
        fitted("count", "shop", "fee"),
        fitted("group_mean", "age", "shop"),
        fitted("group_offset", "cost", "fee"),
    ]
    assert {feature.primitive.transformation for feature in features} == LABEL_FREE
    keep("primitives", [feature.primitive for feature in features])
    selector = LFEPrimitiveSelector("linear", max_features=3)
    selector.fit(entityset, "orders", pd.Series(LABELS["margin"]))
    assert selector.chosen_
    keep("selector", selector)
    saved = {"definitions": features, "selector": selector.chosen_}
    for name, definitions in saved.items():
        record(name, ft.calculate_feature_matrix(definitions, entity_set(recorded_rows())))
    store("definitions.json", ft.save_features(features).encode())


def autosklearn():
    from lfe_plugins.adapters.autosklearn import LFEDataPreprocessor, LFEFeaturePreprocessor

    table, rows = plain_columns(X), plain_columns(recorded_rows())
    raw = LFEDataPreprocessor(feat_type=dict.fromkeys(table, "numerical"))
    raw.config = raw.get_hyperparameter_search_space().get_default_configuration().get_dictionary()
    keep("data-preprocessor", raw.fit(table, LABELS["margin"]))
    record("data-preprocessor", raw.transform(rows))
    encoded = LFEFeaturePreprocessor().fit(table.fillna(0).to_numpy(), LABELS["margin"])
    keep("feature-preprocessor", encoded)
    record("feature-preprocessor", encoded.transform(rows.fillna(0).to_numpy()))
    assert raw.lfe_.recipe_.names and encoded.lfe_.recipe_.names


if __name__ == "__main__":
    {"core": core, "featuretools": featuretools, "autosklearn": autosklearn}[sys.argv[1]]()
