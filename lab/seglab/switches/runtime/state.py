"""One switch's forwarding state, written and read as P4Runtime entities. It needs no gRPC."""

from collections.abc import Iterable, Iterator

from finsy.proto import p4r

from seglab.switches.base import QUEUES
from seglab.switches.pipeline.instance import Pipeline
from seglab.switches.runtime.arrays import Arrays
from seglab.switches.runtime.digests import Digests
from seglab.switches.runtime.replication import Replication
from seglab.switches.runtime.schema import MODIFY, Schema
from seglab.switches.runtime.status import Refused, invalid, unimplemented
from seglab.switches.runtime.tables import TableState
from seglab.switches.runtime.values import find, select


class ForwardingState:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.pipeline = Pipeline(schema.program, queues=QUEUES)
        self.tables = {
            table_id: TableState(table, self.pipeline.tables[table.name]) for table_id, table in schema.tables.items()
        }
        self.digests = Digests(schema.p4info)
        self._arrays = Arrays(schema.p4info, self.pipeline)
        self._replication = Replication(self.pipeline)

    def write(self, updates: Iterable[p4r.Update], now_us: int) -> dict[int, Refused]:
        """Try every update. Returns the refusals, by position."""
        refusals = {}
        decode, tables = self.schema.change, self.tables
        for position, update in enumerate(updates):
            try:
                if change := decode(update.SerializeToString()):
                    tables[change.table_id].write(change)
                else:
                    self._write_other(update.type, update.entity)
            except Refused as refusal:
                refusals[position] = refusal.with_traceback(None)
        self.pipeline.commit(now_us)
        for table in tables.values():
            table.store_counts()
        return refusals

    def read(self, query: p4r.Entity, now_us: int) -> Iterator[p4r.Entity]:
        match query.WhichOneof("entity"):
            case "table_entry":
                for table in select(self.tables, query.table_entry.table_id, "table"):
                    yield from table.read(query.table_entry, now_us)
            case "direct_counter_entry":
                table_id = query.direct_counter_entry.table_entry.table_id
                for table in select(self.tables, table_id, "table"):
                    if table_id or table.schema.has_counter:
                        yield from table.read_counters(query.direct_counter_entry)
            case "counter_entry":
                yield from self._arrays.read_counters(query.counter_entry)
            case "register_entry":
                yield from self._arrays.read_registers(query.register_entry)
            case "packet_replication_engine_entry":
                yield from self._replication.read(query.packet_replication_engine_entry)
            case "digest_entry":
                yield from self.digests.read(query.digest_entry)
            case None:
                raise invalid("the entity is empty")
            # A client that reads everything also asks for kinds that the program has none of.
            case kind if getattr(query, kind).ByteSize():
                raise unimplemented(kind)

    def _write_other(self, kind: int, entity: p4r.Entity) -> None:
        match entity.WhichOneof("entity"):
            case "packet_replication_engine_entry":
                self._replication.write(kind, entity.packet_replication_engine_entry)
            case "digest_entry":
                self.digests.write(kind, entity.digest_entry)
            case "counter_entry" | "direct_counter_entry" | "register_entry" if kind != MODIFY:
                raise invalid("counters and registers can only be modified")
            case "counter_entry":
                self._arrays.write_counter(entity.counter_entry)
            case "direct_counter_entry":
                message = entity.direct_counter_entry
                find(self.tables, message.table_entry.table_id, "table").write_counter(message)
            case "register_entry":
                self._arrays.write_register(entity.register_entry)
            case None:
                raise invalid("the entity is empty")
            case other:
                raise unimplemented(other)
