"""Path groups: for each destination and class of service, every switch's next hops."""

import heapq
import math
from collections.abc import Callable, Collection, Sequence

import networkx as nx

from seglab.topology.graph import MAX_MBPS, Link, Topology

Hops = dict[str, list[str]]  # each switch's next hops
Routes = dict[str, list[Hops]]  # by destination edge switch, then in the order of the services

HOP_MS = 0.01  # so that among equal delays the fewest hops win
LEFT_BY_QUICK_TRAFFIC = 0.6  # the share of a link that counts as free where least-delay traffic uses it


def compute_routes(topology: Topology, goals: Sequence[str], failed: Collection[frozenset[str]] = ()) -> Routes:
    """`goals` has each service's `delay`, `capacity` or `hops`. `failed` links are avoided.

    All services' next hops toward one destination form a single acyclic graph. So a packet cannot loop, even if its
    class changes at every switch.
    """
    graph = nx.DiGraph()
    graph.add_nodes_from(topology.switches)
    for link in topology.trunks:
        if frozenset((link.node, link.peer)) not in failed:
            graph.add_edges_from([(link.node, link.peer), (link.peer, link.node)], link=link)
    neighbours = {switch: {peer: data["link"] for peer, data in peers.items()} for switch, peers in graph.adjacency()}
    routes = {}
    for destination in topology.edges:
        used = nx.DiGraph()
        used.add_nodes_from(graph)
        found: dict[str, Hops] = {}
        for goal in ("delay", "capacity", "hops"):
            if goal in goals:
                found[goal] = _next_hops(neighbours, destination, _cost(goal, found.get("delay", {})), used)
        routes[destination] = [found[goal] for goal in goals]
    return routes


def _cost(goal: str, quick: Hops) -> Callable[[Link, str, str], float]:
    def cost(link: Link, switch: str, onward: str) -> float:
        if goal == "capacity":
            return 1 / ((link.mbps or MAX_MBPS) * (LEFT_BY_QUICK_TRAFFIC if onward in quick.get(switch, ()) else 1))
        return link.delay_ms + HOP_MS if goal == "delay" else 1

    return cost


def _next_hops(
    neighbours: dict[str, dict[str, Link]], destination: str, cost: Callable[[Link, str, str], float], used: nx.DiGraph
) -> Hops:
    """Dijkstra's search from the destination, passing over any hop that would close a cycle in `used`.

    No switch is left out by that: the hops that an earlier service gave it are always allowed.
    """
    is_first = not used.number_of_edges()
    distances: dict[str, float] = {}
    hops: Hops = {}
    offers = [(0.0, destination, "")]
    while offers:
        distance, switch, onward = heapq.heappop(offers)
        if switch in distances and not math.isclose(distance, distances[switch]):
            continue
        if onward:
            if not used.has_edge(switch, onward):
                if not is_first and nx.has_path(used, onward, switch):
                    continue
                used.add_edge(switch, onward)
            hops.setdefault(switch, []).append(onward)
        if switch not in distances:
            distances[switch] = distance
            for peer, link in neighbours[switch].items():
                if peer not in distances:
                    heapq.heappush(offers, (distance + cost(link, peer, switch), peer, switch))
    return hops
