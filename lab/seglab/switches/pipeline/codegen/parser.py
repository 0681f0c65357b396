"""The parser, with the checksums that it verifies."""

from seglab.switches.pipeline.abi import Unsupported
from seglab.switches.pipeline.codegen.actions import run_action
from seglab.switches.pipeline.codegen.code import Int
from seglab.switches.pipeline.codegen.expressions import Expressions, element_at
from seglab.switches.pipeline.codegen.hashes import calculate, checksums
from seglab.switches.pipeline.codegen.packet import Header, Packet, Varbit
from seglab.switches.pipeline.layout import Json, round_up


def parse(packet: Packet) -> None:
    code, values = packet.code, Expressions(packet)
    error = Parser(packet).run()
    mismatch = code.variable(0, 1)
    for checksum in checksums(packet, "verify"):
        target = packet.fixed(checksum["target"])
        wanted = values.truth(checksum["if_cond"]) if checksum.get("if_cond") else code.const(1, 1)
        with code.when(target.header.is_valid() & wanted):
            mismatch.set(mismatch.get() | calculate(packet, checksum["calculation"]).differs(target.value.get().to(64)))
    packet.intrinsic("standard_metadata.parser_error").set(error)
    packet.intrinsic("standard_metadata.checksum_error").set(mismatch.get())


class Parser:
    def __init__(self, packet: Packet) -> None:
        self.packet, self.code, self.values = packet, packet.code, Expressions(packet)
        self.source = packet.layout.source["parsers"][0]
        self.errors = dict(packet.layout.source["errors"])
        self.error = self.code.variable(self.errors["NoError"])
        self.end = self.code.block()
        self.states = {state["name"]: state for state in self.source["parse_states"]}
        self.blocks = {None: self.end} | {name: self.code.block() for name in self.states}

    def run(self) -> Int:
        """Returns the parser's error."""
        self.code.goto(self.blocks[self.source["init_state"]])
        for name, state in self.states.items():
            self.code.at(self.blocks[name])
            if self._in_loop(name):
                self.packet.step()
            for operation in state["parser_ops"]:
                self._operate(operation["op"], operation["parameters"])
            self._transition(state)
        self.code.at(self.end)
        return self.error.get()

    def _in_loop(self, start: str) -> bool:
        reached: set[str | None] = set()
        waiting = [start]
        while waiting:
            following = {transition["next_state"] for transition in self.states[waiting.pop()]["transitions"]}
            waiting += following - reached - {None}
            reached |= following
        return start in reached

    def _operate(self, name: str, arguments: list[Json]) -> None:
        if name in ("extract", "extract_VL"):
            self._extract_to(*arguments)
        elif name == "set" and arguments[1]["type"] == "lookahead":
            offset, bits = arguments[1]["value"]
            self._need(self.code.const(round_up(bits, 8) // 8))  # BMv2 leaves the offset out of this check
            self.values.assign(arguments[0], self._peek(offset, bits))
        elif name == "set":
            self.values.assign(*arguments)
        elif name == "verify":
            self._fail_if(~self.values.truth(arguments[0]), self.values.bits(arguments[1]))
        elif name == "advance":
            size = self._whole_bytes(arguments[0])
            self._need(size)
            self.packet.parsed.add(size)
        elif name == "primitive":
            run_action(self.packet, arguments)
        else:
            raise Unsupported(f"the parser operation {name}")

    def _extract_to(self, target: Json, varbit_bits: Json | None = None) -> None:
        if target["type"] == "regular":
            self._extract(self.packet.headers[target["value"]], varbit_bits)
            return
        if target["type"] not in ("stack", "union_stack"):
            raise Unsupported(f"extraction to {target['type']}")
        name, member = (target["value"], None) if target["type"] == "stack" else target["value"]
        stack = self.packet.stacks[name]
        place = stack.next.get()
        self._fail_if(~(place < len(stack.elements)), "StackOutOfBounds")
        for chosen, members in element_at(stack, place):
            with self.code.when(chosen):
                self._extract(members[stack.members.index(member) if member else 0], varbit_bits)
        stack.next.add(1)

    def _extract(self, header: Header, varbit_bits: Json | None) -> None:
        code, packet = self.code, self.packet
        varbit_size = self._whole_bytes(varbit_bits) if varbit_bits else code.const(0)
        size = varbit_size + header.fixed_size
        self._need(size)
        if header.varbit:
            self._fail_if(varbit_size > header.varbit.max_size, "HeaderTooShort")
        place = packet.address.get() + packet.parsed.get()
        for run in header.runs():
            if isinstance(run, Varbit):
                run.address.set(place)
                run.size.set(varbit_size)
                place += varbit_size
                continue
            bits = sum(field.value.bits for field in run)
            whole = code.load(place, bits).byte_swapped()
            place += bits // 8
            for field in run:
                bits -= field.value.bits
                field.value.set(whole >> bits)
        header.set_valid()
        packet.parsed.add(size)

    def _whole_bytes(self, node: Json) -> Int:
        bits = self.values.bits(node)
        self._fail_if((bits & 7).differs(0), "ParserInvalidArgument")
        return bits >> 3

    def _need(self, size: Int) -> None:
        packet = self.packet
        end = packet.parsed.get() + size
        with self.code.when(end > packet.stored.get(), rare=True):
            self._fail_if(end > packet.length.get(), "PacketTooShort")
            self.code.goto(packet.drop("cut"))

    def _fail_if(self, condition: Int, error: str | Int) -> None:
        with self.code.when(condition, rare=True):
            self.error.set(self.errors[error] if isinstance(error, str) else error)
            self.code.goto(self.end)

    def _peek(self, offset: int, bits: int) -> Int:
        """Past the end of the frame BMv2 reads whatever follows in memory. Here that is zeros."""
        code, packet = self.code, self.packet
        size = round_up(offset + bits, 8) // 8
        source, left = (
            code.variable(packet.address.get() + packet.parsed.get()),
            packet.stored.get() - packet.parsed.get(),
        )
        with code.when(left < size, rare=True):
            code.goto_if(packet.stored.get() < packet.length.get(), packet.drop("cut"))
            padded = code.buffer(size)
            code.clear(padded, code.const(size))
            code.copy(padded, source.get(), left)
            source.set(padded)
        whole = code.load(source.get() + offset // 8, 8 * (size - offset // 8)).byte_swapped()
        return whole.part(8 * size - offset - bits, bits)

    def _transition(self, state: Json) -> None:
        parts = [self._key_part(node) for node in state["transition_key"]]
        key = self.code.concatenate([part.to(round_up(part.bits, 8)) for part in parts]) if parts else None
        default = self.end
        for transition in state["transitions"]:
            target = self.blocks[transition["next_state"]]
            if "default" in (transition.get("type"), transition["value"]):
                default = target
            elif transition.get("type") == "parse_vset":
                continue  # value sets start empty, and this switch takes no members
            elif key is not None:
                mask = int(transition["mask"], 16) if transition["mask"] else -1
                self.code.goto_if((key & mask).equals(int(transition["value"], 16) & mask), target)
        self.code.goto(default)

    def _key_part(self, node: Json) -> Int:
        if node["type"] == "lookahead":
            return self._peek(*node["value"])
        _, field = self.values.fields(node)[0]
        if isinstance(field, Varbit):
            raise Unsupported("select on a varbit field")
        return self.values.bits(node, field.value.bits)
