"""Calling a pipeline from a Numba loop, which stays cacheable because the address is an argument."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def forward(  # type: ignore[no-untyped-def]
    _context, entry, state, arrivals, count, departures, capacity, scratch, scratch_bytes
):
    """Call `Program.entry` on `Pipeline.state`. Arrays go by address, as `array.ctypes.data`; see `abi`."""

    def generate(_context: Any, builder: ir.IRBuilder, _signature: Any, arguments: Any) -> ir.Value:
        word = ir.IntType(64)
        function = builder.inttoptr(arguments[0], ir.FunctionType(word, [word] * 7).as_pointer())
        return builder.call(function, arguments[1:])

    return types.int64(*[types.int64] * 8), generate
