"""Random entries and random frames through the lab's program: both switches must give the same bytes."""

import os
import random
import struct
from collections import defaultdict
from contextlib import closing

import numpy as np
import pytest
from finsy.proto import p4i, p4r

from seglab.program.bmv2 import compiled
from seglab.switches.base import CPU_PORT
from seglab.switches.offline import open_switch
from seglab.switches.runtime.values import to_bytes
from switch_rig import DELETE, INSERT, KINDS, MODIFY, Controller, match, needs_bmv2, running

SEALED = True
SEEDS = range(int(os.environ.get("SEGLAB_DIFFERENTIAL_SEEDS", "2")))
PORTS = [1, 2, 3, 4, CPU_PORT]
WIDTH = 96
ROUNDS, FRAMES, TRACED = 8, 1_500, 300


def with_checksum(header):
    total = sum(struct.unpack(f">{len(header) // 2}H", header))
    return header[:10] + (-total % 0xFFFF).to_bytes(2, "big") + header[12:]


class Traffic:
    """Flows long and short, between few addresses, with one frame in five malformed or of another kind."""

    def __init__(self, rng):
        self.rng, self.now = rng, rng.getrandbits(32)
        self.addresses = [rng.randbytes(4) for _ in range(10)]
        self.ports = [0, 53, 443, 65_535, *(rng.getrandbits(16) for _ in range(30))]
        self.lengths = [40, 52, 1_500, 1_501, 65_535, *(rng.randrange(40, 1_500) for _ in range(3))]
        self.flows = [self._flow() for _ in range(40)]

    def batch(self, count):
        rng = self.rng
        frames = [self._frame() for _ in range(count)]
        # Mostly quick; sometimes a pause past the slot timer, or one that wraps the program's clock.
        gaps = rng.choices([0, 50, 3_000, 400_000, 600_000_000], [100, 100, 100, 3, 0.3], k=count)
        times = self.now + np.cumsum(gaps)
        self.now = int(times[-1])
        rows = np.frombuffer(b"".join(data.ljust(WIDTH, b"\0") for data in frames), np.uint8).reshape(count, WIDTH)
        return rows, np.array([len(data) for data in frames]), np.array(rng.choices(PORTS, k=count)), times

    def _flow(self):
        ends = [(self.rng.choice(self.addresses), self.rng.choice(self.ports)) for _ in range(2)]
        return self.rng.choice([6, 17]), ends

    def _frame(self):
        rng = self.rng
        if rng.random() < 0.02:
            self.flows[rng.randrange(len(self.flows))] = self._flow()
        protocol, ends = rng.choice(self.flows)
        (source, source_port), (target, target_port) = rng.sample(ends, 2)
        fields = {"version": 0x45, "tos": rng.getrandbits(8), "length": rng.choice(self.lengths), "id": 7}
        fields |= {"fragment": rng.choice([0, 0x4000]), "ttl": 64, "protocol": protocol}
        fault = rng.choice(["field", "cut", "flip", "arp", "probe", "noise"]) if rng.random() < 0.2 else None
        if fault == "field":
            fields[rng.choice(list(fields))] = rng.choice([0, 1, 2, 19, 20, 27, 28, 39, 0x46, 0x65, 255])
        ip = with_checksum(struct.pack(">BBHHHBBH", *fields.values(), 0) + source + target)
        flags = rng.choices([0x10, 0x02, 0x12, rng.getrandbits(8)], [200, 1, 2, 2])
        transport = struct.pack(">HH", source_port, target_port) + rng.randbytes(9) + bytes(flags) + rng.randbytes(6)
        body = {
            "arp": b"\x08\x06" + rng.randbytes(24) + target,
            "probe": b"\x88\xb5" + rng.choice(PORTS).to_bytes(2, "big"),
            "noise": rng.choice([b"\x08\x00", b"\x86\xdd", b"\x81\x00", b""]) + rng.randbytes(40),
        }.get(fault, b"\x08\x00" + ip + transport)
        data = bytearray(rng.randbytes(12) + body + rng.randbytes(rng.randrange(WIDTH - 54)))
        if fault == "flip":
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        return bytes(data[: rng.randrange(1, 55)] if fault == "cut" else data)


class Entries:
    """Random changes to every table in the P4Info. Keys lie around those that packets were seen to look up."""

    def __init__(self, rng, p4info):
        self.rng = rng
        self.tables = {table.preamble.name: table for table in p4info.tables if not table.is_const_table}
        self.actions = {action.preamble.id: action for action in p4info.actions}
        self.installed = defaultdict(dict)
        self.round = 0
        self.hit = set()  # names of tables
        self.priorities = iter(rng.sample(range(1, 2**31), 20_000))  # a tie is the switch's own choice

    def watch(self, scout, batch):
        """The keys that each table is asked for."""
        seen = defaultdict(list)
        for data, length, port, time in zip(*batch, strict=True):
            for lookup in scout.pipeline.trace(data[:length].tobytes(), int(port), int(time)).lookups:
                seen[lookup.table].append(list(lookup.key.values()))
                self.hit |= {lookup.table} if lookup.entry else set()
        return seen

    def changes(self, seen):
        self.round += 1
        for name, table in self.tables.items():
            installed = self.installed[name]
            # Seldom, since a new default changes the keys that later tables see.
            if not table.const_default_action_id and self.round % 4 == 1:
                yield self._update(MODIFY, table, p4r.TableEntry(is_default_action=True))
            for identity in self.rng.sample(list(installed), len(installed) // 8):
                kind = self.rng.choice([MODIFY, DELETE])
                yield self._update(kind, table, installed.pop(identity) if kind == DELETE else installed[identity])
            for key in self.rng.sample(seen[name], min(len(seen[name]), 30)) if table.match_fields else ():
                matches = [self._match(field, value) for field, value in zip(table.match_fields, key, strict=True)]
                entry = p4r.TableEntry(match=[one for one in matches if one])
                if any(field.match_type not in (field.EXACT, field.LPM) for field in table.match_fields):
                    entry.priority = next(self.priorities)
                if len(installed) < table.size and installed.setdefault(entry.SerializeToString(), entry) is entry:
                    yield self._update(INSERT, table, entry)

    def _update(self, kind, table, key):
        update = p4r.Update(type=kind, entity={"table_entry": key})
        entry = update.entity.table_entry
        entry.table_id = table.preamble.id
        barred = p4i.ActionRef.TABLE_ONLY if entry.is_default_action else p4i.ActionRef.DEFAULT_ONLY
        actions = [self.actions[one.id] for one in table.action_refs if one.scope != barred]
        action = self.rng.choices(actions, [0.1 if one.preamble.name == "discard" else 1 for one in actions])[0]
        entry.action.action.action_id = action.preamble.id
        for param in action.params:
            bits = self.rng.choice([min(2, param.bitwidth), min(10, param.bitwidth), param.bitwidth])
            value = self.rng.choice(PORTS) if param.name == "port" else self.rng.getrandbits(bits)
            entry.action.action.params.add(param_id=param.id, value=to_bytes(value))
        return update

    def _match(self, field, value):
        rng, bits = self.rng, field.bitwidth
        top = (1 << bits) - 1
        if field.match_type == field.EXACT:
            return match(field.id, "exact", value=value)
        if field.match_type == field.RANGE:
            below, above = (rng.getrandbits(rng.choice([0, bits // 2, bits])) for _ in range(2))
            low, high = max(0, value - below), min(top, value + above)
            # BMv2 takes the field's width from `low`, and would refuse the shortest form of 0 to 255 as a wildcard.
            bounds = {"low": low.to_bytes((bits + 7) // 8, "big"), "high": to_bytes(high)}
            return (low, high) != (0, top) and p4r.FieldMatch(field_id=field.id, range=bounds)
        assert field.match_type == field.TERNARY
        mask = rng.choice([top, rng.getrandbits(bits), top >> rng.randrange(bits + 1) ^ top])
        return mask and match(field.id, "ternary", value=value & mask, mask=mask)


def departures(out):
    columns = out.sources.tolist(), out.ports.tolist(), out.lengths.tolist(), out.data
    return [
        (row, port, data[:size].tobytes().hex())
        for row, port, size, data in zip(*columns, strict=True)
        if port in PORTS
    ]


@needs_bmv2
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("table", ["tcam", "sram"])
def test_both_switches_give_the_same_bytes(table, seed):
    rng = random.Random(f"{table} {seed}")
    program = compiled(table)
    bmv2_json, p4info = program.json, program.p4info
    traffic, entries = Traffic(rng), Entries(rng, p4info)
    delivered = 0
    with (
        open_switch("bmv2", bmv2_json, p4info, ports=PORTS) as reference,
        open_switch("builtin", bmv2_json, p4info) as builtin,
        open_switch("builtin", bmv2_json, p4info) as scout,
    ):
        for _ in range(ROUNDS):
            batch = traffic.batch(FRAMES)
            expected = departures(reference.process(*batch))
            assert departures(builtin.process(*batch)) == expected
            delivered += len(expected)
            scout.process(*(column[:-TRACED] for column in batch))
            updates = list(entries.changes(entries.watch(scout, [column[-TRACED:] for column in batch])))
            for switch in reference, builtin, scout:
                switch.write(updates)
    # The comparison means something only if frames got through, by way of every table.
    assert delivered > FRAMES / 2
    assert {name for name, one in entries.tables.items() if one.match_fields} - entries.hit <= {"runs4"}


@pytest.mark.parametrize("kind", KINDS)
def test_live_switch_gives_the_bytes_of_the_offline_one(kind, tmp_path):
    """Here BMv2 runs p4c's output as it is, on its own clock. So the settings stay those that ignore pauses."""
    rng = random.Random("live")
    program = compiled()
    bmv2_json, p4info = program.json, program.p4info
    traffic, entries = Traffic(rng), Entries(rng, p4info)
    del entries.tables["settings"], entries.tables["ports"]
    writes = []
    with open_switch("builtin", bmv2_json, p4info) as scout:
        for _ in range(ROUNDS):
            writes.append(list(entries.changes(entries.watch(scout, traffic.batch(TRACED)))))
            scout.write(writes[-1])
    rows, lengths, _, _ = traffic.batch(FRAMES)
    frames = [data[:length].tobytes() for data, length in zip(rows, lengths, strict=True) if length >= 14]
    delivered = 0
    with (
        open_switch("builtin", bmv2_json, p4info) as offline,
        running(kind, tmp_path) as (switches, [hosts]),
        closing(Controller(switches.address("s1"), 1)) as controller,
    ):
        assert controller.configure(p4info=p4info, p4_device_config=bmv2_json) == "OK"
        for updates in writes:
            offline.write(updates)
            assert controller.call("Write", p4r.WriteRequest(updates=updates, **controller.identity)) == "OK"
        for frame in frames:
            hosts[1].send(frame)
            for port, expected in offline.pipeline.send(frame, 1):
                if port in hosts:
                    assert hosts[port].receive() == expected
                    delivered += 1
        assert [host.waiting() for host in hosts.values()] == [[], [], []]
    assert delivered > FRAMES / 10
