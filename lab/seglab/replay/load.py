"""Chooses the flows that the load loops, and the hosts that aim them at the bottleneck."""

import numpy as np
from numpy.typing import NDArray

from seglab.topology.graph import Topology
from seglab.traces.table import FlowTable

COPIES = 4_096  # then the five-tuples come round again
LARGEST_SHARE = 4  # a quarter of the candidates: small packets would load the switches, and not the links


def load_flows(
    table: FlowTable, is_tolerant: NDArray[np.bool_], topology: Topology, random: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows, and their two hosts. Each flow's heavier direction crosses the bottleneck."""
    lengths, firsts = table.packets.lengths, table.packets.offsets[:-1]
    outward = np.add.reduceat(np.maximum(lengths, 0), firsts, dtype=np.int64)
    inward = np.add.reduceat(np.maximum(-lengths, 0), firsts, dtype=np.int64)
    candidates = np.flatnonzero(is_tolerant) if is_tolerant.any() else np.arange(len(table))
    by_size = candidates[np.argsort(-np.maximum(outward, inward)[candidates], kind="stable")]
    rows = random.choice(by_size[: -(-len(by_size) // LARGEST_SHARE)], COPIES)
    near = sends_load(topology)
    hosts = np.column_stack([random.choice(np.flatnonzero(side), COPIES) for side in (near, ~near)])
    return rows, np.where((outward >= inward)[rows, None], hosts, hosts[:, ::-1])


def sends_load(topology: Topology) -> NDArray[np.bool_]:
    """For each host, whether it is on the near side of the bottleneck."""
    if len(topology.edges) == 1:
        return np.array([host != topology.hosts[-1] for host in topology.hosts])
    return np.array([topology.edge_of(host) == topology.edges[0] for host in topology.hosts])
