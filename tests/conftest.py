import pytest
from loopback import loopback_cluster


@pytest.fixture(scope="session")
def dask_cluster():
    """Two worker processes."""
    pytest.importorskip("distributed")
    with loopback_cluster(processes=True) as cluster:
        yield cluster
