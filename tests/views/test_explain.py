from dataclasses import replace

import numpy as np
import pytest

from made_up_flows import rows_of, table
from made_up_models import BULK, CALL, WEB, box, by_port, ints, model_of
from made_up_outcomes import BEGAN_NS, BOXES, CONTESTED, classified, flow, live
from seglab.learn.settings import Settings
from seglab.learn.train import train
from seglab.limits import CELL_ZERO
from seglab.model.parts import ANY_LABEL, Policy, Runs
from seglab.session.offline import classify_flows
from seglab.traces.table import address_number
from seglab.views.explain import explain
from seglab.views.model_words import leaf_words, segment_data


def explained(outcome, *more):
    return explain(outcome.scored, outcome.recording, np.arange(len(outcome.verdicts)), *more)


def plain(cells):
    return [cell.replace("\N{MINUS SIGN}", "-") for cell in cells]


def test_a_contested_vote_is_told_packet_by_packet():
    story = explained(classified())[0]
    assert story["entries"] == [-1, -1, 0, 1, 3, -1, 2, -1]
    assert story["weights"] == [0, 0, 5, 7, 4, 4, 13, 13]
    assert story["said"] == [WEB, WEB, CALL, CALL, CALL, CALL, BULK, BULK]
    assert story["saidBy"][1:3] == ["policy", "segment"]
    assert (story["predicted"], story["service"], story["at"], story["differs"]) == ("bulk", "tolerant", 7, [])
    assert story["leaf"] == {"if": ["the destination port is at least 100"], "label": WEB, "service": "moderate"}
    assert story["tuple"] == "UDP from 192.0.2.1 port 5000 to 198.51.100.7 port 443"
    assert plain(story["segments"][0]["cells"]) == ["any", "any", "+100", "-200"]


def test_a_leaf_that_overrules_the_segments_is_no_difference():
    model = model_of(BOXES, policy=by_port(CALL, WEB, holds=[[1, ANY_LABEL, 4]]))
    [story] = explained(classified([flow("bulk", CONTESTED)], model))
    assert story["said"][2:5] == [WEB, WEB, CALL]
    assert story["differs"] == []


def test_verdicts_are_the_switchs_even_where_the_model_says_otherwise():
    outcome = classified()
    without_bulk = replace(outcome.scored, model=model_of(BOXES[:2]))
    story = explained(replace(outcome, scored=without_bulk))[0]
    assert (story["predicted"], story["held"][-1], story["differs"]) == ("bulk", CALL, [6, 7])


def test_a_lost_packet_says_nothing():
    story = explained(live("class", [1, 1, 1], lost=[6]))[0]
    assert (story["said"][5:], story["at"], story["differs"]) == ([CALL, -1, BULK], 8, [])


def test_no_leaf_is_claimed_for_flows_after_a_retraining():
    stories = explained(live("class", [1, 1, 1]), BEGAN_NS + 9 * 10**7)
    assert [story["leaf"] is None for story in stories] == [False, True, True, True, True, True]


def test_packets_past_the_papers_last_position_match_nothing():
    model = model_of([box([300], CALL, 2, positions=(1, 3))], method="paper", last_position=3)
    [story] = explained(classified([flow("call", [60, 300, 300, 300, 300])], model))
    assert (story["entries"], story["held"][-1], story["differs"]) == ([-1, 0, 0, -1, -1], CALL, [])


@pytest.mark.parametrize("kind", ["tcam", "sram"])
def test_the_story_of_a_trained_model_agrees_with_the_switch(kind):
    flows = table(rows_of(300, silent=0.2, shared=0.4))
    stories = explained(classify_flows(train(flows, Settings(table=kind)), flows))
    assert not any(story["differs"] for story in stories)
    checked = 0
    for story in stories:
        for length, entry in zip(story["lengths"], story["entries"], strict=True):
            if entry >= 0 and (newest := plain(story["segments"][entry]["cells"])[-1]) != "any":
                ends = [int(end) for end in newest.split(" to ")]
                assert ends[0] <= length <= ends[-1]
                checked += 1
    assert checked > 100


def test_ranges_are_in_bytes():
    low, high = [0, 0, CELL_ZERO - 90, CELL_ZERO + 1400, 4], [0, 4095, CELL_ZERO + 52, 4095, 31]
    segment = segment_data(model_of([(low, high, WEB, 7)]), 0)
    assert plain(segment["cells"]) == ["no packet", "any", "-90 to +52", "+1400 to +1500"]
    assert (segment["at"], segment["label"], segment["weight"]) == ("4 to 30", WEB, 7)


def test_a_run_shows_its_lengths_and_its_phase():
    phases = ints([0] * 5 + [1] * 26)
    runs = Runs(ints([0, 0, CELL_ZERO + 96, CELL_ZERO - 320], 4), *map(ints, ([2], [1], [BULK], [6])), phases)
    segment = segment_data(replace(model_of(BOXES), runs=runs), len(BOXES))
    assert (plain(segment["cells"]), segment["at"]) == (["any", "any", "+96", "-320"], "5 to 30")


def test_a_leaf_in_words():
    cuts = ([address_number("10.0.0.5"), address_number("10.0.1.0")], [address_number("2001:db8::")], [53, 54], [1024])
    policy = Policy(cuts, ints([1, 1, 1, 0, 1], 5), ints([1, 1, 1, 0, 1], 5), ints([0]), ints([0]), ints([], 3))
    assert leaf_words(policy, 0, True) == [
        "the protocol is UDP",
        "the source address is 10.0.0.5 to 10.0.0.255",
        "the destination address is at least 2001:db8::",
        "the source port is 53",
        "the destination port is at most 1023",
    ]
    assert leaf_words(replace(policy, low=ints([0] * 5, 5), high=ints([2, 1, 2, 1, 0], 5)), 0, True) == [
        "the protocol is TCP"
    ]
    assert leaf_words(replace(policy, low=ints([0] * 5, 5), high=ints([2, 1, 2, 1, 1], 5)), 0, True) == []
