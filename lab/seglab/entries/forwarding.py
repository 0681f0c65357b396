"""One switch's entries for ports, destinations, path groups and treatments."""

from collections.abc import Iterator, Mapping
from itertools import accumulate

from seglab.entries.addresses import AddressPlan
from seglab.entries.entry import Entry, Match, Range, entry
from seglab.entries.routes import Routes
from seglab.limits import SERVICES
from seglab.model.services import Treatment
from seglab.switches.base import CPU_PORT
from seglab.topology.graph import MAX_HOSTS, MAX_MBPS, Link, Topology

FROM_SWITCH, FROM_CONTROLLER = 1, 2  # the P4's Origin
TOP_QUEUE = 7
SPREAD = 256


def goals(treatments: Mapping[str, Treatment], by_class: bool) -> list[str]:
    return [treatment.path if by_class else "hops" for treatment in treatments.values()]


def traffic_cell(port: int, service: int) -> int:
    """Where the `traffic` counter counts what leaves by a port."""
    return port * len(SERVICES) + service


def fixed_entries(
    topology: Topology, switch: str, plan: AddressPlan, treatments: Mapping[str, Treatment]
) -> Iterator[Entry]:
    """What stays the same when links fail."""
    yield entry("ports", {"port": CPU_PORT}, "from_controller")
    for link in topology.uplinks(switch):
        yield entry("ports", {"port": link.port}, "from_switch")
    yield entry("probes", {"origin": FROM_CONTROLLER}, "launch_probe", queue=TOP_QUEUE)
    yield entry("probes", {"origin": FROM_SWITCH}, "return_probe", port=CPU_PORT)
    for service, treatment in enumerate(treatments.values()):
        yield entry("marks", {"dscp": treatment.dscp}, "set_service", service=service)
        yield entry(
            "treatments", {"service": service}, "treat", dscp=treatment.dscp, queue=TOP_QUEUE - treatment.priority
        )
    for number, host in enumerate(topology.hosts, 1):
        is_local = topology.edge_of(host) == switch
        destination = number if is_local else _destination(topology, topology.edge_of(host))
        yield entry(
            "destinations", {"address": plan.of_host(number)}, "toward", destination=destination, is_local=int(is_local)
        )
        if is_local:
            for service in range(len(SERVICES)):
                yield from _path_group(destination, service, [topology.ports[switch][host]])


def route_entries(topology: Topology, switch: str, routes: Routes) -> Iterator[Entry]:
    for edge, by_service in routes.items():
        destination = _destination(topology, edge)
        for service, hops in enumerate(by_service):
            yield from _path_group(destination, service, [topology.ports[switch][hop] for hop in hops.get(switch, ())])


def _destination(topology: Topology, edge: str) -> int:
    return MAX_HOSTS + 1 + topology.switches.index(edge)


def _path_group(destination: int, service: int, links: list[Link]) -> Iterator[Entry]:
    """Each link takes a share of the flows in proportion to its rate."""
    links = sorted(links, key=lambda link: link.port)
    totals = list(accumulate(link.mbps or MAX_MBPS for link in links))
    start = 0
    for link, total in zip(links, totals, strict=True):
        stop = round(SPREAD * total / totals[-1])
        if start < stop:
            match: dict[str, Match] = {"destination": destination, "service": service, "spread": Range(start, stop - 1)}
            yield entry("paths", match, "forward", port=link.port, cell=traffic_cell(link.port, service))
        start = stop
