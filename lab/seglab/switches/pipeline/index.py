"""The index of a ternary, range or lpm table: a bit vector for every value of every part of the key.

Bit n of a vector says that the n-th entry, in order of priority, allows that value. A look-up ANDs one vector for each
probe and takes the lowest bit. In a table of under 64 entries, a probe's cell holds the vector itself. Otherwise it
holds the vector's offset and, in its high half, which blocks of it have any bit set, so that the rest are never read.
"""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from seglab.switches.pipeline.layout import BLOCK_ENTRIES, LINE, Allocator, KeyField, Probe, TableLayout, size_of
from seglab.switches.pipeline.memory import zeroed

Words = NDArray[np.uint64]
SUMMARY_BITS = 32  # the last of them speaks for all further blocks

# Switches with equal entries share an index: it is built once, and takes the CPU's cache once.
_shared: WeakValueDictionary[object, NDArray[np.uint8]] = WeakValueDictionary()


def index_of(table: TableLayout, keys: tuple[Any, ...], rows: tuple[int, ...]) -> NDArray[np.uint8]:
    """The index of these keys, best first, and their row numbers."""
    identity = (table, keys, rows)
    index = _shared.get(identity)
    if index is None:
        index = _shared[identity] = _build(table, keys, rows)
    return index


def _build(table: TableLayout, keys: Sequence[Any], rows: Sequence[int]) -> NDArray[np.uint8]:
    blocks = max(1, -(-len(keys) // BLOCK_ENTRIES))
    words = 1 if table.one_word else blocks * BLOCK_ENTRIES // 64
    parts: list[tuple[int, NDArray[Any]]] = [(table.blocks_at, np.array([blocks], np.uint64))]
    space = Allocator()
    space.take(table.row_numbers_at)

    def place(part: NDArray[Any]) -> int:
        parts.append((space.take(part.nbytes, LINE), part))
        return parts[-1][0]

    row_numbers = np.zeros(words * 64, np.uint32)
    row_numbers[: len(rows)] = rows
    parts.append((space.take(row_numbers.nbytes), row_numbers))

    columns = [_column(field, [key[number] for key in keys]) for number, field in enumerate(table.key)]
    for probe in table.probes:
        if table.key[probe.field].kind == "range":
            starts, vectors = _range_vectors(columns[probe.field], probe, words)
        else:
            starts, vectors = _ternary_vectors(columns[probe.field], probe, words)
        cells = vectors[:, 0] if table.one_word else _cells(vectors, place(vectors))
        if probe.searched:
            pairs = np.stack([starts, cells], axis=1)
            parts.append((probe.offset, np.array([place(pairs), len(pairs)], np.uint32)))
        else:
            lengths = np.diff([*starts.tolist(), 1 << probe.bits])
            parts.append((probe.offset, np.repeat(cells, lengths)))

    index = zeroed(space.size)
    for offset, part in parts:
        index[offset : offset + part.nbytes] = part.reshape(-1).view(np.uint8)
    return index


def _column(field: KeyField, matches: list[Any]) -> NDArray[Any]:
    """A field of every entry: rows of (low, high) for a range, else of (value, mask) as little-endian bytes."""
    if field.kind == "range":
        return np.array(matches, np.uint64).reshape(-1, 2)
    if field.kind == "exact":
        matches = [(value, field.mask) for value in matches]
    elif field.kind == "lpm":
        matches = [(value, -1 << (field.bits - length)) for value, length in matches]
    size = size_of(field.bits)
    packed = b"".join([(half & field.mask).to_bytes(size, "little") for match in matches for half in match])
    return np.frombuffer(packed, np.uint8).reshape(-1, 2, size)


def _range_vectors(ranges: Words, probe: Probe, words: int) -> tuple[Words, Words]:
    """Where each stretch of values starts, and its vector. An entry's bit flips at its two ends."""
    entries = np.flatnonzero(ranges[:, 0] <= ranges[:, 1])
    ending = entries[ranges[entries, 1] < np.uint64((1 << probe.bits) - 1)]
    flipped = np.concatenate([entries, ending])
    at = np.concatenate([ranges[entries, 0], ranges[ending, 1] + np.uint64(1), np.zeros(1, np.uint64)])
    starts, stretch = np.unique(at, return_inverse=True)
    flips = np.zeros((len(starts), words), np.uint64)
    np.bitwise_xor.at(flips, (stretch[:-1], flipped // 64), np.uint64(1) << (flipped % 64).astype(np.uint64))
    return starts, np.bitwise_xor.accumulate(flips, axis=0)


def _ternary_vectors(matches: NDArray[np.uint8], probe: Probe, words: int) -> tuple[Words, Words]:
    """As `_range_vectors`. Each bit of the probe doubles the vectors: those that allow a 0, then a 1."""
    values, masks = matches[:, :, probe.shift // 8].T

    def vector(allowed: NDArray[np.bool_]) -> Words:
        padded = np.zeros(words * 64, np.bool_)
        padded[: len(allowed)] = allowed
        return np.packbits(padded, bitorder="little").view(np.uint64)

    vectors = vector(np.ones(len(matches), np.bool_))[None]
    for bit in range(probe.bits):
        zero, one = (vector(forbidden & (1 << bit) == 0) for forbidden in (masks & values, masks & ~values))
        vectors = np.concatenate([vectors & zero, vectors & one])
    starts = np.flatnonzero(np.concatenate([[True], (vectors[1:] != vectors[:-1]).any(axis=1)]))
    return starts.astype(np.uint64), vectors[starts]


def _cells(vectors: Words, offset: int) -> Words:
    used = vectors.reshape(len(vectors), -1, BLOCK_ENTRIES // 64).any(axis=2)
    bits = np.minimum(np.arange(used.shape[1], dtype=np.uint64), SUMMARY_BITS - 1) + np.uint64(32)
    summaries = np.bitwise_or.reduce(used.astype(np.uint64) << bits, axis=1)
    return summaries | np.arange(offset, offset + vectors.nbytes, vectors[0].nbytes, dtype=np.uint64)
