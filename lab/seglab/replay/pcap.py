"""Writes frames as pcap files, for Wireshark and tcpreplay."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.replay.arrays import batches
from seglab.replay.plan import Plan
from seglab.wire.native import compiled

WHOLE = 0xFFFF
_FILE_HEADER = struct.Struct("=IHHiIII")
_MICROSECOND_MAGIC, _ETHERNET, _RECORD_HEADER = 0xA1B2C3D4, 1, 16


class PcapFiles:
    """Several files, of which none is held open. Frames are cut to `snap` bytes."""

    def __init__(self, paths: Sequence[Path], snap: int = WHOLE) -> None:
        self._paths, self._snap = paths, snap
        for path in paths:
            path.write_bytes(_FILE_HEADER.pack(_MICROSECOND_MAGIC, 2, 4, 0, 0, snap, _ETHERNET))

    def append(
        self,
        frames: NDArray[np.uint8],
        lengths: NDArray[np.int64],
        files: NDArray[np.int64],
        times_us: NDArray[np.int64],
    ) -> None:
        """Each row goes to the file that `files` gives it. What a frame has beyond its row is zeros."""
        for file in np.unique(files):
            rows = np.flatnonzero(files == file)
            rows = rows[np.argsort(times_us[rows], kind="stable")]
            with self._paths[file].open("ab") as opened:
                opened.write(_records(frames, lengths, times_us, rows, self._snap))


def write_host_captures(plan: Plan, paths: Sequence[Path]) -> PcapFiles:
    """What each host sends, on one clock from 0. Every file begins with a frame at 0 that the switch drops, because
    tcpreplay counts time from a file's first frame."""
    files, hosts = PcapFiles(paths), np.arange(len(paths))
    files.append(np.zeros((len(paths), 1), np.uint8), np.full(len(paths), 60), hosts, hosts * 0)
    for batch in batches(plan):
        files.append(batch.frames, batch.lengths, batch.hosts, np.maximum(batch.times_us, 0))
    return files


@compiled
def _records(frames: Any, lengths: Any, times_us: Any, rows: Any, snap: int) -> Any:
    records = np.zeros(np.minimum(lengths[rows], snap).sum() + _RECORD_HEADER * len(rows), np.uint8)
    header, at = np.empty(4, np.uint32), 0
    for row in rows:
        kept = min(lengths[row], snap)
        header[0], header[1] = divmod(times_us[row], 1_000_000)
        header[2], header[3] = kept, lengths[row]
        records[at : at + _RECORD_HEADER] = header.view(np.uint8)
        at += _RECORD_HEADER
        known = min(kept, frames.shape[1])
        records[at : at + known] = frames[row, :known]
        at += kept
    return records
