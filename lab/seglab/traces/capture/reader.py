"""Reads a group of captures as one task, and turns the result into rows of the flow table."""

import ipaddress
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.traces import files
from seglab.traces.arrays import distinct, lists, texts, to_arrow
from seglab.traces.capture import packets as packet
from seglab.traces.capture.assembly import CAPTURE_SHIFT, COUNT, START, Assembler, Flows
from seglab.traces.capture.frames import BATCH_FRAMES, FrameReader, Rows
from seglab.traces.summary import Frames
from seglab.traces.table import BATCH_FLOWS, FULL_SCHEMA

Advance = Callable[[int], None]


@dataclass
class Group:
    flows: Flows
    frames: Frames
    damaged: dict[int, str] = field(default_factory=dict)  # by the capture's place in the group


def read_group(paths: Sequence[Path], idle_seconds: float | None, advance: Advance | None = None) -> Group:
    """`advance` is told of the bytes read from disk."""
    assembler, frames, damaged = Assembler(idle_seconds), Frames(), {}
    for number, path in enumerate(paths):
        try:
            with files.named(path):
                frames.add(_read_capture(path, number, assembler, advance))
        except BadInput as error:
            damaged[number] = str(error)
    return Group(assembler.flows(), frames, damaged)


def _read_capture(path: Path, number: int, assembler: Assembler, advance: Advance | None) -> Frames:
    packets = np.empty((BATCH_FRAMES, packet.PACKET_COLUMNS), np.int64)
    outcomes = np.zeros(packet.OUTCOMES, np.int64)
    other_link, position = -1, 0
    with path.open("rb") as file, files.unpacked(file) as stream:
        reader = FrameReader(stream)
        for data, frames in reader:
            count, link = packet.read_packets(data, frames, packets, outcomes)
            other_link = max(other_link, link)
            assembler.add(packets[:count], number)
            if advance:
                advance(file.tell() - position)
                position = file.tell()
    counts = outcomes.tolist()
    skipped = Counter(
        {text.format(link=other_link): counts[why] for why, text in packet.SKIP_REASONS.items() if counts[why]}
    )
    if reader.cut_off:
        skipped["cut off by the end of the file"] = 1
    return Frames(counts[packet.USED_IPV4], counts[packet.USED_IPV6], skipped)


def rows_of(group: Group, captures: pa.Table) -> Iterator[pa.Table]:
    """The group's flows in batches. `captures` has the columns that a flow takes from its capture."""
    for first in range(0, len(group.flows.records), BATCH_FLOWS):
        records = group.flows.records[first : first + BATCH_FLOWS]
        records = records[~np.isin(records[:, packet.KIND] >> CAPTURE_SHIFT, list(group.damaged))]
        counts, lengths, times = group.flows.unpack(records)
        kind, ports = records[:, packet.KIND], records[:, packet.PORTS]
        is_ipv6 = kind & packet.IS_IPV6 != 0
        inherited = captures.take(to_arrow(kind >> CAPTURE_SHIFT))
        columns = dict(zip(inherited.column_names, inherited.columns, strict=True)) | {
            "lengths": lists(counts, lengths),
            "times_us": lists(counts, times),
            "src_ip": _addresses(records[:, packet.SRC_HIGH : packet.SRC_LOW + 1], is_ipv6),
            "dst_ip": _addresses(records[:, packet.DST_HIGH : packet.DST_LOW + 1], is_ipv6),
            "src_port": to_arrow(ports >> 16),
            "dst_port": to_arrow(ports & 0xFFFF),
            "protocol": to_arrow(kind & 0xFF),
            "start_us": to_arrow(records[:, START]),
            "packets": to_arrow(records[:, COUNT]),
        }
        yield pa.Table.from_arrays([columns[one.name].cast(one.type) for one in FULL_SCHEMA], schema=FULL_SCHEMA)


def _addresses(halves: Rows, is_ipv6: NDArray[np.bool_]) -> pa.Array:
    octets = [to_arrow(halves[:, 1] >> shift & 0xFF).cast(pa.string()) for shift in (24, 16, 8, 0)]
    dotted = pc.binary_join_element_wise(*octets, texts(["."])[0])
    packed = halves[is_ipv6].astype(">i8").tobytes()
    different, codes = distinct(pa.Array.from_buffers(pa.binary(16), len(packed) // 16, [None, pa.py_buffer(packed)]))
    spelled = texts([str(ipaddress.IPv6Address(address)) for address in different])
    return pc.replace_with_mask(dotted, to_arrow(is_ipv6), spelled.take(to_arrow(codes)))
