"""Numbers as P4Runtime's byte strings, P4Data and controller headers."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from finsy.proto import p4d, p4i, p4r, p4t

from seglab.switches.runtime.status import invalid, not_found, unimplemented

T = TypeVar("T")


def to_number(data: bytes, bits: int, name: str) -> int:
    number = int.from_bytes(data, "big")
    if number >> bits or not data:
        raise invalid(f"{name} needs a value that fits in {bits} bits")
    return number


def to_bytes(number: int) -> bytes:
    """The canonical form, which is the shortest."""
    return number.to_bytes((number.bit_length() + 7) // 8 or 1, "big")


def find(objects: Mapping[int, T], object_id: int, kind: str) -> T:
    if object_id not in objects:
        raise not_found(f"no {kind} has the id {object_id}") if object_id else invalid(f"the {kind} id is missing")
    return objects[object_id]


def select(objects: Mapping[int, T], object_id: int, kind: str) -> list[T]:
    """In a read, id 0 stands for all."""
    return [find(objects, object_id, kind)] if object_id else list(objects.values())


def fill_data(data: p4d.P4Data, spec: p4t.P4DataTypeSpec, types: p4t.P4TypeInfo, numbers: Iterator[int]) -> None:
    """Build a value of that type from its fields' numbers, depth first."""
    match spec.WhichOneof("type_spec"):
        case "struct":
            for member in types.structs[spec.struct.name].members:
                fill_data(data.struct.members.add(), member.type_spec, types, numbers)
        case "tuple":
            for member_spec in spec.tuple.members:
                fill_data(data.tuple.members.add(), member_spec, types, numbers)
        case "bool":
            data.bool = bool(next(numbers))
        case "serializable_enum":
            data.enum_value = to_bytes(next(numbers))
        case "bitstring" if spec.bitstring.HasField("int"):
            bits = spec.bitstring.int.bitwidth
            sign = 1 << bits - 1
            number = (next(numbers) & 2 * sign - 1 ^ sign) - sign
            data.bitstring = number.to_bytes(max(number, ~number).bit_length() // 8 + 1, "big", signed=True)
        case "bitstring" | "new_type":
            data.bitstring = to_bytes(next(numbers))
        case other:
            raise unimplemented(f"data of the kind {other}")


def data_number(data: p4d.P4Data, spec: p4t.P4DataTypeSpec, name: str) -> int:
    """The bits of a `bit<W>` or `int<W>` value."""
    if not spec.HasField("bitstring"):
        raise unimplemented(f"writing data of the kind {spec.WhichOneof('type_spec')}")
    if not spec.bitstring.HasField("int"):
        return to_number(data.bitstring, spec.bitstring.bit.bitwidth, name)
    bits = spec.bitstring.int.bitwidth
    number = int.from_bytes(data.bitstring, "big", signed=True)
    if max(number, ~number) >> bits - 1 or not data.bitstring:
        raise invalid(f"{name} needs a signed value that fits in {bits} bits")
    return number & (1 << bits) - 1


class ControllerHeader:
    """The header that carries a packet-in's or a packet-out's metadata. A program need not have one."""

    def __init__(self, p4info: p4i.P4Info, name: str) -> None:
        headers = [header for header in p4info.controller_packet_metadata if header.preamble.name == name]
        self._fields = [(field.id, field.name, field.bitwidth) for header in headers for field in header.metadata]
        self._bits = sum(bits for _, _, bits in self._fields)
        self._size = (self._bits + 7) // 8

    def packet_in(self, frame: bytes) -> p4r.PacketIn:
        packet = p4r.PacketIn(payload=frame[self._size :])
        header, left = int.from_bytes(frame[: self._size].ljust(self._size, b"\0"), "big"), self._size * 8
        for field_id, _, bits in self._fields:
            left -= bits
            packet.metadata.add(metadata_id=field_id, value=to_bytes(header >> left & (1 << bits) - 1))
        return packet

    def frame(self, packet: p4r.PacketOut) -> bytes:
        given = {item.metadata_id: item.value for item in packet.metadata}
        if len(packet.metadata) != len(self._fields):
            raise invalid(f"a packet-out needs {len(self._fields)} metadata fields, not {len(packet.metadata)}")
        header = 0
        for field_id, name, bits in self._fields:
            header = header << bits | to_number(given.get(field_id, b""), bits, name)
        return (header << -self._bits % 8).to_bytes(self._size, "big") + packet.payload
