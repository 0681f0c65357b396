"""What the switch decides for flows that have a slot to themselves, packet by packet."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.boxes import NO_ENTRY, first_boxes
from seglab.learn.segments.windows import POSITION, Keys, Lengths, window_keys
from seglab.limits import CELL_BITS, LAST_POSITION, WINDOW
from seglab.model.parts import BACKUP_WEIGHT, Ints, Method, Runs, Segments

NO_LABEL = -1


@dataclass(frozen=True)
class History:
    """A row a flow and a column a packet. After a flow's last packet, what it holds stays as it was."""

    entry: Ints  # an index into the segments followed by the runs, or NO_ENTRY
    label: Ints  # the class held after the packet, or NO_LABEL
    weight: Ints
    by_segment: NDArray[np.bool_]  # whether a real segment has matched, so that the class is not the backup tree's

    @property
    def verdicts(self) -> Ints:
        """Each flow's last class, or NO_LABEL."""
        return self.label[:, -1]

    @property
    def decided_at(self) -> Ints:
        """The packet from which each flow's verdict stood."""
        differs = self.label != self.label[:, -1:]
        return (differs * np.arange(1, differs.shape[1] + 1, dtype=np.int32)).max(axis=1) + 1


def match(
    lengths: Lengths,
    segments: Segments,
    runs: Runs | None = None,
    method: Method = "vote",
    last_position: int = LAST_POSITION,
) -> History:
    """Look up the first `last_position` packets of each flow, and apply the entries to its class and weight."""
    lengths = lengths[:, :last_position]
    entry = np.full(lengths.shape, NO_ENTRY, np.int32)
    entry[lengths != 0] = look_up(lengths, segments, runs)
    tables: list[Segments | Runs] = [segments] if runs is None else [segments, runs]
    # NO_ENTRY indexes the last element.
    labels = np.concatenate([*(table.label for table in tables), [NO_LABEL]], dtype=np.int32)
    weights = np.concatenate([*(table.weight for table in tables), [BACKUP_WEIGHT]], dtype=np.int32)

    history = History(entry, np.empty_like(entry), np.empty_like(entry), np.empty(entry.shape, np.bool_))
    label, weight = np.full(len(entry), NO_LABEL, np.int32), np.zeros(len(entry), np.int32)
    by_segment = np.zeros(len(entry), np.bool_)
    for packet, found in enumerate(entry.T):
        vote, strength = labels[found], weights[found]
        if method == "paper":
            strength = np.where(by_segment, 0, strength)
        opposed = (vote != label) & (weight >= strength)
        label = np.where(np.where(by_segment, ~opposed, found != NO_ENTRY), vote, label)
        weight = np.where(opposed, weight - strength, weight + strength)
        by_segment = by_segment | (strength != BACKUP_WEIGHT)
        history.label[:, packet], history.weight[:, packet], history.by_segment[:, packet] = label, weight, by_segment
    return history


def look_up(lengths: Lengths, segments: Segments, runs: Runs | None) -> Ints:
    """The entry that each packet matches, in the order of `lengths[lengths != 0]`."""
    keys = window_keys(lengths)
    found = first_boxes(keys, segments.low, segments.high)
    if runs is not None:
        for size in np.unique(runs.size).tolist():  # ascending, so that longer runs overwrite
            run = _find_runs(keys, runs, size)
            found = np.where(run == NO_ENTRY, found, len(segments.label) + run)
    return found


def run_codes(cells: NDArray[np.integer], phase: Ints, size: int) -> NDArray[np.int64]:
    """One number for each phase and run of the newest `size` cells."""
    codes = phase.astype(np.int64)
    for column in range(WINDOW - size, WINDOW):
        codes = codes << CELL_BITS | cells[:, column]
    return codes


def _find_runs(keys: Keys, runs: Runs, size: int) -> Ints:
    rows = np.flatnonzero(runs.size == size).astype(np.int32)
    codes, first = np.unique(run_codes(runs.cells[rows], runs.phase[rows], size), return_index=True)
    wanted = run_codes(keys, runs.phases[keys[:, POSITION]], size)
    nearest = np.searchsorted(codes, wanted).clip(max=len(codes) - 1)
    return np.where(codes[nearest] == wanted, rows[first][nearest], NO_ENTRY)
