"""Mines the entries of method=vote: rounds of local search, each on fresh copies of the training flows."""

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.backup import backup_tree
from seglab.learn.segments.ballots import LABEL_MASK, LEVEL_SHIFT, SIZE_SHIFT, TOP_LEVEL, WEIGHTS
from seglab.learn.segments.sample import draw, lay_out
from seglab.learn.segments.search import ROW_SHARE, Entries, Prices, search
from seglab.learn.segments.windows import FIELD_TOPS, FIELDS, POSITION, Lengths, bucketed
from seglab.limits import LAST_POSITION, MAX_LENGTH, RUNS, SEGMENT_ROWS, SEGMENTS, WINDOW
from seglab.model.parts import Ints, Runs, Segments, Table
from seglab.model.tcam import entry_rows

# The effort for USUAL_FLOWS flows. Copies and tries grow with the square root of the flows, up to a limit.
USUAL_FLOWS, COPIES, TRIES = 3_000, 10_000, 3_500
MOST_COPIES, MOST_TRIES = 80_000, 12_000
# Each round's share of the copies and of the tries, and the factor on its prices. The last ones only revise.
ROUNDS = [(0.5, 1, 4), (0.5, 1, 2), *[(1, 1, 1)] * 4, (2, 0, 1)]
QUICK_ROUNDS = [(0.5, 1, 4), (0.5, 1, 2), (0.5, 1, 1), (1, 0, 1)]

PRICES = Prices(box=0.025, run=0.1, edge=0.015, width=4e-5, evidence=0.04)  # in the loss of one training flow
BALANCE = 0.7  # 0 weighs all flows alike, and 1 all classes
BACKUP_LEAVES, BACKUP_ROWS = 16, 48

RUN_SHARE = {"tcam": 0.0, "sram": 0.7}  # of the tries
PHASE_STARTS = np.array([0], np.int32)
BUCKETS = np.arange(MAX_LENGTH + 1, dtype=np.int32)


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
    seen = (lambda flows: bucketed(flows, BUCKETS)) if table == "sram" else (lambda flows: flows)
    backup = backup_tree(seen(lengths), labels, entries=BACKUP_LEAVES, rows=BACKUP_ROWS, seed=seed)
    room = SEGMENTS[table] - len(backup.label), SEGMENT_ROWS[table] - BACKUP_ROWS
    effort = np.sqrt(len(labels) / USUAL_FLOWS)
    usual_copies, usual_tries = min(COPIES * effort, MOST_COPIES), min(TRIES * effort, MOST_TRIES)
    phases = np.searchsorted(PHASE_STARTS, np.arange(LAST_POSITION + 1), side="right").astype(np.int32) - 1
    phase_bounds = np.column_stack([PHASE_STARTS, [*PHASE_STARTS[1:] - 1, FIELD_TOPS[POSITION]]])[phases]

    entries, box_price = _with_room(None, 0), PRICES.box
    for copy_share, try_share, dearness in QUICK_ROUNDS if quick else ROUNDS:
        count, tries = int(usual_copies * copy_share), int(usual_tries * try_share)
        copies, source = draw(lengths, mass, count, rng)
        copies_a_flow = max(count / len(labels), copy_share * 2)
        prices = Prices(*(copies_a_flow * np.array(PRICES._replace(box=box_price * dearness))))
        entries = _with_room(entries, tries + 1)
        sample = lay_out(seen(copies), source, labels)
        search(sample, entries, prices, tries, RUN_SHARE[table], phase_bounds.astype(np.int32), rng.integers(1 << 31))
        entries, crowded_out = _ranked(entries, *room)
        box_price = max(PRICES.box, box_price * (1 if crowded_out else 0.8), crowded_out / copies_a_flow)
    return _tables(entries, backup, table, phases)


def _with_room(entries: Entries | None, places: int) -> Entries:
    free = Entries(np.zeros((places, 2, FIELDS), np.int32), np.zeros(places, np.int32), np.zeros(places))
    return free if entries is None else Entries(*map(np.concatenate, zip(entries, free, strict=True)))


def _ranked(entries: Entries, most_boxes: int, most_rows: int) -> tuple[Entries, float]:
    """The new entries, then the best revised ones that fit, weakest first. Also the price that would keep out the rest."""
    size, rows = entries.ballots >> SIZE_SHIFT, entry_rows(entries.boxes[:, 0], entries.boxes[:, 1])
    value = entries.worth / (1 + ROW_SHARE * rows)
    order = np.argsort(-value, kind="stable")[: np.count_nonzero(value)]
    boxes = order[size[order] == 0]
    fitting = min(most_boxes, int(np.searchsorted(rows[boxes].cumsum(), most_rows, side="right")))
    runs = [order[size[order] == run_size][:RUNS] for run_size in range(1, WINDOW + 1)]
    new = np.flatnonzero((entries.ballots != 0) & (value == 0))
    kept = np.concatenate([boxes[:fitting], *runs, new])[::-1]
    return Entries(*(column[kept] for column in entries)), value[boxes[fitting:]].max(initial=0)


def _tables(entries: Entries, backup: Segments, table: Table, phases: Ints) -> tuple[Segments, Runs | None]:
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
    phase = phases[low[run, POSITION]]
    return segments, Runs(low[run, :WINDOW], size[run], phase, label[run], weight[run], BUCKETS, phases)
