"""The plugin as a user meets it: in a pytest of their own."""

import re
import subprocess
import sys

from commands import ENVIRONMENT, PATIENCE, needs_lab
from seglab import paths, tools

FAILING = """
import pytest
from seglab import Flow

@pytest.mark.seglab("topo.switches=2", topo="linear")
def test_wrong(seglab):
    journeys = seglab.send_flow("h1", "h2", Flow([500, -600, 77], dst_port=443))
    assert journeys[-2].verdict.predicted == "web"
"""
IDLE = """
import pytest

def test_both(seglab): ...

@pytest.mark.seglab(switch="bmv2")
def test_one(seglab): ...
"""
WITHOUT_BMV2 = "from seglab import tools\ntools.find = lambda *_: None\n"


def pytest_in(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "seglab.api.plugin", "-p", "no:cacheprovider", "-ra", *arguments]
    ran = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE)
    return ran.stdout + ran.stderr


@needs_lab
def test_a_failure_shows_the_trace_of_the_packet_that_it_names(files, tmp_path):
    (tmp_path / "test_it.py").write_text(FAILING)
    (tmp_path / "pytest.ini").write_text(f"[pytest]\nseglab = model={files}/model.json trace={files}/trace.parquet\n")

    output = pytest_in(tmp_path, "--seglab", "switch=builtin")

    assert "1 failed" in output
    trace = output.partition("seglab packet trace")[2]
    assert "packet 3, udp 10.0.0.1:49152 to 10.0.0.2:443, length 77, h1 > s1 > s2 > h2: bulk (tolerant)" in trace
    assert re.findall(r"^  (s\d): in at", trace, re.MULTILINE) == ["s2", "s1"]
    assert trace.count("[cell3=+500 cell4=-600 position=1..30] -> vote(verdict=bulk/segment, weight=100)") == 2


def test_each_test_runs_on_the_switches_that_it_can(tmp_path):
    (tmp_path / "test_it.py").write_text(IDLE)
    (tmp_path / "conftest.py").write_text(WITHOUT_BMV2)

    listed = re.findall(r"::(\S+)", pytest_in(tmp_path, "--collect-only", "-q"))
    skipped = pytest_in(tmp_path, "-k", "bmv2")

    assert listed == ["test_both[builtin]", "test_both[bmv2]", "test_one[bmv2]"]
    assert "2 skipped" in skipped
    assert "BMv2 is not installed" in skipped
    assert "it is for switch=bmv2" in pytest_in(tmp_path, "-k", "one", "--seglab", "switch=builtin")


@needs_lab
def test_the_example_suite_passes():
    output = pytest_in(paths.ROOT / "examples")

    assert re.search(r"= 12 passed in" if tools.find("simple_switch_grpc") else r"= 6 passed, 6 skipped in", output), (
        output
    )
