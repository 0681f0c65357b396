"""Disturbed copies of the training flows, laid out for the search. Each round draws new ones."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.impairments import impair
from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, Keys, Lengths, window_keys
from seglab.limits import LAST_POSITION, MAX_LENGTH, POSITION_BITS
from seglab.model.parts import Ints

# Mean chances for a packet. Each copy scales them by its own factor, so most are nearly clean and a few are rough.
LOSS, DUPLICATION, REORDERING, JITTER = 0.035, 0.02, 0.03, 0.02
ROUGHEST = 4
WIDEST_JITTER, JITTER_SPAN = 0.2, 40  # a length moves by about this share of itself, or up to this many times less

STRIDE = 1 << POSITION_BITS  # a packet's spot is STRIDE times its flow, plus its index in the flow
DEPTH = 4  # how many of the entries that hold a window are remembered

FLOW = np.dtype(
    [
        ("label", np.int32),
        ("packets", np.int32),
        ("source", np.int32),  # the training flow that it is a copy of
        ("marks", np.int32),  # a bit for each packet that is being changed
        ("lead", np.int32),  # the final weight, negative if the verdict is wrong
        ("fit", np.float32),  # a root of the true class's softmax share
        ("loss", np.float64),
        ("odds", np.float64),  # the softmax's denominator
    ]
)


class Index(NamedTuple):
    """The windows once for each field, sorted by it, so that a box need only scan its narrowest range."""

    columns: NDArray[np.int16]  # by sorting field, field and rank
    spots: Ints  # by sorting field and rank
    starts: Ints  # by field and value: the first rank with at least that value
    inside: NDArray[np.uint8]  # scratch
    inside_words: NDArray[np.uint64]  # the same memory


class Ledger(NamedTuple):
    """How the entries vote on each flow, and what that costs."""

    flows: NDArray[Any]  # of FLOW
    cover: NDArray[np.int16]  # by depth and spot: the highest ballots, descending
    evidence: NDArray[np.int16]  # by flow and class
    touched: Ints  # scratch: flows
    withdrawn: Ints  # scratch: evidence by class
    by_source: NDArray[np.float64]  # scratch: gain by training flow


class Sample(NamedTuple):
    windows: Index
    ledger: Ledger
    keys: Keys  # by spot
    hits: Ints  # scratch: the windows in the last box looked for
    profile: NDArray[np.float32]  # scratch: gain by a field's value


def draw(lengths: Lengths, mass: NDArray[np.float64], count: int, rng: np.random.Generator) -> tuple[Lengths, Ints]:
    """`count` disturbed copies and the flow that each came from. A flow's share of them is its share of the mass."""
    edges = np.cumsum(mass)
    source = np.searchsorted(edges[:-1], (np.arange(count) + rng.random()) * edges[-1] / count).astype(np.int32)
    rough = rng.exponential(size=(count, 1)).clip(max=ROUGHEST).astype(np.float32)
    copies = impair(
        lengths[source], rng, loss=LOSS * rough, duplication=DUPLICATION * rough, reordering=REORDERING * rough
    )
    copies = copies[:, :LAST_POSITION]
    moved = (copies != 0) & (rng.random(copies.shape, np.float32) < JITTER * rough)
    sizes = np.abs(copies[moved])
    shifts = rng.laplace(scale=WIDEST_JITTER * sizes / JITTER_SPAN ** rng.random(len(sizes)))
    copies[moved] = np.sign(copies[moved]) * np.rint(sizes + shifts).clip(1, MAX_LENGTH)
    return copies, source


def lay_out(copies: Lengths, source: Ints, labels: Ints) -> Sample:
    """A sample on which nothing has voted yet. `labels` are the training flows'."""
    flow, packet = np.nonzero(copies)
    spots, windows = (flow * STRIDE + packet).astype(np.int32), window_keys(copies)
    keys = np.zeros((len(copies) * STRIDE, FIELDS), np.int16)
    keys[spots] = windows
    flows = np.zeros(len(copies), FLOW)
    flows["label"], flows["packets"], flows["source"] = labels[source], np.count_nonzero(copies, axis=1), source
    classes = labels.max() + 1
    ledger = Ledger(
        flows,
        cover=np.zeros((DEPTH, len(keys)), np.int16),
        evidence=np.zeros((len(flows), classes), np.int16),
        touched=np.zeros(len(flows) + 1, np.int32),
        withdrawn=np.zeros(classes, np.int32),
        by_source=np.zeros(len(labels)),
    )
    hits, profile = np.zeros(len(spots) + 1, np.int32), np.zeros(FIELD_TOPS.max() + 1, np.float32)
    return Sample(_index(windows, spots), ledger, keys, hits, profile)


def _index(windows: Keys, spots: Ints) -> Index:
    fields = np.ascontiguousarray(windows.T)
    columns, sorted_spots = np.empty((FIELDS, *fields.shape), np.int16), np.empty(fields.shape, np.int32)
    starts = np.zeros((FIELDS, FIELD_TOPS.max() + 2), np.int32)
    for field, values in enumerate(fields):
        order = np.argsort(values, kind="stable")
        columns[field], sorted_spots[field] = fields.take(order, axis=1), spots[order]
        starts[field, 1:] = np.bincount(values, minlength=FIELD_TOPS.max() + 1).cumsum()
    words = np.zeros(len(spots) // 8 + 2, np.uint64)
    return Index(columns, sorted_spots, starts, words.view(np.uint8), words)
