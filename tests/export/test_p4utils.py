"""The exported folder, used as p4-utils uses it: with p4c, simple_switch and simple_switch_CLI."""

import json
import socket
import subprocess
from contextlib import ExitStack
from functools import partial

import numpy as np
import pytest
from scapy.utils import RawPcapReader

from made_up_flows import rows_of, table
from namespaces import add_links, ip
from seglab import tools
from seglab.controller.desired import Desired
from seglab.entries.addresses import AddressPlan
from seglab.export import p4utils
from seglab.learn.settings import Settings
from seglab.learn.train import train
from seglab.model.services import Services
from seglab.program.bmv2 import JSON, compiled
from seglab.replay.packets import identify, index_flows
from seglab.replay.recording import DELIVERED, Recording
from seglab.results.outcome import Scored
from seglab.results.stamps import flow_verdicts
from seglab.session.offline import classify_flows
from seglab.session.replaying import make_plan
from seglab.session.settings import ReplaySettings
from seglab.switches.process import accepts
from seglab.topology.load import load_topology
from watching import until

SEALED = True
FLOWS = table(rows_of(60, seed=1, silent=0.3, shared=0.3))


def export(folder, topo, kind="tcam"):
    model, topology = train(table(rows_of(600, silent=0.3, shared=0.3)), Settings(table=kind)), load_topology(topo)
    desired = Desired(topology=topology, model=model, plan=AddressPlan.of(model.policy, len(topology.hosts)))
    scored = Scored(flows=FLOWS, rows=np.arange(len(FLOWS)), model=model, services=Services())
    plan = make_plan(scored, topology, desired.plan, ReplaySettings(duration=1), 0, 0)
    p4utils.write(folder, desired, compiled(kind), plan)
    return desired, plan


@pytest.mark.parametrize("topo", ["leafspine", "fattree", "wan"])
def test_the_topology_reads_back_with_the_same_ports(tmp_path, topo):
    desired, _ = export(tmp_path, topo)

    again = load_topology(str(tmp_path / "p4app.json"))

    assert (again.hosts, again.switches) == (desired.topology.hosts, desired.topology.switches)
    assert (again.links, again.ports) == (desired.topology.links, desired.topology.ports)


def start_network(folder, program, stack):
    """Returns a socket on each host's interface, by the host's number."""
    described = json.loads((folder / "p4app.json").read_text())["topology"]
    links = described["links"]
    add_links([(options["intfName1"], options["intfName2"]) for *_, options in links])
    stack.callback(ip, *(f"link del {options['intfName1']}" for *_, options in links))
    ends = [(link[side - 1], link[2], side) for link in links for side in (1, 2)]
    for number, (switch, options) in enumerate(described["switches"].items(), 1):
        ports = [f"--interface={one[f'port{at}']}@{one[f'intfName{at}']}" for node, one, at in ends if node == switch]
        thrift = ["--thrift-port", str(9089 + number)]
        command = [tools.find("simple_switch"), *ports, *thrift, "--device-id", str(number), program]
        stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).kill)
        until(partial(accepts, ("127.0.0.1", 9089 + number)))
        lines = (folder / options["cli_input"]).read_text()
        said = subprocess.check_output([tools.find("simple_switch_CLI"), *thrift], input=lines, text=True)
        assert said.count("Entry has been added") == lines.count("table_add") > 0
        assert "Invalid" not in said and "Error" not in said  # what p4-utils looks for
    hosts = {}
    for _, options, side in (end for end in ends if end[0] in described["hosts"]):
        port = stack.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        port.bind((options[f"intfName{side}"], 0x0800))
        port.settimeout(30)
        hosts[int(options[f"params{side}"]["ip"].removeprefix("10.0.0.").removesuffix("/8"))] = port
    return hosts


def compile_export(folder, kind):
    """Without p4c, the lab's own output for the same sources stands in."""
    if not (compiler := tools.find("p4c-bm2-ss")):
        return compiled(kind).folder / JSON
    source = json.loads((folder / "p4app.json").read_text())["p4_src"]
    subprocess.run([compiler, source, "-o", "program.json"], cwd=folder, check=True)
    return folder / "program.json"


@pytest.mark.skipif(not tools.find("simple_switch_CLI"), reason="BMv2's simple_switch_CLI is not installed")
@pytest.mark.parametrize("kind", ["tcam", "sram"])
def test_bmv2_gives_the_labs_verdicts_from_the_command_files(tmp_path, kind):
    desired, plan = export(tmp_path, "leafspine", kind)
    index, packets = index_flows(plan.flows), []
    for sender, host in enumerate(desired.topology.hosts, 1):
        with RawPcapReader(str(tmp_path / "traffic" / f"{host}.pcap")) as capture:
            frames = [frame for frame, _ in capture if any(frame)]
        packets += [(*identify(np.frombuffer(frame, np.uint8), plan.flows, index), sender, frame) for frame in frames]
    stamps = np.zeros(len(plan.lengths), np.int64)

    with ExitStack() as stack:
        hosts = start_network(tmp_path, compile_export(tmp_path, kind), stack)
        for _ in range(2):  # the second time, over queues that are there already
            subprocess.run([tools.find("tc"), "-batch", tmp_path / "queues.tc"], check=True)
        for number, packet, sender, frame in sorted(packets):
            flow = plan.flows[number]
            hosts[sender].send(frame)
            arrived = hosts[int(flow["src_host"] + flow["dst_host"]) + 2 - sender].recv(2048)
            stamps[flow["first"] + packet] = DELIVERED | int.from_bytes(arrived[6:12], "big")

    verdicts = flow_verdicts(Recording(plan=plan, stamps=stamps, seconds=0))
    assert len(packets) == len(stamps)
    assert verdicts.tolist() == classify_flows(desired.model, FLOWS).verdicts.tolist()
    assert len(set(verdicts["predicted"])) == len(set(verdicts["policy"])) == 3
