"""A folder in which p4-utils' `p4run` brings up the lab's network, with the same ports and entries."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from finsy.proto import p4i

from seglab.console import printable
from seglab.controller.desired import Desired
from seglab.entries.entry import Entry, Match, Range, Ternary
from seglab.entries.p4runtime import INSERT, Codec
from seglab.limits import SERVICES
from seglab.network.queues import Queues
from seglab.program.bmv2 import Compiled
from seglab.program.sources import TOP, Sources
from seglab.replay.pcap import write_host_captures
from seglab.replay.plan import Plan
from seglab.topology.graph import Link, Topology, host_address

GUIDE = """\
sudo p4run                   in this folder: compiles p4/, starts the network and loads commands/
mininet> source replay.cli   gives each port its class-aware queues, and plays traffic/ with tcpreplay

p4-utils saves what each port carries in pcap/. The switch where a TCP or UDP packet enters writes its verdict
into the source MAC address: the second byte is the class, and the fourth the class of service.
"""


def write(folder: Path, desired: Desired, program: Compiled, plan: Plan, sources: Sources | None = None) -> None:
    """`program` is what `sources` compile to."""
    topology, codec, sources = desired.topology, Codec(program.p4info), sources or Sources.of()
    files = {
        "p4app.json": [json.dumps(_application(topology, f"p4/{TOP}"), indent=2)],
        "queues.tc": _queues(desired),
        "replay.cli": _replay(topology),
        "README.txt": _guide(desired),
    }
    for switch in topology.switches:
        files[f"commands/{switch}.txt"] = [command(entry, codec) for entry in desired.entries(switch)]
    for name in ("commands", "traffic"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    sources.write(folder / "p4", desired.model.table)
    write_host_captures(plan, [folder / "traffic" / f"{host}.pcap" for host in topology.hosts])


def command(entry: Entry, codec: Codec) -> str:
    """As `simple_switch_CLI` takes it: every field in the program's order, and a priority of which the lowest wins."""
    message = codec.update(INSERT, entry).entity.table_entry  # refuses what the program lacks
    given = sorted(message.action.action.params, key=lambda param: param.param_id)
    params = [str(int.from_bytes(param.value, "big")) for param in given]
    if entry.match is None:
        return " ".join(["table_set_default", entry.table, entry.action, *params])
    fields = [_field(field, dict(entry.match).get(field.name)) for field in codec.tables[entry.table].match_fields]
    priority = [str(entry.rank + 1)] if message.priority else []
    return " ".join(["table_add", entry.table, entry.action, *fields, "=>", *params, *priority])


def _field(field: Any, match: Match | None) -> str:
    every = (1 << field.bitwidth) - 1
    if field.match_type == p4i.MatchField.RANGE:
        low, high = Range(match, match) if isinstance(match, int) else match or Range(0, every)
        return f"{low}->{high}"
    if field.match_type == p4i.MatchField.TERNARY:
        value, mask = Ternary(match, every) if isinstance(match, int) else match or Ternary(0, 0)
        return f"{value:#x}&&&{mask:#x}"
    return str(match)


def _application(topology: Topology, p4_source: str) -> dict[str, Any]:
    """No assignment strategy, since the entries are for these very addresses."""
    return {
        "p4_src": p4_source,
        "cli": True,
        "pcap_dump": True,
        "enable_log": False,
        "topology": {
            "hosts": {host: {} for host in topology.hosts},
            "switches": {switch: {"cli_input": f"commands/{switch}.txt"} for switch in topology.switches},
            "links": [[link.node, link.peer, _link_options(topology, link)] for link in topology.links],
        },
    }


def _link_options(topology: Topology, link: Link) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for side, end in enumerate((link, topology.ports[link.peer][link.node]), 1):
        options |= {f"port{side}": end.port, f"intfName{side}": topology.interface(end.node, end.peer)}
        if end.node in topology.hosts:
            options[f"params{side}"] = {"ip": f"{host_address(topology.hosts.index(end.node) + 1)}/8"}
    shape: Mapping[str, object] = {"bw": link.mbps, "delay": link.delay_ms and f"{link.delay_ms:g}ms"}
    return options | {name: value for name, value in shape.items() if value}


def _queues(desired: Desired) -> list[str]:
    topology = desired.topology
    ends = [link for switch in topology.switches for link in topology.ports[switch].values()]
    rates = {topology.interface(link.node, link.peer): link.mbps for link in ends if link.mbps}
    # Whatever p4-utils has put there goes first, and `del` alone would fail where that is nothing.
    clearing = [
        line for name in rates for line in (f"qdisc replace dev {name} root pfifo", f"qdisc del dev {name} root")
    ]
    return [*clearing, *Queues(rates, desired.services.treatments, desired.by_class).commands()]


def _replay(topology: Topology) -> list[str]:
    players = [
        f"{host} tcpreplay --no-flow-stats --timer=nano -i {topology.interface(host, topology.edge_of(host))} "
        f"traffic/{host}.pcap > /dev/null &"
        for host in topology.hosts
    ]
    return ["sh tc -batch queues.tc", *players, *(f"{host} wait" for host in topology.hosts)]


def _guide(desired: Desired) -> list[str]:
    classes = [f"{number:02x}  {name}" for number, name in enumerate(desired.model.classes, 1)]
    services = [f"{number:02x}  {name}" for number, name in enumerate(SERVICES)]
    return [GUIDE, "Classes:", *map(printable, classes), "", "Classes of service:", *services]
