"""Hashes and checksums over lists of fields."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from seglab.switches.pipeline.abi import Unsupported
from seglab.switches.pipeline.codegen.code import Code, Int, Variable
from seglab.switches.pipeline.codegen.packet import Field, Packet, Varbit
from seglab.switches.pipeline.layout import Json

CRC_SLICE = 16  # bytes whose table look-ups do not wait for each other


class Algorithm:
    """A 64-bit state that takes in bytes, the first of which is at `position` of the input."""

    start = 0

    def step(self, state: Int, data: Sequence[Int], position: Int) -> Int:
        raise NotImplementedError

    def finish(self, state: Int) -> Int:
        return state


class Crc(Algorithm):
    def __init__(self, reflected_polynomial: int, start: int) -> None:
        self.polynomial, self.start = reflected_polynomial, start

    def step(self, state: Int, data: Sequence[Int], position: Int) -> Int:
        code = state.code
        tables = code.constant_bytes(f"crc.{self.polynomial}", _crc_tables(self.polynomial).tobytes())
        for first in range(0, len(data), CRC_SLICE):
            piece = data[first : first + CRC_SLICE]
            terms = [state >> 8 * min(len(piece), 4)]
            for place, byte in enumerate(piece):
                index = (byte ^ state.part(8 * place, 8) if place < 4 else byte).to(64)
                terms.append(code.load(tables + 1024 * (len(piece) - 1 - place) + index * 4, 32).to(64))
            state = reduce(operator.xor, terms)
        return state

    def finish(self, state: Int) -> Int:
        return state ^ self.start


@cache
def _crc_tables(polynomial: int) -> NDArray[np.uint32]:
    """Row n is the remainder of each byte when n zero bytes follow it."""
    remainders, rows = np.arange(256, dtype=np.uint32), []
    for _ in range(CRC_SLICE):
        for _ in range(8):
            remainders = remainders >> 1 ^ (remainders & 1) * np.uint32(polynomial)
        rows.append(remainders)
    return np.array(rows)


def _halfwords(data: Sequence[Int], position: Int) -> list[Int]:
    """Bytes in their places in big-endian 16-bit words. Several at once start at an even position."""
    if len(data) == 1:
        return [data[0].to(64) << ((~position & 1) << 3)]
    code = position.code
    padded = [*data, code.const(0, 8)]
    return [code.concatenate(padded[first : first + 2]).to(64) for first in range(0, len(data), 2)]


class InternetChecksum(Algorithm):
    def step(self, state: Int, data: Sequence[Int], position: Int) -> Int:
        return reduce(operator.add, _halfwords(data, position), state)

    def finish(self, state: Int) -> Int:
        for _ in range(3):
            state = (state & 0xFFFF) + (state >> 16)
        return ~state & 0xFFFF


class Xor16(Algorithm):
    def step(self, state: Int, data: Sequence[Int], position: Int) -> Int:
        return reduce(operator.xor, _halfwords(data, position), state)


class Identity(Algorithm):
    def step(self, state: Int, data: Sequence[Int], position: Int) -> Int:
        for place, byte in enumerate(data):
            state = (position + place < 8).select(state << 8 | byte.to(64), state)
        return state


# The custom CRCs have these parameters until BMv2's Thrift interface changes them.
ALGORITHMS = {
    **dict.fromkeys(("crc16", "crc16_custom"), Crc(0xA001, 0)),
    **dict.fromkeys(("crc32", "crc32_custom"), Crc(0xEDB88320, 0xFFFFFFFF)),
    "csum16": InternetChecksum(),
    "xor16": Xor16(),
    "identity": Identity(),
}


def calculate(packet: Packet, name: str) -> Int:
    """BMv2 packs the bits of the fields whose headers are valid, pads them to a byte, and appends any payload."""
    code = packet.code
    source = next(item for item in packet.layout.source["calculations"] if item["name"] == name)
    if source["algo"] not in ALGORITHMS:
        raise Unsupported(f"the hash algorithm {source['algo']}")
    algorithm = ALGORITHMS[source["algo"]]
    inputs = [item for node in source["input"] for item in _inputs(packet, node)]
    state, position = code.variable(algorithm.start), code.variable(0)

    def take(byte: Int) -> None:
        state.set(algorithm.step(state.get(), [byte], position.get()))
        position.add(1)

    # Nearly always every header is valid and every varbit empty, and then each byte's place is known.
    unusual = code.const(0, 1)
    for item in inputs:
        if isinstance(item, Varbit):
            unusual |= item.header.is_valid() & item.size.get().differs(0)
        elif isinstance(item, Field):
            unusual |= ~item.header.is_valid()
    with code.when(unusual, rare=True):
        buffer, size = _pack(code, inputs)
        with code.count(size) as place:
            take(code.load(buffer + place, 8))
    parts = [item if isinstance(item, Int) else item.value.get() for item in inputs if not isinstance(item, Varbit)]
    if parts:
        with code.when(~unusual):
            data = _bytes(code, parts)
            state.set(algorithm.step(state.get(), data, code.const(0)))
            position.set(len(data))

    if any(node["type"] == "payload" for node in source["input"]):
        parsed = packet.parsed.get()
        with code.count((packet.length.get() - parsed).at_most(~packet.truncation.get())) as place:
            byte = code.variable(0, 8)
            with code.when(parsed + place < packet.stored.get()):
                byte.set(code.load(packet.address.get() + parsed + place, 8))
            take(byte.get())
    return algorithm.finish(state.get())


def _inputs(packet: Packet, node: Json) -> list[Int | Field | Varbit]:
    if node["type"] == "field":
        return [packet.field(node["value"])]
    if node["type"] == "header":
        return list(packet.headers[node["value"]].fields.values())
    if node["type"] == "hexstr":
        return [packet.code.const(int(node["value"], 16), node["bitwidth"])]
    if node["type"] == "payload":
        return []
    raise Unsupported(f"{node['type']} as the input of a hash")


def _bytes(code: Code, parts: Sequence[Int]) -> list[Int]:
    padding = -sum(part.bits for part in parts) % 8
    data: list[Int] = []
    run = []
    for part in [*parts, code.const(0, padding)] if padding else parts:
        run.append(part)
        if sum(member.bits for member in run) % 8 == 0:
            whole, run = code.concatenate(run), []
            data += [whole.part(shift, 8) for shift in range(whole.bits - 8, -1, -8)]
    return data


def _pack(code: Code, inputs: Sequence[Int | Field | Varbit]) -> tuple[Int, Int]:
    """The address and size of the packed input, whichever headers are valid."""
    room = sum(
        item.max_size if isinstance(item, Varbit) else (item if isinstance(item, Int) else item.value).bits // 8 + 1
        for item in inputs
    )
    buffer, used = code.buffer(room + 8), code.variable(0)
    code.clear(buffer, code.const(room + 8))
    for item in inputs:
        with code.when(code.const(1, 1) if isinstance(item, Int) else item.header.is_valid()):
            if isinstance(item, Varbit):
                with code.count(item.size.get()) as place:
                    _append(buffer, used, code.load(item.address.get() + place, 8))
            else:
                _append(buffer, used, item if isinstance(item, Int) else item.value.get())
    return buffer, (used.get() + 7) >> 3


def _append(buffer: Int, used: Variable, value: Int) -> None:
    code = buffer.code
    for end in range(value.bits, 0, -56):
        bits = min(end, 56)
        place = buffer + (used.get() >> 3)
        aligned = value.part(end - bits, bits).to(64) << (code.const(64 - bits) - (used.get() & 7))
        code.store(place, code.load(place) | aligned.byte_swapped())
        used.add(bits)


def checksums(packet: Packet, purpose: str) -> list[Json]:
    """Those to "verify", or to "update"."""
    return [checksum for checksum in packet.layout.source.get("checksums", ()) if checksum.get(purpose, True)]
