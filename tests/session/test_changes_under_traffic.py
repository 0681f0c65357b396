"""The controller at work while packets flow, on both switches."""

import itertools
import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import watching
from commands import needs_lab
from made_up_flows import table
from made_up_models import BULK, CALL, WEB, box, by_port, model_of
from seglab.model.services import Services
from seglab.program.bmv2 import JSON, compiled
from seglab.results.outcome import Scored
from seglab.results.stamps import read_stamps
from seglab.session.settings import ExperimentSettings, ReplaySettings
from seglab.switches.launch import launch
from seglab.topology.load import load_topology
from switch_rig import KINDS

SEALED = True
pytestmark = needs_lab
PIN_IDLE = 3
until = partial(watching.until, seconds=20)
MODEL = model_of([box([300], BULK, 9)])
SENDER = """
import socket, sys, time
flow = socket.socket(type=socket.SOCK_DGRAM)
for _ in range(3000):
    flow.sendto(b"x", (sys.argv[1], 9))
    time.sleep(0.01)
"""


@pytest.fixture(scope="module", params=KINDS)
def started(request, tmp_path_factory):
    from seglab.network import interfaces, seal
    from seglab.session.lab import Lab

    seal.silence_ipv6()
    program, topology = compiled(), load_topology("leafspine")
    switches = launch(request.param, tmp_path_factory.mktemp("logs"), program=program.folder / JSON)
    lab = Lab(topology, request.param, switches, program, MODEL, Services(), shaped=False, pin_idle_seconds=PIN_IDLE)
    yield lab
    lab.controller.close()
    switches.stop()
    interfaces.batch("ip", [f"link del {topology.interface(link.peer, link.node)}" for link in topology.links])


@pytest.fixture
def lab(started):
    started.controller.close()
    started.connect(replace(started.controller.desired, model=MODEL, bank=0), afresh=True)
    return started


def replay(lab, length, flows, seconds, meanwhile=lambda: None):
    """The stamps of flows of 40 packets to port 443, none of which may be lost."""
    from seglab.session.replaying import Replaying

    rows = [{"lengths": [length, -50] * 20, "src_port": 5000, "dst_port": 443}] * flows
    scored = Scored(flows=table(rows), rows=np.arange(flows), model=MODEL, services=Services())
    replaying = Replaying(lab, scored, ReplaySettings(duration=seconds, load=0))
    replaying.start()
    while not replaying.wait(0.01):
        meanwhile()
    recording = replaying.live.recording()
    assert recording.stamps.all()
    return read_stamps(recording.stamps)


def test_a_policy_change_loses_no_packet_and_none_sees_half_of_each(lab):
    # Port 443 is web to one and bulk to the other. Either's codes with the other's leaves would make it a call.
    policies = itertools.cycle([replace(by_port(BULK, CALL), cuts=([], [], [1000], [])), by_port(CALL, WEB)])
    stamps = replay(lab, 100, 100, 3, lambda: lab.controller.set_policy(next(policies)))
    assert set(stamps["predicted"]) == set(stamps["service"]) == {WEB, BULK}


def test_segments_are_replaced_while_traffic_flows(lab):
    models = itertools.cycle([model_of([box([300], label, 9)]) for label in (CALL, BULK)])
    stamps = replay(lab, 300, 100, 3, lambda: lab.controller.set_model(next(models)))
    assert set(stamps["predicted"]) == {CALL, BULK}


def test_final_verdicts_are_pinned_at_both_edges_and_expire(lab):
    replay(lab, 300, 20, 0.1)
    until(lambda: all(pins.expired >= 20 for pins in lab.controller.pins.values()))
    assert [(pins.added, pins.expired) for pins in lab.controller.pins.values()] == [(20, 20)] * 2
    until(lambda: lab.controller.entries("leaf1", "pins") == lab.controller.entries("leaf2", "pins") == [])


def test_a_flow_keeps_its_pins_while_it_sends_and_a_new_controller_ages_them(lab):
    sender, *_, receiver = lab.network.mininet.hosts
    process = sender.popen([sys.executable, "-c", SENDER, receiver.IP()])
    try:
        until(lambda: all(pins.added for pins in lab.controller.pins.values()))
        time.sleep(2 * PIN_IDLE + 1)
        assert [(pins.added, pins.expired) for pins in lab.controller.pins.values()] == [(1, 0)] * 2
        lab.controller.close()
    finally:
        process.kill()
        process.communicate()
    lab.connect(lab.controller.desired)
    until(lambda: [pins.expired for pins in lab.controller.pins.values()] == [1, 1])


def test_a_new_controller_takes_over_without_a_lost_packet_or_a_changed_verdict(lab):
    tables = [name for name in lab.controller.codec.tables if name != "pins"]
    before = [sorted(lab.controller.entries("leaf1", name), key=str) for name in tables]

    def restart():
        lab.controller.close()
        time.sleep(0.2)
        lab.connect(lab.controller.desired)

    assert set(replay(lab, 300, 100, 3, restart)["predicted"]) == {BULK}
    assert [sorted(lab.controller.entries("leaf1", name), key=str) for name in tables] == before
    lab.check()


@pytest.mark.parametrize("has_begun", [False, True])
def test_ctrl_c_as_a_replay_starts_leaves_no_loop_to_take_the_next_ones_frames(lab, monkeypatch, has_begun):
    from seglab.replay.live import LiveReplay
    from seglab.session.experiment import run_experiment

    start, interrupted = LiveReplay.start, []

    def start_and_interrupt(live):
        interrupted.append(live)
        if has_begun:
            start(live)
        raise KeyboardInterrupt

    rows = [{"lengths": [300, -50] * 20, "src_port": 5000, "dst_port": 443}] * 4
    scored = Scored(flows=table(rows), rows=np.arange(4), model=MODEL, services=Services())
    with monkeypatch.context() as patch:
        patch.setattr(LiveReplay, "start", start_and_interrupt)
        with pytest.raises(KeyboardInterrupt):
            run_experiment(lab, scored, ExperimentSettings(duration=30, load=0, routing="class"))

    assert not has_begun or interrupted[0].wait(0)
    replay(lab, 300, 4, 0.1)
