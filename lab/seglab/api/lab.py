"""A live lab, driven from an ordinary Python process."""

import os
import subprocess
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, SupportsBytes

from seglab.api.process import LabProcess
from seglab.api.records import Count, Flow, Journey, Result, SeenFlow, TableEntry
from seglab.api.words import Key, as_words
from seglab.errors import BadInput

KEPT_JOURNEYS = 256
UNCLAIMED_MAC = "02:00:00:00:00:01"  # no host has it, so no host's kernel answers


class Lab:
    """Takes the keys of `run`, as in `Lab("topo.leaves=4", switch="builtin")`. It ends when this process does."""

    switch: Literal["bmv2", "builtin"]
    hosts: list[str]
    switches: list[str]
    ports: dict[str, dict[str, int]]  # each switch's port to each neighbour

    def __init__(self, *words: str, **keys: Key) -> None:
        self._words = as_words(words, keys)
        self._folder = os.getcwd()  # noqa: PTH109
        self.journeys: deque[Journey] = deque(maxlen=KEPT_JOURNEYS)  # the latest packets that were sent
        self._is_used = self._hosts_are_used = False
        self._start()

    def address(self, host: str, original: str | None = None) -> str:
        """The host's own address, or one of its others that the header tree takes for `original`."""
        return self._call("address", host, original)

    def send(self, host: str, packet: bytes | SupportsBytes) -> Journey:
        """Send a frame, or a Scapy packet with or without Ethernet. Returns when it has arrived or is lost."""
        frame = packet if isinstance(packet, bytes) else self._frame(host, packet)
        return self._sent(self._call("send", host, frame))[0]

    def send_flow(self, client: str, server: str, flow: Flow) -> list[Journey]:
        """Send each of a flow's packets when the one before has arrived."""
        return self._sent(self._call("send_flow", client, server, flow))

    def examples(self, label: str) -> list[Flow]:
        """The flows of one class that `replay` would play."""
        return self._call("examples", label)

    def replay(self, trace: str | os.PathLike[str] | None = None, /, *words: str, **keys: Key) -> Result:
        """Replay the lab's trace, or every flow of another. The keys are those of a replay, such as `duration`."""
        return self._call("replay", as_words(words, {"trace": trace, **keys}))

    def run(self, host: str, *command: str, timeout: float = 60) -> "subprocess.CompletedProcess[str]":
        """Run a program on a host. Raises Failure if it takes more than `timeout` seconds."""
        self._hosts_are_used = True
        return subprocess.CompletedProcess(command, *self._call("run", host, command, timeout))

    def serve(self, host: str, *command: str, port: int, timeout: float = 10) -> None:
        """Start a program on a host, and return once it listens on `port`. It runs until the lab is reset."""
        self._hosts_are_used = True
        self._call("serve", host, command, port, timeout)

    def flows(self) -> list[SeenFlow]:
        """The latest flows that reached a host, apart from replayed ones."""
        return self._call("flows")

    def tables(self, switch: str) -> dict[str, int]:
        """How many entries each table holds."""
        return self._call("tables", switch)

    def entries(self, switch: str, table: str) -> list[TableEntry]:
        """As the switch itself reports them. Where they overlap, the first wins."""
        return self._call("entries", switch, table)

    def pins(self, switch: str, *, at_least: int = 0) -> list[TableEntry]:
        """The controller pins a verdict a moment after it is final, so this waits for `at_least` so many."""
        return self._call("pins", switch, at_least)

    def counters(self, switch: str) -> dict[str, dict[str, Count]]:
        """What the switch has sent to each neighbour, for each class of service."""
        return self._call("counters", switch)

    def drops(self) -> dict[str, int]:
        """Frames that the network is known to have lost, by cause."""
        return self._call("drops")

    def set_routing(self, routing: Literal["class", "ecmp"]) -> None:
        self._call("set_routing", routing)

    def set_link(self, one: str, other: str, *, up: bool) -> None:
        """Cut or mend a link between switches. Returns once a running controller has noticed and rerouted."""
        self._call("set_link", one, other, up)

    def set_model(self, model: str | os.PathLike[str]) -> None:
        """Load another model into the running switches. Ask for addresses again afterwards."""
        self._call("set_model", os.fspath(model))

    @contextmanager
    def controller_stopped(self) -> Iterator[None]:
        """The switches forward on their own, and afterwards a new controller takes them over."""
        self._call("stop_controller")
        try:
            yield
        finally:
            if self.running:
                self._call("start_controller")

    def restart_controller(self) -> None:
        with self.controller_stopped():
            pass

    def reset(self) -> None:
        """Make the lab as it was at the start: no flow state, pins, counts, failed links or programs on hosts."""
        if self._hosts_are_used or not self.running:
            self.close()  # a program may have left anything behind on its host
            self._start()
        elif self._is_used:
            self._call("reset")
        self._is_used = self._hosts_are_used = False
        self.journeys.clear()

    @property
    def running(self) -> bool:
        return self._process.running

    def close(self) -> None:
        self._process.close()

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lab {' '.join(self._words)}>"

    def _start(self) -> None:
        self._process = LabProcess()
        try:
            self.switch, self.hosts, self.ports = self._process.call("start", self._folder, self._words)
        except BaseException:
            self.close()
            raise
        self.switches = list(self.ports)

    def _call(self, method: str, *arguments: object) -> Any:
        __tracebackhide__ = True
        self._is_used = True
        return self._process.call(method, *arguments)

    def _sent(self, journeys: list[Journey]) -> list[Journey]:
        self.journeys.extend(journeys)
        return journeys

    def _frame(self, host: str, packet: Any) -> bytes:
        """Scapy would fill in missing addresses from this machine's own network, and even ask it by ARP."""
        if isinstance(packet, bytearray | memoryview):
            return bytes(packet)
        from scapy.layers.inet import IP
        from scapy.layers.l2 import ARP, Ether
        from scapy.packet import Packet

        if not isinstance(packet, Packet):
            raise BadInput(f"a packet must be bytes or a Scapy packet, not {type(packet).__name__}")
        frame = packet.copy() if isinstance(packet, Ether) else Ether() / packet
        own_mac = self._call("mac", host)
        missing = {
            Ether: {"src": own_mac, "dst": UNCLAIMED_MAC},
            IP: {"src": self.address(host)},
            ARP: {"psrc": self.address(host), "hwsrc": own_mac},
        }
        for layer in frame.iterpayloads():
            for name, value in missing.get(type(layer), {}).items():
                if layer.fields.get(name) is None:
                    setattr(layer, name, value)
        return bytes(frame)
