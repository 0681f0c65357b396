"""What a topology's links can carry, and how long a packet may take. Rates are Mbit/s, and may be infinite."""

import math
from collections import Counter

import networkx as nx

from seglab.entries.routes import compute_routes
from seglab.limits import MAX_LENGTH
from seglab.network.queues import BUFFER_FRAMES
from seglab.replay.load import sends_load
from seglab.topology.graph import Topology

LEAST_TIMEOUT = 0.05


def bottleneck_mbps(topology: Topology) -> float:
    """The most that can flow from the load's senders to its receivers. In a leaf-spine that is a leaf's uplinks."""
    graph = nx.DiGraph()
    for switch in topology.switches:
        graph.add_edges_from(
            (switch, link.peer, {"capacity": link.mbps or math.inf}) for link in topology.ports[switch].values()
        )
    graph.add_edges_from(
        (host, "") for host, sends in zip(topology.hosts, sends_load(topology), strict=True) if not sends
    )
    try:
        return nx.maximum_flow_value(graph, topology.edges[0], "")
    except nx.NetworkXUnbounded:
        return math.inf


def sustained_mbps(topology: Topology) -> float:
    """The total rate at which traffic among all hosts, on shortest paths, would fill the first link."""
    hosts_at = Counter(topology.edge_of(host) for host in topology.hosts)
    pairs = Counter(
        {(one, other): hosts_at[one] * hosts_at[other] for one in hosts_at for other in hosts_at if one != other}
    )
    crossing = {(topology.edge_of(host), host): 1 / len(topology.hosts) for host in topology.hosts}
    for destination, [hops] in compute_routes(topology, ["hops"]).items():
        arriving = {switch: pairs[switch, destination] / max(1, pairs.total()) for switch in topology.switches}
        for switch in reversed(hops):  # the farthest first
            for onward in hops[switch]:
                share = arriving[switch] / len(hops[switch])
                arriving[onward] += share
                crossing[switch, onward] = crossing.get((switch, onward), 0) + share
    return min(
        (topology.ports[node][peer].mbps or math.inf) / share for (node, peer), share in crossing.items() if share
    )


def timeout_seconds(topology: Topology) -> float:
    """A full queue at the slowest rate with some to spare, and twice the longest way across."""
    slowest = min(link.mbps or math.inf for link in topology.links)
    graph = nx.Graph([(link.node, link.peer, {"weight": link.delay_ms}) for link in topology.links])
    reach_ms = max(nx.single_source_dijkstra_path_length(graph, topology.hosts[0]).values())
    return round(LEAST_TIMEOUT + 1.25 * BUFFER_FRAMES * 8 * MAX_LENGTH / 1e6 / slowest + 4 * reach_ms / 1e3, 3)
