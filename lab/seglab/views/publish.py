"""Ends a run: writes its folder, prints its summary, and holds it to its thresholds."""

from collections.abc import Mapping
from pathlib import Path

from seglab.errors import Failure
from seglab.results.expectations import misses
from seglab.results.files import write_results
from seglab.results.outcome import Outcome
from seglab.views.report.write import write_report
from seglab.views.terminal import print_summary


def publish(folder: Path, outcome: Outcome, ecmp: Outcome | None, expect: Mapping[str, str]) -> None:
    """`ecmp` is the class-blind replay of the same flows, where both were run."""
    write_results(folder, outcome, ecmp)
    write_report(folder, outcome, ecmp)
    print_summary(folder, outcome, ecmp)
    if missed := list(misses(expect, outcome.summary)):
        raise Failure("; ".join(missed))
