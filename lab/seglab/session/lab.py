"""A live lab: the network, its switches and their controller. It needs a sealed process."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Literal

from seglab.controller.controller import Controller
from seglab.controller.desired import Desired
from seglab.entries.addresses import AddressPlan
from seglab.errors import Failure
from seglab.limits import PIN_IDLE_SECONDS, TICK_US
from seglab.model.parts import Model
from seglab.model.services import Services
from seglab.network.network import Network
from seglab.program.bmv2 import Compiled
from seglab.switches.base import Switches
from seglab.switches.launch import Kind
from seglab.topology.graph import Topology
from seglab.wire.ports import Port, Wire

Routing = Literal["class", "ecmp"]
DYING_CHECKS = 10
LONGEST_REST = 1.0  # beyond it, programming the switches again is quicker
RECEIVED_BYTES = 62  # of each frame that reaches a host: its headers


class Lab:
    """`switches` are launched but not started. With `probes`, the controller watches for failed links.

    `taps` are for a replay that another program sends. `landmarks` are addresses that later policies may want to
    tell apart.
    """

    def __init__(
        self,
        topology: Topology,
        kind: Kind,
        switches: Switches,
        program: Compiled,
        model: Model,
        services: Services,
        *,
        shaped: bool = True,
        pins: bool = True,
        pin_idle_seconds: float = PIN_IDLE_SECONDS,
        probes: bool = False,
        taps: bool = False,
        landmarks: Iterable[int] = (),
    ) -> None:
        self.topology, self.kind, self.switches, self.program, self.shaped = topology, kind, switches, program, shaped
        self.addresses = AddressPlan.of(model.policy, len(topology.hosts), landmarks)
        self.replays = 0
        self.cut: set[str] = set()  # the links that are down, each named as in `topology.trunks`
        self._taps = taps
        self._new_controller = partial(Controller, pins=pins, pin_idle_seconds=pin_idle_seconds, probes=probes)
        self.network = Network(topology, shaped=shaped, treatments=services.treatments)
        switches.start(self.network.switch_specs())
        self.connect(Desired(topology=topology, model=model, plan=self.addresses, services=services))

    def connect(self, desired: Desired, *, afresh: bool = False) -> None:
        """Start a controller. After `controller.close()`, a new one takes over where that one left off,
        or with `afresh` wipes the switches' state."""
        addresses = {switch: self.switches.address(switch) for switch in self.topology.switches}
        with self._suspecting_the_switches():
            self.controller = self._new_controller(desired, self.program, addresses, afresh=afresh)

    @property
    def routing(self) -> Routing:
        return "class" if self.controller.desired.by_class else "ecmp"

    def set_routing(self, routing: Routing) -> None:
        self.controller.set_routing(routing == "class")
        self.network.queues.serve(routing == "class")

    def set_link(self, name: str, up: bool) -> None:
        """Cut or mend a link, as in leaf1-spine2. The controller is not told."""
        link = self.topology.trunk(name)
        self.network.set_link(link, up)
        (self.cut.discard if up else self.cut.add)(link.name)

    def rest(self, model: Model) -> None:
        """Undo what a replay did: mend its links, restore `model`, and let its slots fall silent."""
        for link in list(self.cut):
            self.set_link(link, up=True)
        if self.controller.desired.model is not model:
            self.controller.set_model(model)
        if (silence := model.timer_ms / 1_000 + 2 * TICK_US / 1e6) <= LONGEST_REST:
            time.sleep(silence)
        else:
            self.controller.close()
            self.connect(self.controller.desired, afresh=True)

    def check(self) -> None:
        self.switches.check()
        with self._suspecting_the_switches():
            self.controller.check()

    def drops(self) -> Counter[str]:
        """Frames known to be lost so far, by cause."""
        queues, own = self.network.drops(), Counter(self.switches.drops())
        own["program"] = own.pop("ingress", 0)
        # The built-in switch also counts a frame that a queue would not take.
        own["refused"] -= queues["queue"] + queues["link_down"]
        return queues + (+own) + Counter(host=sum(self.wire.drops().values()))

    @cached_property
    def wire(self) -> Wire:
        """The hosts' ports, for a replay."""
        topology, ports = self.topology, [Port(*port) for port in self.network.host_ports()]
        if self._taps:
            ports += [Port(topology.interface(topology.edge_of(host), host)) for host in topology.hosts]
        return Wire(ports, snap=RECEIVED_BYTES, ring_frames=2_048)

    @contextmanager
    def _suspecting_the_switches(self) -> Iterator[None]:
        """A switch's death explains more than a lost connection, but shows a moment later."""
        try:
            yield
        except Failure:
            for _ in range(DYING_CHECKS):
                self.switches.check()
                time.sleep(0.1)
            raise
