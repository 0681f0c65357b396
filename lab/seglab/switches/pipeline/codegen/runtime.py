"""The functions that are the same for every program: the lock, updates under it, and copying frames to an array."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from llvmlite import ir

from seglab.switches.pipeline.abi import DEPARTURE
from seglab.switches.pipeline.codegen.code import Code, Int
from seglab.switches.pipeline.layout import WORD, Layout


def member(row: Int, dtype: np.dtype[np.void], name: str) -> Int:
    """The address of a field of an arrival or a departure."""
    assert dtype.fields is not None
    return row + dtype.fields[name][1]


@contextmanager
def locked(code: Code, layout: Layout) -> Iterator[None]:
    """Hold the lock of the switch that is the function's first argument. Neither side holds it for long."""
    lock = code.pointer(code.arguments[0] + layout.lock, ir.IntType(64))
    attempt = code.block()
    code.enter(attempt)
    with code.when(
        Int(code, code.builder.atomic_rmw("xchg", lock, code.const(1).raw, "acquire")).differs(0), rare=True
    ):
        code.call("sched_yield")
        code.goto(attempt)
    yield
    code.builder.store_atomic(code.const(0).raw, lock, "release", WORD)


def define_patch(module: ir.Module, layout: Layout) -> None:
    """patch(state, places, count, values): `places` is `count` offsets and then their sizes."""
    code = Code(module, "patch", 4)
    state, places, count, values = code.arguments
    source = code.variable(values)
    with locked(code, layout), code.count(count) as number:
        size = code.load(places + (count + number) * WORD)
        code.copy(state + code.load(places + number * WORD), source.get(), size)
        source.add(size)
    code.give(count)


def define_gather(module: ir.Module) -> None:
    """gather(departures, count, rows, width): each frame to a row, cut or padded with zeros."""
    code = Code(module, "gather", 4)
    departures, count, rows, width = code.arguments
    with code.count(count) as number:
        departure, row = departures + number * DEPARTURE.itemsize, rows + number * width
        size = code.load(member(departure, DEPARTURE, "stored")).at_most(width)
        code.copy(row, code.load(member(departure, DEPARTURE, "address")), size)
        with code.when(size < width):
            code.clear(row + size, width - size)
    code.give(count)
