import os

import numpy as np
import pytest

from lfe_plugins.errors import LFEError
from lfe_plugins.parallel import Failure, cached_map


def halve(number, log):
    with open(log, "a") as file:
        file.write(f"{number} ")
    if number % 2:
        raise ValueError("odd")
    return number // 2


def total_after_one_death(values, marker):
    if values[0] == 3 and not marker.exists():
        marker.touch()
        os._exit(1)
    return values.sum(), os.getpid()


def test_resumes_and_retries_only_what_is_missing(tmp_path):
    log, cache = tmp_path / "log", tmp_path / "cache"

    def run(*numbers):
        log.write_text("")
        return cached_map(halve, {n: (n, log) for n in numbers}, cache=cache), log.read_text()

    assert run(2, 3) == ({2: 1, 3: Failure("ValueError: odd")}, "2 3 ")
    assert run(4, 2, 3) == ({4: 2, 2: 1, 3: Failure("ValueError: odd")}, "4 3 ")
    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:2])
    assert run(2, 4) == ({2: 1, 4: 2}, "2 4 ")


def test_processes_keep_the_order(tmp_path):
    jobs = {n: (n, tmp_path / "log") for n in (8, 2, 6, 4)}
    assert list(cached_map(halve, jobs, n_jobs=2).items()) == [(8, 4), (2, 1), (6, 3), (4, 2)]


def test_a_process_that_dies_is_a_clear_error_and_the_run_resumes(tmp_path):
    jobs = {n: (np.full(10, n), tmp_path / "died") for n in range(5)}
    with pytest.raises(LFEError, match="Run the command again"):
        cached_map(total_after_one_death, jobs, n_jobs=2, cache=tmp_path)
    results = cached_map(total_after_one_death, jobs, n_jobs=2, cache=tmp_path)
    assert [total for total, _ in results.values()] == [0, 10, 20, 30, 40]


def test_a_dask_cluster_survives_the_loss_of_a_worker(dask_cluster, tmp_path):
    jobs = {n: (np.full(10_000, n), tmp_path / "died") for n in range(12)}
    results = cached_map(total_after_one_death, jobs, scheduler=dask_cluster.scheduler_address)
    assert (tmp_path / "died").exists()
    assert [total for total, _ in results.values()] == [10_000 * n for n in range(12)]
    assert os.getpid() not in {process for _, process in results.values()}
