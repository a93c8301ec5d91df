"""The recommender's weights: plain arrays and their provenance, in one .npz file."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins.errors import WeightsError
from lfe_plugins.recommender.forecast import OUTPUTS as FORECAST_OUTPUTS
from lfe_plugins.recommender.mlp import MLP

SHIPPED = Path(__file__).parent / "shipped"
FORMAT = 2  # Format 1 has no forecaster, and is for classification.
CLASSIFICATION = "classification"
_RETRAIN = "Make new ones with `lfe train`, or leave `weights` unset to use the shipped ones."
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Weights:
    """A trained recommender.

    The verified strategy has one network with an output per transformation, and may have a
    second that forecasts the real model's gain. The paper's has a network per transformation,
    whose outputs are "not useful" and "useful".
    """

    strategy: str
    model: str
    sketch: str  # Names the layout of the networks' inputs.
    transformations: tuple[str, ...]
    networks: tuple[MLP, ...]
    threshold: float = 0.0  # The paper's γ.
    provenance: dict[str, Any] = field(default_factory=dict)
    task: str = CLASSIFICATION

    def __post_init__(self) -> None:
        count = len(self.transformations)
        expected = [2] * count if self.strategy == "paper" else [count]
        if self.forecaster:
            expected.append(FORECAST_OUTPUTS)
        if [network.n_outputs for network in self.networks] != expected:
            raise ValueError("the networks do not match the transformations")

    @property
    def forecaster(self) -> MLP | None:
        return self.networks[1] if self.strategy == "verified" and len(self.networks) > 1 else None

    def save(self, path: str | os.PathLike, levels: int | None = None) -> None:
        """Write the file. With `levels` (up to 127), hidden weights are rounded to that many
        steps each side of zero, which makes it several times smaller."""
        header = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "networks"}
        header.update(format=FORMAT, networks=len(self.networks))
        if self.task == CLASSIFICATION and not self.forecaster:
            header["format"] = 1
            del header["task"]
        arrays: dict[str, Any] = {"header": np.array(json.dumps(header))}
        for i, network in enumerate(self.networks):
            arrays.update({f"{i}.{name}": a for name, a in _pack(network, levels).items()})
        with atomic_path(path) as temporary, open(temporary, "wb") as file:
            np.savez_compressed(file, **arrays)


def weights_name(strategy: str, model: str, task: str = CLASSIFICATION) -> str:
    """The file name that is looked for in a folder of weights."""
    return f"{strategy}-{model}" + f"-{task}" * (task != CLASSIFICATION) + ".npz"


def load_weights(
    strategy: str,
    model: str,
    weights: str | os.PathLike | Weights | None = None,
    *,
    task: str = CLASSIFICATION,
    sketch: str | None = None,
    outputs: Sequence[str] = (),
) -> Weights:
    """Load the shipped weights, or those in the file or folder `weights`.

    `sketch` is the input layout that the caller will supply, and `outputs` names the scores in the
    order in which it will read them. Weights for any other, or another task, are refused.
    """
    if isinstance(weights, Weights):
        loaded, source = weights, "memory"
    else:
        path = _locate(strategy, model, task, weights)
        status = path.stat()
        loaded, source = _read(path.resolve(), status.st_mtime_ns, status.st_size), str(path)
    # The paper's method fits no model, so a file trained for any classifier will do for it.
    wanted = {"strategy": strategy, "sketch": sketch, "model": strategy != "paper" and model}
    for what, value in wanted.items():
        if value and getattr(loaded, what) != value:
            raise WeightsError(
                f"The weights in {source} are for the {what} {getattr(loaded, what)!r}, "
                f"not {value!r}. {_RETRAIN}"
            )
    if loaded.task != task:
        raise WeightsError(
            f"The weights in {source} are for {loaded.task}, but the task is {task}. Make new ones "
            f"with `lfe train --task {task}`, or leave `weights` unset to use the shipped ones."
        )
    if outputs and loaded.transformations != tuple(outputs):
        raise WeightsError(
            f"The weights in {source} score {', '.join(map(str, loaded.transformations))}, "
            f"but the search needs {', '.join(outputs)}, in that order. {_RETRAIN}"
        )
    return loaded


def _locate(strategy: str, model: str, task: str, weights: str | os.PathLike | None) -> Path:
    if not isinstance(weights, (str, os.PathLike, type(None))):
        raise WeightsError(f"`weights` must be the path of a file or folder, not {weights!r}.")
    path = SHIPPED if weights is None else Path(weights)
    if path.is_dir():
        path /= weights_name(strategy, model, task)
    if not path.is_file():
        raise WeightsError(
            f"There are no weights at {path}. Check the path, or make them for {task} with "
            f"`lfe train --strategy {strategy} --model {model} --task {task}`."
        )
    return path


@lru_cache(maxsize=8)
def _read(path: Path, modified: int, size: int) -> Weights:
    """`modified` and `size` are here so that a rewritten file misses the cache."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            header = dict(json.loads(str(arrays["header"])))
            if header.pop("format") not in range(1, FORMAT + 1):
                raise ValueError("they are in another release's format")
            header["networks"] = tuple(_unpack(arrays, i) for i in range(header["networks"]))
            header["transformations"] = tuple(header["transformations"])
            header["threshold"] = float(header["threshold"])
            return Weights(**header)
    except _DAMAGE as error:
        raise WeightsError(
            f"The weights in {path} are damaged or unreadable ({error}). {_RETRAIN}"
        ) from error


def _pack(network: MLP, levels: int | None) -> dict[str, np.ndarray]:
    arrays = {f.name: np.asarray(getattr(network, f.name), np.float32) for f in fields(network)}
    step = np.ones_like(arrays["hidden_bias"])
    if levels:
        step = np.maximum(np.abs(arrays["hidden_weights"]).max(axis=0), 1e-12) / levels
        arrays["hidden_weights"] = np.rint(arrays["hidden_weights"] / step).astype(np.int8)
    return {**arrays, "hidden_step": step}


def _unpack(arrays: Any, index: int) -> MLP:
    layers = {f.name: arrays[f"{index}.{f.name}"].astype(np.float32) for f in fields(MLP)}
    layers["hidden_weights"] *= arrays[f"{index}.hidden_step"]
    if not all(np.isfinite(layer).all() for layer in layers.values()):
        raise ValueError("a weight is not a finite number")
    return MLP(**layers)
