"""Where a topology's nodes are drawn: in a unit square, with y growing downwards."""

from itertools import pairwise
from math import atan2, pi, tau
from statistics import mean
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from seglab.topology.graph import Link, Topology

Places = dict[str, tuple[float, float]]
HOST_LINK = 0.45  # of a link between switches, in a free layout
WIDEST_FAN = 0.6 * pi


def network_data(topology: Topology) -> dict[str, Any]:
    """What assets/network.js draws."""
    places = _in_layers(topology) or _free(topology)
    trunks = set(topology.trunks)
    return {
        "nodes": [
            {"name": name, "host": name in topology.hosts, "x": round(x, 4), "y": round(y, 4)}
            for name, (x, y) in places.items()
        ],
        "links": [
            {"ends": [link.node, link.peer], "trunk": link in trunks, "mbps": link.mbps, "delay": link.delay_ms}
            for link in topology.links
        ],
    }


def link_bytes(topology: Topology, traffic: dict[tuple[str, str], list[tuple[int, int]]]) -> NDArray[np.int64]:
    """For each link and service, what the switches at its ends have sent over it. Hosts count nothing."""

    def sent(link: Link) -> list[int]:
        ways = (traffic.get(way) for way in ((link.node, link.peer), (link.peer, link.node)))
        return np.sum([[size for _, size in counts] for counts in ways if counts], axis=0).tolist()

    return np.array([sent(link) for link in topology.links], np.int64)


def _in_layers(topology: Topology) -> Places | None:
    """Hosts at the bottom and each tier above the last, for what looks like a data centre."""
    graph = nx.Graph((link.node, link.peer) for link in topology.links)
    tiers = [list(tier) for tier in nx.bfs_layers(graph, topology.hosts)]
    height = {node: level for level, tier in enumerate(tiers) for node in tier}
    if any(height[one] == height[other] for one, other in graph.edges):
        return None
    if len({link.delay_ms for link in topology.trunks}) > 1:
        return None
    order = {name: at for at, name in enumerate(topology.switches)}
    across: dict[str, float] = {}
    for tier in tiers[1:]:
        # Each switch goes over those below it. Where they are alike, the script's order holds.
        over = {node: mean([across[peer] for peer in graph[node] if peer in across] or [0]) for node in tier}
        ranked = sorted((round(over[node], 6), order[node], node) for node in tier)
        across |= {node: (at + 0.5) / len(tier) for at, (*_, node) in enumerate(ranked)}
    for edge in tiers[1]:
        hosts = [peer for peer in graph[edge] if height[peer] == 0]
        spread = 0.9 / len(tiers[1])
        across |= {host: across[edge] + spread * ((at + 0.5) / len(hosts) - 0.5) for at, host in enumerate(hosts)}
    top = len(tiers) - 2 + HOST_LINK
    return {node: (x, 1 - max(height[node] - 1 + HOST_LINK, 0) / top) for node, x in across.items()}


def _free(topology: Topology) -> Places:
    """Switches as far apart as their hops, with the long side across, and hosts fanned out where there is room."""
    graph = nx.Graph((link.node, link.peer) for link in topology.trunks)
    names = list(graph)
    points = np.array(list(nx.kamada_kawai_layout(graph, pos=_first_guess(graph)).values()))
    weights = np.array([[3 if name in topology.edges else 1] for name in names])  # traffic should run across too
    points = points @ np.linalg.svd(weights * (points - points.mean(axis=0)))[2].T
    points[:, 0] *= 1 if points[names.index(topology.edges[0]), 0] <= 0 else -1
    place = dict(zip(names, points @ np.array([1, 1j]), strict=True))
    reach = HOST_LINK * mean(abs(place[one] - place[other]) for one, other in graph.edges)
    for edge in topology.edges:
        hosts = [peer for peer in topology.ports[edge] if peer not in graph]
        middle, room = _widest_gap([place[peer] - place[edge] for peer in graph[edge]])
        for at, host in enumerate(hosts):
            turn = min(room, WIDEST_FAN) * ((at + 0.5) / len(hosts) - 0.5)
            place[host] = place[edge] + reach * np.exp(1j * (middle + turn))
    points = np.array([(point.real, point.imag) for point in place.values()])
    # A flat graph is stretched, but only so far.
    spans = np.maximum(np.ptp(points, axis=0), 3 * reach)
    points = 0.5 + (points - (points.min(axis=0) + points.max(axis=0)) / 2) / spans
    return {name: (x, y) for name, (x, y) in zip(place, points.tolist(), strict=True)}


def _first_guess(graph: Any) -> dict[str, Any]:
    """Classical scaling of the hop counts. From the usual circle, a large graph stays tangled."""
    squares = nx.floyd_warshall_numpy(graph) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    values, vectors = np.linalg.eigh(-centred / 2)
    points = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 0))
    points += np.random.default_rng(0).normal(0, 1e-3, points.shape)  # twins must not start on one spot
    return dict(zip(graph, points, strict=True))


def _widest_gap(neighbours: list[complex]) -> tuple[float, float]:
    """The middle and the width of the widest angle that no link takes. Of two alike, the one that points down."""
    angles = sorted(atan2(way.imag, way.real) for way in neighbours)
    gaps = [((one + other) / 2, other - one) for one, other in pairwise([*angles, angles[0] + tau])]
    return max(gaps, key=lambda gap: gap[1] + 0.2 * np.sin(gap[0]))
