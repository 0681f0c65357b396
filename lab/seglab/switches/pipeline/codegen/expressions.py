"""BMv2's expressions. It computes on integers without bounds, so each result gets a type wide enough for its range."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

from seglab.switches.pipeline.abi import Unsupported
from seglab.switches.pipeline.codegen.code import Int
from seglab.switches.pipeline.codegen.packet import Field, Header, Packet, Stack, Varbit
from seglab.switches.pipeline.layout import Json, round_up

MAX_SHIFT = 4_096
RELATIONS = ("==", "!=", "<", "<=", ">", ">=")
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}

T = TypeVar("T")
# A stack's element is known only at run time: these are the candidates, each with the condition that picks it.
Choices = list[tuple[Int, T]]


@dataclass(frozen=True)
class Number:
    """A two's complement value that lies between `low` and `high`."""

    value: Int
    low: int
    high: int

    @staticmethod
    def of(raw: Int, *, signed: bool = False) -> Number:
        low, high = _bounds(raw.bits, signed)
        return Number(raw.to(_width(low, high), signed=signed), low, high)

    def to(self, bits: int) -> Int:
        return self.value.to(bits, signed=True)


def _bounds(bits: int, signed: bool) -> tuple[int, int]:
    return (-1 << (bits - 1), (1 << (bits - 1)) - 1) if signed else (0, (1 << bits) - 1)


def _magnitude(*bounds: int) -> int:
    return max((~bound if bound < 0 else bound).bit_length() for bound in bounds)


def _width(*bounds: int) -> int:
    return round_up(_magnitude(*bounds) + 1, 64)


def _combine(left: Number, right: Number, low: int, high: int, how: Callable[[Int, Int], Int]) -> Number:
    bits = max(left.value.bits, right.value.bits, _width(low, high))
    return Number(how(left.to(bits), right.to(bits)).to(_width(low, high)), low, high)


def _compare(left: Number, relation: str, right: Number) -> Int:
    bits = max(left.value.bits, right.value.bits)
    return left.to(bits).compare(relation, right.to(bits), signed=True)


def _choose(condition: Int, then: Number, otherwise: Number) -> Number:
    return _combine(then, otherwise, min(then.low, otherwise.low), max(then.high, otherwise.high), condition.select)


def _unwrap(node: Json) -> tuple[str, Json]:
    """A node's operator or type, and the node without the wrappers around it."""
    while node.get("type") == "expression":
        node = node["value"]
    return node.get("op") or node["type"], node


class Expressions:
    def __init__(self, packet: Packet, params: Sequence[Int] = ()) -> None:
        self.packet, self.code, self.params = packet, packet.code, params

    def constant(self, value: int) -> Number:
        return Number(self.code.const(value, _width(value)), value, value)

    def bits(self, node: Json, bits: int = 64) -> Int:
        """The low bits of a number."""
        return self.number(node, bits).to(bits)

    def number(self, node: Json, needed: int | None = None) -> Number:
        """With `needed`, only that many low bits have to be right, which keeps left shifts small."""
        kind, node = _unwrap(node)
        if kind == "hexstr":
            return self.constant(int(node["value"], 16))
        if kind in ("runtime_data", "local"):
            return Number.of(self.params[node["value"]])
        if kind in ("field", "stack_field", "union_stack_field", "access_field"):
            choices = self.fields(node)
            result = self.constant(0)
            for condition, field in choices:
                result = self._read(field) if len(choices) == 1 else _choose(condition, self._read(field), result)
            return result
        if kind in ARITHMETIC:
            left, right = self.number(node["left"], needed), self.number(node["right"], needed)
            corners = [ARITHMETIC[kind](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
            return _combine(left, right, min(corners), max(corners), ARITHMETIC[kind])
        if kind in BITWISE:
            return self._bitwise(kind, node, needed)
        if kind == "~":
            inner = self.number(node["right"], needed)
            return Number(~inner.value, ~inner.high, ~inner.low)
        if kind in ("<<", ">>"):
            return self._shift(kind, node, needed)
        if kind in ("/", "%"):
            return self._divide(kind, node)
        if kind == "two_comp_mod":
            bits = self.number(node["right"]).high
            return Number.of(self.bits(node["left"], bits), signed=True)
        if kind in ("sat_cast", "usat_cast"):
            return self._clamp(self.number(node["left"]), *_bounds(self.number(node["right"]).high, kind == "sat_cast"))
        if kind == "?":
            then, otherwise = self.number(node["left"], needed), self.number(node["right"], needed)
            return _choose(self.truth(node["cond"]), then, otherwise)
        if kind in ("size_stack", "last_stack_index"):
            size = self.stack(node["right"]).next.get().to(64)
            return Number.of(size - int(kind == "last_stack_index"))
        if kind in ("b2d", "d2b", "bool", "not", "and", "or", "valid", "valid_union", *RELATIONS):
            return Number.of(self.truth(node))
        raise Unsupported(f"the expression {kind}")

    def truth(self, node: Json) -> Int:
        kind, node = _unwrap(node)
        if kind == "bool":
            return self.code.const(node["value"], 1)
        if kind in ("b2d", "d2b"):
            return self.truth(node["right"])
        if kind == "not":
            return ~self.truth(node["right"])
        if kind in ("and", "or"):
            left, right = self.truth(node["left"]), self.truth(node["right"])
            return left & right if kind == "and" else left | right
        if kind in ("valid", "valid_union"):
            choices = self.elements(node["right"])
            return self._any([chosen & member.is_valid() for chosen, members in choices for member in members])
        if kind in RELATIONS:
            if _unwrap(node["left"])[0] not in _ELEMENTS:
                return _compare(self.number(node["left"]), kind, self.number(node["right"]))
            equal = self._same_elements(node["left"], node["right"])
            return equal if kind == "==" else ~equal
        return self.number(node).value.differs(0)

    def stack(self, node: Json) -> Stack:
        return self.packet.stacks[_unwrap(node)[1]["value"]]

    def elements(self, node: Json) -> Choices[list[Header]]:
        """A union's members, or a header on its own."""
        kind, node = _unwrap(node)
        always = self.code.const(1, 1)
        if kind in ("header", "regular"):
            return [(always, [self.packet.headers[node["value"]]])]
        if kind == "header_union":
            return [(always, self.packet.unions[node["value"]])]
        if kind in ("dereference_header_stack", "dereference_union_stack"):
            return element_at(self.stack(node["left"]), self.bits(node["right"]))
        if kind == "access_union_header":
            return [(chosen, [members[node["right"]]]) for chosen, members in self.elements(node["left"])]
        raise Unsupported(f"the expression {kind} as a header")

    def fields(self, node: Json) -> Choices[Field | Varbit]:
        kind, node = _unwrap(node)
        if kind == "field":
            return [(self.code.const(1, 1), self.packet.field(node["value"]))]
        if kind == "access_field":
            choices = self.elements(node["left"])
            return [(chosen, [*header.fields.values(), header.valid][node["right"]]) for chosen, (header,) in choices]
        if kind in ("stack_field", "union_stack_field"):
            stack_name, *member, name = node["value"]
            stack = self.packet.stacks[stack_name]
            place = stack.members.index(member[0]) if member else 0
            last = [(chosen, members[place]) for chosen, members in element_at(stack, stack.next.get() - 1)]
            return [(chosen, header.valid if name == "$valid$" else header.fields[name]) for chosen, header in last]
        raise Unsupported(f"assignment to {kind}")

    def assign(self, target: Json, source: Json | Int) -> None:
        for chosen, field in self.fields(target):
            with self.code.when(chosen):
                if isinstance(field, Field):
                    field.value.set(source if isinstance(source, Int) else self.bits(source, field.value.bits))
                elif isinstance(source, Int):
                    raise Unsupported("assignment of a number to a varbit field")
                else:
                    for picked, other in self.fields(source):
                        with self.code.when(picked):
                            copy_field(field, other)

    def _read(self, field: Field | Varbit) -> Number:
        if isinstance(field, Field):
            return Number.of(field.value.get(), signed=field.signed)
        value = self.code.variable(0, 8 * field.max_size + 8)
        with self.code.count(field.size.get()) as place:
            value.set(value.get() << 8 | self.code.load(field.address.get() + place, 8).to(value.bits))
        return Number.of(value.get())

    def _bitwise(self, kind: str, node: Json, needed: int | None) -> Number:
        right = self.number(node["right"], needed)
        if kind == "&" and right.low >= 0:
            masked = max(right.high.bit_length(), 1)
            needed = min(needed or masked, masked)
        left = self.number(node["left"], needed)
        limits = [side.high for side in (left, right) if side.low >= 0]
        if kind == "&" and limits:
            return _combine(left, right, 0, min(limits), operator.and_)
        top = (1 << _magnitude(left.low, left.high, right.low, right.high)) - 1
        return _combine(left, right, 0 if len(limits) == 2 else ~top, top, BITWISE[kind])

    def _shift(self, kind: str, node: Json, needed: int | None) -> Number:
        if kind == ">>":
            left = self.number(node["left"])
            amount = self._clamp(self.number(node["right"]), 0, left.value.bits - 1)
            corners = [bound >> by for bound in (left.low, left.high) for by in (amount.low, amount.high)]
            return _combine(left, amount, min(corners), max(corners), Int.shift_signed)
        left, amount = self.number(node["left"], needed), self.number(node["right"])
        if needed is None and amount.high > MAX_SHIFT:
            raise Unsupported("a left shift whose result has no width")
        amount = self._clamp(amount, 0, needed or MAX_SHIFT)
        corners = [bound << by for bound in (left.low, left.high, 1) for by in (amount.low, amount.high)]
        return _combine(left, amount, min(corners), max(corners), operator.lshift)

    def _divide(self, kind: str, node: Json) -> Number:
        left, right = self.number(node["left"]), self.number(node["right"])
        if min(left.low, right.low) < 0 or max(left.high, right.high) >> 64:
            raise Unsupported("division of signed numbers, or of over 64 bits")
        dividend, divisor = left.to(64), right.to(64)
        self.code.goto_if(divisor.equals(0), self.packet.drop("assertion"), rare=True)
        return Number.of(dividend // divisor if kind == "/" else dividend % divisor)

    def _clamp(self, number: Number, low: int, high: int) -> Number:
        result = number
        if number.low < low:
            result = _choose(_compare(number, "<", self.constant(low)), self.constant(low), result)
        if number.high > high:
            result = _choose(_compare(number, ">", self.constant(high)), self.constant(high), result)
        low, high = (min(max(bound, low), high) for bound in (number.low, number.high))
        return Number(result.to(_width(low, high)), low, high)

    def _same_elements(self, left: Json, right: Json) -> Int:
        """BMv2 calls two headers equal only if both are valid."""
        cases = []
        for chosen, members in self.elements(left):
            for picked, others in self.elements(right):
                for one, other in zip(members, others, strict=True):
                    pairs = zip(one.fields.values(), other.fields.values(), strict=True)
                    differences = [_compare(self._read(a), "!=", self._read(b)) for a, b in pairs]
                    differences.append(one.size().differs(other.size()))
                    cases.append(chosen & picked & one.is_valid() & other.is_valid() & ~self._any(differences))
        return self._any(cases)

    def _any(self, conditions: Sequence[Int]) -> Int:
        return reduce(operator.or_, conditions, self.code.const(0, 1))


_ELEMENTS = ("header", "header_union", "dereference_header_stack", "dereference_union_stack", "access_union_header")


def element_at(stack: Stack, index: Int) -> Choices[list[Header]]:
    return [(index.equals(place), members) for place, members in enumerate(stack.elements)]


def copy_field(target: Field | Varbit, source: Field | Varbit) -> None:
    for variable, original in zip(target.variables, source.variables, strict=True):
        variable.set(original.get())
