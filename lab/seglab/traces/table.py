"""The flow table in memory: one row a bidirectional flow."""

import ipaddress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.limits import LAST_POSITION, MAX_LENGTH
from seglab.traces.arrays import distinct, offsets_of, to_arrow, to_numpy

TCP, UDP = 6, 17
SHORTEST = {TCP: 40, UDP: 28}
KEPT_PACKETS = 64
MAX_FLOWS = 20_000_000
BATCH_FLOWS = 16_384
LATEST_US = 2**33 * 1_000_000  # the year 2242, well short of a present-day time in nanoseconds
UNTIMED_GAP_US = 1_000
IPV4_MAPPED = 0xFFFF << 32
# The same for every row that has no ports, so that they cannot betray a label.
MADE_UP_PORTS = (49_152, 9)

SCHEMA = pa.schema(
    {
        "label": pa.string(),
        "split": pa.string(),
        "lengths": pa.list_(pa.int32()),
        "times_us": pa.list_(pa.int64()),
        "src_ip": pa.string(),
        "dst_ip": pa.string(),
        "src_port": pa.int32(),
        "dst_port": pa.int32(),
        "protocol": pa.int32(),
        "start_us": pa.int64(),
        "capture": pa.string(),
    }
)
# What the readers give: also how many packets the flow has in all.
FULL_SCHEMA = SCHEMA.append(pa.field("packets", pa.int64()))


@dataclass(frozen=True)
class Packets:
    """All flows' packets, end to end. Flow `i` has those from `offsets[i]` up to `offsets[i + 1]`."""

    offsets: NDArray[np.int64]
    lengths: NDArray[np.int16]  # signed, and clipped to what a packet on the lab's wire can have
    times_us: NDArray[np.int64]  # since the flow's first packet


@dataclass(frozen=True)
class Headers:
    """Each flow's five-tuple, from its initiator."""

    addresses: list[int]  # distinct and ascending, as 128-bit numbers; 0 stands for none
    src: NDArray[np.int32]  # an index into addresses
    dst: NDArray[np.int32]
    src_port: NDArray[np.int32]
    dst_port: NDArray[np.int32]
    protocol: NDArray[np.int32]


@dataclass(frozen=True)
class FlowTable:
    """Every column of SCHEMA, null where the source has none. Rows start positive and their times never fall."""

    columns: pa.Table

    def __len__(self) -> int:
        return self.columns.num_rows

    def take(self, rows: NDArray[np.integer]) -> "FlowTable":
        return FlowTable(self.columns.take(to_arrow(np.asarray(rows, np.int64))))

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        """Each flow's class, or "" where it has none."""
        names, codes = distinct(self.columns["label"])
        return np.array([name or "" for name in names], object)[codes]

    @cached_property
    def packets(self) -> Packets:
        counts = to_numpy(pc.list_value_length(self.columns["lengths"]))
        offsets = offsets_of(counts)
        signed = to_numpy(pc.list_flatten(self.columns["lengths"])).clip(-MAX_LENGTH, MAX_LENGTH).astype(np.int16)
        shortest = np.where(self._protocol == TCP, SHORTEST[TCP], SHORTEST[UDP]).astype(np.int16).repeat(counts)
        lengths = np.sign(signed) * np.maximum(np.abs(signed), shortest)
        known = times = to_numpy(pc.list_flatten(self.columns["times_us"]))
        if len(known) < len(lengths):
            times = np.arange(0, len(lengths) * UNTIMED_GAP_US, UNTIMED_GAP_US)
            times -= times[offsets[:-1]].repeat(counts)
            times[to_numpy(self.columns["times_us"].is_valid()).repeat(counts)] = known
        return Packets(offsets, lengths, times)

    def first_lengths(self, count: int = LAST_POSITION) -> NDArray[np.int16]:
        """The first `count` signed lengths of each flow, as a switch sees them, padded with zeros."""
        offsets = self.packets.offsets
        index = offsets[:-1, None] + np.arange(count)
        return np.where(index < offsets[1:, None], self.packets.lengths.take(index, mode="clip"), np.int16(0))

    @cached_property
    def headers(self) -> Headers:
        texts = pa.chunked_array([*self.columns["src_ip"].chunks, *self.columns["dst_ip"].chunks], pa.string())
        names, codes = distinct(texts)
        numbers = [address_number(name or "::") for name in names]
        addresses = sorted(set(numbers))
        rank = {number: index for index, number in enumerate(addresses)}
        ranks = np.array([rank[number] for number in numbers], np.int32)[codes]
        src_port, dst_port = self._filled("src_port", MADE_UP_PORTS[0]), self._filled("dst_port", MADE_UP_PORTS[1])
        return Headers(addresses, ranks[: len(self)], ranks[len(self) :], src_port, dst_port, self._protocol)

    @cached_property
    def _protocol(self) -> NDArray[np.int32]:
        return np.where(self._filled("protocol", UDP) == TCP, TCP, UDP).astype(np.int32)

    def _filled(self, column: str, missing: int) -> NDArray[Any]:
        return to_numpy(self.columns[column], missing)


def address_number(text: str) -> int:
    """IPv4 and IPv6 addresses on one scale, with IPv4 at ::ffff:0:0."""
    address = ipaddress.ip_address(text)
    return int(address) | (IPV4_MAPPED if address.version == 4 else 0)
