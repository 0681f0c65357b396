"""Mines the entries of method=vote: rounds of local search, each on fresh copies of the training flows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.backup import backup_tree
from seglab.learn.segments.ballots import LABEL_MASK, LEVEL_SHIFT, SIZE_SHIFT, TOP_LEVEL, WEIGHTS
from seglab.learn.segments.sample import draw, lay_out
from seglab.learn.segments.search import ROW_SHARE, Entries, Prices, search
from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, POSITION, Lengths
from seglab.limits import LAST_POSITION, RUNS, SEGMENT_ROWS, SEGMENTS, WINDOW
from seglab.model.parts import Ints, Runs, Segments, Table
from seglab.model.tcam import entry_rows


class Round(NamedTuple):
    copies: float  # as a share of the usual number
    tries: float  # likewise
    dearness: float = 1  # early rounds take only the boxes that gain most


ROUNDS = [Round(0.5, 1, 4), Round(0.5, 1, 2), *[Round(1, 1)] * 8, Round(2, 0.5), Round(4, 0)]
QUICK_ROUNDS = [Round(0.3, 0.7, 4), Round(0.3, 0.7, 2), Round(0.5, 0.7), Round(1, 0)]

# The usual numbers for USUAL_FLOWS flows. They grow with the square root of the flows, up to MOST_EFFORT times.
USUAL_FLOWS, MOST_EFFORT = 3_000, 4
COPIES = 12_000
TRIES = {"tcam": 4_000, "sram": 7_000}
RUN_SHARE = {"tcam": 0.0, "sram": 0.65}  # of the tries

PRICES = Prices(box=0.015, run=0.04, edge=0.01, width=3e-5, evidence=0.08)  # in the loss of one training flow
PRICE_DECAY = 0.8  # of the box price, after a round that left room
BALANCE = 0.85  # 0 weighs all flows alike, and 1 all classes
BACKUP_LEAVES, BACKUP_ROWS = 16, 48

# The opening packets have a phase each, then come packets 5 to 8, then the rest.
PHASE_BOUNDS = np.array([(0, 1), (2, 2), (3, 3), (4, 4), (5, 8), (9, FIELD_TOPS[POSITION])], np.int32)
PHASES = np.searchsorted(PHASE_BOUNDS[:, 1], np.arange(LAST_POSITION + 1)).astype(np.int32)


def mine(
    lengths: Lengths,
    labels: Ints,
    *,
    table: Table = "tcam",
    seed: int = 0,
    flow_weights: NDArray[np.floating] | None = None,
    quick: bool = False,
) -> tuple[Segments, Runs | None]:
    """Entries that fit the table, from each flow's first lengths and its class. `quick` gives rougher ones sooner."""
    rng = np.random.default_rng(seed)
    mass = np.ones(len(labels)) if flow_weights is None else flow_weights.astype(np.float64)
    mass /= np.bincount(labels, mass)[labels].clip(min=1) ** BALANCE
    backup = backup_tree(lengths, labels, entries=BACKUP_LEAVES, rows=BACKUP_ROWS, seed=seed)
    effort = min(np.sqrt(len(labels) / USUAL_FLOWS), MOST_EFFORT)

    entries = Entries(np.zeros((0, 2, FIELDS), np.int32), np.zeros(0, np.int32), np.zeros(0))
    box_price = PRICES.box
    for turn in QUICK_ROUNDS if quick else ROUNDS:
        count, tries = int(COPIES * effort * turn.copies), int(TRIES[table] * effort * turn.tries)
        # Where flows outnumber copies, a price is still that of a few copies: less would buy the sample's noise.
        copies_a_flow = max(count / len(labels), 2 * turn.copies)
        prices = Prices(*(copies_a_flow * np.array(PRICES._replace(box=box_price * turn.dearness))))
        sample = lay_out(*draw(lengths, mass, count, rng), labels)
        entries = _with_room(entries, tries + 1)
        search(sample, entries, prices, tries, RUN_SHARE[table], PHASE_BOUNDS[PHASES], rng.integers(1 << 31))
        del sample  # before the next is made
        entries, crowded_out = _ranked(entries, SEGMENTS[table] - BACKUP_LEAVES, SEGMENT_ROWS[table] - BACKUP_ROWS)
        box_price = max(PRICES.box, box_price * (1 if crowded_out else PRICE_DECAY), crowded_out / copies_a_flow)
    return _tables(entries, backup, table)


def _with_room(entries: Entries, places: int) -> Entries:
    boxes, ballots, worth = entries
    return Entries(
        np.pad(boxes, [(0, places), (0, 0), (0, 0)]), np.pad(ballots, (0, places)), np.pad(worth, (0, places))
    )


def _ranked(entries: Entries, most_boxes: int, most_rows: int) -> tuple[Entries, float]:
    """The new entries, then the revised ones that fit, weakest first; and the value of the best box left out."""
    size, rows = entries.ballots >> SIZE_SHIFT, entry_rows(entries.boxes[:, 0], entries.boxes[:, 1])
    value = entries.worth / (1 + ROW_SHARE * rows)
    order = np.argsort(-value, kind="stable")[: np.count_nonzero(value)]
    boxes = order[size[order] == 0]
    fitting = min(most_boxes, int(np.searchsorted(rows[boxes].cumsum(), most_rows, side="right")))
    runs = [order[size[order] == run_size][:RUNS] for run_size in range(1, WINDOW + 1)]
    new = np.flatnonzero((entries.ballots != 0) & (value == 0))
    kept = np.concatenate([boxes[:fitting], *runs, new])[::-1]
    return Entries(*(column[kept] for column in entries)), value[boxes[fitting:]].max(initial=0)


def _tables(entries: Entries, backup: Segments, table: Table) -> tuple[Segments, Runs | None]:
    order = np.argsort(-entries.ballots, kind="stable")
    (low, high), ballots = entries.boxes[order].swapaxes(0, 1), entries.ballots[order]
    size, label, weight = ballots >> SIZE_SHIFT, ballots & LABEL_MASK, WEIGHTS[ballots >> LEVEL_SHIFT & TOP_LEVEL]
    box = size == 0
    segments = Segments(
        np.concatenate([low[box], backup.low]),
        np.concatenate([high[box], backup.high]),
        np.concatenate([label[box], backup.label]),
        np.concatenate([weight[box], backup.weight]),
    )
    if table == "tcam":
        return segments, None
    # The switch takes each key once, and the heaviest of equal runs is the one that voted.
    _, first = np.unique(np.column_stack([size, low])[~box], axis=0, return_index=True)
    run = np.flatnonzero(~box)[np.sort(first)]
    return segments, Runs(low[run, :WINDOW], size[run], PHASES[low[run, POSITION]], label[run], weight[run], PHASES)
