"""Actions, and the primitives of simple_switch that they are made of."""

from collections.abc import Callable, Iterator, Sequence

from seglab.switches.pipeline.abi import Unsupported
from seglab.switches.pipeline.codegen.code import Int
from seglab.switches.pipeline.codegen.expressions import Expressions, copy_field
from seglab.switches.pipeline.codegen.hashes import calculate
from seglab.switches.pipeline.codegen.packet import DROP_PORT, Field, Header, Packet, Stack
from seglab.switches.pipeline.layout import CLONE_SESSIONS, HASH_MULTIPLIER, Array, Json, size_of

GREEN = 0


def run_action(packet: Packet, primitives: Sequence[Json], params: Sequence[Int] = ()) -> None:
    code, body = packet.code, Primitives(packet, params)
    targets = [int(p["parameters"][-1]["value"], 16) for p in primitives if p["op"] in ("_jump", "_jump_if_zero")]
    labels = {place: code.block() for place in range(len(primitives)) if place in targets}
    end = code.block()
    for place, primitive in enumerate(primitives):
        if place in labels:
            code.enter(labels[place])
        name, arguments = primitive["op"], primitive["parameters"]
        if name in ("_jump", "_jump_if_zero"):
            target = int(arguments[-1]["value"], 16)
            if target <= place:
                packet.step()
            taken = code.const(1, 1) if name == "_jump" else ~body.values.truth(arguments[0])
            code.goto_if(taken, labels.get(target, end))
        elif name in PRIMITIVES:
            PRIMITIVES[name](body, *arguments)
        else:
            raise Unsupported(f"the primitive {name}")
    code.enter(end)


class Primitives:
    def __init__(self, packet: Packet, params: Sequence[Int]) -> None:
        self.packet, self.code = packet, packet.code
        self.values = Expressions(packet, params)

    def assign(self, target: Json, source: Json) -> None:
        self.values.assign(target, source)

    def assign_header(self, target: Json, source: Json) -> None:
        for members in self._each(target):
            for originals in self._each(source):
                self._copy(members, originals)

    def assign_stack(self, target: Json, source: Json) -> None:
        stack, original = self.values.stack(target), self.values.stack(source)
        stack.next.set(original.next.get())
        for members, originals in zip(stack.elements, original.elements, strict=True):
            self._copy(members, originals)

    def add_header(self, target: Json) -> None:
        for (header,) in self._each(target):
            with self.code.when(~header.is_valid()):
                for field in header.fields.values():
                    if isinstance(field, Field):
                        field.value.set(0)
                if varbit := header.varbit:
                    size = varbit.max_size
                    varbit.address.set(self.code.constant_bytes(f"zeros.{size}", bytes(size + 1)))
                header.set_valid()
                self.packet.egress_length.add(header.size())

    def remove_header(self, target: Json) -> None:
        for (header,) in self._each(target):
            length = self.packet.egress_length
            length.set(length.get() - header.is_valid().select(header.size(), 0))
            header.set_invalid()

    def push(self, target: Json, amount: Json) -> None:
        stack, by = self.values.stack(target), int(amount["value"], 16)
        size = len(stack.elements)
        stack.next.set((stack.next.get() + min(by, size)).at_most(size))
        _shift(stack, [(place, place - by) for place in range(size - 1, by - 1, -1)], range(min(by, size)))

    def pop(self, target: Json, amount: Json) -> None:
        stack, by = self.values.stack(target), int(amount["value"], 16)
        size = len(stack.elements)
        stack.next.set(stack.next.get() - stack.next.get().at_most(min(by, size)))
        _shift(stack, [(place, place + by) for place in range(size - by)], range(max(size - by, 0), size))

    def mark_to_drop(self, metadata: Json | None = None) -> None:
        header = metadata["value"] if metadata else "standard_metadata"
        self.packet.fixed((header, "egress_spec")).value.set(DROP_PORT)
        self.packet.fixed((header, "mcast_grp")).value.set(0)

    def exit(self) -> None:
        self.packet.exited.set(1)

    def check(self, condition: Json) -> None:
        """BMv2 aborts. A process that serves many switches drops the packet instead."""
        self.code.goto_if(~self.values.truth(condition), self.packet.drop("assertion"), rare=True)

    def ignore(self, *_: Json) -> None:
        """BMv2 writes `log_msg` to a log, which this switch does not keep."""

    def digest(self, _receiver: Json, which: Json) -> None:
        self.packet.digest.set(self.values.bits(which))

    def clone(self, session: Json, fields: Json) -> None:
        self.packet.clone_session.set(self.values.bits(session) | CLONE_SESSIONS)  # the top bit says "asked for"
        self.packet.clone_fields.set(self.values.bits(fields))

    def resubmit(self, fields: Json) -> None:
        self.packet.resubmit.set(self.values.bits(fields))

    def recirculate(self, fields: Json) -> None:
        self.packet.recirculate.set(self.values.bits(fields))

    def truncate(self, length: Json) -> None:
        truncation = self.packet.truncation
        truncation.set(~self.values.bits(length).at_most(~truncation.get()))

    def hash(self, target: Json, base: Json, calculation: Json, size: Json) -> None:
        modulus = self.values.bits(size)
        modulus = modulus.differs(0).select(modulus, 1)
        self.values.assign(target, calculate(self.packet, calculation["value"]) % modulus + self.values.bits(base))

    def random(self, target: Json, low: Json, high: Json) -> None:
        """SplitMix64 from a fixed seed, so that a run can be repeated."""
        first, last = self.values.bits(low), self.values.bits(high)
        with self.code.when(~(first > last)):
            seed = self.packet.state + self.packet.layout.random
            self.code.increase(seed, HASH_MULTIPLIER)
            mixed = self.code.load(seed)
            mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9
            mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB
            scaled = (mixed ^ mixed >> 31).to(128) * ((last - first).to(128) + 1)
            self.values.assign(target, first + scaled.part(64, 64))

    def meter(self, meters: Json, index: Json, target: Json) -> None:
        """A meter without rates marks everything green, and this switch takes no rates."""
        size = next(m["size"] for m in self.packet.layout.source["meter_arrays"] if m["name"] == meters["value"])
        with self.code.when(self.values.bits(index, 32) < size):
            self.values.assign(target, self.code.const(GREEN))

    def count(self, counters: Json, index: Json) -> None:
        for cell in self._cell(self.packet.layout.counters[counters["value"]], index):
            self.packet.count(cell)

    def register_read(self, target: Json, registers: Json, index: Json) -> None:
        array = self.packet.layout.registers[registers["value"]]
        for cell in self._cell(array, index):
            self.values.assign(target, self.code.load(cell, 8 * size_of(array.bits)).to(array.bits))

    def register_write(self, registers: Json, index: Json, value: Json) -> None:
        array = self.packet.layout.registers[registers["value"]]
        for cell in self._cell(array, index):
            self.code.store(cell, self.values.bits(value, array.bits).to(8 * size_of(array.bits)))

    def _cell(self, array: Array, index: Json) -> Iterator[Int]:
        """The cell's address, for code that runs only if the index is within bounds."""
        place = self.values.bits(index, 32).to(64)
        with self.code.when(place < array.size):
            yield self.packet.state + array.offset + place * size_of(array.bits)

    def _each(self, node: Json) -> Iterator[list[Header]]:
        for chosen, members in self.values.elements(node):
            with self.code.when(chosen):
                yield members

    def _copy(self, members: Sequence[Header], originals: Sequence[Header]) -> None:
        for header, original in zip(members, originals, strict=True):
            valid = original.is_valid()
            with self.code.when(valid):
                header.set_valid()
                for field, source in zip(header.fields.values(), original.fields.values(), strict=True):
                    copy_field(field, source)
            with self.code.when(~valid):
                header.set_invalid()


def _shift(stack: Stack, swaps: Sequence[tuple[int, int]], emptied: range) -> None:
    """BMv2 moves elements by swapping them. Those left over become invalid, but not in a stack of unions."""
    for first, second in swaps:
        for one, other in zip(stack.elements[first], stack.elements[second], strict=True):
            for a, b in zip(one.variables, other.variables, strict=True):
                kept = a.get()
                a.set(b.get())
                b.set(kept)
    if not stack.members:
        for place in emptied:
            stack.elements[place][0].set_invalid()


PRIMITIVES: dict[str, Callable[..., None]] = {
    "assign": Primitives.assign,
    "assign_VL": Primitives.assign,
    "modify_field": Primitives.assign,
    "assign_header": Primitives.assign_header,
    "assign_union": Primitives.assign_header,
    "assign_header_stack": Primitives.assign_stack,
    "assign_union_stack": Primitives.assign_stack,
    "add_header": Primitives.add_header,
    "remove_header": Primitives.remove_header,
    "push": Primitives.push,
    "pop": Primitives.pop,
    "drop": Primitives.mark_to_drop,
    "mark_to_drop": Primitives.mark_to_drop,
    "exit": Primitives.exit,
    "assert": Primitives.check,
    "assume": Primitives.check,
    "log_msg": Primitives.ignore,
    "generate_digest": Primitives.digest,
    "clone_ingress_pkt_to_egress": Primitives.clone,
    "clone_egress_pkt_to_egress": Primitives.clone,
    "resubmit": Primitives.resubmit,
    "recirculate": Primitives.recirculate,
    "truncate": Primitives.truncate,
    "modify_field_with_hash_based_offset": Primitives.hash,
    "modify_field_rng_uniform": Primitives.random,
    "execute_meter": Primitives.meter,
    "count": Primitives.count,
    "register_read": Primitives.register_read,
    "register_write": Primitives.register_write,
}
