"""Saves what each link carries, in both directions, as a pcap file."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from seglab.console import notice
from seglab.network.network import Network
from seglab.replay.pcap import PcapFiles
from seglab.wire import frames
from seglab.wire.layout import MAX_FRAME
from seglab.wire.native import compiled, copy
from seglab.wire.ports import Port, Wire

CHUNK_FRAMES = 8_192
CHUNK_SECONDS = 0.05


@contextmanager
def capturing(network: Network, folder: Path, snap: int) -> Iterator[None]:
    """A frame is saved where it arrives, so one that a queue dropped is in no file."""
    topology, snap = network.topology, min(snap, MAX_FRAME)
    ends = [end for link in topology.links for end in (link, topology.ports[link.peer][link.node])]
    ports = [Port(network.interface(end), network.namespace(end.node)) for end in ends]
    folder.mkdir(exist_ok=True)
    files = PcapFiles([folder / f"{link.node}-{link.peer}.pcap" for link in topology.links], snap)
    chunk: tuple[Any, ...] = np.zeros((CHUNK_FRAMES, snap), np.uint8), *np.zeros((3, CHUNK_FRAMES), np.int64)
    ending = threading.Event()

    def save() -> bool:
        count = _take(wire.state, *chunk)
        files.append(*(column[:count] for column in chunk))
        return count == CHUNK_FRAMES

    def keep_saving() -> None:
        while save() or not ending.wait(CHUNK_SECONDS):
            pass
        save()

    with Wire(ports, snap=snap, ring_frames=4 * CHUNK_FRAMES // max(1, len(topology.hosts) // 8)) as wire:
        save()  # compiles
        thread = threading.Thread(target=keep_saving, daemon=True)
        thread.start()
        try:
            yield
        finally:
            ending.set()
            thread.join()
            if missed := wire.drops()["ring_full"]:
                notice(f"{missed:,} frames came too fast to be saved, and are missing from {folder}")


@compiled
def _take(wire: Any, data: Any, lengths: Any, links: Any, times_us: Any) -> int:
    for row in range(len(data)):
        port, frame, length, arrived = frames.receive(wire)
        if port < 0:
            return row
        copy(data[row].ctypes.data, frame.ctypes.data, min(len(frame), data.shape[1]))
        lengths[row], links[row], times_us[row] = length, port // 2, arrived // 1_000
    return len(data)
