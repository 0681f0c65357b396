"""A program's P4Info, arranged to turn table entries into the pipeline's terms and back."""

import json
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from finsy.proto import p4i, p4r

from seglab.switches.pipeline.program import Program
from seglab.switches.pipeline.tables import Entry, Key
from seglab.switches.runtime.agreement import reconcile
from seglab.switches.runtime.status import denied, invalid
from seglab.switches.runtime.values import ControllerHeader, find, to_bytes, to_number

INSERT, MODIFY, DELETE = p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE
# P4Runtime's highest priority wins and the pipeline's lowest. BMv2 turns them round in the same way.
_PRIORITY_PIVOT = 2**31 - 1


class Extras(NamedTuple):
    """What a client must read back as it wrote it, and the pipeline does not hold."""

    idle_timeout_ns: int = 0
    metadata: bytes = b""
    controller_metadata: int = 0


NO_EXTRAS = Extras()


class Change(NamedTuple):
    """A checked update of a table. An empty action name means that none was given."""

    table_id: int
    kind: int
    is_default: bool
    entry: Entry
    extras: Extras = NO_EXTRAS
    counter: tuple[int, int] | None = None  # packets, bytes


class _Field(NamedTuple):
    id: int
    name: str
    kind: str  # as FieldMatch names it
    bits: int
    wildcard: tuple[int, int] | None


class _Action(NamedTuple):
    id: int
    name: str
    scope: int
    params: list[tuple[int, str, int]]  # id, name, bits


class TableSchema:
    def __init__(self, table: p4i.Table, p4info: p4i.P4Info) -> None:
        self.id, self.name = table.preamble.id, table.preamble.name
        self.is_const, self.has_const_default = table.is_const_table, bool(table.const_default_action_id)
        self.has_timeouts = table.idle_timeout_behavior == p4i.Table.NOTIFY_CONTROL
        self.has_counter = any(counter.direct_table_id == self.id for counter in p4info.direct_counters)
        self.fields = [_field(field) for field in table.match_fields]
        self.needs_priority = any(field.kind in ("ternary", "range", "optional") for field in self.fields)
        self._places = {field.id: (place, *field[1:]) for place, field in enumerate(self.fields)}
        self._wildcards = [field.wildcard for field in self.fields]
        scopes = {reference.id: reference.scope for reference in table.action_refs}
        self.actions = {
            action.preamble.name: _Action(
                action.preamble.id,
                action.preamble.name,
                scopes[action.preamble.id],
                [(param.id, param.name, param.bitwidth) for param in action.params],
            )
            for action in p4info.actions
            if action.preamble.id in scopes
        }
        self._actions_by_id = {action.id: action for action in self.actions.values()}

    def change(self, kind: int, message: p4r.TableEntry) -> Change:
        is_default = message.is_default_action
        if is_default:
            if kind != MODIFY or message.match or message.priority or message.idle_timeout_ns:
                raise invalid("a default entry can only be modified, and has no match, priority or idle timeout")
            if self.has_const_default:
                raise denied(f"the default action of {self.name} is constant")
            key: Key = ()
            priority = 0
        else:
            if self.is_const and (kind != MODIFY or message.HasField("action")):
                raise denied(f"the entries of {self.name} are constant")
            key, priority = self.identify(message)
        if kind == DELETE:
            return Change(self.id, kind, False, Entry(key, "", (), priority))
        if message.is_const or message.HasField("time_since_last_hit"):
            raise invalid("is_const and time_since_last_hit cannot be written")
        if message.HasField("meter_config") or message.HasField("meter_counter_data"):
            raise invalid(f"{self.name} has no direct meter")
        timeout = message.idle_timeout_ns
        if timeout < 0 or (timeout and not self.has_timeouts):
            raise invalid(f"{self.name} does not support an idle timeout of {timeout} ns")
        counter = None
        if message.HasField("counter_data"):
            if not self.has_counter or is_default:
                raise invalid(f"this entry of {self.name} has no direct counter")
            counter = counts(message.counter_data)
        name, params = self._action(message, is_default) if kind == INSERT or message.HasField("action") else ("", ())
        extras = Extras(timeout, message.metadata, message.controller_metadata)
        entry = Entry(key, name, params, priority, -(-timeout // 1_000))
        return Change(self.id, kind, is_default, entry, NO_EXTRAS if extras == NO_EXTRAS else extras, counter)

    def identify(self, message: p4r.TableEntry) -> tuple[Key, int]:
        """The entry's key and priority in the pipeline."""
        priority = message.priority
        if priority <= 0 if self.needs_priority else priority != 0:
            raise invalid(f"entries of {self.name} need a priority {'above' if self.needs_priority else 'of'} 0")
        return self.key(message.match), _PRIORITY_PIVOT - priority if priority else 0

    def key(self, matches: Iterable[p4r.FieldMatch]) -> Key:
        if not self.fields:
            raise invalid(f"{self.name} has no key, so it has only a default entry")
        key: list[Any] = self._wildcards.copy()
        for match in matches:
            if match.field_id not in self._places:
                raise invalid(f"{self.name} has no match field with the id {match.field_id}")
            place, name, kind, bits, wildcard = self._places[match.field_id]
            if key[place] is not wildcard or match.WhichOneof("field_match_type") != kind:
                raise invalid(f"{name} needs one match, of the kind {kind}")
            key[place] = _match(match, kind, bits, name)
            if key[place] == wildcard:
                raise invalid(f"{name} matches everything, so it must be left out")
        if None in key:
            raise invalid(f"{self.fields[key.index(None)].name} is matched exactly, so it cannot be left out")
        return tuple(key)

    def fill_key(self, message: p4r.TableEntry, entry: Entry) -> None:
        message.table_id = self.id
        if self.needs_priority:
            message.priority = _PRIORITY_PIVOT - entry.priority
        for field, item in zip(self.fields, entry.key, strict=True):
            if item == field.wildcard:
                continue
            match = message.match.add(field_id=field.id)
            if isinstance(item, int):
                match.exact.value = to_bytes(item)
            elif field.kind == "lpm":
                match.lpm.value, match.lpm.prefix_len = to_bytes(item[0]), item[1]
            elif field.kind == "ternary":
                match.ternary.value, match.ternary.mask = map(to_bytes, item)
            elif field.kind == "range":
                match.range.low, match.range.high = map(to_bytes, item)
            else:
                match.optional.value = to_bytes(item[0])

    def fill_action(self, message: p4r.TableEntry, name: str, params: tuple[int, ...]) -> None:
        action = self.actions[name]
        message.action.action.action_id = action.id
        for (param_id, _, _), value in zip(action.params, params, strict=True):
            message.action.action.params.add(param_id=param_id, value=to_bytes(value))

    def _action(self, message: p4r.TableEntry, is_default: bool) -> tuple[str, tuple[int, ...]]:
        call = message.action.action
        action = self._actions_by_id.get(call.action_id)
        if action is None:
            raise invalid(f"the entry needs one of the actions of {self.name}")
        if action.scope == (p4i.ActionRef.TABLE_ONLY if is_default else p4i.ActionRef.DEFAULT_ONLY):
            raise denied(f"{action.name} {'cannot' if is_default else 'can only'} be the default action")
        params = call.params
        if len(params) != len(action.params):
            raise invalid(f"{action.name} takes {len(action.params)} parameters, not {len(params)}")
        given = {param.param_id: param.value for param in params}
        return action.name, tuple(
            [to_number(given.get(number, b""), bits, name) for number, name, bits in action.params]
        )


class Schema:
    """One for each program, shared by the switches that run it. Raises Failure if the program cannot be run."""

    def __init__(self, bmv2_json: bytes, p4info: bytes) -> None:
        self.program = load_program(bmv2_json)
        self.p4info = p4i.P4Info.FromString(p4info)
        reconcile(self.p4info, json.loads(bmv2_json))
        self.tables = {table.preamble.id: TableSchema(table, self.p4info) for table in self.p4info.tables}
        self.packet_in = ControllerHeader(self.p4info, "packet_in")
        self.packet_out = ControllerHeader(self.p4info, "packet_out")
        # A lab's switches mostly get the same entries, which are then decoded once.
        self.change = lru_cache(maxsize=16_384)(self._change)

    def _change(self, update: bytes) -> Change | None:
        """None if the serialised update is not of a table entry."""
        message = p4r.Update.FromString(update)
        kind, entity = message.type, message.entity
        if kind not in (INSERT, MODIFY, DELETE):
            raise invalid("the update's type is missing")
        if not entity.HasField("table_entry"):
            return None
        entry = entity.table_entry
        return find(self.tables, entry.table_id, "table").change(kind, entry)


load_program = lru_cache(maxsize=4)(Program)
load_schema = lru_cache(maxsize=4)(Schema)


def counts(data: p4r.CounterData) -> tuple[int, int]:
    if data.packet_count < 0 or data.byte_count < 0:
        raise invalid("a count cannot be negative")
    return data.packet_count, data.byte_count


def _field(field: p4i.MatchField) -> _Field:
    kind = p4i.MatchField.MatchType.Name(field.match_type).lower()
    wildcard = None if kind == "exact" else (0, (1 << field.bitwidth) - 1 if kind == "range" else 0)
    return _Field(field.id, field.name, kind, field.bitwidth, wildcard)


def _match(match: p4r.FieldMatch, kind: str, bits: int, name: str) -> int | tuple[int, int]:
    if kind == "exact":
        return to_number(match.exact.value, bits, name)
    if kind == "optional":
        return to_number(match.optional.value, bits, name), (1 << bits) - 1
    if kind == "range":
        span = match.range
        low, high = to_number(span.low, bits, name), to_number(span.high, bits, name)
        if low > high:
            raise invalid(f"the range of {name} ends before it starts")
        return low, high
    if kind == "ternary":
        ternary = match.ternary
        value, mask = to_number(ternary.value, bits, name), to_number(ternary.mask, bits, name)
        if value & ~mask:
            raise invalid(f"the value of {name} has bits outside its mask")
        return value, mask
    value, length = to_number(match.lpm.value, bits, name), match.lpm.prefix_len
    if not 0 <= length <= bits or value & (1 << bits - length) - 1:
        raise invalid(f"the value of {name} is not a prefix of length {length}")
    return value, length
