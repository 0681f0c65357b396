import json

import pytest

from seglab.controller.ageing import Ageing
from seglab.controller.pins import Pins, Report
from seglab.controller.probes import MISSED_ROUNDS, Probes
from seglab.program.bmv2 import compiled
from seglab.topology.load import load_topology

ONE, OTHER = (1, 2, 3, 4, 6), (1, 2, 3, 5, 6)


def kinds(changes):
    return [(kind, entry.match[3][1], entry.params[0][1]) for kind, entry in changes]


def test_repeated_reports_change_nothing():
    pins = Pins()
    assert kinds(pins.on_reports([Report(ONE, 7, False)] * 3)) == [("insert", 4, 7)]
    assert pins.on_reports([Report(ONE, 7, False)]) == []
    assert kinds(pins.on_idle([ONE, ONE, OTHER])) == [("delete", 4, 7)]


def test_a_new_connection_removes_its_pin_and_a_batch_gives_only_the_net_change():
    pins = Pins()
    pins.on_reports([Report(ONE, 7, False)])
    assert kinds(pins.on_reports([Report(ONE, 0, True), Report(ONE, 8, False)])) == [("modify", 4, 8)]
    assert kinds(pins.on_reports([Report(OTHER, 1, False), Report(OTHER, 0, True), Report(ONE, 0, True)])) == [
        ("delete", 4, 8)
    ]


def test_a_full_table_refuses_until_there_is_room():
    pins = Pins(capacity=1)
    assert kinds(pins.on_reports([Report(ONE, 7, False), Report(OTHER, 8, False)])) == [("insert", 4, 7)]
    assert pins.refused == 1
    assert kinds(pins.on_reports([Report(ONE, 0, True), Report(OTHER, 8, False)])) == [
        ("delete", 4, 7),
        ("insert", 5, 8),
    ]


def test_a_pin_is_idle_after_a_whole_period_without_a_packet():
    ageing = Ageing(30)
    ageing.watch(ONE, 0)
    ageing.watch(OTHER, 10)
    assert (ageing.due(29, 9), ageing.due(30, 9), ageing.due(40, 1)) == ([], [ONE], [ONE])
    assert ageing.idle({ONE: 5}, 30) == []
    assert ageing.due(59, 9) == ageing.idle({OTHER: 0}, 59) == [OTHER]
    ageing.forget(OTHER)
    assert ageing.due(99, 9) == ageing.idle({ONE: 5}, 99) == [ONE]


@pytest.mark.parametrize("table", ["tcam", "sram"])
def test_no_table_asks_for_the_sweep_that_aborts_bmv2(table):
    pipelines = json.loads(compiled(table).json)["pipelines"]
    assert {one["support_timeout"] for pipeline in pipelines for one in pipeline["tables"]} == {False}


def rounds(probes, count, lost=()):
    for _ in range(count):
        for number, (_, frame) in enumerate(probes.next_round()):
            if number not in lost:
                probes.receive(frame)
        failed = probes.failed()
    return failed


def test_a_link_is_down_after_its_missed_rounds_and_up_at_its_next_probe():
    probes = Probes(load_topology("leafspine"))
    assert not rounds(probes, 5)
    assert not rounds(probes, MISSED_ROUNDS, lost=[0])
    assert rounds(probes, 1, lost=[0]) == {frozenset(("leaf1", "spine1"))}
    assert not rounds(probes, 1)


def test_a_stalled_machine_is_no_failure():
    probes = Probes(load_topology("leafspine"))
    assert not rounds(probes, 50, lost=range(4))
    assert not rounds(probes, 1, lost=[2, 3])
    assert not rounds(probes, 1)


def test_a_new_controller_keeps_a_failed_link_down_until_it_hears_from_it():
    down = {frozenset(("leaf1", "spine1"))}
    probes = Probes(load_topology("leafspine"), down)
    assert rounds(probes, 1, lost=[0]) == down
    assert not rounds(probes, 1)
