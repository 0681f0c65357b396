"""`format=vectors`: the frames that enter each port, and those that the compiled P4 sends out for them."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from seglab.console import progress
from seglab.controller.desired import Desired
from seglab.entries.p4runtime import Codec
from seglab.errors import BadInput
from seglab.export.ports import PortMap
from seglab.limits import FLOW_SLOTS, SERVICES
from seglab.program.bmv2 import Compiled
from seglab.replay import timetable
from seglab.replay.arrays import WIDTH, batches
from seglab.replay.packets import identify, index_flows, read_stamp
from seglab.replay.pcap import PcapFiles
from seglab.replay.plan import Plan, address_flows, spread_hosts
from seglab.replay.recording import DELIVERED, Recording
from seglab.replay.slots import flow_slots
from seglab.results.files import flow_rows, named
from seglab.results.outcome import Outcome, Scored
from seglab.results.stamps import DECIDERS, read_stamps
from seglab.switches.offline import open_switch
from seglab.traces.arrays import to_arrow
from seglab.traces.csv_text import write_csv

MAX_FLOWS = FLOW_SLOTS // 4
GAP_US = 5_000  # within a flow: room for the jitter of whatever plays the ports
PACKETS_A_SECOND = 2_000
ROUNDS = 256

HOP = np.dtype(
    [
        *((name, "i8") for name in ("time_us", "switch", "in_port", "out_port", "length", "flow", "packet", "stamp")),
        *((name, "u1", (WIDTH,)) for name in ("sent", "expected")),
    ]
)


def write_vectors(
    folder: Path, scored: Scored, desired: Desired, program: Compiled, ports: Mapping[str, PortMap], seed: int
) -> None:
    plan, switches = _plan(scored, desired, seed), desired.topology.switches
    hops = np.fromiter(_hops(plan, desired, program), HOP)
    for number, switch in enumerate(switches):
        (folder / switch).mkdir(exist_ok=True)
        real = np.zeros(max(ports[switch]) + 1, np.int64)
        real[list(ports[switch])] = list(ports[switch].values())
        own, numbers = (
            hops["switch"] == number,
            sorted(real[link.port] for link in desired.topology.ports[switch].values()),
        )
        for side, frames, name in (("in_port", "sent", "in"), ("out_port", "expected", "expected")):
            hops[side][own] = real[hops[side][own]]
            files = PcapFiles([folder / switch / f"port{port}-{name}.pcap" for port in numbers])
            files.append(
                hops[frames][own], hops["length"][own], np.searchsorted(numbers, hops[side][own]), hops["time_us"][own]
            )

    stamps = np.zeros(len(plan.lengths), np.int64)
    stamps[plan.flows["first"][hops["flow"]] + hops["packet"]] = hops["stamp"] | DELIVERED
    outcome = Outcome(
        scored=scored, recording=Recording(plan=plan, stamps=stamps, seconds=0), switch="builtin", startup_seconds=0
    )
    write_csv(flow_rows(outcome), folder / "flows.csv")
    said = read_stamps(np.ascontiguousarray(hops["stamp"]))
    columns = {name: to_arrow(hops[name]) for name in ("time_us", "in_port", "out_port", "length")} | {
        "flow": to_arrow(scored.rows[hops["flow"]]),
        "packet": to_arrow(hops["packet"] + 1),
        "predicted": named(said["predicted"], scored.model.classes),
        "service": named(said["service"], SERVICES),
        "decided_by": named(said["decided_by"], DECIDERS),
    }
    write_csv(pa.table({"switch": named(hops["switch"], switches), **columns}), folder / "packets.csv")


def _plan(scored: Scored, desired: Desired, seed: int) -> Plan:
    """No two flows share a slot, and none pauses. So the verdicts do not depend on the pace at which it is played."""
    table, random = scored.flows, np.random.default_rng(seed)
    if len(table) > MAX_FLOWS:
        raise BadInput(f"vectors hold at most {MAX_FLOWS:,} flows, and this trace has {len(table):,}")
    rows, hosts = np.arange(len(table)), spread_hosts(desired.topology, len(table), random)
    flows = address_flows(table, rows, hosts, desired.plan, 0)
    for round_number in range(1, ROUNDS):
        clashing = np.setdiff1d(rows, np.unique(flow_slots(flows), return_index=True)[1])
        if not len(clashing):
            break
        flows[clashing] = address_flows(table, rows, hosts, desired.plan, round_number)[clashing]
    lengths = table.packets.lengths
    flows["start_us"] = timetable.fitted(table, len(lengths) / PACKETS_A_SECOND, random).starts
    return Plan(flows, len(table), lengths, np.full(len(lengths), GAP_US))


def _hops(plan: Plan, desired: Desired, program: Compiled) -> Iterator[tuple[Any, ...]]:
    """Each packet crosses the whole network before the next is sent."""
    topology, codec, index = desired.topology, Codec(program.p4info), index_flows(plan.flows)
    peers = {(link.node, link.port): link.peer for name in topology.switches for link in topology.ports[name].values()}
    with ExitStack() as stack, progress("Running the vectors", len(plan.lengths)) as advance:
        devices = {
            name: stack.enter_context(
                open_switch("builtin", program.json, codec.p4info, codec.inserts(desired.entries(name)))
            )
            for name in topology.switches
        }
        for done, (frame, length, host, time) in enumerate(
            row for batch in batches(plan) for row in zip(*batch, strict=True)
        ):
            flow, packet = identify(frame, plan.flows, index)
            before, node = topology.hosts[host], topology.edge_of(topology.hosts[host])
            while node in devices:
                port = topology.ports[node][before].port
                out = devices[node].process(frame[None].copy(), *np.array([[length], [port], [time]]))
                if len(out.ports) != 1 or (node, out.ports[0]) not in peers:
                    raise BadInput(f"the P4 program does not forward packet {packet + 1} of flow {flow} at {node}")
                sent, frame = frame, out.data[0].copy()
                yield (
                    time,
                    topology.switches.index(node),
                    port,
                    out.ports[0],
                    length,
                    flow,
                    packet,
                    read_stamp(frame),
                    sent,
                    frame,
                )
                before, node = node, peers[node, out.ports[0]]
            advance(done)
