"""The miner's running account of the vote has to agree with the matcher, or it would fit the wrong thing."""

import numpy as np
import pytest
from numba import njit

from seglab.learn.segments.ballots import LABEL_MASK, LEVEL_SHIFT, WEIGHTS
from seglab.learn.segments.ledger import BEST_SOURCE_DISCOUNT, enter, find, gain, settle
from seglab.learn.segments.matcher import match
from seglab.learn.segments.sample import lay_out
from seglab.model.parts import Segments

FLOWS = 200


@njit
def change(sample, box, ballot, present):
    """Adds or removes an entry. Returns the gain that was foreseen for adding it."""
    count = find(sample.windows, box, sample.hits)
    foreseen = gain(sample.ledger, sample.hits, count, ballot)
    settle(sample.ledger, enter(sample.ledger, sample.hits, count, ballot, present))
    return foreseen


def test_leads_and_gains_are_exact():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 1500, (FLOWS, 30)).astype(np.int16)
    lengths[np.arange(30) >= rng.integers(1, 40, (FLOWS, 1))] = 0
    labels = rng.integers(3, size=FLOWS, dtype=np.int32)
    sample = lay_out(lengths, np.arange(FLOWS, dtype=np.int32), labels)
    flows = sample.ledger.flows
    boxes = np.tile(np.array([[0] * 5, [4095] * 4 + [31]], np.int32), (13, 1, 1))
    for box in boxes[1:]:
        box[:, rng.integers(4)] = rng.integers(2048, 3400) + np.array([0, 150])
        box[0, 4] = rng.integers(10)
    ballots = np.array([1, *rng.integers(2, 12, 12)]) << LEVEL_SHIFT | rng.integers(3, size=13)
    change(sample, boxes[0], ballots[0], True)

    for box, ballot in zip(boxes[1:], ballots[1:], strict=True):
        before = flows["loss"].copy()
        foreseen = change(sample, box, ballot, True)
        saved = before - flows["loss"]
        assert foreseen == pytest.approx(saved.sum() - BEST_SOURCE_DISCOUNT * saved.max(), abs=0.01)

    change(sample, boxes[-1], ballots[-1], False)
    order = np.argsort(-ballots[:-1])
    label, weight = ballots[order] & LABEL_MASK, WEIGHTS[ballots[order] >> LEVEL_SHIFT]
    history = match(lengths, Segments(boxes[order, 0], boxes[order, 1], label, weight))
    assert flows["lead"].tolist() == (np.where(history.verdicts == labels, 1, -1) * history.weight[:, -1]).tolist()
