"""What FPHTC's teacher knows about a flow: statistics that only exist once it has ended, and its header."""

import numpy as np
from numpy.typing import NDArray

from seglab.limits import LAST_POSITION, WINDOW
from seglab.model.policy import ordered_fields
from seglab.traces.table import FlowTable, Headers

Features = NDArray[np.float32]
FIRST_LENGTHS, FIRST_GAPS = 8, 3


def flow_features(flows: FlowTable) -> Features:
    """Addresses enter as ranks and counts within `flows`, so rows of different tables do not compare."""
    lengths, gaps = flows.first_lengths(), first_gaps(flows)
    columns = [np.diff(flows.packets.offsets), lengths[:, :FIRST_LENGTHS], gaps[:, 1 : FIRST_GAPS + 1]]
    later = lengths != 0
    later[:, 0] = False
    for values, present in ((lengths, lengths > 0), (-lengths, lengths < 0), (gaps, later)):
        columns += _summary(values.astype(np.float32), present)
    return np.column_stack([*columns, *_header(flows.headers)]).astype(np.float32)


def first_gaps(flows: FlowTable, count: int = LAST_POSITION) -> Features:
    """Microseconds since the packet before, laid out as `first_lengths`; 0 for the first packet and for padding."""
    offsets = flows.packets.offsets
    index = np.minimum(offsets[:-1, None] + np.arange(count), offsets[1:, None] - 1)
    times = flows.packets.times_us[index]
    return np.diff(times, axis=1, prepend=times[:, :1]).astype(np.float32)


def lengths_before_pause(flows: FlowTable, timer_ms: int) -> NDArray[np.int16]:
    """What method=paper looks up: a pause after packet 4 ends the search."""
    paused = first_gaps(flows) > 1000 * timer_ms
    paused[:, :WINDOW] = False
    return np.where(np.logical_or.accumulate(paused, axis=1), np.int16(0), flows.first_lengths())


def _summary(values: Features, present: NDArray[np.bool_]) -> list[NDArray[np.generic]]:
    """Count, sum, mean, deviation, least, median and most of each row's present values; 0 where it has none."""
    count = present.sum(axis=1)
    total = values.sum(axis=1, where=present)
    mean = total / np.maximum(count, 1)
    deviation = np.sqrt(np.square(values - mean[:, None]).sum(axis=1, where=present) / np.maximum(count, 1))
    ranks = np.column_stack([np.zeros_like(count), count // 2, count - 1])
    spread = np.take_along_axis(np.sort(np.where(present, values, np.inf), axis=1), ranks, axis=1)
    return [count, total, mean, deviation, np.where(count[:, None] > 0, spread, 0)]


def _header(headers: Headers) -> list[NDArray[np.generic]]:
    """The endpoints in three orders: the policy's, the initiator first, and the busier host first."""
    addresses, ports = np.stack([headers.src, headers.dst], 1), np.stack([headers.src_port, headers.dst_port], 1)
    host_flows, port_flows = np.bincount(addresses.ravel())[addresses], np.bincount(ports.ravel())[ports]
    busier_first = np.argsort(-host_flows, axis=1, kind="stable")
    return [
        ordered_fields(headers),
        addresses,
        ports,
        np.take_along_axis(addresses, busier_first, axis=1),
        np.take_along_axis(ports, busier_first, axis=1),
        np.take_along_axis(ports, port_flows.argmax(axis=1, keepdims=True), axis=1),
        port_flows.max(axis=1),
        host_flows.min(axis=1),
    ]
