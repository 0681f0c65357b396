"""Entries as P4Runtime messages, and back."""

from collections.abc import Iterable
from typing import Any

from finsy.proto import p4i, p4r

from seglab.entries.entry import Entry, Match, Range, Ternary
from seglab.errors import BadInput

INSERT, MODIFY, DELETE = p4r.Update.INSERT, p4r.Update.MODIFY, p4r.Update.DELETE
TOP_PRIORITY = 1 << 20  # in P4Runtime the highest priority wins
_EXACT, _TERNARY, _RANGE = p4i.MatchField.EXACT, p4i.MatchField.TERNARY, p4i.MatchField.RANGE


class Codec:
    def __init__(self, p4info: Any) -> None:
        self.p4info = p4info
        self.tables = {table.preamble.name: table for table in p4info.tables}
        self._actions = {action.preamble.name: action for action in p4info.actions}
        self._by_id = {one.preamble.id: one for one in (*p4info.tables, *p4info.actions)}
        self._fields = {
            name: {field.name: (field.id, field.match_type, (1 << field.bitwidth) - 1) for field in table.match_fields}
            for name, table in self.tables.items()
        }
        self.keys = {
            name: {
                one.name: (p4i.MatchField.MatchType.Name(one.match_type).lower(), one.bitwidth)
                for one in table.match_fields
            }
            for name, table in self.tables.items()
        }
        self._params = {name: {one.name: one.id for one in action.params} for name, action in self._actions.items()}
        self._ranked = {
            name for name, own in self._fields.items() if any(one[1] in (_TERNARY, _RANGE) for one in own.values())
        }

    def inserts(self, entries: Iterable[Entry]) -> list[Any]:
        return [self.update(INSERT, entry) for entry in entries]

    def update(self, kind: Any, entry: Entry) -> Any:
        update = p4r.Update(type=kind if entry.match is not None else MODIFY)
        message = update.entity.table_entry
        try:
            message.table_id = self.tables[entry.table].preamble.id
            fields = self._fields[entry.table]
            for name, match in entry.match or ():
                _encode_match(message, *fields[name], match)
            if kind != DELETE:
                action, params = message.action.action, self._params[entry.action]
                action.action_id = self._actions[entry.action].preamble.id
                for name, value in entry.params:
                    action.params.add(param_id=params[name], value=_bytes(value))
        except KeyError as error:
            raise BadInput(f"the P4 program has no {error.args[0]}, which the lab needs for {entry}") from error
        if entry.match is None:
            message.is_default_action = True
        elif entry.table in self._ranked:
            message.priority = TOP_PRIORITY - entry.rank
        return update

    def decode(self, message: Any) -> Entry:
        table, action = self._by_id[message.table_id], self._by_id[message.action.action.action_id]
        fields = {field.id: field for field in table.match_fields}
        params = {param.id: param.name for param in action.params}
        matches = [
            (fields[one.field_id], _decode_match(one, fields[one.field_id].bitwidth))
            for one in sorted(message.match, key=lambda one: one.field_id)
        ]
        # BMv2 spells out a range that matches anything.
        named = tuple((field.name, match) for field, match in matches if match != Range(0, (1 << field.bitwidth) - 1))
        return Entry(
            table.preamble.name,
            None if message.is_default_action else named,
            action.preamble.name,
            tuple((params[one.param_id], number(one.value)) for one in message.action.action.params),
            TOP_PRIORITY - message.priority if message.priority else 0,
        )


def number(value: bytes) -> int:
    return int.from_bytes(value, "big")


def _bytes(value: int) -> bytes:
    return value.to_bytes((value.bit_length() + 7) // 8 or 1, "big")


def _encode_match(message: Any, field_id: int, kind: int, every: int, match: Match) -> None:
    """P4Runtime wants a field that matches anything left out."""
    if isinstance(match, int):
        if kind == _EXACT:
            message.match.add(field_id=field_id).exact.value = _bytes(match)
            return
        match = Range(match, match) if kind == _RANGE else Ternary(match, every)
    if isinstance(match, Ternary) and match.mask:
        ternary = message.match.add(field_id=field_id).ternary
        ternary.value, ternary.mask = _bytes(match.value), _bytes(match.mask)
    elif isinstance(match, Range) and (match.low > 0 or match.high < every):
        bounds = message.match.add(field_id=field_id).range
        # At full width, or BMv2 takes 0..255 for a range that matches anything.
        bounds.low, bounds.high = match.low.to_bytes(len(_bytes(every)), "big"), _bytes(match.high)


def _decode_match(match: Any, width: int) -> Match:
    match match.WhichOneof("field_match_type"):
        case "range":
            return Range(number(match.range.low), number(match.range.high))
        case "ternary":
            value, mask = number(match.ternary.value), number(match.ternary.mask)
            return value if mask == (1 << width) - 1 else Ternary(value, mask)
        case "lpm":
            return Ternary(number(match.lpm.value), (1 << width) - (1 << width - match.lpm.prefix_len))
        case kind:
            return number(getattr(match, kind).value)
