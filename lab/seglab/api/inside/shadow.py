"""Copies of the live switches that can say which tables a packet hits, as neither switch does while it forwards.

Each is the built-in pipeline with the entries that the live switch reports, fed the frames that reached that switch.
"""

from collections.abc import Iterator

from seglab.api.inside.names import Names
from seglab.api.records import Lookup
from seglab.controller.controller import Controller
from seglab.controller.pins import flow_of
from seglab.entries.entry import Entry, Match, Range, Ternary
from seglab.entries.p4runtime import DELETE, INSERT, Codec
from seglab.program.bmv2 import Compiled
from seglab.switches import pipeline
from seglab.switches.offline.builtin import OfflineBuiltin


class Shadow:
    def __init__(self, switch: str, program: Compiled, codec: Codec) -> None:
        self._switch, self._codec = switch, codec
        self._device = OfflineBuiltin(program.json, codec.p4info)
        self._held: dict[str, list[Entry]] = {}
        self.desired: object = None  # the controller's, when the entries were last read

    def follow(self, controller: Controller) -> None:
        """Read again what the controller has changed."""
        desired, pins = controller.desired, controller.pins.get(self._switch)
        tables = []
        if desired is not self.desired:
            tables = [name for name, table in self._codec.tables.items() if not table.is_const_table]
            defaults = [entry for entry in desired.classifier(self._switch) if entry.match is None]
            self._device.write(self._codec.inserts(defaults))
        elif pins and pins.verdicts != {flow_of(pin): pin.params[0][1] for pin in self._held["pins"]}:
            tables = ["pins"]
        updates = []
        for table in tables:
            old, new = self._held.get(table, []), controller.entries(self._switch, table)
            updates += [self._codec.update(DELETE, entry) for entry in set(old).difference(new)]
            updates += [self._codec.update(INSERT, entry) for entry in set(new).difference(old)]
            self._held[table] = new
        if updates:
            self._device.write(updates)
        self.desired = desired

    def trace(self, frame: bytes, port: int, now_us: int, names: Names) -> tuple[list[Lookup], list[tuple[int, bytes]]]:
        """The look-ups, and each port and frame that leaves."""
        trace = self._device.pipeline.trace(frame, port, now_us)
        self._device.pipeline.take_digests()
        # p4c also makes a table of each bare action.
        return [self._readable(one, names) for one in trace.lookups if one.table in self._codec.tables], trace.outputs

    def _readable(self, lookup: pipeline.Lookup, names: Names) -> Lookup:
        table = lookup.table
        matched = names.values(table, self._matches(table, lookup.entry)) if lookup.entry else None
        key, params = names.values(table, lookup.key.items()), names.values(table, lookup.params.items())
        return Lookup(table, key, matched, lookup.action, params)

    def _matches(self, table: str, entry: pipeline.Entry) -> Iterator[tuple[str, Match]]:
        """Wildcards are left out, as in P4Runtime."""
        widths = {field.name: field.bitwidth for field in self._codec.tables[table].match_fields}
        for field, match in zip(self._device.pipeline.tables[table].layout.key, entry.key, strict=True):
            every = (1 << widths[field.name]) - 1
            if isinstance(match, int):
                yield field.name, match
            elif field.kind == "range":
                if match != (0, every):
                    yield field.name, Range(*match)
            elif mask := every & ~(every >> match[1]) if field.kind == "lpm" else match[1] & every:
                yield field.name, match[0] if mask == every else Ternary(match[0], mask)
