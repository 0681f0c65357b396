"""A lab's switches on their interfaces: the forwarding thread, and what passes between it and the controllers."""

import asyncio
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from seglab.errors import Failure
from seglab.switches.base import CPU_PORT, SwitchSpec
from seglab.switches.live import loop
from seglab.switches.runtime.device import DataPlane, Device
from seglab.switches.runtime.state import ForwardingState
from seglab.wire.layout import OUTGOING_BYTES
from seglab.wire.ports import Port, Wire

_RING_FRAMES = 8_192
_DIGEST_SECONDS = 0.005  # digests gather for this long, so that Python wakes seldom
_IDLE_SWEEP_SECONDS = 0.5
_PACKET_INS_A_TURN = 256


class Fabric:
    """Lives as long as its process. Make and use it in the event loop's thread."""

    def __init__(self, specs: Sequence[SwitchSpec]) -> None:
        _check(specs)
        self._specs = specs
        self._wire = Wire([Port(name) for spec in specs for name in spec.ports.values()], ring_frames=_RING_FRAMES)
        self._injector = socket.socket(socket.AF_PACKET, socket.SOCK_RAW | socket.SOCK_NONBLOCK, 0)
        self._packet_ins, self._to_controller = socket.socketpair(type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        self._drops: Counter[str] = Counter()
        self._shared = self._describe()
        self.devices = [
            Device(spec.device_id, DataPlane(self._now_us, partial(self._install, at), partial(self._inject, at)))
            for at, spec in enumerate(specs)
        ]
        self._events = asyncio.get_running_loop()
        self._events.add_reader(self._packet_ins, self._deliver_packet_ins)
        self._events.add_reader(int(self._shared["bell"]), self._hear_bell)
        self._collection: asyncio.TimerHandle | None = None
        self._list_timers: dict[int, asyncio.TimerHandle] = {}
        self._sweep()
        self._resume()

    def copy_only(self, routes: Mapping[str, Sequence[tuple[int, int]]], shift: int) -> None:
        with self._paused():
            self._shared["copy_shift"], self._shared["copy_routes"] = shift, -1
            for switch, spec in enumerate(self._specs):
                for byte, port in routes.get(spec.name, ()):
                    self._shared["copy_routes"][switch, byte] = port

    def drops(self) -> dict[str, int]:
        drops = self._drops + Counter(self._wire.drops())
        drops += {cause: int(self._shared[cause]) for cause in ("no_program", "no_port", "oversized", "no_controller")}
        for device in self.devices:
            drops += device.running.pipeline.drops() if device.running else {}
        return dict(drops)

    def _describe(self) -> Any:
        shared: Any = np.zeros(1, loop.FABRIC)[0]
        shared["epoch_ns"], shared["copy_shift"], shared["wire_port"] = time.time_ns(), -1, -1
        shared["bell"], shared["armed"] = os.eventfd(0, os.EFD_NONBLOCK), 1
        shared["to_controller"] = self._to_controller.fileno()
        ports = [(switch, number) for switch, spec in enumerate(self._specs) for number in spec.ports]
        for port, (switch, number) in enumerate(ports):
            shared["switch_of"][port], shared["number_of"][port] = switch, number
            shared["wire_port"][switch, number] = port
        return shared

    def _now_us(self) -> int:
        return (time.time_ns() - int(self._shared["epoch_ns"])) // 1_000

    def _resume(self) -> None:
        self._shared["stop"] = 0
        self._thread = threading.Thread(target=loop.run, args=(self._wire.state, self._shared), daemon=True)
        self._thread.start()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """Frames wait in the ring meanwhile."""
        self._shared["stop"] = 1
        self._wire.wake()
        self._thread.join()
        try:
            yield
        finally:
            self._resume()

    def _install(self, switch: int, state: ForwardingState) -> None:
        with self._paused():
            if old := self.devices[switch].running:
                self._drops += old.pipeline.drops()
            self._shared["code"][switch] = state.schema.program.entry
            self._shared["state"][switch] = state.pipeline.state
            self._shared["digest_count_at"][switch] = state.pipeline.state + state.schema.program.layout.digests_written
            self._shared["digest_count"][switch] = 0

    def _inject(self, switch: int, frame: bytes) -> None:
        device, interfaces = self.devices[switch], self._specs[switch].ports
        assert device.running is not None
        for port, output in device.running.pipeline.send(frame, CPU_PORT, self._now_us()):
            if port == CPU_PORT:
                self._deliver(switch, output)
            elif port not in interfaces:
                self._drops["no_port"] += 1
            else:
                try:
                    self._injector.sendto(output, (interfaces[port], 0))
                except OSError:
                    self._drops["refused"] += 1
        self._shared["has_digests"][switch] = 1
        self._collect_soon()

    def _deliver_packet_ins(self) -> None:
        for _ in range(_PACKET_INS_A_TURN):
            try:
                message = self._packet_ins.recv(OUTGOING_BYTES)
            except BlockingIOError:
                return
            self._deliver(int.from_bytes(message[:2], "big"), message[2:])

    def _deliver(self, switch: int, frame: bytes) -> None:
        if not self.devices[switch].packet_in(frame):
            self._drops["no_controller"] += 1

    def _hear_bell(self) -> None:
        os.eventfd_read(int(self._shared["bell"]))
        self._collect_soon()

    def _collect_soon(self) -> None:
        if self._collection is None:
            self._collection = self._events.call_later(_DIGEST_SECONDS, self._collect_digests)

    def _collect_digests(self) -> None:
        self._collection = None
        self._shared["armed"] = 1
        for switch in np.flatnonzero(self._shared["has_digests"]).tolist():
            self._shared["has_digests"][switch] = 0
            self._send_digests(switch)

    def _send_digests(self, switch: int) -> None:
        if timer := self._list_timers.pop(switch, None):
            timer.cancel()
        if (seconds := self.devices[switch].send_digests()) is not None:
            self._list_timers[switch] = self._events.call_later(seconds, self._send_digests, switch)

    def _sweep(self) -> None:
        self._events.call_later(_IDLE_SWEEP_SECONDS, self._sweep)
        for device in self.devices:
            device.send_idle_entries()


def _check(specs: Sequence[SwitchSpec]) -> None:
    if len(specs) > loop.MAX_SWITCHES:
        raise Failure(f"the built-in switch runs at most {loop.MAX_SWITCHES} switches, not {len(specs)}")
    if len({spec.device_id for spec in specs}) < len(specs):
        raise Failure("two switches have the same device id")
    for spec in specs:
        if any(not 0 <= number < CPU_PORT for number in spec.ports):
            raise Failure(f"the port numbers of {spec.name} must be from 0 to {CPU_PORT - 1}")
