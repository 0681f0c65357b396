"""Puts report.html together, under its headline figures."""

import time
from collections.abc import Iterator
from pathlib import Path

from seglab.results.outcome import Outcome
from seglab.views import page
from seglab.views.report import accounts, classes, routing, segments, timeline, verdicts
from seglab.views.words import ROUTINGS, SWITCHES, counted, milliseconds

SCRIPTS = [*page.DRAWING, page.ASSETS / "report.js"]


def write_report(folder: Path, outcome: Outcome, ecmp: Outcome | None) -> None:
    """`ecmp` is the class-blind replay, where both were run."""
    summary, topology = outcome.summary, outcome.topology
    replays = [one for one in (ecmp, outcome) if one and topology]
    where = f" in the {topology.name} topology" if topology else ", in the trace's own time and with no network"
    subtitle = (
        f"{counted(summary['flows'], 'flow')} went through {SWITCHES[outcome.switch]}{where}. "
        f"Settings: switch={outcome.switch} method={summary['method']} table={summary['table']}. "
        f"Written {time.strftime('%F %R')}."
    )
    text = page.document(
        f"Routing traffic by class: {topology.name}" if topology else "Classifying traffic in the switch",
        subtitle,
        page.tiles(_headlines(outcome, ecmp)),
        page.notes(summary["notes"]),
        *([routing.services(replays), routing.paths(replays), timeline.section(replays)] if replays else []),
        classes.section(outcome),
        verdicts.section(outcome),
        segments.section(outcome),
        accounts.section(replays or [outcome]),
        scripts=SCRIPTS,
        data=verdicts.data(outcome) | (routing.data(replays) | timeline.data(replays) if replays else {}),
    )
    (folder / "report.html").write_text(text, encoding="utf-8")


def _sensitive_p95(outcome: Outcome) -> float | None:
    return outcome.summary["services"]["sensitive"]["latency_ms"]["p95"]


def _headlines(outcome: Outcome, ecmp: Outcome | None) -> Iterator[tuple[str, str]]:
    summary = outcome.summary
    if summary["accuracy"] is None:
        yield f"{summary['flows']:,}", "flows were classified. They have no labels, so there are no scores."
    else:
        yield f"{summary['accuracy']:.1%}", f"of flows were given the right class (macro-F1 {summary['macro_f1']:.3f})."
    if summary["accuracy"] is not None and sum(bool(one["flows"]) for one in summary["services"].values()) > 1:
        yield (
            f"{summary['service_balanced_accuracy']:.1%}",
            "ended in the right class of service, counting each service alike. "
            f"{summary['policy_balanced_accuracy']:.1%} had it from their first packet.",
        )
    decided_at = classes.median_decision(outcome)
    if decided_at:
        yield f"Packet {decided_at}", "is where the verdict stood for good, for at least half of the flows."
    aware, blind = (_sensitive_p95(one) if one else None for one in (outcome, ecmp))
    if aware is not None:
        without = "" if blind is None else f" Class-blind: {milliseconds(blind)} ms."
        yield (
            f"{milliseconds(aware)} ms",
            f"was enough for 95% of delay-sensitive packets with {ROUTINGS[str(outcome.routing)]} routing.{without}",
        )
