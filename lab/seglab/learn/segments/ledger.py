"""The loss that mining lowers, and what one entry does to it. Compiled into search.py's loops.

A flow's loss has three parts. The switch's own vote is run, and a wrong or narrow final verdict costs most. Each
packet under a wrong class costs a little. A softmax over the summed evidence adds a smooth part, which credits a
match that helps the right class without yet turning the vote.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from seglab.learn.segments.ballots import (
    EVIDENCE,
    LABEL_MASK,
    LEVEL_SHIFT,
    NAT,
    STEEPNESS,
    TOP_LEVEL,
    WEIGHT_OF_A_NAT,
    WEIGHTS,
)
from seglab.learn.segments.sample import DEPTH, STRIDE, Index, Ledger
from seglab.learn.segments.windows import FIELD_TOPS, FIELDS
from seglab.limits import LAST_POSITION, POSITION_BITS
from seglab.model.parts import Ints

# Nothing here allocates or is called from Python, and leaving out the code for both shortens the first run.
inner = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
inlined = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, forceinline=True)
at = np.uint64  # an unsigned index is not checked for wrap-around

VERDICT_COST = 6.0
VERDICT_SOFTNESS = 3.5  # in nats of lead
LATENESS_COST = 1.0  # for a flow that is wrong at every packet
SOFTMAX_CAP = 16  # the softmax part is CAP * (1 - share ** (1 / CAP)): the log loss, but bounded for wrong labels
BEST_SOURCE_DISCOUNT = 0.4  # of what an entry gains on one training flow's copies, since new flows will differ
ESTIMATE_BOOST = 1.5  # the estimate misses lateness, and that takeovers add

ODDS = np.exp(np.arange(LAST_POSITION * EVIDENCE[-1] + 1) / NAT)
LEVEL_ODDS = ODDS[EVIDENCE].astype(np.float32)
LEVEL_ODDS_AGAINST = 1 / LEVEL_ODDS
WIDEST_LEAD = 1_500
_LEADS = np.arange(-WIDEST_LEAD, WIDEST_LEAD + 1) / WEIGHT_OF_A_NAT
_LEAD_NATS = np.sign(_LEADS) * np.abs(_LEADS) ** (1 / STEEPNESS)
LEAD_COSTS = (VERDICT_COST / (1 + np.exp(_LEAD_NATS / VERDICT_SOFTNESS))).astype(np.float32)


@inlined
def level_of(ballot: int) -> int:
    return ballot >> LEVEL_SHIFT & TOP_LEVEL


@inlined
def _lead_cost(lead: int) -> float:
    return LEAD_COSTS[at(WIDEST_LEAD + max(-WIDEST_LEAD, min(WIDEST_LEAD, lead)))]


@inlined
def _root(share: float) -> float:
    """To the power of 1 / SOFTMAX_CAP."""
    return np.sqrt(np.sqrt(np.sqrt(np.sqrt(np.float32(share)))))


@inner
def count_within(starts: Ints, box: Ints, field: int) -> int:
    """How many windows are within one of a box's ranges. A box is a row of lows and a row of highs."""
    return starts[field, box[1, field] + 1] - starts[field, box[0, field]]


@inner
def find(index: Index, box: Ints, hits: Ints) -> int:
    """Put the spots of the windows in a box into `hits`, and count them."""
    narrowest, count = 0, len(hits)
    for field in range(FIELDS):
        within = count_within(index.starts, box, field)
        if within < count:
            narrowest, count = field, within
    start, inside = index.starts[narrowest, box[0, narrowest]], index.inside
    for rank in range(count + 8):
        inside[at(rank)] = rank < count
    for field in range(FIELDS):
        low, high = np.int16(box[0, field]), np.int16(box[1, field])
        if field != narrowest and high - low < FIELD_TOPS[field]:
            column = index.columns[narrowest, field]
            for rank in range(count):
                value = column[at(start + rank)]
                inside[at(rank)] &= np.uint8((low <= value) & (value <= high))
    found, spots = 0, index.spots[narrowest]
    for word in range((count + 7) // 8):
        bits = index.inside_words[at(word)]
        while bits:
            hits[at(found)] = spots[at(start + 8 * word + (np.int64(trailing_zeros(bits)) >> 3))]
            found += 1
            bits &= bits - np.uint64(1)
    return found


@inlined
def _vote(top: Any, row: int, flow: Any, marks: int, ballot: int) -> tuple[int, float]:
    """The flow's lead and the vote's parts of its loss, were its marked packets to cast `ballot`."""
    held, weight, wrong = -1, 0, 0
    for packet in range(flow.packets):
        standing = top[at(row * STRIDE + packet)]
        cast = ballot if marks >> packet & 1 else standing
        label, strength = cast & LABEL_MASK, WEIGHTS[at(level_of(cast))]
        opposed = (label != held) & (weight >= strength)
        weight = weight - strength if opposed else weight + strength
        held = held if opposed else label
        wrong += held != flow.label
    lead = weight if held == flow.label else -weight
    return lead, _lead_cost(lead) + LATENESS_COST * wrong / max(flow.packets, 1)


@inner
def settle(ledger: Ledger, count: int) -> None:
    """Bring the first `count` touched flows up to date with their ballots."""
    top = ledger.cover[0]
    for touched in range(count):
        row = ledger.touched[touched]
        flow, evidence = ledger.flows[row], ledger.evidence[row]
        for label in range(len(evidence)):
            evidence[label] = 0
        for packet in range(flow.packets):
            cast = top[at(row * STRIDE + packet)]
            evidence[at(cast & LABEL_MASK)] += EVIDENCE[at(level_of(cast))]
        odds = 0.0
        for label in range(len(evidence)):
            odds += ODDS[at(evidence[label])]
        lead, cost = _vote(top, row, flow, np.int64(0), np.int64(0))
        flow.marks, flow.lead, flow.odds = 0, lead, odds
        flow.fit = _root(ODDS[evidence[flow.label]] / odds)
        flow.loss = cost + SOFTMAX_CAP * (1 - flow.fit)


@inner
def enter(ledger: Ledger, hits: Ints, count: int, ballot: int, present: bool) -> int:
    """Add an entry's ballot to its windows, or take it out. Returns how many flows it touched, for `settle`."""
    cover, touched = ledger.cover, 0
    for hit in range(count):
        spot = at(hits[hit])
        before, carried, passed = cover[0, spot], ballot, False
        for depth in range(DEPTH):
            standing = cover[depth, spot]
            passed |= standing == ballot
            if present:
                cover[depth, spot], carried = max(standing, carried), min(standing, carried)
            elif passed:
                cover[depth, spot] = cover[depth + 1, spot] if depth + 1 < DEPTH else 0
        row = hits[hit] >> POSITION_BITS
        if before != cover[0, spot] and not ledger.flows[row].marks:
            ledger.flows[row].marks = 1
            ledger.touched[touched] = row
            touched += 1
    return touched


@inner
def gain(ledger: Ledger, hits: Ints, count: int, ballot: int) -> float:
    """By how much the loss would fall if these windows had this ballot too."""
    top, flows, withdrawn, touched = ledger.cover[0], ledger.flows, ledger.withdrawn, 0
    for hit in range(count):
        spot = hits[hit]
        if ballot > top[at(spot)]:
            flow = flows[at(spot >> POSITION_BITS)]
            ledger.touched[at(touched)] = spot >> POSITION_BITS
            touched += flow.marks == 0
            flow.marks |= 1 << (spot & STRIDE - 1)
    total, label = 0.0, at(ballot & LABEL_MASK)
    for turn in range(touched):
        row = ledger.touched[turn]
        flow, evidence = flows[at(row)], ledger.evidence[at(row)]
        odds, added, left = flow.odds, 0, np.int64(flow.marks)
        while left:
            cast = top[at(row * STRIDE + trailing_zeros(left))]
            loser, lost = at(cast & LABEL_MASK), EVIDENCE[at(level_of(cast))]
            had = evidence[loser] - withdrawn[loser]
            odds += ODDS[at(had - lost)] - ODDS[at(had)]
            withdrawn[loser] += lost
            added += EVIDENCE[level_of(ballot)]
            left &= left - 1
        had = evidence[label] - withdrawn[label]
        odds = max(odds - ODDS[at(had)], 0.0) + ODDS[at(had + added)]
        truth = at(flow.label)
        true_odds = ODDS[at(evidence[truth] - withdrawn[truth] + added * (truth == label))]
        left = np.int64(flow.marks)
        while left:
            withdrawn[at(top[at(row * STRIDE + trailing_zeros(left))] & LABEL_MASK)] = 0
            left &= left - 1
        _, cost = _vote(top, row, flow, np.int64(flow.marks), ballot)
        saved = flow.loss - cost - SOFTMAX_CAP * (1 - _root(true_odds / max(odds, true_odds)))
        flow.marks = 0
        ledger.by_source[at(flow.source)] += saved
        total += saved
    best = 0.0
    for turn in range(touched):
        source = at(flows[at(ledger.touched[turn])].source)
        best = max(best, ledger.by_source[source])
        ledger.by_source[source] = 0
    return total - BEST_SOURCE_DISCOUNT * best


@inlined
def estimate(ledger: Ledger, spot: int, ballot: int) -> float:
    """Roughly what one window would gain by this ballot, without running the vote."""
    cast = ledger.cover[0, at(spot)]
    if cast >= ballot:
        return 0.0
    row, winner, loser = at(spot >> POSITION_BITS), ballot & LABEL_MASK, cast & LABEL_MASK
    flow, up, down = ledger.flows[row], LEVEL_ODDS[at(level_of(ballot))], LEVEL_ODDS_AGAINST[at(level_of(cast))]
    if winner == loser:
        up, down = up * down, np.float32(1)
    change = ODDS[at(ledger.evidence[row, at(winner)])] * (up - 1)
    change += ODDS[at(ledger.evidence[row, at(loser)])] * (down - 1)
    right, was_right = flow.label == winner, flow.label == loser
    ratio = (up if right else down if was_right else 1) * flow.odds / (flow.odds + change)
    lead = (
        flow.lead + WEIGHTS[at(level_of(ballot))] * (2 * right - 1) - WEIGHTS[at(level_of(cast))] * (2 * was_right - 1)
    )
    return SOFTMAX_CAP * flow.fit * (_root(ratio) - 1) + ESTIMATE_BOOST * (_lead_cost(flow.lead) - _lead_cost(lead))
