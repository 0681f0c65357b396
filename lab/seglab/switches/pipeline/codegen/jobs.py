"""The queue of packets that one arrival has given rise to, and that wait for the parser or for egress."""

from collections.abc import Sequence

from seglab.switches.pipeline.codegen.code import Int, Variable
from seglab.switches.pipeline.codegen.packet import Packet
from seglab.switches.pipeline.layout import PASSES, Allocator, size_of


class Jobs:
    """A job is a copy of all the packet's variables, so the code for it is left out of programs that need none."""

    def __init__(self, packet: Packet, extras: Sequence[Variable]) -> None:
        self.packet, self.code = packet, packet.code
        self.head, self.tail = Variable(self.code, 64), Variable(self.code, 64)
        self.variables = [*extras, *packet.frame, *packet.requests, *packet.metadata, *packet.parse_results]
        record = Allocator()
        self._offsets = {variable: record.take(size_of(variable.bits)) for variable in self.variables}
        assert record.size <= packet.layout.job_size

    def waiting(self) -> Int:
        return self.head.get() < self.tail.get()

    def push(self, changes: dict[Variable, Int | int]) -> None:
        """Queue a copy of the packet, in which some variables differ."""
        room = self.tail.get() < PASSES
        with self.code.when(room):
            self._save(self.tail.get(), changes)
            self.tail.add(1)
        with self.code.when(~room, rare=True):
            self.packet.count_drop("loop")

    def replace_first(self, changes: dict[Variable, Int | int]) -> None:
        self._save(self.head.get(), changes)

    def restore(self, variables: Sequence[Variable]) -> None:
        """From the first job."""
        for variable in variables:
            variable.set(self.code.load(self._place(self.head.get(), variable), 8 * size_of(variable.bits)))

    def update_first(self, variable: Variable, value: Int) -> None:
        self._store(self.head.get(), variable, value)

    def _save(self, job: Int, changes: dict[Variable, Int | int]) -> None:
        for variable in self.variables:
            value = changes[variable] if variable in changes else variable.get()
            self._store(job, variable, self.code.const(value) if isinstance(value, int) else value)

    def _store(self, job: Int, variable: Variable, value: Int) -> None:
        self.code.store(self._place(job, variable), value.to(variable.bits).to(8 * size_of(variable.bits)))

    def _place(self, job: Int, variable: Variable) -> Int:
        layout = self.packet.layout
        return self.packet.state + job * layout.job_size + (layout.jobs + self._offsets[variable])
