"""What a Policy says about a flow, and what it takes in a switch's tables."""

from bisect import bisect_right
from ipaddress import IPv4Address, IPv4Network, summarize_address_range
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from seglab.model.parts import ANY_LABEL, Ints, Policy

if TYPE_CHECKING:
    from seglab.traces.table import Headers

CODES = 256
# Repeated from traces.table, so that opening a model does not import Arrow.
_UDP, _FIRST_IPV4 = 17, 0xFFFF << 32


def ordered_fields(headers: "Headers") -> Ints:
    """A row a flow, the same in both directions: two indices into `headers.addresses`, two ports, and 1 for UDP."""
    src, dst, src_port, dst_port = headers.src, headers.dst, headers.src_port, headers.dst_port
    src_is_lower = (src_port < dst_port) | ((src_port == dst_port) & (src <= dst))
    addresses = np.where(src_is_lower, src, dst), np.where(src_is_lower, dst, src)
    ports = np.minimum(src_port, dst_port), np.maximum(src_port, dst_port)
    return np.column_stack([*addresses, *ports, headers.protocol == _UDP]).astype(np.int32)


def leaves(policy: Policy, headers: "Headers") -> Ints:
    """The leaf that each flow falls in."""
    codes = ordered_fields(headers)
    for field in (0, 1):
        by_address = np.array([bisect_right(policy.cuts[field], address) for address in headers.addresses], np.int32)
        codes[:, field] = by_address[codes[:, field]]
    for field in (2, 3):
        codes[:, field] = np.searchsorted(policy.cuts[field], codes[:, field], side="right")
    # A bit for each leaf that admits a code. Exactly one survives all five fields.
    every = np.arange(CODES)[:, None, None]
    admits = np.packbits((policy.low <= every) & (every <= policy.high), axis=1, bitorder="little")
    bits = admits[codes[:, 0], :, 0]
    for field in range(1, 5):
        bits &= admits[codes[:, field], :, field]
    return (8 * bits.argmax(axis=1) + np.bitwise_count(bits.max(axis=1) - np.uint8(1))).astype(np.int32)


def hold_positions(policy: Policy, classes: int) -> Ints:
    """At [leaf, the segments' label]: the last packet at which the leaf overrules the segments, or 0."""
    positions = np.zeros((len(policy.label), classes), np.int32)
    for leaf, label, position in sorted(policy.holds.tolist(), key=lambda row: row[1] != ANY_LABEL):
        positions[leaf, slice(None) if label == ANY_LABEL else label] = position
    return positions


def address_prefixes(cuts: list[int]) -> list[tuple[IPv4Network, int]]:
    """Disjoint prefixes that cover IPv4, each with the code that an address field's cuts give it."""
    edges = [0, *(min(max(cut - _FIRST_IPV4, 0), 1 << 32) for cut in cuts), 1 << 32]
    return [
        (prefix, code)
        for code, (start, stop) in enumerate(pairwise(edges))
        if start < stop
        for prefix in summarize_address_range(IPv4Address(start), IPv4Address(stop - 1))
    ]
