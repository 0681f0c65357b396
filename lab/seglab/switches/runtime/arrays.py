"""Counters and registers."""

from collections.abc import Iterator

from finsy.proto import p4i, p4r
from grpc import StatusCode

from seglab.switches.pipeline.instance import Pipeline
from seglab.switches.runtime.schema import counts
from seglab.switches.runtime.status import Refused, invalid
from seglab.switches.runtime.values import data_number, fill_data, find, select


class Arrays:
    def __init__(self, p4info: p4i.P4Info, pipeline: Pipeline) -> None:
        self._counters = {counter.preamble.id: counter for counter in p4info.counters}
        self._registers = {register.preamble.id: register for register in p4info.registers}
        self._types, self._pipeline = p4info.type_info, pipeline

    def write_counter(self, message: p4r.CounterEntry) -> None:
        counter = find(self._counters, message.counter_id, "counter")
        cells = _cells(message, counter)
        if message.HasField("data"):
            self._pipeline.counters[counter.preamble.name][cells] = counts(message.data)

    def read_counters(self, query: p4r.CounterEntry) -> Iterator[p4r.Entity]:
        for counter in select(self._counters, query.counter_id, "counter"):
            cells = _cells(query, counter)
            for index, row in enumerate(self._pipeline.counters[counter.preamble.name][cells].tolist(), cells.start):
                entity = p4r.Entity()
                message = entity.counter_entry
                message.counter_id, message.index.index = counter.preamble.id, index
                message.data.packet_count, message.data.byte_count = row
                yield entity

    def write_register(self, message: p4r.RegisterEntry) -> None:
        register = find(self._registers, message.register_id, "register")
        cells = _cells(message, register)
        number = data_number(message.data, register.type_spec, register.preamble.name)
        array = self._pipeline.registers[register.preamble.name]
        words = [number >> 64 * word & 2**64 - 1 for word in range(array[0].size)]
        array[cells] = words if array.ndim == 2 else number

    def read_registers(self, query: p4r.RegisterEntry) -> Iterator[p4r.Entity]:
        for register in select(self._registers, query.register_id, "register"):
            cells = _cells(query, register)
            for index, cell in enumerate(self._pipeline.registers[register.preamble.name][cells].tolist(), cells.start):
                number = cell if isinstance(cell, int) else sum(word << 64 * at for at, word in enumerate(cell))
                entity = p4r.Entity()
                message = entity.register_entry
                message.register_id, message.index.index = register.preamble.id, index
                fill_data(message.data, register.type_spec, self._types, iter([number]))
                yield entity


def _cells(message: p4r.CounterEntry | p4r.RegisterEntry, array: p4i.Counter | p4i.Register) -> slice:
    """With no index, all of them."""
    if not message.HasField("index"):
        return slice(0, array.size)
    index = message.index.index
    if index < 0:
        raise invalid("an index cannot be negative")
    if index >= array.size:
        raise Refused(StatusCode.OUT_OF_RANGE, f"{array.preamble.name} has {array.size} cells")
    return slice(index, index + 1)
