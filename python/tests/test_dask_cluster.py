"""A `distributed` cluster of local processes."""

import math
import os

import dask.array as da
import ml_dtypes
import numpy as np
import pytest
import roundonce
from bits import assert_same
from distributed import Client, LocalCluster, WorkerPlugin

EXPRESSION = """p = exp(x - max(x, -1, keepdims=True))
p / sum(p, -1, keepdims=True), mean((x - mean(x))**2), dot(x, x, 0), prod(1 + x/64), argmin(x)"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # Even with no dashboard, the scheduler would take port 8787.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path_factory.mktemp("cluster")),
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def assert_as_on_one_machine(client, x, chunks):
    lazy = roundonce.evaluate(EXPRESSION, {"x": da.from_array(x, chunks)})
    results = client.compute(list(lazy), sync=True)
    for got, expected in zip(results, roundonce.evaluate(EXPRESSION, {"x": x}), strict=True):
        assert_same(got, expected)


@pytest.mark.parametrize("dtype", ["f8", ml_dtypes.bfloat16])
def test_workers_give_the_bits_of_one_machine(client, dtype):
    x = np.random.default_rng(1).normal(size=(30, 50)).astype(dtype)
    assert_as_on_one_machine(client, x, (11, 17))


def test_a_worker_that_dies_holding_shards_changes_nothing(client, tmp_path):
    marker = str(tmp_path / "victim")

    class DieAtFirstMerge(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and "roundonce-merge" in str(key):
                try:
                    with open(marker, "x") as file:
                        file.write(str(os.getpid()))
                except FileExistsError:
                    return
                os.kill(os.getpid(), 9)

    rng = np.random.default_rng(2)
    large = rng.normal(size=2000) * 2.0 ** rng.integers(-300, 300, 2000)
    x = rng.permutation(np.concatenate([large, -large, rng.normal(size=1000)]))
    before = set(client.run(os.getpid).values())
    client.register_plugin(DieAtFirstMerge())
    total = client.compute(roundonce.sum(da.from_array(x, 77))).result(timeout=120)

    assert total == math.fsum(x)
    client.wait_for_workers(2, timeout=120)
    with open(marker) as file:
        assert before - set(client.run(os.getpid).values()) == {int(file.read())}
    assert_as_on_one_machine(client, rng.normal(size=(20, 30)).astype("f4"), (12, 16))
