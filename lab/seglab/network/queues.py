"""Each port's rate and queues, as HTB on its interface. The P4 program's mark picks the queue."""

import json
import subprocess
from collections import Counter
from collections.abc import Collection, Mapping

from seglab import tools
from seglab.model.services import Treatment
from seglab.network.interfaces import batch

BUFFER_FRAMES = 64  # for a whole port. BMv2's sends would block on a longer queue, and stall its other ports
CONTROL_FRAMES = 4  # of them, for ARP and the controller's probes
BURST_BYTES = 3_100
UNSHAPED_FRAMES = 1_000
_CUT_FILTER = "parent 1: protocol all prio 1"  # ahead of those that sort by mark
_CONTROL, _FIRST_SERVICE, _CUT = 9, 10, 99


class Queues:
    """`rates` holds the Mbit/s of each shaped interface."""

    def __init__(self, rates: Mapping[str, float], treatments: Mapping[str, Treatment], by_class: bool = True) -> None:
        self._rates = rates
        self._treatments = treatments
        self._by_class = by_class
        self._cut: set[str] = set()

    def commands(self) -> list[str]:
        """What sets the queues up, for `tc -batch`."""
        return [command for name in self._rates for command in self._tree(name)]

    def serve(self, by_class: bool) -> None:
        """Give each service its own queue, or let all share one. The port's buffer is the same."""
        if by_class != self._by_class:
            self._by_class = by_class
            batch("tc", [command for name in self._rates for command in self._sorting(name)])

    def cut(self, interfaces: Collection[str]) -> None:
        """Send every frame to a queue that holds none. The interface stays up, so no switch is told."""
        commands = []
        for name in set(interfaces) - self._cut:
            place = f"parent 1:{_CUT}" if name in self._rates else "root"
            commands.append(f"qdisc replace dev {name} {place} handle {_CUT}: pfifo limit 0")
            if name in self._rates:
                commands.insert(-1, f"class replace dev {name} parent 1:1 classid 1:{_CUT} htb rate 1mbit quantum 1514")
                commands.append(f"filter add dev {name} {_CUT_FILTER} u32 match u32 0 0 flowid 1:{_CUT}")
        batch("tc", commands)
        self._cut.update(interfaces)

    def mend(self, interfaces: Collection[str]) -> None:
        """That queue stays, and with it its count of drops."""
        opened = f"root handle {_CUT}: pfifo limit {UNSHAPED_FRAMES}"
        batch(
            "tc",
            [
                f"filter del dev {name} {_CUT_FILTER}" if name in self._rates else f"qdisc change dev {name} {opened}"
                for name in self._cut & set(interfaces)
            ],
        )
        self._cut.difference_update(interfaces)

    def drops(self) -> Counter[str]:
        """Frames dropped so far, at a full `queue` or because of a `link_down`."""
        drops: Counter[str] = Counter()
        for qdisc in _statistics():
            if _handle(qdisc) >= _FIRST_SERVICE:
                drops["link_down" if _handle(qdisc) == _CUT else "queue"] += int(qdisc["drops"])
        return drops

    def backlog(self) -> dict[str, list[int]]:
        """The frames that wait in each interface's queues, in the order of the services."""
        waiting = {name: [0] * len(self._treatments) for name in self._rates}
        for qdisc in _statistics():
            if (service := _handle(qdisc) - _FIRST_SERVICE) in range(len(self._treatments)):
                waiting[str(qdisc["dev"])][service] = int(qdisc["qlen"])
        return waiting

    def _tree(self, name: str) -> list[str]:
        bits = round(self._rates[name] * 1e6)
        shares = {_CONTROL: (0.01, 0)}
        shares |= {at: (one.share, one.priority) for at, one in enumerate(self._treatments.values(), _FIRST_SERVICE)}
        # At high rates the bucket must hold what accrues between two timer events.
        burst = max(BURST_BYTES, bits // 8_000)
        bucket = f"ceil {bits} burst {burst} cburst {burst} quantum 1514"
        return [
            f"qdisc add dev {name} root handle 1: htb default {_CONTROL}",
            f"class add dev {name} parent 1: classid 1:1 htb rate {bits} {bucket}",
            *(
                f"class add dev {name} parent 1:1 classid 1:{at} htb rate {round(bits * share)} {bucket} prio {rank}"
                for at, (share, rank) in shares.items()
            ),
            f"qdisc add dev {name} parent 1:{_CONTROL} handle {_CONTROL}: pfifo limit {CONTROL_FRAMES}",
            *self._sorting(name),
        ]

    def _sorting(self, name: str) -> list[str]:
        frames = (BUFFER_FRAMES - CONTROL_FRAMES) // (len(self._treatments) if self._by_class else 1)
        commands = []
        for at, treatment in enumerate(self._treatments.values(), _FIRST_SERVICE):
            commands += [
                f"qdisc replace dev {name} parent 1:{at} handle {at}: pfifo limit {frames}",
                f"filter replace dev {name} parent 1: protocol all prio 2 handle 800::{at} u32"
                f" match u16 0x0800 0xffff at -2 match u8 {treatment.dscp << 2} 0xfc at 1"
                f" flowid 1:{at if self._by_class else _FIRST_SERVICE}",
            ]
        return commands


def _statistics() -> list[dict[str, str | int]]:
    return json.loads(subprocess.check_output([tools.require("tc"), "-s", "-j", "qdisc", "show"]))


def _handle(qdisc: Mapping[str, str | int]) -> int:
    """Handles are written in decimal digits here, though tc reads them as hexadecimal."""
    return int(str(qdisc["handle"]).rstrip(":"))
