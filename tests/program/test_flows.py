"""What the P4 program does with a flow's state, on both switches."""

import ipaddress
import struct
import zlib

import pytest

from made_up_models import BULK, CALL, WEB, bench, box, by_port, model_of
from seglab.controller.pins import Pins, Report
from seglab.entries.classifier import BY_SEGMENT
from seglab.limits import CLOCK_PERIOD_US, LAST_POSITION
from seglab.model.parts import ANY_LABEL
from switch_rig import KINDS

pytestmark = pytest.mark.parametrize("kind", KINDS)
BACKUP = box([], BULK, 0, (4, 4))
SERVER, CLIENT = (int(ipaddress.ip_address(f"10.0.0.{host}")) for host in (2, 1))


def slot_of(port, server=443):
    return zlib.crc32(struct.pack("!IIHHB", SERVER, CLIENT, server, port, 17)) & 0xFFFF


RIVAL = next(
    {"port": port, "server": server}
    for server in range(444, 500)
    for port in range(1024, 65536)
    if slot_of(port, server) == slot_of(5000)
)


def classes(said):
    return [one.predicted for one in said]


def pin(switch, protocol, verdict):
    changes = Pins().on_reports([Report((SERVER, CLIENT, 443, 5000, protocol), verdict, False)])
    switch.switch.write(switch.codec.inserts(entry for _, entry in changes))


def test_the_policy_answers_from_the_first_packet_in_both_directions(kind):
    with bench(kind, model_of()) as switch:
        assert switch.flow(100, -100, server=53) == [(CALL, "policy", 1), (CALL, "policy", 2)]
        assert switch.flow(-100, 100) == [(WEB, "policy", 1), (WEB, "policy", 2)]


def test_lengths_are_signed_by_the_first_packet_and_clipped(kind):
    with bench(kind, model_of([box([100, -200, 1500, -40], CALL, 5)])) as switch:
        assert classes(switch.flow(100, -200, 1560, -40)) == [WEB, WEB, WEB, CALL]
        assert classes(switch.flow(-100, 200, -1500, 40, port=5001)) == [WEB, WEB, WEB, CALL]
        assert classes(switch.flow(100, 200, 1500, -40, port=5002)) == [WEB] * 4


def test_a_match_for_another_class_takes_over_only_when_it_outweighs(kind):
    with bench(kind, model_of([box([100], CALL, 10), box([200], BULK, 4)])) as switch:
        assert classes(switch.flow(100, 200, 50, 200, 200, 50)) == [CALL, CALL, CALL, CALL, BULK, BULK]


def test_the_backup_is_provisional_and_never_replaces_a_segment(kind):
    with bench(kind, model_of([box([100], CALL, 1), BACKUP])) as switch:
        assert switch.flow(50, 50, 50, 50, 100)[3:] == [(BULK, "backup", 4), (CALL, "segment", 5)]
        assert switch.flow(100, 50, 50, 50, port=5001)[3] == (CALL, "segment", 4)


def test_the_first_match_stays_with_the_papers_method(kind):
    with bench(kind, model_of([box([100], CALL, 1), box([200], BULK, 900)], "paper")) as switch:
        assert classes(switch.flow(50, 100, 200, 200)) == [WEB, CALL, CALL, CALL]


@pytest.mark.parametrize(("method", "after"), [("paper", BULK), ("vote", CALL)])
def test_a_pause_makes_the_backup_final_only_with_the_papers_method(kind, method, after):
    with bench(kind, model_of([box([100], CALL, 1), BACKUP], method)) as switch:
        switch.flow(50, 50, 50, 50, after_ms=400)  # pauses up to packet 4 do not count
        assert switch.flow(50, after_ms=400) == [(BULK, "backup", 5)]
        assert classes(switch.flow(100)) == [after]
        assert classes(switch.flow(50, 50, 50, 50, 50, 100, port=5001, after_ms=200))[-1] == CALL


def test_a_verdict_is_final_at_the_last_position(kind):
    with bench(kind, model_of([box([100], CALL, 1), box([200], BULK, 900)])) as switch:
        said = switch.flow(*[50] * (LAST_POSITION - 1), 100, *[200, -200] * 5)
        assert set(said[LAST_POSITION:]) == {(CALL, "segment", LAST_POSITION + 1)}


def test_a_flow_that_loses_its_slot_keeps_the_policys_class_and_harms_nobody(kind):
    with bench(kind, model_of([box([100, 200], CALL, 1), box([300], BULK, 9)])) as switch:
        switch.flow(100)
        assert switch.flow(300, -300, **RIVAL) == [(WEB, "policy", 0)] * 2
        assert switch.flow(200) == [(CALL, "segment", 2)]


def test_a_silent_slot_is_taken_without_its_old_window_or_vote(kind):
    with bench(
        kind, model_of([box([100, 200], CALL, 1), box([100, 100, 100, 200], CALL, 1), box([300], BULK, 9)])
    ) as switch:
        switch.flow(300, 100, 100, 100)
        assert switch.flow(-200, after_ms=300, **RIVAL) == [(WEB, "policy", 1)]
        assert switch.flow(100) == [(WEB, "policy", 0)]


def test_a_slots_age_is_right_across_the_clocks_wrap(kind):
    with bench(kind, model_of()) as switch:
        switch.flow(100, after_ms=CLOCK_PERIOD_US / 1000 - 50)
        assert switch.flow(100, after_ms=100, **RIVAL)[0].position == 0
        for share in (0.3, 0.6, 0.9):
            assert switch.flow(100, after_ms=share * CLOCK_PERIOD_US / 1000, **RIVAL)[0].position == 1
            assert switch.flow(100, after_ms=share * CLOCK_PERIOD_US / 1000)[0].position == 1


def test_the_timer_is_set_at_run_time(kind):
    with bench(kind, model_of(timer_ms=5000)) as switch:
        switch.flow(100)
        assert switch.flow(100, after_ms=4900, **RIVAL)[0].position == 0
        assert switch.flow(100, after_ms=5100, **RIVAL)[0].position == 1


def test_a_new_tcp_connection_starts_afresh_even_under_the_old_ones_pin(kind):
    with bench(kind, model_of([box([300], BULK, 9), box([60, -60, 100], CALL, 1)])) as switch:
        switch.flow(300, 300, flags="A")
        pin(switch, 6, BY_SEGMENT | BULK + 1)
        assert switch.flow(60, flags="S") == [(WEB, "policy", 1)]
        assert switch.flow(-60, flags="SA") + switch.flow(100, flags="A") == [(WEB, "policy", 2), (CALL, "segment", 3)]


def test_a_pinned_flow_frees_its_slot_and_keeps_its_verdict(kind):
    with bench(kind, model_of([box([300], BULK, 9)])) as switch:
        switch.flow(300)
        pin(switch, 17, BY_SEGMENT | BULK + 1)
        switch.flow(50, 50, 50, 50, after_ms=100)
        assert switch.flow(100, **RIVAL) == [(WEB, "policy", 1)]
        assert switch.flow(50, -50) == [(BULK, "segment", 0)] * 2
        assert switch.flow(100, **RIVAL)[0].position == 2


def test_a_leaf_overrules_the_segments_for_as_long_as_it_holds(kind):
    policy = by_port(CALL, WEB, holds=[(0, ANY_LABEL, LAST_POSITION), (1, BULK, 2)])
    with bench(kind, model_of([box([300], BULK, 9), box([100], CALL, 1)], policy=policy)) as switch:
        assert set(classes(switch.flow(*[300] * 35, server=53))) == {CALL}
        assert classes(switch.flow(300, 300, 300)) == [WEB, WEB, BULK]
        assert classes(switch.flow(100, port=5001)) == [CALL]


def test_a_range_that_ends_on_a_whole_byte_is_no_wildcard(kind):
    low, high, *verdict = box([100], CALL, 1)
    high[0] = 0xFF
    with bench(kind, model_of([(low, high, *verdict)])) as switch:
        assert classes(switch.flow(50, 50, 50, 100) + switch.flow(100, port=5001)) == [WEB] * 4 + [CALL]
