"""What `bench` measures. A suite yields rows, and those with the same `table` belong together."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from statistics import median
from typing import Any

import numpy as np

from seglab import paths
from seglab.bench.workload import Workload
from seglab.clock import STARTED
from seglab.errors import Failure
from seglab.learn.settings import Settings
from seglab.limits import CELL_BITS, MAX_TIMER_MS, SEGMENTS
from seglab.model.parts import Model, Segments
from seglab.session.offline import classify_flows

Row = dict[str, Any]
WARM_UP_PACKETS = 1_000
FEW_SEGMENTS = 200
SOAK_PACKETS = 100_000  # in each replay


def live(work: Workload, packets: int, rounds: int, switches: list[str], settings: list[str]) -> Iterator[Row]:
    """Contenders take turns, round after round, and each figure is the median."""
    contenders = {**{switch: ("forward", switch) for switch in switches}, "copy only": ("copy", "builtin")}
    _trial("forward", "builtin", work, WARM_UP_PACKETS, *settings)
    runs: dict[str, list[Row]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, (trial, switch) in contenders.items():
            runs[name].append(_trial(trial, switch, work, packets, *settings))
    rows = {name: _medians(own) for name, own in runs.items()}
    for name, row in rows.items():
        row["lost"] = sum(run["lost"] for run in runs[name])
        yield {"table": "Through the live lab", "switch": name, **row, **_against_bmv2(row, rows)}


def files(
    work: Workload, packets: int, bmv2_packets: int, rounds: int, switches: list[str], settings: list[str]
) -> Iterator[Row]:
    """The whole `classify` command, from its start to its written report, and the part that runs packets."""
    _classify(work, "builtin", WARM_UP_PACKETS, settings)
    sizes = {switch: bmv2_packets if switch == "bmv2" else packets for switch in switches}
    runs = [{switch: _classify(work, switch, size, settings) for switch, size in sizes.items()} for _ in range(rounds)]
    rows = {switch: _medians([run[switch] for run in runs]) for switch in switches}
    for switch, row in rows.items():
        yield {"table": "classify", "switch": switch, **row, **_against_bmv2(row, rows)}
    flows = work.repeated(packets // 5)
    for count in (FEW_SEGMENTS, SEGMENTS[work.model.table]):
        seconds = min(classify_flows(_with_segments(work.model, count), flows).recording.seconds for _ in range(3))
        yield {
            "table": "Cost by segments",
            "segments": count,
            "ns_a_packet": 1e9 * seconds / len(flows.packets.lengths),
        }


def startup(work: Workload, rounds: int, switches: list[str], settings: list[str]) -> Iterator[Row]:
    _trial("forward", "builtin", work, WARM_UP_PACKETS, *settings)
    for topology, own in (
        ("topo=leafspine", switches),
        ("topo=fattree", switches),
        ("topo=fattree topo.k=8", ["builtin"]),
    ):
        for switch in own:
            shaped = [*settings, *topology.split(), "pace=trace", "duration=0.2", "load=0"]
            figures = _medians([_trial("forward", switch, work, WARM_UP_PACKETS, *shaped) for _ in range(rounds)])
            yield {
                "table": "To the first packet",
                "topology": topology.replace("topo=", "").replace("topo.", ""),
                "switch": switch,
                "startup_seconds": figures["startup_seconds"],
                "megabytes": figures["megabytes"],
            }


def training(work: Workload) -> Iterator[Row]:
    from seglab.learn.train import train

    train(work.flows.take(np.random.default_rng(0).permutation(len(work.flows))[:200]))  # compiles
    began = time.process_time()
    train(work.flows, Settings())
    yield {"table": "Training", "flows": len(work.flows), "cpu_seconds": time.process_time() - began}


def captures() -> Iterator[Row]:
    from seglab.bench.captures import compare_readers

    for comparison in compare_readers():
        for reader, cost in (("seglab", comparison.seglab), ("nfstream", comparison.nfstream)):
            yield {"table": "Reading captures", "input": comparison.name, "reader": reader, **asdict(cost)}


def soak(work: Workload, seconds: float, switches: list[str], settings: list[str]) -> Iterator[Row]:
    """Slots and pins are kept for so long that flows outnumber both."""
    keep = [f"duration={seconds}", f"timer={MAX_TIMER_MS}", f"pin_idle={max(1, 0.75 * seconds)}"]
    for switch in switches:
        rounds = _trial("soak", switch, work, SOAK_PACKETS, *settings, *keep)["rounds"]
        sent, delivered = (sum(one["packets"][name] for one in rounds) for name in ("sent", "delivered"))
        yield {
            "table": "Soak",
            "switch": switch,
            **{name: sum(one[name] for one in rounds) for name in ("flows", "collided")},
            "packets": sent,
            "lost": sent - delivered,
            "delivered_without_controller": sum(one["packets"]["delivered"] for one in rounds if not one["controller"]),
            "most_pins": max(one["pins"] for one in rounds),
            "megabytes_by_tenth": " ".join(
                f"{rounds[len(rounds) * part // 10 - 1]['megabytes']:.0f}" for part in range(1, 11)
            ),
        }


def _medians(runs: list[Row]) -> Row:
    return {figure: median(run[figure] for run in runs) for figure in runs[0]}


def _against_bmv2(row: Row, rows: dict[str, Row]) -> Row:
    return {"times_bmv2": row["packets_a_second"] / rows["bmv2"]["packets_a_second"]} if "bmv2" in rows else {}


def _trial(trial: str, switch: str, work: Workload, packets: int, *settings: str) -> Row:
    model, trace = work.files(packets)
    words = [trial, f"switch={switch}", f"model={model}", f"trace={trace}", "pace=max", *settings]
    return json.loads(_python("seglab.bench.trial", *words))


def _classify(work: Workload, switch: str, packets: int, settings: list[str]) -> Row:
    (model, trace), out = work.files(packets), work.folder / "classified"
    began = time.perf_counter()
    _python(
        "seglab",
        "classify",
        f"switch={switch}",
        f"model={model}",
        f"data={trace}",
        f"out={out}",
        "overwrite=true",
        *settings,
    )
    seconds, result = time.perf_counter() - began, json.loads((out / "result.json").read_text())
    delivered = result["packets"]["delivered"]
    return {
        "packets": delivered,
        "seconds": seconds,
        "packets_a_second": delivered / seconds,
        "in_the_switch_alone": delivered / result["seconds"]["replay"],
    }


def _python(module: str, *words: str) -> str:
    variables = os.environ | {STARTED: str(time.time())}
    command = [sys.executable, "-m", module, *words]
    ran = subprocess.run(command, capture_output=True, text=True, env=variables, cwd=paths.PACKAGE.parent)
    if ran.returncode:
        raise Failure(f"a trial failed: {ran.stderr.strip()}")
    return ran.stdout


def _with_segments(model: Model, count: int) -> Model:
    """The model's own boxes, and shifted copies of them where it has too few."""
    own = model.segments
    rows = np.arange(count) % len(own.label)
    shift = np.outer(np.arange(count) // len(own.label), [1, 1, 1, 1, 0])
    low, high = (
        np.minimum(bounds[rows] + shift, (1 << CELL_BITS) - 1).astype(np.int32) for bounds in (own.low, own.high)
    )
    return replace(model, segments=Segments(low, high, own.label[rows], own.weight[rows]))
