"""Measure the built-in switch, training and reading, each beside what it is compared with."""

import json
import tempfile
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from seglab import outputs, paths, tools
from seglab.console import notice
from seglab.keys import key


@dataclass(frozen=True, kw_only=True)
class Options:
    suite: Literal["live", "files", "startup", "training", "captures", "soak"] = key("live", "what to measure")
    data: Path | None = key(None, "the traffic, repeated as often as needed; else the bundled trace", exists=True)
    model: Path | None = key(None, "a model from train; else one is trained on data", exists=True)
    packets: int = key(200_000, "for each live trial, and for BMv2 on files", low=1_000, high=1e8)
    file_packets: int = key(10_000_000, "for the built-in switch on files", low=1_000, high=1e9)
    rounds: int = key(3, "trials of each contender; figures are medians", low=1, high=100)
    minutes: float = key(10, "of the soak, for each switch", low=0.01, high=1_440)
    switch: Literal["both", "bmv2", "builtin"] = key("both", "which to measure; both needs BMv2 only if it is there")
    bmv2: Path | None = key(None, "where BMv2's optimised build is installed", exists=True)
    out: Path | None = key(None, "the folder for bench.json; a new one under results/ by default")
    overwrite: bool = key(False, "replace results that are already in out")


def main(options: Options) -> None:
    outputs.check_free(options.out, options.overwrite)
    from seglab.bench import suites
    from seglab.bench.workload import Workload

    switches = _switches(options)
    settings = [f"bmv2={options.bmv2.absolute()}"] if options.bmv2 else []
    with tempfile.TemporaryDirectory(prefix="seglab-bench-") as scratch, outputs.folder(options.out, "bench") as folder:

        def work() -> Workload:
            return Workload.of(options.data or paths.TRACE, options.model, Path(scratch))

        suite = {
            "live": lambda: suites.live(work(), options.packets, options.rounds, switches, settings),
            "files": lambda: suites.files(
                work(), options.file_packets, options.packets, options.rounds, switches, settings
            ),
            "startup": lambda: suites.startup(work(), options.rounds, switches, settings),
            "training": lambda: suites.training(work()),
            "captures": suites.captures,
            "soak": lambda: suites.soak(work(), 60 * options.minutes, switches, settings),
        }[options.suite]
        rows = list(suite())
        (folder / "bench.json").write_text(json.dumps(rows, indent=2) + "\n")
    _print(rows)
    print(f"Figures: {folder / 'bench.json'}")


def _switches(options: Options) -> list[str]:
    if options.switch != "both":
        return [options.switch]
    if options.bmv2 or tools.find("simple_switch_grpc"):
        notice("BMv2 is measured as it is installed. Only a build without logging is a fair match; see docs/speed.md.")
        return ["bmv2", "builtin"]
    notice(f"BMv2 is left out, as it is not installed; {tools.advice('simple_switch_grpc')}")
    return ["builtin"]


def _print(rows: list[dict[str, Any]]) -> None:
    """A column for each contender."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    for title, group in groupby(rows, lambda row: row["table"]):
        own = list(group)
        table = Table(title=title, box=box.SIMPLE, show_header=False)
        for figure in list(own[0])[1:]:
            table.add_row(figure.replace("_", " "), *(_shown(row[figure]) for row in own))
        Console(markup=False, highlight=False).print(table)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.2f}"
