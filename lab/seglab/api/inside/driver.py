"""Everything that the API and the shell can do with a live lab. `seglab.api.lab.Lab` describes the methods."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

import numpy as np

from seglab import keys
from seglab.api.inside import programs
from seglab.api.inside.courier import Courier, Outputs
from seglab.api.inside.frames import flow_frames
from seglab.api.inside.names import PROTOCOLS, Names
from seglab.api.inside.replays import ReplayKeys, replay_keys
from seglab.api.inside.shadow import Shadow
from seglab.api.inside.traffic import Traffic
from seglab.api.records import Count, Flow, Journey, Lookup, SeenFlow, TableEntry
from seglab.controller.controller import Controller
from seglab.controller.desired import Desired
from seglab.entries.addresses import BASE, AddressPlan
from seglab.errors import BadInput, Failure
from seglab.limits import SERVICES
from seglab.model import store
from seglab.results.outcome import Outcome, Scored
from seglab.session.experiment import run_experiment
from seglab.session.inputs import adjusted, scored_flows
from seglab.session.lab import Lab, Routing
from seglab.session.startup import Setup
from seglab.traces.table import address_number

PATIENCE_SECONDS = 5  # for the controller


class Driver:
    def __init__(self, lab: Lab, scored: Scored, options: Setup) -> None:
        self.lab, self.topology, self._options = lab, lab.topology, options
        self.traffic = Traffic(lab.network)
        self._scored = self._first_scored = scored
        self._first_desired = replace(lab.controller.desired, by_class=options.routing != "ecmp")
        self._is_controlled = True
        self._inherited: frozenset[frozenset[str]] = frozenset()  # the failed links that the controller began with
        self._shadows: dict[str, Shadow] = {}
        self._began_ns, self._sent = time.time_ns(), 0
        self._drops: Counter[str] = Counter()
        lab.set_routing("class" if self._first_desired.by_class else "ecmp")

    @property
    def classes(self) -> list[str]:
        return self._scored.model.classes

    def reset(self) -> None:
        self.lab.check()
        self._close_controller()
        for link in list(self.lab.cut):
            self.lab.set_link(link, up=True)
        self.lab.network.queues.serve(self._first_desired.by_class)
        self._scored, self.lab.addresses = self._first_scored, self._first_desired.plan
        self._connect(self._first_desired, afresh=True)
        self._drops, self._sent = self.lab.drops(), 0
        self._shadows.clear()
        self.traffic.clear()

    def address(self, host: str, original: str | None = None, copy: int = 0) -> str:
        """Addresses that differ in `copy` alone look alike to the header tree."""
        plan, number = self.lab.addresses, self.topology.hosts.index(self._host(host).name) + 1
        try:
            rank = 0 if original is None else plan.rank(address_number(original))
        except ValueError:
            raise BadInput(f"{original!r} is not an IP address") from None
        copy %= 1 << plan.copy_bits
        return str(IPv4Address(BASE | rank << plan.rank_shift | copy << plan.host_bits | number))

    def host_at(self, address: str) -> str | None:
        """The host that a lab address belongs to."""
        for number, host in enumerate(self.topology.hosts, 1):
            value, mask = self.lab.addresses.of_host(number)
            if int(IPv4Address(address)) & mask == value:
                return host
        return None

    def mac(self, host: str) -> str:
        return self._host(host).MAC()

    def send(self, host: str, frame: bytes) -> list[Journey]:
        return self._send([(self._host(host).name, frame)])

    def send_flow(self, client: str, server: str, flow: Flow, copy: int = 0) -> list[Journey]:
        ends = ((client, flow.src_ip), (server, flow.dst_ip))
        src, dst = (int(IPv4Address(self.address(host, original, copy))) for host, original in ends)
        frames = list(flow_frames(flow, src, dst))
        return self._send(zip([client if length > 0 else server for length in flow.lengths], frames, strict=True))

    def examples(self, label: str) -> list[Flow]:
        table = self._scored.flows
        own = table.take(np.flatnonzero(table.labels == _known("class", label, sorted(set(table.labels) - {""}))))
        headers, packets = own.headers, own.packets
        return [
            Flow(
                lengths=packets.lengths[packets.offsets[at] : packets.offsets[at + 1]].tolist(),
                protocol="tcp" if PROTOCOLS[headers.protocol[at]] == "tcp" else "udp",
                src_port=int(headers.src_port[at]),
                dst_port=int(headers.dst_port[at]),
                **row,
            )
            for at, row in enumerate(own.columns.select(["src_ip", "dst_ip", "label"]).to_pylist())
        ]

    def replay(self, words: Sequence[str]) -> tuple[Outcome, Outcome | None, ReplayKeys]:
        """The outcome, the class-blind one with routing=compare, and the keys that applied."""
        routing = self.routing
        settings = replay_keys(self._options, routing, words)
        if settings.fail:
            self.topology.trunk(settings.fail)
        scored = self._scored
        if settings.trace:
            scored = scored_flows(settings.trace, scored.model, self._options, settings)
        outcomes, cut = [], set(self.lab.cut)
        try:
            # One at a time, since a comparison of its own would mend the links that are meant to stay down.
            for way in ("ecmp", "class") if settings.routing == "compare" else (settings.routing,):
                if self.lab.replays:
                    self._rest(cut)
                one = replace(settings, routing=way)
                outcomes.append(run_experiment(self.lab, scored, one, self._options.seed, self._options.teacher)[0])
        finally:
            self.lab.set_routing(routing)
            if settings.fail:
                self._rest(cut)
        return outcomes[-1], outcomes[0] if len(outcomes) > 1 else None, settings

    def run(self, host: str, command: Sequence[str], timeout: float) -> tuple[int, str, str]:
        return programs.run(self._host(host), command, timeout)

    def serve(self, host: str, command: Sequence[str], port: int, timeout: float) -> None:
        programs.serve(self._host(host), command, port, timeout)

    def flows(self) -> list[SeenFlow]:
        return self.traffic.flows(self.classes)

    def tables(self, switch: str) -> dict[str, int]:
        return {table: len(self._controller.entries(switch, table)) for table in self._controller.codec.tables}

    def entries(self, switch: str, table: str) -> list[TableEntry]:
        entries = sorted(self._controller.entries(switch, table), key=lambda entry: entry.rank)
        return list(map(self._names(switch).entry, entries))

    def pins(self, switch: str, at_least: int = 0) -> list[TableEntry]:
        self._wait(lambda: len(self.entries(switch, "pins")) >= at_least, f"pin {at_least} flows in {switch}")
        return self.entries(switch, "pins")

    def counters(self, switch: str) -> dict[str, dict[str, Count]]:
        traffic = self._controller.traffic()
        return {
            peer: {service: Count(*count) for service, count in zip(SERVICES, traffic[switch, peer], strict=True)}
            for peer in self.topology.ports[_known("switch", switch, self.topology.switches)]
        }

    def drops(self) -> dict[str, int]:
        return dict(self.lab.drops() - self._drops)

    @property
    def routing(self) -> Routing:
        return "class" if self._controller.desired.by_class else "ecmp"

    def set_routing(self, routing: Routing) -> None:
        if _known("routing", routing, ("class", "ecmp")) != self.routing:
            self.lab.set_routing(routing)

    def set_link(self, one: str, other: str, up: bool) -> None:
        self.lab.set_link(f"{one}-{other}", up)
        self._await_routes()

    def set_model(self, path: str) -> None:
        desired = self._controller.desired
        model, services = adjusted(store.load(Path(path).expanduser()), self._scored.services, self._options)
        if model.table != desired.model.table:
            raise BadInput(f"{path} is for table={model.table}, and the switches run table={desired.model.table}")
        plan = AddressPlan.of(model.policy, len(self.topology.hosts), desired.plan.landmarks)
        if plan == desired.plan:
            self._controller.set_model(model)
        else:  # its tree tells more addresses apart, so the lab's addresses are dealt anew
            self._close_controller()
            self.lab.addresses = plan
            self.start_controller(model=model, plan=plan)
        self._scored = replace(self._scored, model=model, services=services)

    def stop_controller(self) -> None:
        for switch in self.topology.switches:  # while their entries can still be read
            self._shadow(switch).follow(self._controller)
        self._close_controller()

    def start_controller(self, **changes: Any) -> None:
        self._connect(replace(self.lab.controller.desired, **changes))
        self._await_routes()

    def distrust_shadows(self) -> None:
        """Have every entry read again, in case another client has written some."""
        for shadow in self._shadows.values():
            shadow.desired = None

    @property
    def _controller(self) -> Controller:
        if not self._is_controlled:
            raise Failure("that needs the controller, which is stopped")
        return self.lab.controller

    @cached_property
    def _courier(self) -> Courier:
        return Courier(self.lab.network, self._trace, self.lab.cut)

    def _connect(self, desired: Desired, *, afresh: bool = False) -> None:
        self.lab.connect(desired, afresh=afresh)
        self._is_controlled, self._inherited = True, desired.failed

    def _await_routes(self) -> None:
        cut = {frozenset(link.split("-")) for link in self.lab.cut}

        def avoid_what_is_cut() -> bool:
            is_up = dict.fromkeys(self._inherited, False)
            is_up |= {frozenset(change.link.split("-")): change.up for change in self.lab.controller.link_changes}
            return cut == {link for link, up in is_up.items() if not up}

        # Probes find a failure by comparing links, so one must be left that works.
        if self._is_controlled and len(cut) < len(self.topology.trunks):
            self._wait(avoid_what_is_cut, "notice which links are down")

    def _close_controller(self) -> None:
        if self._is_controlled:
            self._is_controlled = False
            self.lab.controller.close()

    def _send(self, packets: Iterable[tuple[str, bytes]]) -> list[Journey]:
        journeys = self._courier.send(packets, self._sent + 1, self.classes)
        self._sent += len(journeys)
        self.lab.check()
        return journeys

    def _trace(self, switch: str, frame: bytes, port: int, time_ns: int) -> tuple[list[Lookup], Outputs]:
        shadow = self._shadow(switch)
        if self._is_controlled:
            shadow.follow(self._controller)
        return shadow.trace(frame, port, (time_ns - self._began_ns) // 1_000, self._names(switch))

    def _shadow(self, switch: str) -> Shadow:
        if switch not in self._shadows:
            self._shadows[switch] = Shadow(switch, self.lab.program, self.lab.controller.codec)
        return self._shadows[switch]

    def _names(self, switch: str) -> Names:
        return Names(self.topology, switch, self.classes)

    def _host(self, name: str) -> Any:
        return self.lab.network.mininet[_known("host", name, self.topology.hosts)]

    def _rest(self, cut: Collection[str]) -> None:
        """Undo the last replay, but leave these links down."""
        self.lab.rest(self._scored.model)
        for link in cut:
            self.lab.set_link(link, up=False)
        self._await_routes()

    def _wait(self, is_done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done():
            self.lab.check()
            if time.monotonic() > deadline:
                raise Failure(f"the controller did not {what} in {PATIENCE_SECONDS} s")
            time.sleep(0.01)


def _known(what: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise keys.unknown(what, str(name), known)
    return name
