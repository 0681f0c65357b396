"""Writing and reading one switch's table."""

from collections.abc import Iterator

from finsy.proto import p4r
from grpc import StatusCode

from seglab.switches.pipeline.tables import DuplicateEntry, Entry, Key, Table, TableFull
from seglab.switches.runtime.schema import DELETE, INSERT, NO_EXTRAS, Change, Extras, TableSchema, counts
from seglab.switches.runtime.status import Refused, already_exists, invalid, not_found


class TableState:
    def __init__(self, schema: TableSchema, table: Table) -> None:
        self.schema, self._table = schema, table
        self._extras: dict[tuple[Key, int], Extras] = {}
        self._default_extras = NO_EXTRAS
        self._counts: dict[tuple[Key, int], tuple[int, int]] = {}
        self.reported_idle: set[tuple[Key, int]] = set()

    def write(self, change: Change) -> None:
        _, kind, is_default, entry, extras, counter = change
        if is_default:
            self._table.set_default(entry.action or None, entry.params)
            self._default_extras = extras if entry.action else NO_EXTRAS
            return
        identity = entry.key, entry.priority
        if kind == INSERT:
            try:
                self._table.insert(entry)
            except DuplicateEntry:
                raise already_exists(f"{self.schema.name} already has this entry") from None
            except TableFull:
                raise Refused(StatusCode.RESOURCE_EXHAUSTED, f"{self.schema.name} is full") from None
        else:
            old = self._existing(identity)
            if kind == DELETE:
                self._table.delete(*identity)
                self._counts.pop(identity, None)
            elif not self.schema.is_const:
                self._table.modify(entry if entry.action else entry._replace(action=old.action, params=old.params))
            self._extras.pop(identity, None)
            self.reported_idle.discard(identity)
        if extras is not NO_EXTRAS:
            self._extras[identity] = extras
        if counter is not None:
            self._counts[identity] = counter

    def store_counts(self) -> None:
        """Call this after the commit, which clears a new entry's counter."""
        while self._counts:
            identity, counter = self._counts.popitem()
            self._table.counter(*identity)[:] = counter

    def read(self, query: p4r.TableEntry, now_us: int) -> Iterator[p4r.Entity]:
        with_age = query.HasField("time_since_last_hit")
        if with_age and (query.is_default_action or (query.table_id and not self.schema.has_timeouts)):
            raise invalid(f"this entry of {self.schema.name} has no idle timeout")
        if query.is_default_action:
            yield self._read_default(query)
            return
        action_id = query.action.action.action_id
        for entry in self._candidates(query):
            entity = p4r.Entity()
            message = entity.table_entry
            self._describe(message, entry)
            self.schema.fill_action(message, entry.action, entry.params)
            message.is_const = self.schema.is_const
            if (
                action_id not in (0, message.action.action.action_id)
                or query.priority not in (0, message.priority)
                or query.metadata not in (b"", message.metadata)
                or query.controller_metadata not in (0, message.controller_metadata)
            ):
                continue
            if with_age and self.schema.has_timeouts:
                age = now_us - self._table.last_hit(entry.key, entry.priority)
                message.time_since_last_hit.elapsed_ns = max(0, age) * 1_000
            if self.schema.has_counter and query.HasField("counter_data"):
                self._fill_counter(message.counter_data, entry)
            yield entity

    def write_counter(self, message: p4r.DirectCounterEntry) -> None:
        self._need_counter(message)
        entry = self._existing(self.schema.identify(message.table_entry))
        if message.HasField("data"):
            self._counts[entry.key, entry.priority] = counts(message.data)

    def read_counters(self, query: p4r.DirectCounterEntry) -> Iterator[p4r.Entity]:
        self._need_counter(query)
        entries = self._candidates(query.table_entry)
        if query.table_entry.match and not entries:
            raise not_found(f"{self.schema.name} has no such entry")
        for entry in entries:
            entity = p4r.Entity()
            self.schema.fill_key(entity.direct_counter_entry.table_entry, entry)
            self._fill_counter(entity.direct_counter_entry.data, entry)
            yield entity

    def newly_idle(self, now_us: int) -> Iterator[p4r.TableEntry]:
        """An entry is reported once, and again only after a packet or a write has touched it."""
        if not self._extras:  # no entry has a timeout
            return
        idle = {(entry.key, entry.priority): entry for entry in self._table.idle(now_us)}
        reported, self.reported_idle = self.reported_idle, set(idle)
        for identity, entry in idle.items():
            if identity not in reported:
                message = p4r.TableEntry()
                self._describe(message, entry)
                yield message

    def _candidates(self, query: p4r.TableEntry) -> list[Entry]:
        if not query.match:
            return list(self._table.entries.values())
        entry = self._table.entries.get(self.schema.identify(query))
        return [entry] if entry else []

    def _read_default(self, query: p4r.TableEntry) -> p4r.Entity:
        if query.match or query.priority:
            raise invalid("a default entry has no match or priority")
        message = p4r.TableEntry(table_id=self.schema.id, is_default_action=True, **self._default_extras._asdict())
        if self._table.default is not None:
            self.schema.fill_action(message, *self._table.default)
        return p4r.Entity(table_entry=message)

    def _describe(self, message: p4r.TableEntry, entry: Entry) -> None:
        self.schema.fill_key(message, entry)
        if extras := self._extras.get((entry.key, entry.priority)):
            message.idle_timeout_ns, message.metadata, message.controller_metadata = extras

    def _existing(self, identity: tuple[Key, int]) -> Entry:
        entry = self._table.entries.get(identity)
        if entry is None:
            raise not_found(f"{self.schema.name} has no such entry")
        return entry

    def _need_counter(self, message: p4r.DirectCounterEntry) -> None:
        if not self.schema.has_counter or message.table_entry.is_default_action:
            raise invalid(f"this entry of {self.schema.name} has no direct counter")

    def _fill_counter(self, data: p4r.CounterData, entry: Entry) -> None:
        data.packet_count, data.byte_count = self._table.counter(entry.key, entry.priority).tolist()
