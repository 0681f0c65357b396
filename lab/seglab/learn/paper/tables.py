"""Scored templates as table entries: Section V-A of the paper."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.learn.segments.backup import backup_tree
from seglab.learn.segments.boxes import first_boxes
from seglab.learn.segments.windows import FIELDS, Lengths
from seglab.limits import EMPTY_CELL, LAST_POSITION, MAX_WEIGHT, RUNS, SEGMENT_ROWS, SEGMENTS, WINDOW
from seglab.model.parts import Ints, Runs, Segments, Table
from seglab.model.tcam import entry_rows

BACKUP_SHARE = {"tcam": 2, "sram": 1}  # one part in so many of the range table
WEIGHT_A_POINT = 10  # an entry's weight only records its score; the first match stays whatever it weighs


class TooManyRuns(BadInput):
    def __init__(self, count: int, size: int) -> None:
        super().__init__(
            f"method=paper does not fit table=sram: its ranges expand to {count:,} or more exact entries of {size} "
            f"packets, and the switch holds {RUNS:,}; "
            "lower paper.eps or paper.widen, raise paper.score, or use table=tcam"
        )


@dataclass(frozen=True)
class Templates:
    """The best score first."""

    low: Ints
    high: Ints
    label: Ints
    score: NDArray[np.float64]

    def above(self, threshold: float) -> Segments:
        kept = self.score > threshold
        weight = np.clip(WEIGHT_A_POINT * self.score[kept], 1, MAX_WEIGHT).astype(np.int32)
        return Segments(self.low[kept], self.high[kept], self.label[kept], weight)


def paper_backup(lengths: Lengths, labels: Ints, table: Table, seed: int, l_max: int) -> Segments:
    """The tree on a flow's first `l_max` lengths. The switch asks it at packet 4."""
    blinded = np.where(np.arange(lengths.shape[1]) < l_max, lengths, np.abs(np.sign(lengths)))
    entries, rows = (budget[table] // BACKUP_SHARE[table] for budget in (SEGMENTS, SEGMENT_ROWS))
    return backup_tree(blinded, labels, entries=entries, rows=rows, seed=seed)


def range_entries(segments: Segments, backup: Segments) -> Segments:
    """As many of the best segments as the TCAM holds beside the backup tree, then that tree."""
    rows = np.cumsum(entry_rows(segments.low, segments.high)) + entry_rows(backup.low, backup.high).sum()
    count = min(int((rows <= SEGMENT_ROWS["tcam"]).sum()), SEGMENTS["tcam"] - len(backup.label))
    pairs = zip(vars(segments).values(), vars(backup).values(), strict=True)
    return Segments(*(np.concatenate([own[:count], leaves]) for own, leaves in pairs))


def exact_entries(segments: Segments) -> Runs:
    """The Cartesian product of each segment's ranges.

    In the switch the longest run wins, so each key takes the class of the best segment of any size that matches it.
    """
    low = segments.low[:, :WINDOW]
    sizes = np.count_nonzero(low != EMPTY_CELL, axis=1)
    spans = np.where(low != EMPTY_CELL, segments.high[:, :WINDOW] - low + 1, 1)
    runs: dict[int, set[tuple[int, ...]]] = {size: set() for size in range(1, WINDOW + 1)}
    for size, first, span in zip(sizes.tolist(), low.tolist(), spans.tolist(), strict=True):
        if math.prod(span) <= RUNS:
            runs[size].update(product(*(range(cell, cell + count) for cell, count in zip(first, span, strict=True))))
        if (count := max(math.prod(span), len(runs[size]))) > RUNS:
            raise TooManyRuns(count, size)
    cells = np.array(sorted(set().union(*runs.values())), np.int32).reshape(-1, WINDOW)
    keys = np.ones((len(cells), FIELDS), np.int16)
    keys[:, :WINDOW] = cells
    best = first_boxes(keys, segments.low, segments.high)
    return Runs(
        cells=cells,
        size=np.count_nonzero(cells != EMPTY_CELL, axis=1).astype(np.int32),
        phase=np.zeros(len(cells), np.int32),
        label=segments.label[best],
        weight=segments.weight[best],
        phases=np.zeros(LAST_POSITION + 1, np.int32),
    )
