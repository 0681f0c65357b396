"""The compiled P4 over a flow table, in the trace's own time and with no network."""

import os
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from seglab import paths
from seglab.clock import command_started
from seglab.console import progress
from seglab.controller.desired import Desired
from seglab.entries.addresses import AddressPlan
from seglab.entries.p4runtime import Codec
from seglab.model.parts import Model
from seglab.model.services import Services
from seglab.program.bmv2 import compiled
from seglab.replay import arrays, timetable
from seglab.replay.plan import Plan, address_flows
from seglab.results.outcome import Outcome, Scored
from seglab.switches.launch import Kind
from seglab.switches.offline import open_switch
from seglab.topology.load import load_topology
from seglab.traces.table import FlowTable

PACKETS_A_CORE = 1_000_000  # fewer are not worth programming another switch for


def classify(scored: Scored, switch: Kind = "builtin", p4: Path | None = None, bmv2: Path | None = None) -> Outcome:
    """One switch between two hosts sees every flow. There is no controller, so nothing is pinned."""
    desired, plan = one_switch(scored)
    program = compiled(scored.model.table, p4)
    codec = Codec(program.p4info)
    updates = codec.inserts(desired.entries(desired.topology.switches[0]))
    # A changed program may keep other state than slots, and BMv2 has threads of its own.
    cores = len(os.sched_getaffinity(0)) if switch == "builtin" and program.folder.is_relative_to(paths.P4) else 1
    with ExitStack() as stack, progress("Classifying", len(plan.lengths)) as advance:
        devices = [
            stack.enter_context(open_switch(switch, program.json, codec.p4info, updates, bmv2_folder=bmv2))
            for _ in range(min(cores, 1 + len(plan.lengths) // PACKETS_A_CORE))
        ]
        startup = time.time() - command_started()
        recording = arrays.replay(plan, devices, advance)
    return Outcome(scored=scored, recording=recording, switch=switch, startup_seconds=startup)


def classify_flows(model: Model, flows: FlowTable, switch: Kind = "builtin") -> Outcome:
    return classify(Scored(flows=flows, rows=np.arange(len(flows)), model=model, services=Services()), switch)


def one_switch(scored: Scored) -> tuple[Desired, Plan]:
    """Each flow's initiator is the host on port 1."""
    topology, flows = load_topology("single", {"hosts": "2"}), scored.flows
    addresses = AddressPlan.of(scored.model.policy, len(topology.hosts))
    addressed = address_flows(flows, np.arange(len(flows)), np.tile([0, 1], (len(flows), 1)), addresses, 0)
    addressed["start_us"], gaps = timetable.simulated(flows)
    desired = Desired(topology=topology, model=scored.model, plan=addresses, services=scored.services)
    return desired, Plan(addressed, len(flows), flows.packets.lengths, gaps)
