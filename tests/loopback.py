"""A Dask cluster for tests. It takes all three addresses to keep every listener on loopback."""


def loopback_cluster(processes):
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=2,
        processes=processes,
        threads_per_worker=1,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        memory_limit=0,
    )
