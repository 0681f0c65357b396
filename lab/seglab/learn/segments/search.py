"""One round of local search on a sample: revise every entry, then propose new ones where flows are still wrong."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from seglab.learn.segments.ballots import EVIDENCE, LABEL_MASK, LEVEL_SHIFT, NAT, ONE_LEVEL, SIZE_SHIFT, TOP_LEVEL
from seglab.learn.segments.ledger import at, count_within, enter, estimate, find, gain, inlined, inner, level_of, settle
from seglab.learn.segments.sample import STRIDE, Sample
from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, POSITION
from seglab.limits import POSITION_BITS, WINDOW
from seglab.model.parts import Ints
from seglab.model.tcam import range_rows

SCAN = 800  # about how many windows the fit of one range may look at
GLANCE = 100  # about how many windows are looked at before a run is tried in full
REFITTED_FIELDS = 2
ANCHOR_DRAWS, SEED_DRAWS = 12, 200  # before giving up on finding a window to refit around, or a flow to propose for
SURE_SEED_LOSS = 1.5  # a flow with less loss is that much less likely to seed a proposal
ROW_SHARE = 0.5  # a box takes up 1, and this much more for each TCAM row

_range_rows = inner(range_rows)


class Entries(NamedTuple):
    """Room for entries. A ballot of 0 marks a free place."""

    boxes: Ints  # by entry, low or high, and field
    ballots: Ints
    worth: NDArray[np.float64]  # how much loss each saved when it was revised; 0 for a new one


class Prices(NamedTuple):
    """The loss that an entry has to save in order to be kept."""

    box: float
    run: float
    edge: float  # for each bound of a box, and less for a round one
    width: float  # for each length that a range is widened by
    evidence: float  # for each squared nat


@inner
def _below(stop: int) -> int:
    return int(np.random.random() * stop)


@inlined
def _raggedness(edge: int, field: int) -> float:
    """For an edge just below this value. Round edges take fewer rows, and an open end is free."""
    if edge == 0 or edge > FIELD_TOPS[field]:
        return 0.0
    return 0.6 if edge % 256 == 0 else 0.8 if edge % 16 == 0 else 1.0


@inner
def _price(prices: Prices, box: Ints, ballot: int) -> float:
    if ballot >> SIZE_SHIFT:
        return prices.run
    rows, edges = 1, 0.0
    for field in range(FIELDS):
        low, high = np.int64(box[0, field]), np.int64(box[1, field])
        rows = max(rows, _range_rows(low, high))
        edges += _raggedness(low, field) + _raggedness(high + 1, field)
    return prices.box * (1 + ROW_SHARE * rows) + prices.edge * edges


@inlined
def _shrinkage(prices: Prices, ballot: int) -> float:
    return prices.evidence * (EVIDENCE[level_of(ballot)] / NAT) ** 2


@inner
def _fit_range(sample: Sample, prices: Prices, box: Ints, field: int, anchor: int, ballot: int) -> float:
    """Set one range to the best that includes `anchor`, and estimate what the box then gains."""
    starts, profile = sample.windows.starts, sample.profile
    others = len(sample.hits)
    for other in range(FIELDS):
        if other != field:
            others = min(others, count_within(starts, box, other))
    low, high, reach = box[0, field], box[1, field], len(profile)
    while True:
        box[0, field], box[1, field] = max(0, low - reach), min(FIELD_TOPS[field], high + reach)
        if reach <= 2 or min(others // 4, count_within(starts, box, field)) <= SCAN:
            break
        reach //= 2
    for value in range(box[0, field], box[1, field] + 1):
        profile[at(value)] = 0
    count = find(sample.windows, box, sample.hits)
    stride = 1 + count // (2 * SCAN)
    for hit in range(0, count, stride):
        spot = np.int64(sample.hits[at(hit)])
        profile[at(sample.keys[at(spot), field])] += stride * estimate(sample.ledger, spot, ballot)

    total, width_price = np.float64(profile[anchor]), prices.width * (field != POSITION)
    for side in range(2):
        step, last, running = 2 * side - 1, box[side, field], 0.0
        best, box[side, field] = -prices.edge * _raggedness(anchor + side, field), anchor
        for distance in range(1, (last - anchor) * step + 1):
            value = anchor + step * distance
            running += profile[at(value)] - width_price
            if running > best and running - prices.edge * _raggedness(value + side, field) > best:
                best, box[side, field] = running - prices.edge * _raggedness(value + side, field), value
        total += best
    return total


@inner
def _fit_box(sample: Sample, prices: Prices, box: Ints, spot: int, ballot: int, fields: int) -> float:
    """Fit some of the ranges, in random order, around the window at `spot`."""
    field, step, gained = _below(FIELDS), 1 + _below(FIELDS - 1), 0.0
    for _ in range(fields):
        field = (field + step) % FIELDS  # FIELDS is prime, so none comes twice
        gained = _fit_range(sample, prices, box, field, np.int64(sample.keys[spot, field]), ballot)
    return gained


@inner
def _fit_level(sample: Sample, prices: Prices, count: int, ballot: int, gained: float) -> tuple[int, float]:
    """Step the weight of the box just found up or down for as long as that gains more."""
    start, step = ballot, ONE_LEVEL * (2 * _below(2) - 1)
    for _ in range(2):
        while 1 <= level_of(ballot) + (step >> LEVEL_SHIFT) <= TOP_LEVEL:
            stepped = gain(sample.ledger, sample.hits, count, ballot + step) - _shrinkage(prices, ballot + step)
            if stepped <= gained:
                break
            ballot, gained = ballot + step, stepped
        if ballot != start:
            break
        step = -step
    return ballot, gained


@inner
def _copy(source: Ints, target: Ints) -> None:
    for field in range(FIELDS):
        target[0, field], target[1, field] = source[0, field], source[1, field]


@inner
def _revise(sample: Sample, prices: Prices, box: Ints, trial: Ints, ballot: int) -> tuple[int, float]:
    """Take an entry out, refit it, and put it back if it pays. Returns its ballot, or 0, and its worth."""
    ledger, hits = sample.ledger, sample.hits
    count = find(sample.windows, box, hits)
    settle(ledger, enter(ledger, hits, count, ballot, np.bool_(False)))
    gained = gain(ledger, hits, count, ballot) - _shrinkage(prices, ballot)
    ballot, gained = _fit_level(sample, prices, count, ballot, gained)
    for _ in range(ANCHOR_DRAWS if count and not ballot >> SIZE_SHIFT else 0):
        spot = np.int64(hits[_below(count)])
        if ledger.flows[spot >> POSITION_BITS].label == ballot & LABEL_MASK and ledger.cover[0, spot] < ballot:
            _copy(box, trial)
            _fit_box(sample, prices, trial, spot, ballot, np.int64(REFITTED_FIELDS))
            count = find(sample.windows, trial, hits)
            refitted = gain(ledger, hits, count, ballot) - _shrinkage(prices, ballot)
            if refitted - _price(prices, trial, ballot) > gained - _price(prices, box, ballot):
                _copy(trial, box)
                gained = refitted
            else:
                count = find(sample.windows, box, hits)
            break
    if gained <= _price(prices, box, ballot):
        return 0, 0.0
    settle(ledger, enter(ledger, hits, count, ballot, np.bool_(True)))
    return ballot, gained


@inner
def _random_box(key: NDArray[np.int16], box: Ints) -> None:
    """A box around a window, with some fields left open."""
    spread = 9 * np.random.random() ** 2
    for field in range(FIELDS):
        is_open = np.random.random() < (0.7 if field == POSITION else 0.35)
        for side in range(2):
            reach = _below(4) if field == POSITION else int(2 ** (spread * np.random.random())) - 1
            bound = key[field] + (2 * side - 1) * (FIELD_TOPS[field] if is_open else reach)
            box[side, field] = max(0, min(FIELD_TOPS[field], bound))


@inner
def _glance(sample: Sample, count: int, ballot: int) -> float:
    """The estimated gain of a few of the windows just found. Most runs of common lengths fail this."""
    total = 0.0
    for hit in range(0, count, count // GLANCE):
        total += estimate(sample.ledger, np.int64(sample.hits[hit]), ballot)
    return total


@inner
def _propose(sample: Sample, prices: Prices, box: Ints, run_share: float, phase_bounds: Ints) -> int:
    """Try one new entry, grown from a window of a flow with a high loss. Returns its ballot, or 0."""
    ledger, row = sample.ledger, 0
    for _ in range(SEED_DRAWS):
        row = _below(len(ledger.flows))
        if np.random.random() * SURE_SEED_LOSS < ledger.flows[row].loss and ledger.flows[row].packets:
            break
    else:
        return 0
    spot = row * STRIDE + _below(np.int64(ledger.flows[row].packets))
    key, standing = sample.keys[spot], np.int64(ledger.cover[0, spot])
    size = 1 + _below(WINDOW) if np.random.random() < run_share else 0
    level = max(3 + _below(8), level_of(standing) + 1 if size == standing >> SIZE_SHIFT else 0) + _below(2)
    ballot = size << SIZE_SHIFT | level << LEVEL_SHIFT | ledger.flows[row].label
    if level > TOP_LEVEL or ballot <= standing:
        return 0
    if size:
        for field in range(WINDOW):
            is_open = field < WINDOW - size
            box[0, field], box[1, field] = 0 if is_open else key[field], FIELD_TOPS[field] if is_open else key[field]
        box[0, POSITION], box[1, POSITION] = phase_bounds[key[POSITION], 0], phase_bounds[key[POSITION], 1]
    else:
        _random_box(key, box)
        if _fit_box(sample, prices, box, spot, ballot, np.int64(FIELDS)) < _price(prices, box, ballot):
            return 0
    count = find(sample.windows, box, sample.hits)
    if size and count > GLANCE and _glance(sample, count, ballot) <= 0:
        return 0
    gained = gain(ledger, sample.hits, count, ballot) - _shrinkage(prices, ballot)
    if gained > 0:
        ballot, gained = _fit_level(sample, prices, count, ballot, gained)
    if gained <= _price(prices, box, ballot):
        return 0
    settle(ledger, enter(ledger, sample.hits, count, ballot, np.bool_(True)))
    return ballot


# Numba keys its cache on this file alone: after a change to ledger.py or ballots.py, touch this one.
@njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
def search(
    sample: Sample, entries: Entries, prices: Prices, tries: int, run_share: float, phase_bounds: Ints, seed: int
) -> None:
    """The entries come first in `entries`, and there are more than `tries` free places after them."""
    np.random.seed(seed)
    boxes, ballots, worth = entries
    ledger, count = sample.ledger, 0
    while ballots[count]:
        found = find(sample.windows, boxes[count], sample.hits)
        enter(ledger, sample.hits, found, np.int64(ballots[count]), np.bool_(True))
        count += 1
    for row in range(len(ledger.flows)):
        ledger.touched[row] = row
    settle(ledger, len(ledger.flows))
    for entry in range(count):
        ballots[entry], worth[entry] = _revise(sample, prices, boxes[entry], boxes[count], np.int64(ballots[entry]))
    for entry in range(count, count + tries):
        ballots[entry] = _propose(sample, prices, boxes[entry], run_share, phase_bounds)
