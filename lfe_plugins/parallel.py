"""One map for long jobs: parallel, here or on a Dask cluster, cached and so resumable."""

from __future__ import annotations

import os
import pickle
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from lfe_plugins._utils.atomic import atomic_path
from lfe_plugins._utils.version import __version__
from lfe_plugins.errors import InputError, LFEError

Key = TypeVar("Key", bound=Hashable)
_MISSING = object()


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a job that raised. It is not cached, so a rerun tries again."""

    message: str


@dataclass(frozen=True)
class Runner:
    """Where jobs run and where their results are kept, for work that has several stages.

    Parameters
    ----------
    cache : path or None
        A folder in which finished jobs are saved, so that the work can resume.
    n_jobs : int
        Processes.
    scheduler : str or None
        The address of a Dask scheduler to run them on instead.
    progress : bool
        Show a progress bar.
    """

    cache: str | os.PathLike | None = None
    n_jobs: int | None = 1
    scheduler: str | None = None
    progress: bool = False

    def map(
        self, function: Callable[..., Any], jobs: Mapping[Key, tuple], title: str
    ) -> dict[Key, Any]:
        return cached_map(
            function,
            jobs,
            cache=self.cache,
            n_jobs=self.n_jobs,
            scheduler=self.scheduler,
            progress=title if self.progress else None,
        )


def cached_map(
    function: Callable[..., Any],
    jobs: Mapping[Key, tuple],
    *,
    cache: str | os.PathLike | None = None,
    n_jobs: int | None = 1,
    scheduler: str | None = None,
    progress: str | None = None,
) -> dict[Key, Any]:
    """Return `{key: function(*arguments)}` in the order of `jobs`, or a `Failure` for a result.

    Each job runs on one thread. As each result arrives, this process stores it in the folder
    `cache` under a hash of the function's name and the arguments, so the arguments must hold
    everything that the result depends on. `scheduler` is a Dask scheduler's address, and
    `progress` the title of a progress bar.
    """
    paths = {key: _cache_path(cache, function, arguments) for key, arguments in jobs.items()}
    results = {key: _recall(path) for key, path in paths.items()}
    waiting = {key: jobs[key] for key in jobs if results[key] is _MISSING}
    done = len(jobs) - len(waiting)
    with tqdm(desc=progress, total=len(jobs), initial=done, disable=not progress) as bar:
        for key, result in _run(function, waiting, n_jobs, scheduler):
            results[key] = result
            _store(paths[key], result)
            bar.update()
    return results


def _run(
    function: Callable[..., Any], jobs: Mapping[Key, tuple], n_jobs: int | None, address: str | None
) -> Iterator[tuple[Key, Any]]:
    if not jobs:
        return
    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0. Use 1 or more, or -1 for every core.")
    # A job travels as one tuple. joblib would scatter bare arrays to a single Dask worker and
    # lose them with it; a tuple stays in the task, which the scheduler can give to another.
    calls = (joblib.delayed(_attempt)((key, function, jobs[key])) for key in jobs)
    with _backend(address):
        workers = -1 if address else n_jobs
        parallel = joblib.Parallel(workers, batch_size=1, return_as="generator_unordered")
        try:
            yield from parallel(calls)
        except Exception as error:  # Not a job's own: `_attempt` catches those.
            raise LFEError(
                f"The workers stopped ({type(error).__name__}: {error}). Run the command again to "
                "resume, with fewer jobs at once if memory ran out."
            ) from error


def _attempt(job: tuple[Key, Callable[..., Any], tuple]) -> tuple[Key, Any]:
    key, function, arguments = job
    try:
        with threadpool_limits(1):
            return key, function(*arguments)
    except Exception as error:
        kind = "" if isinstance(error, LFEError) else f"{type(error).__name__}: "
        return key, Failure(f"{kind}{error}")


@contextmanager
def _backend(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install '.[dask]' in the source.") from error
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask"):
        yield


def _cache_path(
    cache: str | os.PathLike | None, function: Callable[..., Any], arguments: tuple
) -> Path | None:
    if cache is None:
        return None
    digest = joblib.hash((__version__, function.__module__, function.__qualname__, arguments))
    return Path(cache) / f"{function.__name__.strip('_')}-{digest}.pkl"


def _recall(path: Path | None) -> Any:
    if path is None:
        return _MISSING
    try:
        return pickle.loads(path.read_bytes())
    except Exception:  # Absent, damaged or written by other code: all are cured by recomputing.
        return _MISSING


def _store(path: Path | None, result: Any) -> None:
    if path is not None and not isinstance(result, Failure):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as temporary:
            Path(temporary).write_bytes(pickle.dumps(result))
