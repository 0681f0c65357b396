"""NumPy to Arrow and back through buffers. PyArrow's own conversions import pandas, where that is installed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_arrow(values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    data = _bits(values) if values.dtype == np.bool_ else pa.py_buffer(np.ascontiguousarray(values))
    mask = None if valid is None or valid.all() else _bits(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [mask, data])


def to_numpy(column: pa.Array | pa.ChunkedArray, missing: int = 0) -> NDArray[Any]:
    """A column of numbers or booleans, with `missing` for nulls. The result may be a read-only view."""
    array = whole(column)
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8()), missing).view(np.bool_)
    kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    values = np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * dtype.itemsize)
    return np.where(to_numpy(array.is_valid()), values, missing) if array.null_count else values


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays([pa.nulls(0, column.type), *column.chunks])


def texts(values: Sequence[str | None]) -> pa.Array:
    encoded = [(value or "").encode(errors="replace") for value in values]
    offsets = offsets_of(np.array([len(value) for value in encoded], np.int64)).astype(np.int32)
    valid = _bits(np.array([value is not None for value in values], np.bool_))
    return pa.Array.from_buffers(pa.string(), len(values), [valid, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def lists(counts: NDArray[np.integer], values: NDArray[Any], valid: NDArray[np.bool_] | None = None) -> pa.Array:
    mask = None if valid is None or valid.all() else to_arrow(~valid)
    return pa.ListArray.from_arrays(to_arrow(offsets_of(counts).astype(np.int32)), to_arrow(values), mask=mask)


def offsets_of(counts: NDArray[np.integer]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def distinct(column: pa.Array | pa.ChunkedArray) -> tuple[list[Any], NDArray[np.int32]]:
    """A column's different values, None included, and each row's index into them."""
    encoded = whole(column).dictionary_encode(null_encoding="encode")
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


def _bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))
