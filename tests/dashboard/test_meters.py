import numpy as np
import pytest

from made_up_outcomes import BEGAN_NS, FLOWS, classified, live
from seglab.dashboard.meters import ReplayMeter

MS = 10**6


def meter_of(outcome):
    return ReplayMeter(outcome.scored, outcome.recording, 0.2)


def test_the_latest_second_of_each_true_service():
    meter = meter_of(live("class", [2, 30, 60], lost=[8], outcome=classified(FLOWS * 2)))
    sensitive, moderate, tolerant = meter.services(BEGAN_NS + 900 * MS)
    assert sensitive == pytest.approx({"p95": 2, "loss": 1 / 14, "mbps": 8 * (2 * 1480 - 100) / 1e6})
    assert (moderate["p95"], tolerant["p95"]) == (None, 60)  # four packets make no percentile
    assert meter.services(BEGAN_NS + 5_000 * MS) == [{"p95": None, "loss": None, "mbps": 0}] * 3


def test_a_packet_under_way_is_not_yet_lost():
    meter = meter_of(live("class", [2, 2, 2], lost=[7]))
    assert [meter.services(BEGAN_NS + now * MS)[2]["loss"] for now in (260, 275)] == [0, 1 / 8]


def test_without_labels_a_lost_packet_counts_under_its_flows_mark():
    meter = meter_of(live("class", [2, 2, 2], lost=[3], outcome=classified([FLOWS[0] | {"label": None}])))
    assert [figures["loss"] for figures in meter.services(BEGAN_NS + 900 * MS)] == [1 / 4, 0, 0]


def test_each_verdict_falls_once_when_its_last_packet_is_in_or_lost():
    outcome = live("class", [2, 2, 2], lost=[10, *range(13, 20)])
    outcome.recording.sent_ns[13:] = 0
    meter = meter_of(outcome)
    decided = [meter.newly_decided(BEGAN_NS + now * MS) for now in (150, 160, 400)]
    assert list(map(np.ndarray.tolist, decided)) == [[0, 2], [], [1]]
