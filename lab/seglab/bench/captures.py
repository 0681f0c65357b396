"""Times `seglab flows` against nfstream with dissection off, each as a whole process on the same cores."""

import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seglab import extras
from seglab.errors import Failure
from seglab.traces.table import TCP

CONCURRENT_FLOWS = 10_000
FIRST_SECOND, PACKET_GAP_US = 1_700_000_000, 2
RECORD_HEADER, ETHERNET_HEADER, SHORTEST_FRAME = 16, 14, 54
# nfstream at its fastest: one streamer for all the files, no tunnels, no packet lengths kept, and nothing written.
NFSTREAM = """
import sys, pathlib, nfstream
data = pathlib.Path(sys.argv[1])
source = sorted(data.rglob("*.pcap")) if data.is_dir() else data
flows = nfstream.NFStreamer(source, n_dissections=0, decode_tunnels=False)
print(sum(1 for _ in flows))
"""
FRAME = np.dtype(
    {
        "names": "second micro captured wire type version length protocol src dst sport dport flags".split(),  # noqa: SIM905
        "formats": ["<u4", "<u4", "<u4", "<u4", ">u2", "u1", ">u2", "u1", ">u4", ">u4", ">u2", ">u2", ">u2"],
        "offsets": [0, 4, 8, 12, 28, 30, 32, 39, 42, 46, 50, 52, 62],
        "itemsize": RECORD_HEADER + SHORTEST_FRAME,
    }
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float  # of the largest process


@dataclass(frozen=True)
class Comparison:
    name: str
    seglab: Cost
    nfstream: Cost


def compare_readers(gigabytes: float = 2.0, small_captures: int = 2_000) -> Iterator[Comparison]:
    """On one large capture and on a folder of small ones, both made up in a temporary folder."""
    extras.require("dpi")
    with tempfile.TemporaryDirectory(prefix="seglab-bench-") as scratch:
        large, folder = Path(scratch, "large.pcap"), Path(scratch, "folder")
        write_capture(large, flows=1, packets=1)
        time_seglab(large)  # compiles the reader, if this is its first use
        write_capture(large, flows=max(1, round(gigabytes * 25_000)), packets=50)
        yield Comparison(
            f"one capture of {large.stat().st_size / 1e9:.1f} GB", time_seglab(large), time_nfstream(large)
        )
        large.unlink()
        for number in range(small_captures):
            path = folder / f"class{number % 10}" / f"{number}.pcap"
            path.parent.mkdir(parents=True, exist_ok=True)
            write_capture(path, flows=20, packets=20, first_flow=20 * number)
        yield Comparison(f"{small_captures:,} captures of 400 packets", time_seglab(folder), time_nfstream(folder))


def time_seglab(data: Path) -> Cost:
    with tempfile.TemporaryDirectory(prefix="seglab-bench-") as scratch:
        return _cost(["-m", "seglab", "flows", f"data={data}", f"out={scratch}/flows.parquet"])


def time_nfstream(data: Path) -> Cost:
    return _cost(["-c", NFSTREAM, str(data)])


def _cost(arguments: Sequence[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise Failure("a reader failed during the benchmark; its message is above")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def write_capture(path: Path, *, flows: int, packets: int, snap: int = 1_514, first_flow: int = 0) -> None:
    """TCP flows of `packets` packets each, many at a time, with frames of any size cut to `snap` bytes."""
    random = np.random.default_rng(first_flow)
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, 1))
        for first in range(first_flow, first_flow + flows, CONCURRENT_FLOWS):
            flow = np.arange(first, min(first + CONCURRENT_FLOWS, first_flow + flows))
            client, server, port = 0x0A00_0000 + flow // 16, 0xC612_0000 + flow % 1_000, 32_768 + flow % 16
            for position in range(packets):
                frames = np.zeros(len(flow), FRAME)
                times = (first * packets + position * len(flow) + np.arange(len(flow))) * PACKET_GAP_US
                frames["second"], frames["micro"] = FIRST_SECOND + times // 10**6, times % 10**6
                frames["wire"] = random.integers(SHORTEST_FRAME, 1_515, len(flow))
                frames["captured"], frames["length"] = (
                    np.minimum(frames["wire"], snap),
                    frames["wire"] - ETHERNET_HEADER,
                )
                frames["type"], frames["version"], frames["protocol"] = 0x0800, 0x45, TCP
                frames["flags"] = 0x5010 if position else 0x5002
                is_reply = (random.random(len(flow)) < 0.5) & (position > 0)
                frames["src"], frames["dst"] = np.where(is_reply, (server, client), (client, server))
                frames["sport"], frames["dport"] = np.where(is_reply, 443, port), np.where(is_reply, port, 443)
                sizes = RECORD_HEADER + frames["captured"].astype(np.int64)
                data = np.zeros(sizes.sum(), np.uint8)
                headers = np.lib.stride_tricks.sliding_window_view(data, FRAME.itemsize, writeable=True)
                headers[sizes.cumsum() - sizes] = frames.view(np.uint8).reshape(len(flow), -1)
                file.write(data.data)
