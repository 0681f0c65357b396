"""A thin layer on llvmlite's builder, so that generated code reads like the code it stands for.

Every value is an unsigned integer of some width, addresses included.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from llvmlite import ir

Block: TypeAlias = ir.Block
POINTER = ir.PointerType()


def _operator(name: str) -> Callable[[Int, Int | int], Int]:
    def apply(self: Int, other: Int | int) -> Int:
        return Int(self.code, getattr(self.code.builder, name)(self.raw, self.like(other).raw))

    return apply


class Int:
    def __init__(self, code: Code, raw: ir.Value) -> None:
        self.code = code
        self.raw = raw
        self.bits: int = raw.type.width

    __add__, __sub__, __mul__, __floordiv__, __mod__ = map(_operator, ("add", "sub", "mul", "udiv", "urem"))
    __and__, __or__, __xor__, __lshift__, __rshift__ = map(_operator, ("and_", "or_", "xor", "shl", "lshr"))
    shift_signed = _operator("ashr")

    def __invert__(self) -> Int:
        return self ^ -1

    def like(self, other: Int | int) -> Int:
        return self.code.const(other, self.bits) if isinstance(other, int) else other

    def compare(self, relation: str, other: Int | int, *, signed: bool = False) -> Int:
        compare = self.code.builder.icmp_signed if signed else self.code.builder.icmp_unsigned
        return Int(self.code, compare(relation, self.raw, self.like(other).raw))

    def equals(self, other: Int | int) -> Int:
        return self.compare("==", other)

    def differs(self, other: Int | int) -> Int:
        return self.compare("!=", other)

    def __lt__(self, other: Int | int) -> Int:
        return self.compare("<", other)

    def __gt__(self, other: Int | int) -> Int:
        return self.compare(">", other)

    def select(self, then: Int, otherwise: Int | int) -> Int:
        return Int(self.code, self.code.builder.select(self.raw, then.raw, then.like(otherwise).raw))

    def at_most(self, limit: Int | int) -> Int:
        return (self < limit).select(self, limit)

    def to(self, bits: int, *, signed: bool = False) -> Int:
        builder = self.code.builder
        resize = builder.trunc if bits < self.bits else builder.sext if signed else builder.zext
        return Int(self.code, resize(self.raw, ir.IntType(bits)))

    def part(self, shift: int, bits: int) -> Int:
        return (self >> shift).to(bits)

    def lowest_bit(self) -> Int:
        """The number of trailing zeros."""
        return Int(self.code, self.code.builder.cttz(self.raw, ir.Constant(ir.IntType(1), 0)))

    def byte_swapped(self) -> Int:
        even = self.to(self.bits + self.bits % 16)
        return Int(self.code, self.code.builder.bswap(even.raw)).part(self.bits % 16, self.bits)


class Variable:
    """LLVM keeps it in a register, or drops it where nothing reads it."""

    def __init__(self, code: Code, bits: int) -> None:
        self.code = code
        self.bits = bits
        self._slot = code.allocate(ir.IntType(bits))

    def get(self) -> Int:
        return Int(self.code, self.code.builder.load(self._slot))

    def set(self, value: Int | int) -> None:
        value = self.code.const(value, self.bits) if isinstance(value, int) else value.to(self.bits)
        self.code.builder.store(value.raw, self._slot)

    def add(self, amount: Int | int) -> None:
        self.set(self.get() + amount)


class Code:
    """One function being written. It takes and returns 64-bit integers."""

    def __init__(self, module: ir.Module, name: str, arguments: int) -> None:
        word = ir.IntType(64)
        self.module = module
        self.function = ir.Function(module, ir.FunctionType(word, [word] * arguments), name)
        self.function.attributes.add("nounwind")
        self.arguments = [Int(self, argument) for argument in self.function.args]
        self._allocations = ir.IRBuilder(self.block())
        self.builder = ir.IRBuilder(self.block())
        self._allocations.position_before(self._allocations.branch(self.builder.block))

    def const(self, value: int, bits: int = 64) -> Int:
        return Int(self, ir.Constant(ir.IntType(bits), value % (1 << bits)))

    def variable(self, value: Int | int, bits: int = 64) -> Variable:
        variable = Variable(self, bits if isinstance(value, int) else value.bits)
        variable.set(value)
        return variable

    def concatenate(self, parts: Sequence[Int]) -> Int:
        """The first part ends up highest."""
        bits = sum(part.bits for part in parts)
        whole = parts[0].to(bits)
        for part in parts[1:]:
            whole = whole << part.bits | part.to(bits)
        return whole

    def allocate(self, kind: ir.Type) -> ir.Value:
        return self._allocations.alloca(kind)

    def buffer(self, size: int) -> Int:
        """The address of so many bytes on the stack."""
        return self._address(self.allocate(ir.ArrayType(ir.IntType(8), size)))

    def constant_bytes(self, name: str, content: bytes) -> Int:
        if name not in self.module.globals:
            data = bytearray(content)
            kind = ir.ArrayType(ir.IntType(8), len(data))
            variable = ir.GlobalVariable(self.module, kind, name)
            variable.initializer, variable.global_constant, variable.linkage = ir.Constant(kind, data), True, "internal"
            variable.align = 64
        return self._address(self.module.globals[name])

    def _address(self, pointer: ir.Value) -> Int:
        return Int(self, self.builder.ptrtoint(pointer, ir.IntType(64)))

    def pointer(self, address: Int, kind: ir.Type) -> ir.Value:
        return self.builder.inttoptr(address.raw, kind.as_pointer())

    def load(self, address: Int, bits: int = 64) -> Int:
        return Int(self, self.builder.load(self.pointer(address, ir.IntType(bits)), align=1))

    def store(self, address: Int, value: Int) -> None:
        self.builder.store(value.raw, self.pointer(address, value.raw.type), align=1)

    def increase(self, address: Int, amount: Int | int) -> None:
        self.store(address, self.load(address) + amount)

    def call(self, name: str, *arguments: Int) -> Int:
        """Call a function of this module, or of the C library."""
        word = ir.IntType(64)
        if name not in self.module.globals:
            ir.Function(self.module, ir.FunctionType(word, [word] * len(arguments)), name)
        return Int(self, self.builder.call(self.module.globals[name], [argument.raw for argument in arguments]))

    def copy(self, target: Int, source: Int, size: Int) -> None:
        self._memory("llvm.memcpy", target, self.builder.inttoptr(source.raw, POINTER), size)

    def clear(self, target: Int, size: Int) -> None:
        self._memory("llvm.memset", target, self.const(0, 8).raw, size)

    def _memory(self, name: str, target: Int, source: ir.Value, size: Int) -> None:
        arguments = [self.builder.inttoptr(target.raw, POINTER), source, size.raw, self.const(0, 1).raw]
        kinds = [argument.type for argument in arguments]
        overloads = [kind for kind in kinds[:3] if kind != ir.IntType(8)]
        self.builder.call(
            self.module.declare_intrinsic(name, overloads, ir.FunctionType(ir.VoidType(), kinds)), arguments
        )

    def block(self) -> Block:
        return self.function.append_basic_block()

    def at(self, block: Block) -> None:
        """Go on writing in that block. The one left behind must have ended in a jump."""
        self.builder.position_at_end(block)

    def goto(self, block: Block) -> None:
        self.builder.branch(block)

    def enter(self, block: Block) -> None:
        self.goto(block)
        self.at(block)

    def goto_if(self, condition: Int, block: Block, *, rare: bool = False) -> None:
        otherwise = self.block()
        branch = self.builder.cbranch(condition.raw, block, otherwise)
        if rare:
            branch.set_weights([1, 2000])
        self.at(otherwise)

    def switch(self, value: Int, cases: Mapping[int, Block], default: Block) -> None:
        switch = self.builder.switch(value.raw, default)
        for case, block in cases.items():
            switch.add_case(value.like(case).raw, block)

    @contextmanager
    def when(self, condition: Int, *, rare: bool = False) -> Iterator[None]:
        with self.builder.if_then(condition.raw, likely=False if rare else None):
            yield

    @contextmanager
    def count(self, stop: Int) -> Iterator[Int]:
        """A loop from 0 up to `stop`."""
        counter, start, end = self.variable(0), self.block(), self.block()
        self.enter(start)
        number = counter.get()
        self.goto_if(~(number < stop), end)
        yield number
        counter.set(number + 1)
        self.goto(start)
        self.at(end)

    def give(self, value: Int) -> None:
        self.builder.ret(value.raw)
