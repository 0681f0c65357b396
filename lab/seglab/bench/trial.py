"""One live measurement, in a process that seals itself: `python -m seglab.bench.trial TRIAL key=value ...`"""

import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seglab import cli, keys
from seglab.session.startup import Setup, bring_up

if TYPE_CHECKING:
    from seglab.results.outcome import Scored
    from seglab.session.lab import Lab

POLL_SECONDS = 0.2


def forward(lab: "Lab", scored: "Scored", setup: Setup) -> dict[str, Any]:
    from seglab.session.replaying import Replaying

    replaying = Replaying(lab, scored, setup)
    cpu_before = _cpu_seconds(lab.switches.pids())
    replaying.start()
    while not replaying.wait(POLL_SECONDS):
        pass
    cpu = [after - before for before, after in zip(cpu_before, _cpu_seconds(lab.switches.pids()), strict=True)]
    megabytes, summary = _megabytes(), replaying.outcome().summary
    packets = summary["packets"]
    return {
        "packets": packets["sent"],
        "lost": packets["sent"] - packets["delivered"],
        "packets_a_second": packets["delivered"] / summary["seconds"]["replay"],
        "switch_cpu_us": 1e6 * cpu[0] / packets["sent"],
        "lab_cpu_us": 1e6 * cpu[1] / packets["sent"],
        "startup_seconds": summary["seconds"]["startup"],
        "megabytes": megabytes,
    }


def copy(lab: "Lab", scored: "Scored", setup: Setup) -> dict[str, Any]:
    """The same links and loops, with switches that only look up a byte of the destination."""
    from seglab.switches.builtin import BuiltinSwitches

    assert isinstance(lab.switches, BuiltinSwitches)
    topology, bits = lab.topology, lab.addresses.host_bits
    ports: dict[str, dict[int, int]] = {switch: {} for switch in topology.switches}
    for byte in range(256):
        if 1 <= (number := byte % (1 << bits)) <= len(topology.hosts):
            host = topology.hosts[number - 1]
            for switch, own in ports.items():
                hops = lab.controller.desired.routes[topology.edge_of(host)][0].get(switch, [host])
                own[byte] = topology.ports[switch][hops[(byte >> bits) % len(hops)]].port
    lab.switches.copy_only(ports)
    return forward(lab, scored, setup)


def soak(lab: "Lab", scored: "Scored", setup: Setup) -> dict[str, Any]:
    """Replays for `duration` seconds. Half way, the controller is away for one whole replay."""
    from seglab.session.replaying import Replaying

    began, rounds, restarted = time.monotonic(), [], False
    while (elapsed := time.monotonic() - began) < float(setup.duration) or not restarted:
        replaying = Replaying(lab, scored, setup)
        is_away = not restarted and elapsed > float(setup.duration) / 2
        if is_away:
            lab.controller.close()
        replaying.start()
        while not replaying.wait(POLL_SECONDS):
            pass
        if is_away:
            lab.connect(lab.controller.desired)
            restarted = True
        summary = replaying.outcome().summary
        rounds.append(
            {
                **{name: summary[name] for name in ("flows", "collided", "packets")},
                "seconds": time.monotonic() - began,
                "controller": not is_away,
                "pins": max(len(pins.verdicts) for pins in lab.controller.pins.values()),
                "megabytes": _megabytes("Anonymous"),
            }
        )
    return {"rounds": rounds}


def _cpu_seconds(switches: Sequence[int]) -> tuple[float, float]:
    """Of the switches, and of this process: sender, receiver and controller."""
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in switches]
    return sum(int(own[11]) + int(own[12]) for own in fields) / os.sysconf("SC_CLK_TCK"), time.process_time()


def _megabytes(kind: str = "Pss") -> float:
    """Of every process in the lab. The proportional set size also moves as others come to share its libraries."""
    lines = [line for path in Path("/proc").glob("[0-9]*/smaps_rollup") for line in path.read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{kind}:")) / 1_000


def main(trial: str, *words: str) -> int:
    setup = keys.parse(Setup, dict(word.split("=", 1) for word in words))
    lab, scored = bring_up(setup)
    print(json.dumps({"forward": forward, "copy": copy, "soak": soak}[trial](lab, scored, setup)))
    return 0


if __name__ == "__main__":
    sys.exit(cli.guarded(lambda: main(*sys.argv[1:])))
