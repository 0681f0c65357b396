import pytest

from made_up_outcomes import live
from seglab.dashboard.results import Played, Results
from seglab.errors import Failure
from seglab.results.files import flow_rows


def played(number, routing, *, unsent=(), lost=(), load=1.2, disturbed=False):
    outcome = live(routing, [number] * 3, lost=[*lost, *unsent])
    outcome.recording.sent_ns[list(unsent)] = 0
    return Played(number=number, outcome=outcome, load=load, cut=frozenset(), disturbed=disturbed)


def chosen(*replays):
    results = Results()
    for replay in replays:
        results.add(replay)
    return results.outcomes()


def number_of(outcome):
    return outcome.summary["services"]["tolerant"]["latency_ms"]["p50"]


def test_the_latest_fair_pair_is_published():
    aware, blind = chosen(
        played(1, "ecmp"),
        played(2, "class"),
        played(3, "ecmp"),
        played(4, "class", disturbed=True),
        played(5, "ecmp", unsent=[19]),
        played(6, "ecmp", load=2),
    )
    assert (aware.routing, number_of(aware), blind.routing, number_of(blind)) == ("class", 2, "ecmp", 3)
    assert aware.summary["notes"] == [
        "The class-aware figures are of the dashboard's replay 2, begun at load 1.2.",
        "The class-blind figures are of the dashboard's replay 3, begun at load 1.2.",
    ]


@pytest.mark.parametrize("unlike", [{"load": 0.5}, {"disturbed": True}, {"unsent": [19]}], ids=str)
def test_an_unfair_comparison_says_so(unlike):
    aware, _ = chosen(played(1, "ecmp"), played(2, "class", **unlike))
    assert "did not run under like conditions" in aware.summary["notes"][-1]


def test_a_part_counts_only_what_was_sent():
    # Flow 0 stops before bulk takes over, and loses a packet. Flows 1 and 5 never begin.
    outcome, other = chosen(played(1, "ecmp", unsent=[5, 6, 7, 8, 9, 10, 17, 18, 19], lost=[1]))
    assert other is None
    assert outcome.summary["packets"] == {"sent": 11, "delivered": 10, "dropped": {"queue": 1}}
    assert outcome.summary["services"]["tolerant"]["loss"] == pytest.approx(1 / 5)
    rows = flow_rows(outcome).to_pydict()
    assert (rows["flow"], rows["label"]) == ([0, 2, 3, 4], ["bulk", "call", "call", "web"])
    assert rows["predicted"] == ["call", "call", "web", "web"]
    assert "cut short: only the 11 sent of its 20 packets count" in outcome.summary["notes"][0]


def test_no_packet_gives_no_results():
    with pytest.raises(Failure, match="before a packet was sent"):
        chosen(played(1, "class", unsent=range(20)))
