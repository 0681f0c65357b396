"""Raw memory and the C library, in forms that Numba can cache."""

from typing import Any

from llvmlite import ir
from numba import carray, njit, types
from numba.core import cgutils
from numba.extending import intrinsic

compiled = njit(nogil=True, cache=True, error_model="numpy", _nrt=True)  # or it would follow an `inlined` caller
# For small helpers that allocate nothing: no call, and no reference counting of the arrays that they are given.
inlined = njit(nogil=True, cache=True, error_model="numpy", forceinline=True, _nrt=False)

_int, _long = types.int32, types.int64
clock_gettime = types.ExternalFunction("clock_gettime", _int(_int, _long))
eventfd_read = types.ExternalFunction("eventfd_read", _int(_int, _long))
eventfd_write = types.ExternalFunction("eventfd_write", _int(_int, _long))
getsockopt = types.ExternalFunction("getsockopt", _int(_int, _int, _int, _long, _long))
ioctl = types.ExternalFunction("ioctl", _int(_int, _long, _long))
ppoll = types.ExternalFunction("ppoll", _int(_long, _long, _long, _long))
send = types.ExternalFunction("send", _long(_int, _long, _long, _int))
sendmmsg = types.ExternalFunction("sendmmsg", _int(_int, _long, _int, _int))


@intrinsic
def _pointer(_context: Any, _address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.uint8)(_long), generate


@intrinsic
def load_acquire(_context: Any, _address: Any) -> Any:
    """The 32-bit word at an address. What its writer stored before it is visible afterwards."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.inttoptr(arguments[0], ir.IntType(32).as_pointer())
        return builder.zext(builder.load_atomic(word, "acquire", 4, typ=ir.IntType(32)), ir.IntType(64))

    return _long(_long), generate


@intrinsic
def store_release(_context: Any, _address: Any, _value: Any) -> Any:
    """Store a 32-bit word, after every earlier read and write."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = builder.inttoptr(arguments[0], ir.IntType(32).as_pointer())
        builder.store_atomic(arguments[1], word, "release", 4)
        return context.get_dummy_value()

    return types.void(_long, _int), generate


@intrinsic
def copy(_context: Any, _target: Any, _source: Any, _size: Any) -> Any:
    """memmove, between addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        target, source = (builder.inttoptr(address, cgutils.voidptr_t) for address in arguments[:2])
        cgutils.raw_memmove(builder, target, source, arguments[2], 1)
        return context.get_dummy_value()

    return types.void(_long, _long, _long), generate


@compiled
def bytes_at(address: int, size: int) -> Any:
    return carray(_pointer(address), size)
