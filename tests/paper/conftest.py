import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def history_folder(tmp_path_factory):
    """Six tables in three families. In each, the class is decided by the size of |x|."""
    folder = tmp_path_factory.mktemp("history")
    for i in range(6):
        random = np.random.default_rng(i)
        frame = pd.DataFrame(random.normal(size=(150, 5)), columns=list("xabcd"))
        frame["target"] = np.where(frame["x"].abs() > 0.7, "far", "near")
        frame.to_csv(folder / f"t{i}.csv", index=False)
    manifest = pd.DataFrame({"name": [f"t{i}" for i in range(6)], "family": list("ppqqrr")})
    manifest.to_csv(folder / "manifest.csv", index=False)
    return folder
