"""A lab's process leaves its parent alone, and ends with it."""

import os
import signal
import socket
import subprocess
import sys
import threading

import pytest

from commands import ENVIRONMENT, needs_lab
from seglab import BadInput, Failure, Flow, Lab
from watching import descendants, wait_until_gone

PARENT = """
import sys, seglab
lab = seglab.Lab(*sys.argv[1:])
print(flush=True)
lab.replay(duration=600, load=0)
"""


def small(files):
    return "switch=builtin", "topo=single", f"model={files}/model.json", f"trace={files}/trace.parquet"


def test_importing_the_api_and_the_plugin_loads_no_library():
    script = "import sys, seglab.api.plugin; from seglab import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], env=ENVIRONMENT, text=True).split()
    assert "seglab.api.lab" in modules
    assert not {"numpy", "scapy", "numba", "pyarrow", "grpc", "yaml", "mininet"} & set(modules)


@pytest.mark.parametrize(
    ("word", "message"),
    [("swich=bmv2", "did you mean switch"), ("shell=true", "for the command line"), ("model=none", "does not exist")],
)
def test_a_bad_key_is_refused_as_run_refuses_it(word, message):
    with pytest.raises(BadInput, match=message):
        Lab(word)


@needs_lab
def test_a_busy_lab_dies_with_a_parent_that_is_killed(files):
    with subprocess.Popen(
        [sys.executable, "-c", PARENT, *small(files)], stdout=subprocess.PIPE, env=ENVIRONMENT
    ) as parent:
        try:
            assert parent.stdout.readline() == b"\n"
            lab = descendants(parent.pid)
        finally:
            parent.kill()
    assert len(lab) >= 6  # two of its own, the switch and three hosts
    wait_until_gone(lab)


@needs_lab
def test_a_lab_outlives_the_thread_that_made_it_and_reports_its_own_death(files):
    before, network, labs = set(descendants(os.getpid())), socket.if_nameindex(), []
    thread = threading.Thread(target=lambda: labs.append(Lab(*small(files))))
    thread.start()
    thread.join()

    with labs[0] as lab:
        assert lab.send_flow("h1", "h2", Flow([60]))[0].path == ["s1"]
        assert socket.if_nameindex() == network
        processes = [pid for pid in descendants(os.getpid()) if pid not in before]
        os.kill(processes[0], signal.SIGKILL)
        wait_until_gone(processes)
        with pytest.raises(Failure, match="process ended"):
            lab.flows()
        with pytest.raises(Failure, match="is closed"):
            lab.flows()


@needs_lab
def test_an_ordinary_account_needs_no_root(files, tmp_path):
    script = """
import os, sys, seglab
with seglab.Lab(*sys.argv[1:]) as lab:
    [journey] = lab.send_flow("h1", "h2", seglab.Flow([60], dst_port=53))
    print(os.geteuid(), journey.verdict.predicted, len(lab.flows()), lab.run("h1", "id", "-u").stdout)
"""
    account = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
    if subprocess.run([*account, "unshare", "-Urn", "true"], capture_output=True).returncode:
        pytest.skip("this system keeps ordinary accounts from user namespaces")
    # Under sudo the checkout and the caches are another user's, whose files that account cannot write or even read.
    own = ENVIRONMENT | {"SEGLAB_CACHE": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    if subprocess.run([*account, sys.executable, "-c", "import seglab.api"], env=own, capture_output=True).returncode:
        pytest.skip("no other account can read this Python and this checkout")

    said = subprocess.check_output([*account, sys.executable, "-c", script, *small(files)], env=own, text=True)

    assert said.split() == [str(os.geteuid() or 1000), "call", "1", "0"]
