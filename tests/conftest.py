import pytest
from loopback import loopback_cluster


@pytest.fixture(scope="session")
def dask_cluster():
    """Two worker processes."""
    pytest.importorskip("distributed")
    with loopback_cluster(processes=True) as cluster:
        yield cluster


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
