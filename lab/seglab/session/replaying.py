"""One replay through a live lab."""

import math
import time
from collections import Counter
from dataclasses import replace

import numpy as np

from seglab.clock import command_started
from seglab.console import notice
from seglab.entries.addresses import AddressPlan
from seglab.errors import BadInput
from seglab.limits import SERVICES
from seglab.replay import timetable
from seglab.replay.live import MAX_WINDOW, LiveReplay
from seglab.replay.load import load_flows, sends_load
from seglab.replay.plan import Plan, address_flows, spread_hosts
from seglab.results.outcome import Event, Outcome, Scored
from seglab.session import capacity
from seglab.session.lab import Lab
from seglab.session.settings import ReplaySettings
from seglab.topology.graph import Topology

# Packets under way on unshaped links. BMv2 drops what would be the 65th frame in one of its queues.
WINDOWS = {"bmv2": 60, "builtin": 512}
PACKETS_A_SECOND = {"bmv2": 2_000, "builtin": 40_000}  # of scored flows, that leave a laptop room for the load
UNSHAPED_TIMEOUT = 2.0
FULLEST = 0.5  # the share of the links' capacity that the scored flows alone may need
UNLIMITED_MBPS = 20  # what load=1 offers where the bottleneck has no rate


class Replaying:
    """Ready once made, and under way after `start`. With `passive`, another program sends the plan's packets."""

    def __init__(
        self, lab: Lab, scored: Scored, settings: ReplaySettings, *, seed: int = 0, passive: bool = False
    ) -> None:
        self.lab, self.scored = lab, scored
        self.plan = make_plan(scored, lab.topology, lab.addresses, _stretched(settings, scored, lab), seed, lab.replays)
        lab.replays += 1
        self.timeout = capacity.timeout_seconds(lab.topology) if lab.shaped else UNSHAPED_TIMEOUT
        window = 0 if passive else WINDOWS[lab.kind] if settings.pace == "max" or not lab.shaped else MAX_WINDOW
        self.live = LiveReplay(
            self.plan, lab.wire, window=window, timeout=self.timeout, sends_load=sends_load(lab.topology)
        )
        self.set_load(settings.load_share)
        # Each capture that another program plays begins with a frame that is meant to be dropped.
        self._openers = Counter(program=len(lab.topology.hosts) if passive else 0)
        self._events: list[tuple[float, str, dict[str, object]]] = []
        self._drops, self._traffic, self._pins = lab.drops(), lab.controller.traffic(), self._pin_counts()

    def start(self) -> None:
        self.live.start()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended. Raises Failure if a switch or the controller has."""
        ended = self.live.wait(seconds)
        self.lab.check()
        return ended

    @property
    def planned_seconds(self) -> float:
        """What it would take if no packet had to wait."""
        return max(int(self.plan.flows["start_us"].max()) / 1e6, 0) / timetable.STARTS_SHARE

    @property
    def elapsed(self) -> float:
        return time.time() - self.live.began if self.live.began else 0

    def set_load(self, share: float) -> None:
        full = capacity.bottleneck_mbps(self.lab.topology) if share else 0
        self.live.set_load(share * (full if math.isfinite(full) else UNLIMITED_MBPS))

    def note(self, kind: str, **detail: object) -> None:
        """Put an event on the report's timeline."""
        self._events.append((time.time(), kind, detail))

    def outcome(self) -> Outcome:
        lab, began = self.lab, self.live.began
        lab.controller.catch_up(lab.kind)
        rerouted = [(when, "rerouted", {"link": link, "up": up}) for when, link, up in lab.controller.link_changes]
        events = sorted([*self._events, *rerouted], key=lambda event: event[0])
        traffic = {
            pair: [(new[0] - old[0], new[1] - old[1]) for new, old in zip(counts, self._traffic[pair], strict=True)]
            for pair, counts in lab.controller.traffic().items()
        }
        return Outcome(
            scored=self.scored,
            recording=self.live.recording(),
            switch=lab.kind,
            startup_seconds=began - command_started(),
            topology=lab.topology,
            routing=lab.routing,
            timeout_seconds=self.timeout,
            drops=lab.drops() - self._drops - self._openers,
            traffic=traffic,
            pins={name: count - self._pins[name] for name, count in self._pin_counts().items()},
            events=[Event(when - began, kind, dict(detail)) for when, kind, detail in events if when >= began],
        )

    def _pin_counts(self) -> Counter[str]:
        pins = self.lab.controller.pins.values()
        return Counter({name: sum(getattr(one, name) for one in pins) for name in ("added", "expired", "refused")})


def make_plan(
    scored: Scored, topology: Topology, addresses: AddressPlan, settings: ReplaySettings, seed: int, round_number: int
) -> Plan:
    """Each round has the same hosts and times, and other five-tuples."""
    table, random = scored.flows, np.random.default_rng(seed)
    hosts = spread_hosts(topology, len(table), random)
    if settings.pace == "max":
        starts, gaps = timetable.at_once(table)
    elif settings.duration == "real":
        starts, gaps = timetable.recorded(table)
        _check_real_length(int((starts + table.packets.times_us[table.packets.offsets[1:] - 1]).max()) / 1e6)
    else:
        starts, gaps = timetable.fitted(table, settings.duration, random)
    load_rows, load_hosts = load_flows(table, scored.true_services == SERVICES.index("tolerant"), topology, random)
    rows = np.concatenate([np.arange(len(table)), load_rows])
    flows = address_flows(table, rows, np.concatenate([hosts, load_hosts]), addresses, round_number)
    flows["start_us"][: len(table)] = starts
    return Plan(flows, len(table), table.packets.lengths, gaps)


def _stretched(settings: ReplaySettings, scored: Scored, lab: Lab) -> ReplaySettings:
    """A trace that alone would flood the links or the switches says nothing about routing."""
    if settings.pace == "max" or settings.duration == "real":
        return settings
    lengths = scored.flows.packets.lengths
    for_links = 8 * int(np.abs(lengths).sum()) / 1e6 / (FULLEST * capacity.sustained_mbps(lab.topology))
    for_switches = len(lengths) / PACKETS_A_SECOND[lab.kind]
    needed = max(for_links, for_switches)
    if needed > 1.1 * settings.duration and not lab.replays:
        cause = "links need" if for_links > for_switches else "switches need"
        notice(f"These {cause} {needed:.0f} s for this trace, not {settings.duration:g}. pace=max is quicker.")
    return replace(settings, duration=max(settings.duration, needed))


def _check_real_length(seconds: float) -> None:
    if seconds > 86_400:
        raise BadInput(
            f"this trace spans {seconds / 86_400:.0f} days, and duration=real takes one at most; try classify"
        )
