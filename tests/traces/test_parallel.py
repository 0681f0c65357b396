import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from made_up_captures import one_flow, pcap
from seglab import extras, paths
from seglab.errors import BadInput
from seglab.parallel import map_tasks
from seglab.traces.read import read_flows
from seglab.traces.reading import Reading

NOBODY = 65_534
ON_A_CLUSTER = """
import sys
from distributed import Client, LocalCluster
from seglab import cli

with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
    status = cli.main([*sys.argv[1:], f"scheduler={cluster.scheduler_address}"])
    print(sum(Client(cluster).run(lambda dask_worker: dask_worker.state.executed_count).values()))
sys.exit(status)
"""


@pytest.mark.parametrize("keys", [{"jobs": 1}, {"jobs": 2, "threads": True}, {"jobs": 2}])
def test_results_come_in_order(keys):
    assert list(map_tasks(abs, range(0, -30, -1), description="Counting", **keys)) == list(range(30))


def test_root_may_not_use_a_cluster(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(BadInput, match="refused for root"):
        Reading(scheduler="tcp://127.0.0.1:0")
    with pytest.raises(BadInput, match="refused for root"):
        next(map_tasks(abs, [1], scheduler="tcp://127.0.0.1:0"))


@pytest.mark.skipif(not extras.installed("cluster"), reason="Dask is not installed")
def test_a_local_cluster_gives_the_same_table_as_one_process():
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for number in range(300):
            path = home / "set" / f"class{number % 3}" / f"{number}.pcap"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pcap(one_flow(number, packets=1 + number % 80)))
        environment = os.environ | {"HOME": scratch, "TMPDIR": scratch, "PYTHONPATH": str(paths.PACKAGE.parent)}
        if user:
            os.chown(home, NOBODY, NOBODY)
            environment["NUMBA_CACHE_DIR"] = scratch
        keys = {"cwd": home, "env": environment, "text": True, "stderr": subprocess.PIPE, **user}
        try:
            subprocess.check_output([sys.executable, "-c", "import seglab"], **keys)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("a cluster is not for root, and no other user can run this Python")
        output = subprocess.check_output(
            [sys.executable, "-c", ON_A_CLUSTER, "flows", "data=set", "out=a.parquet"], **keys
        )
        assert output.split()[-1] == "3"
        assert pq.ParquetFile(home / "a.parquet").read().equals(read_flows(home / "set", Reading(jobs=1)).columns)
