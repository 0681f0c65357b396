import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from finsy.proto import p4i, p4r

from seglab.errors import BadInput, Failure
from seglab.switches.offline import open_switch
from switch_rig import JSON, KINDS, P4INFO, PATIENCE, frame, inserts, needs_bmv2, replication, rule, station


def run(switch, frames, lengths=None, times=None):
    rows = np.frombuffer(b"".join(frames), np.uint8).reshape(len(frames), 60)
    count = len(frames)
    return switch.process(rows, np.array(lengths or [60] * count), np.ones(count, int), np.array(times or [0] * count))


@pytest.mark.parametrize("kind", KINDS)
def test_no_frame_is_lost_or_moved(kind):
    group = replication("multicast_group_entry", 1, 2, 3)
    entries = inserts(group, station(1, "send", 1), station(2, "send", 2), station(3, "flood", 1))
    random = np.random.default_rng(0)
    targets = np.repeat(random.integers(4, size=50), random.integers(200, size=50)).tolist()
    frames = [frame(target, src=row) for row, target in enumerate(targets)]
    lengths = random.integers(60, 1_515, len(frames)).tolist()
    with open_switch(kind, JSON, P4INFO, entries, ports=[1, 2, 3]) as switch:
        out = run(switch, frames, lengths)
    expected = [(row, port) for row, target in enumerate(targets) for port in ([], [1], [2], [2, 3])[target]]
    assert out.sources.tolist() == [row for row, _ in expected]
    assert sorted(zip(out.sources.tolist(), out.ports.tolist(), strict=True)) == expected
    assert [row.tobytes() for row in out.data] == [frames[row] for row, _ in expected]
    assert out.lengths.tolist() == [lengths[row] for row, _ in expected]


@pytest.mark.parametrize("kind", KINDS)
def test_program_sees_the_given_time_and_length_and_later_entries(kind):
    with open_switch(kind, JSON, P4INFO, inserts(rule(0x88B5, "stamp"))) as switch:
        assert run(switch, [frame(2)]).data.shape == run(switch, []).data.shape == (0, 60)
        switch.write(inserts(station(2, "send", 2)))
        out = run(switch, [frame(2)] * 2, [60, 1_400], [5, 2**47 + 9])
    assert [row.tobytes() for row in out.data] == [frame(2, 5, 60), frame(2, 2**47 + 9, 1_400)]


@pytest.mark.parametrize("kind", KINDS)
def test_refusals_name_their_cause(kind):
    with open_switch(kind, JSON, P4INFO) as switch, pytest.raises(Failure, match="refused an entry: ALREADY_EXISTS"):
        switch.write(inserts(station(2, "send", 2), station(2, "send", 2)))
    with pytest.raises(BadInput, match="not p4c's"), open_switch(kind, b"[]", P4INFO):
        pass


@needs_bmv2
def test_bmv2_is_cut_off_from_the_network_and_leaves_nothing():
    with open_switch("bmv2", JSON, P4INFO) as switch:
        process = Path(f"/proc/{switch.pid}")
        assert [line.split()[0] for line in (process / "net/dev").read_text().splitlines()[2:]] == ["lo:"]
        folder = (process / "cwd").readlink()
        assert folder.stat().st_mode & 0o777 == 0o700
        os.kill(switch.pid, signal.SIGKILL)
        with pytest.raises(Failure, match="BMv2 died"):
            run(switch, [frame(2)])
    assert not folder.exists()
    assert not process.exists()


def test_table_that_p4c_left_out_of_the_program_is_unknown():
    p4info = p4i.P4Info()
    p4info.CopyFrom(P4INFO)
    p4info.tables.add(preamble={"id": 0x02000001, "name": "unused"})
    with open_switch("builtin", JSON, p4info) as switch, pytest.raises(Failure, match="NOT_FOUND"):
        switch.write(inserts(p4r.Entity(table_entry={"table_id": 0x02000001})))


ORPHAN = """
import sys
from pathlib import Path
from seglab.switches.launch import launch
from seglab.switches.offline import open_switch
from switch_rig import JSON, P4INFO
live = launch("builtin", Path(sys.argv[1]))
with open_switch("bmv2", JSON, P4INFO) as offline:
    print(offline.pid, *live.pids(), flush=True)
    sys.stdin.read()
"""


@needs_bmv2
def test_switches_end_when_their_parent_is_killed(tmp_path):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", ORPHAN, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as parent:
        children = [os.pidfd_open(int(pid)) for pid in parent.stdout.readline().split()]
        parent.kill()
    assert [select.select([child], [], [], PATIENCE)[0] for child in children] == [[children[0]], [children[1]]]
    for child in children:
        os.close(child)
