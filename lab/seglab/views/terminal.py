"""The summary that a run ends with."""

from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from seglab.console import printable
from seglab.limits import SERVICES
from seglab.results.outcome import Outcome
from seglab.views.words import ROUTINGS, SWITCHES, figure, milliseconds

LISTED_CLASSES = 12


def print_summary(folder: Path, outcome: Outcome, ecmp: Outcome | None) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    summary = outcome.summary
    where = f" in {outcome.topology.name}" if outcome.topology else ""
    lines = [
        f"\n{summary['flows']:,} flows went through {SWITCHES[outcome.switch]}{where} (switch={outcome.switch}).",
        *summary["notes"],
        *_verdict_lines(summary),
    ]
    console.print(printable("\n".join(lines)), soft_wrap=True)
    console.print(_classes(outcome))
    if outcome.topology:
        console.print(_services([one for one in (ecmp, outcome) if one]))
    lines = [*_comparison(outcome, ecmp), _packets_line(summary), f"Report: {folder / 'report.html'}"]
    console.print(printable("\n".join(lines)), soft_wrap=True)


def _verdict_lines(summary: dict[str, Any]) -> list[str]:
    decided = summary["decided_by"]
    lines = [
        f"Key Segments decided {decided['segment']:,}, the backup tree {decided['backup']:,} and the header tree "
        f"{decided['policy']:,}. {summary['collided']:,} lost their slot to another flow."
    ]
    if summary["accuracy"] is None:
        return [*lines, "The flows have no labels, so there are no scores."]
    return [
        *lines,
        f"The switch named the right class for {summary['accuracy']:.1%} (macro-F1 {summary['macro_f1']:.3f}).",
    ]


def _classes(outcome: Outcome) -> Table:
    scored, verdicts = outcome.scored, outcome.verdicts
    has_labels = outcome.summary["accuracy"] is not None
    groups, services = (
        (scored.labels, scored.true_services) if has_labels else (verdicts["predicted"], verdicts["service"])
    )
    table = _table("class", "service", "flows", *(["right"] if has_labels else []), "decided at packet")
    counts = np.bincount(groups[groups >= 0], minlength=1)
    largest = np.argsort(-counts, kind="stable")[: min(LISTED_CLASSES, np.count_nonzero(counts))]
    for label in largest:
        members = groups == label
        right = [f"{(verdicts['predicted'][members] == label).mean():.0%}"] if has_labels else []
        service = SERVICES[np.bincount(services[members]).argmax()]
        decided_at = f"{np.median(verdicts['decided_at'][members]):.0f}"
        table.add_row(printable(scored.classes[label]), service, f"{counts[label]:,}", *right, decided_at)
    if more := np.count_nonzero(counts) - len(largest):
        table.caption = f"and {more} more classes, in the report"
    return table


def _services(outcomes: list[Outcome]) -> Table:
    table = _table("true service", "routing", "median ms", "p95 ms", "lost", "Mbit/s")
    for service in SERVICES:
        for outcome in outcomes:
            figures = outcome.summary["services"][service]
            if figures["flows"]:
                latency = [milliseconds(figures["latency_ms"][name]) for name in ("p50", "p95")]
                rest = [figure(figures["loss"], ".1%"), figure(figures["goodput_mbps"], ".2f")]
                table.add_row(service, ROUTINGS[str(outcome.routing)], *latency, *rest)
    for outcome in outcomes:
        if (load := outcome.summary["load"])["sent"]:
            lost = f"{1 - load['delivered'] / load['sent']:.1%}"
            table.add_row("(the load)", ROUTINGS[str(outcome.routing)], "", "", lost, f"{load['goodput_mbps']:.2f}")
    return table


def _comparison(outcome: Outcome, ecmp: Outcome | None) -> list[str]:
    if ecmp is None or not outcome.summary["load"]["sent"]:
        return []
    aware, blind = (one.summary["services"]["sensitive"]["latency_ms"]["p95"] for one in (outcome, ecmp))
    if aware is None or blind is None:
        return []
    return [
        f"95% of sensitive packets took under {milliseconds(aware)} ms with class-aware routing, "
        f"and {milliseconds(blind)} ms without."
    ]


def _packets_line(summary: dict[str, Any]) -> str:
    packets = summary["packets"]
    dropped = ", ".join(f"{count:,} ({cause})" for cause, count in packets["dropped"].items()) or "none"
    return (
        f"{packets['sent']:,} packets sent in {summary['seconds']['replay']:.1f} s, "
        f"{packets['delivered']:,} delivered. Lost: {dropped}."
    )


def _table(first: str, second: str, *figures: str) -> Table:
    table = Table(first, second, box=box.SIMPLE_HEAD)
    for name in figures:
        table.add_column(name, justify="right")
    return table
