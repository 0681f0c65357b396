"""Finds a flow's label among rows of five-tuples and times."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.traces.arrays import distinct, offsets_of, texts, to_arrow, to_numpy
from seglab.traces.table import LATEST_US

FIVE_TUPLE = ("src_ip", "dst_ip", "src_port", "dst_port", "protocol")
SLACK_US = 5_000_000
ROUNDING_US = 1_000
ALWAYS = 2**61  # the end of a row that has no times


@dataclass(frozen=True)
class LabelRows:
    keys: NDArray[np.uint64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    codes: NDArray[np.int32]  # into names
    names: list[str]


def tuple_keys(columns: Mapping[str, pa.Array] | pa.Table) -> NDArray[np.uint64]:
    """A 64-bit hash of each five-tuple, the same in both directions."""
    total = to_numpy(columns["protocol"]).astype(np.uint64)
    for end in ("src", "dst"):
        addresses, codes = distinct(columns[f"{end}_ip"])
        digests = b"".join(hashlib.blake2b((text or "").encode(), digest_size=8).digest() for text in addresses)
        mixed = np.frombuffer(digests, np.uint64)[codes] + to_numpy(columns[f"{end}_port"]).astype(np.uint64)
        for factor in (0xBF58_476D_1CE4_E5B9, 0x94D0_49BB_1331_11EB):
            mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(factor)
        total += mixed
    return total


class LabelIndex:
    def __init__(self, parts: Iterable[LabelRows]) -> None:
        self.matched = 0
        self.mistimed_us: list[NDArray[np.int64]] = []  # how far ahead the nearest row was, where no row's time fitted
        codes: dict[str, int] = {}
        pieces: list[list[Any]] = [[np.empty(0, kind)] for kind in (np.uint64, np.int64, np.int64, np.int32)]
        for part in parts:
            shared = np.array([codes.setdefault(name, len(codes)) for name in part.names], np.int32)
            for piece, column in zip(pieces, (part.keys, part.starts, part.ends, shared[part.codes]), strict=True):
                piece.append(column)
        columns = [np.concatenate(pieces.pop(0)) for _ in range(4)]
        order = np.lexsort((columns[1], columns[0]))
        self._keys, self._starts, self._ends, self._codes = (columns.pop(0)[order] for _ in range(4))
        self._names = texts(list(codes))

    def __len__(self) -> int:
        return len(self._keys)

    def count_conflicts(self) -> int:
        """Rows that give another label to the five-tuple and time of the row before."""
        return int(((np.diff(self._keys) == 0) & (np.diff(self._starts) == 0) & (np.diff(self._codes) != 0)).sum())

    def labels(self, flows: pa.Table) -> pa.Array:
        """The row that covers the flow's start, or else the nearest that comes within SLACK_US of the flow."""
        if not len(self):
            return pa.nulls(len(flows), pa.string())
        keys, start = tuple_keys(flows), to_numpy(flows["start_us"])
        low, high = np.searchsorted(self._keys, keys, "left"), np.searchsorted(self._keys, keys, "right")
        after = self._first_after(start + ROUNDING_US, low, high)
        before, following = np.maximum(after - 1, 0), np.minimum(after, len(self) - 1)
        since = np.where(after > low, start - self._ends[before], ALWAYS)
        until = np.where(after < high, self._starts[following] - start, ALWAYS)
        fits_before, fits_following = since <= SLACK_US, until <= _durations(flows) + SLACK_US
        rows = np.where(fits_before & (~fits_following | (since <= until)), before, following)
        found = fits_before | fits_following
        self.matched += int(found.sum())
        nearest = np.where(since <= until, before, following)
        self.mistimed_us.append((self._starts[nearest] - start)[~found & (high > low)])
        return self._names.take(to_arrow(self._codes[rows], found))

    def _first_after(self, time: NDArray[np.int64], low: NDArray[np.intp], high: NDArray[np.intp]) -> NDArray[np.intp]:
        """A binary search in each flow's own range of rows."""
        while (searching := low < high).any():
            middle = (low + high) // 2
            is_later = self._starts.take(middle, mode="clip") > time
            low, high = np.where(searching & ~is_later, middle + 1, low), np.where(searching & is_later, middle, high)
        return low


def _durations(flows: pa.Table) -> NDArray[np.int64]:
    """A flow with no start may be at any time."""
    counts = to_numpy(pc.list_value_length(flows["times_us"]))
    durations = np.zeros(len(flows), np.int64)
    durations[counts > 0] = to_numpy(pc.list_flatten(flows["times_us"]))[offsets_of(counts)[1:][counts > 0] - 1]
    return np.where(to_numpy(flows["start_us"].is_valid()), durations, LATEST_US)
