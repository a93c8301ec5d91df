import errno
import runpy

import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = (
    "from lfe_plugins._utils.compiled import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n"
)


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives the kernel as a new process would have it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "doubling.py"), run_name=__name__)["double"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_made_again(fresh, tmp_path, suffix, kept):
    assert fresh()(2) == 4
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[:kept])
    assert fresh()(2) == 4
    repaired = fresh()
    assert repaired(2) == 4
    assert sum(repaired.stats.cache_hits.values()) == 1


def test_a_full_disk_does_not_stop_a_kernel(fresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert fresh()(2) == 4
