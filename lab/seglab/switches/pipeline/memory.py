"""One switch's memory, and changes to it that packets see all at once."""

import contextlib
import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from seglab.switches.pipeline.layout import WORD
from seglab.switches.pipeline.program import Program


def zeroed(size: int) -> NDArray[np.uint8]:
    """Page-aligned bytes that cost nothing until they are written."""
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    with contextlib.suppress(OSError):  # the kernel has no huge pages to refuse
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(pages, np.uint8)


class Patch:
    """Writes that wait for `Memory.apply`."""

    def __init__(self) -> None:
        self.offsets: list[int] = []
        self.values: list[bytes] = []
        self.targets: dict[int, NDArray[Any] | None] = {}

    def write(self, offset: int, value: int, size: int) -> None:
        self.offsets.append(offset)
        self.values.append(value.to_bytes(size, "little"))

    def point(self, offset: int, target: NDArray[Any] | None) -> None:
        """Write an array's address. The memory keeps the array alive for as long as it points there."""
        self.write(offset, 0 if target is None else target.ctypes.data, WORD)
        self.targets[offset] = target


class Memory:
    def __init__(self, program: Program) -> None:
        self.bytes = zeroed(program.layout.size)
        self.address: int = self.bytes.ctypes.data
        self._program = program
        self._targets: dict[int, NDArray[Any] | None] = {}

    def view(self, offset: int, dtype: DTypeLike, count: int = 1, stride: int | None = None) -> NDArray[Any]:
        return np.ndarray((count,), dtype, self.bytes, offset, None if stride is None else (stride,))

    def apply(self, patch: Patch) -> None:
        """Make the writes in order, under the lock that forwarding takes, and empty the patch."""
        if not patch.offsets:
            return
        places = np.array([patch.offsets, list(map(len, patch.values))], np.int64)
        values = np.frombuffer(b"".join(patch.values), np.uint8)
        self._program.patch(self.address, places.ctypes.data, len(patch.offsets), values.ctypes.data)
        self._targets.update(patch.targets)
        for pending in (patch.offsets, patch.values, patch.targets):
            pending.clear()
