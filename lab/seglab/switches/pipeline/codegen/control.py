"""Ingress and egress: graphs of tables and conditions."""

from collections.abc import Sequence

from seglab.switches.pipeline.codegen.actions import GREEN, run_action
from seglab.switches.pipeline.codegen.code import Int
from seglab.switches.pipeline.codegen.expressions import Expressions
from seglab.switches.pipeline.codegen.lookups import look_up
from seglab.switches.pipeline.codegen.packet import Packet
from seglab.switches.pipeline.layout import TRACE_RECORDS, Action, KeyField, TableLayout, size_of


class Control:
    def __init__(self, packet: Packet, name: str, tracing: bool) -> None:
        self.packet, self.code, self.layout, self.tracing = packet, packet.code, packet.layout, tracing
        self.source = {pipeline["name"]: pipeline for pipeline in self.layout.source["pipelines"]}[name]
        self.bodies = {action["id"]: action["primitives"] for action in self.layout.source["actions"]}
        self.end = self.code.block()
        nodes = [*self.source["tables"], *self.source["conditionals"]]
        self.blocks = {None: self.end} | {node["name"]: self.code.block() for node in nodes}

    def run(self) -> None:
        code = self.code
        self.packet.exited.set(0)
        code.goto(self.blocks[self.source["init_table"]])
        for condition in self.source["conditionals"]:
            code.at(self.blocks[condition["name"]])
            code.goto_if(Expressions(self.packet).truth(condition["expression"]), self.blocks[condition["true_next"]])
            code.goto(self.blocks[condition["false_next"]])
        for table in self.source["tables"]:
            code.at(self.blocks[table["name"]])
            self._apply(self.layout.tables[table["name"]])
        code.at(self.end)

    def _apply(self, table: TableLayout) -> None:
        code, state = self.code, self.packet.state
        default = table.source.get("default_entry", {})
        fixed = None
        if default.get("action_const") and default.get("action_entry_const"):
            fixed = next(action for action in table.actions if action.id == default["action_id"])

        key = [self._key(field) for field in table.key]
        number = look_up(state, table, key)
        hit = number.differs(0)
        if self.tracing and (key or not fixed):  # p4c wraps plain statements in tables that are neither
            self._record(table, number, key)
        if fixed and not key:
            values = zip(default["action_data"], fixed.params, strict=True)
            self._call(table, fixed, [code.const(int(value, 16), param.bits) for value, param in values], hit)
            return

        row = state + table.rows + number * table.row_size
        self._note_hit(table, row, hit)
        call = row + table.call_at
        cases = {action.code: code.block() for action in table.actions}
        no_action = code.block()
        code.switch(code.load(call, 16), cases, no_action)
        for action in table.actions:
            code.at(cases[action.code])
            params = [code.load(call + p.offset, 8 * size_of(p.bits)).to(p.bits) for p in action.params]
            self._call(table, action, params, hit)
        code.at(no_action)
        if default:
            code.builder.unreachable()
        else:
            code.goto(self.blocks[table.source["next_tables"].get("__MISS__", table.source["base_default_next"])])

    def _key(self, field: KeyField) -> Int:
        """A field of an invalid header matches as 0."""
        source = self.packet.fixed(field.target)
        return source.header.is_valid().select(source.value.get() & field.mask, 0)

    def _note_hit(self, table: TableLayout, row: Int, hit: Int) -> None:
        with self.code.when(hit):
            if table.last_hit_at is not None:
                self.code.store(row + table.last_hit_at, self.packet.now.get())
            if table.counter_at is not None:
                self.packet.count(row + table.counter_at)
            for meter in self.layout.source.get("meter_arrays", ()):
                if meter.get("is_direct") and meter["binding"] == table.name:
                    self.packet.fixed(meter["result_target"]).value.set(GREEN)

    def _call(self, table: TableLayout, action: Action, params: Sequence[Int], hit: Int) -> None:
        code, following, body = self.code, table.source["next_tables"], self.bodies[action.id]
        run_action(self.packet, body, params)
        if any(primitive["op"] == "exit" for primitive in body):
            code.goto_if(self.packet.exited.get(), self.end)
        if "__HIT__" in following:
            code.goto_if(hit, self.blocks[following["__HIT__"]])
        code.goto(self.blocks[following["__MISS__" if "__MISS__" in following else action.name]])

    def _record(self, table: TableLayout, number: Int, key: Sequence[Int]) -> None:
        code, layout, state = self.code, self.layout, self.packet.state
        count = code.load(state + layout.traced)
        with code.when(count < TRACE_RECORDS):
            record = state + layout.trace + count * layout.trace_size
            parts = [*key[::-1], number, code.const(list(layout.tables).index(table.name))]
            code.store(record, code.concatenate(parts).to(8 * layout.trace_size))
            code.increase(state + layout.traced, 1)
