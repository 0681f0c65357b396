"""What to send: each flow's five-tuple in the lab, its two hosts, and when its packets are due."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.entries.addresses import BASE, AddressPlan
from seglab.errors import BadInput
from seglab.model.policy import ordered_fields
from seglab.topology.graph import Topology
from seglab.traces.table import FlowTable

FLOW = np.dtype(
    [
        ("start_us", "i8"),
        ("first", "i8"),  # where its packets are in Plan.lengths
        ("src", "u4"),
        ("dst", "u4"),
        ("src_port", "u2"),
        ("dst_port", "u2"),
        ("protocol", "u1"),
        ("src_host", "u1"),  # an index into Topology.hosts
        ("dst_host", "u1"),
        ("count", "u1"),
    ]
)
_SCRAMBLE = 0x9E3779B97F4A7C15  # odd, so multiplying by it permutes


@dataclass(frozen=True)
class Plan:
    """The first `scored` flows are the table's rows. The others are copies of some of them, which the load loops."""

    flows: NDArray[Any]
    scored: int
    lengths: NDArray[np.int16]
    gaps_us: NDArray[np.int64]  # before each packet, since its flow's last


def spread_hosts(topology: Topology, count: int, random: np.random.Generator) -> NDArray[np.intp]:
    """Two hosts for each flow, on different edge switches where there are several."""
    sites = [topology.edges.index(topology.edge_of(host)) for host in topology.hosts]
    site = np.array(sites if len(topology.edges) > 1 else range(len(sites)))
    pairs = np.argwhere(site[:, None] != site)
    return pairs[random.integers(len(pairs), size=count)]


def address_flows(
    table: FlowTable, rows: NDArray[np.intp], hosts: NDArray[np.intp], plan: AddressPlan, round_number: int
) -> NDArray[Any]:
    """A flow for each of `rows`, which may repeat. No two get one five-tuple, nor do those of the next rounds."""
    headers, offsets = table.headers, table.packets.offsets
    flows = np.zeros(len(rows), FLOW)
    flows["first"], flows["count"] = offsets[rows], np.diff(offsets)[rows]
    flows["src_port"], flows["dst_port"] = headers.src_port[rows], headers.dst_port[rows]
    flows["protocol"], flows["src_host"], flows["dst_host"] = headers.protocol[rows], hosts[:, 0], hosts[:, 1]

    ranks = np.array([plan.rank(address) for address in headers.addresses], np.int64)
    src_rank, dst_rank = ranks[headers.src[rows]], ranks[headers.dst[rows]]
    low_rank, high_rank = np.minimum(src_rank, dst_rank), np.maximum(src_rank, dst_rank)
    low_port, high_port = ordered_fields(headers)[rows, 2:4].T.astype(np.int64)
    alike = np.sort(hosts, axis=1) @ np.array([256, 1]) << 32 | low_port << 16 | high_port
    copies = _copies(alike, low_rank << 32 | high_rank, 2 * plan.copy_bits, round_number)
    # The lower-numbered host takes the first half of the bits, whichever of the two starts the flow.
    halves = copies >> plan.copy_bits, copies & (1 << plan.copy_bits) - 1
    swapped = hosts[:, 0] > hosts[:, 1]
    for end, (name, rank) in enumerate((("src", src_rank), ("dst", dst_rank))):
        copy = np.where(swapped, halves[1 - end], halves[end])
        flows[name] = BASE | rank << plan.rank_shift | copy << plan.host_bits | hosts[:, end] + 1
    return flows


def _copies(alike: NDArray[np.int64], ranks: NDArray[np.int64], bits: int, round_number: int) -> NDArray[np.int64]:
    """Numbers that tell apart the flows that are otherwise equal."""
    order = np.lexsort((alike, ranks))
    starts = np.flatnonzero(np.r_[True, (np.diff(alike[order]) != 0) | (np.diff(ranks[order]) != 0)])
    sizes = np.diff(starts, append=len(order))
    if sizes.max() > 1 << bits:
        raise BadInput(
            f"{sizes.max():,} flows have like addresses and ports, and this lab can tell {1 << bits:,} apart"
        )
    numbers = np.empty(len(order), np.uint64)
    numbers[order] = np.arange(len(order)) - starts.repeat(sizes) + round_number * sizes.max()
    # Counting up would feed the switch's CRC a linear pattern, and whole families of flows could share slots.
    scrambled = (numbers + alike.astype(np.uint64)) * np.uint64(_SCRAMBLE)
    return (scrambled & np.uint64((1 << bits) - 1)).astype(np.int64)
