import sys

import pandas as pd

from lfe_plugins.benchmark.experiments.experiment import Experiment
from lfe_plugins.benchmark.experiments.generators import compare_generators
from lfe_plugins.benchmark.splits import Protocol
from lfe_plugins.benchmark.tables import planted_table
from lfe_plugins.parallel import Runner
from lfe_plugins.training.corpus import list_tables


def test_the_slot_is_filled_in_three_ways(tmp_path):
    X, y = planted_table(900, 4)
    X[["low", "high"]].assign(target=y).to_csv(tmp_path / "planted.csv", index=False)
    experiment = Experiment("slot", list_tables(tmp_path), Runner(), tmp_path, Protocol())
    text = experiment.run(compare_generators, python=sys.executable, booster="default", folds=2)
    rows = pd.read_csv(tmp_path / "slot.csv").set_index("method")
    assert rows.added["raw"] == 0 and (rows.added[["tabprep", "lfe"]] > 0).all()
    assert (rows.error[["tabprep", "lfe"]] < 0.8 * rows.error["raw"]).all()
    assert f"{1 - rows.error['lfe']:.4f}" in text
