"""The deparser, with the checksums that it updates."""

from seglab.switches.pipeline.codegen.actions import run_action
from seglab.switches.pipeline.codegen.code import Int, Variable
from seglab.switches.pipeline.codegen.expressions import Expressions
from seglab.switches.pipeline.codegen.hashes import calculate, checksums
from seglab.switches.pipeline.codegen.packet import Header, Packet, Varbit


def deparse(packet: Packet, shared: Int, scratch: Variable, scratch_end: Int) -> None:
    """Make the packet's frame the one that leaves. A frame that is `shared` with other copies stays as it is."""
    code, values = packet.code, Expressions(packet)
    source = packet.layout.source["deparsers"][0]
    for checksum in checksums(packet, "update"):
        with code.when(values.truth(checksum["if_cond"]) if checksum.get("if_cond") else code.const(1, 1)):
            packet.fixed(checksum["target"]).value.set(calculate(packet, checksum["calculation"]))
    run_action(packet, source.get("primitives", ()))

    headers = [packet.headers[name] for name in source["order"]]
    size, must_copy = code.const(0), shared
    for header in headers:
        size += header.is_valid().select(header.size(), 0)
        if header.varbit:  # its bytes are still in the frame, where other headers might land
            must_copy |= header.is_valid() & header.varbit.size.get().differs(0)

    parsed = packet.parsed.get()
    payload, payload_size = packet.address.get() + parsed, packet.stored.get() - parsed
    packet.address.set(payload - size)
    with code.when(must_copy | (size > parsed), rare=True):
        start = scratch.get()
        code.goto_if(start + size + payload_size > scratch_end, packet.drop("overflow"), rare=True)
        scratch.add(size + payload_size)
        code.copy(start + size, payload, payload_size)
        packet.address.set(start)
    packet.stored.set(size + payload_size)
    packet.length.add(size - parsed)

    place = code.variable(packet.address.get())
    for header in headers:
        with code.when(header.is_valid()):
            _emit(header, place)


def _emit(header: Header, place: Variable) -> None:
    code = header.code
    for run in header.runs():
        if isinstance(run, Varbit):
            with code.when(run.size.get().differs(0), rare=True):
                code.copy(place.get(), run.address.get(), run.size.get())
            place.add(run.size.get())
        else:
            whole = code.concatenate([field.value.get() for field in run])
            code.store(place.get(), whole.byte_swapped())
            place.add(whole.bits // 8)
