"""The packet in flight, as variables of the generated function: its fields, its frame and the switch's notes on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from seglab.switches.pipeline.abi import DROP_CAUSES, Unsupported
from seglab.switches.pipeline.codegen.code import Block, Code, Int, Variable
from seglab.switches.pipeline.layout import WORD, Json, Layout

DROP_PORT = 511
MAX_STEPS = 1 << 20  # round the loops of a parser or an action, for one arrival


@dataclass(eq=False)
class Field:
    header: Header
    value: Variable
    signed: bool = False

    @property
    def variables(self) -> list[Variable]:
        return [self.value]


@dataclass(eq=False)
class Varbit:
    """Nothing can change a varbit's bytes, so they stay where they were parsed."""

    header: Header
    address: Variable
    size: Variable
    max_size: int

    @property
    def variables(self) -> list[Variable]:
        return [self.address, self.size]


class Header:
    def __init__(self, code: Code, source: Json, kind: Json) -> None:
        self.code = code
        self.metadata: bool = source["metadata"]
        self.valid = Field(self, Variable(code, 1))
        self.rivals: list[Header] = []  # the other members of its union
        self.fixed_size: int = sum(bits for _, bits, *_ in kind["fields"] if bits != "*") // 8
        self.fields: dict[str, Field | Varbit] = {}
        self.varbit: Varbit | None = None
        for name, bits, *signed in kind["fields"]:
            if bits == "*":
                room = kind["max_length"] - self.fixed_size
                self.fields[name] = self.varbit = Varbit(self, Variable(code, 64), Variable(code, 64), room)
            elif bits == 0:
                raise Unsupported("fields of no bits")
            else:
                self.fields[name] = Field(self, Variable(code, bits), any(signed[:1]))

    @property
    def variables(self) -> list[Variable]:
        return [variable for item in (self.valid, *self.fields.values()) for variable in item.variables]

    def is_valid(self) -> Int:
        return self.code.const(1, 1) if self.metadata else self.valid.value.get()

    def set_valid(self) -> None:
        for rival in self.rivals:
            rival.set_invalid()
        self.valid.value.set(1)

    def set_invalid(self) -> None:
        self.valid.value.set(0)

    def size(self) -> Int:
        return self.varbit.size.get() + self.fixed_size if self.varbit else self.code.const(self.fixed_size)

    def runs(self) -> Iterator[list[Field] | Varbit]:
        """The fields in order, in the shortest runs that end on a byte."""
        run: list[Field] = []
        for item in self.fields.values():
            if isinstance(item, Varbit):
                if run:
                    raise Unsupported("a varbit field that starts inside a byte")
                yield item
                continue
            run.append(item)
            if sum(member.value.bits for member in run) % 8 == 0:
                yield run
                run = []


@dataclass(eq=False)
class Stack:
    """An element is the members of a union, or one header."""

    elements: list[list[Header]]
    next: Variable
    members: list[str] = field(default_factory=list)


class Packet:
    def __init__(self, code: Code, layout: Layout) -> None:
        source = layout.source
        self.code, self.layout = code, layout
        self.state = code.arguments[0]
        self.finished = code.block()  # where the work on one packet ends
        self._drops: dict[str, Block] = {}
        self.now, self.steps = Variable(code, 64), Variable(code, 64)  # shared by an arrival and its copies

        kinds = {kind["name"]: kind for kind in source["header_types"]}
        self.headers = {h["name"]: Header(code, h, kinds[h["header_type"]]) for h in source["headers"]}
        by_id = {header["id"]: self.headers[header["name"]] for header in source["headers"]}
        unions = {u["id"]: [by_id[number] for number in u["header_ids"]] for u in source.get("header_unions", ())}
        self.unions = {union["name"]: unions[union["id"]] for union in source.get("header_unions", ())}
        for members in unions.values():
            for member in members:
                member.rivals = [other for other in members if other is not member]
        self.stacks = {
            stack["name"]: Stack([[by_id[number]] for number in stack["header_ids"]], Variable(code, 16))
            for stack in source.get("header_stacks", ())
        }
        names = {kind["name"]: [name for name, _ in kind["headers"]] for kind in source.get("header_union_types", ())}
        for stack in source.get("header_union_stacks", ()):
            elements = [unions[number] for number in stack["header_union_ids"]]
            self.stacks[stack["name"]] = Stack(elements, Variable(code, 16), names[stack["union_type"]])
        self._aliases = dict(source.get("field_aliases", ()))

        # The frame: `stored` of its `length` bytes are at `address`, and the parser has taken `parsed`.
        self.address, self.stored, self.length, self.parsed = (Variable(code, 64) for _ in range(4))
        self.ingress_port = Variable(code, 64)
        self.egress_length = Variable(code, 64)  # follows setValid and setInvalid
        # What actions have asked for. Each is 0 for nothing, so `truncation` is the length's complement.
        self.truncation = Variable(code, 64)
        self.clone_session, self.clone_fields, self.digest, self.resubmit, self.recirculate = (
            Variable(code, 16) for _ in range(5)
        )
        self.exited = Variable(code, 1)

    @property
    def frame(self) -> list[Variable]:
        return [self.address, self.stored, self.length, self.ingress_port, self.egress_length]

    @property
    def requests(self) -> list[Variable]:
        return [self.truncation, self.clone_session, self.clone_fields, self.digest, self.resubmit, self.recirculate]

    @property
    def metadata(self) -> list[Variable]:
        return [variable for header in self.headers.values() if header.metadata for variable in header.variables]

    @property
    def parse_results(self) -> list[Variable]:
        fields = [variable for header in self.headers.values() if not header.metadata for variable in header.variables]
        return [self.parsed, *fields, *(stack.next for stack in self.stacks.values())]

    def field(self, reference: Sequence[str]) -> Field | Varbit:
        header, name = reference
        return self.headers[header].valid if name == "$valid$" else self.headers[header].fields[name]

    def fixed(self, reference: Sequence[str]) -> Field:
        found = self.field(reference)
        if isinstance(found, Varbit):
            raise Unsupported(f"this use of the varbit field {'.'.join(reference)}")
        return found

    def intrinsic(self, name: str) -> Variable:
        """A field that simple_switch knows by name. One that the program lacks reads as 0."""
        header, member = self._aliases.get(name) or name.split(".")
        if header in self.headers and member in self.headers[header].fields:
            return self.fixed((header, member)).value
        return self.code.variable(0)

    def drop(self, cause: str) -> Block:
        """A block that counts a drop and ends the packet."""
        if cause not in self._drops:
            code, here = self.code, self.code.builder.block
            self._drops[cause] = code.block()
            code.at(self._drops[cause])
            self.count_drop(cause)
            code.goto(self.finished)
            code.at(here)
        return self._drops[cause]

    def count_drop(self, cause: str) -> None:
        self.code.increase(self.state + (self.layout.drops + WORD * DROP_CAUSES.index(cause)), 1)

    def count(self, counter: Int) -> None:
        self.code.increase(counter, 1)
        self.code.increase(counter + WORD, self.length.get())

    def step(self) -> None:
        """Go once more round a loop, unless it seems endless."""
        self.steps.add(1)
        self.code.goto_if(self.steps.get() > MAX_STEPS, self.drop("loop"), rare=True)


def clear(variables: Sequence[Variable]) -> None:
    for variable in variables:
        variable.set(0)
