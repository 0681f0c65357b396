"""What became of every packet and flow."""

from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from seglab.results.outcome import Outcome
from seglab.views import page
from seglab.views.words import ROUTINGS

CAUSES = {
    "queue": "at a full queue",
    "link_down": "on a failed link",
    "timeout": "with no cause counted (timeout)",
    "program": "by the P4 program",
    "host": "by a host that could not keep up",
}
DECIDERS = {"segment": "Key Segments", "backup": "the backup tree", "policy": "the header tree"}
PINS = {
    "added": "Final verdicts pinned by the controller",
    "expired": "Pins removed when idle",
    "refused": "Pins refused by a full table",
}


def section(outcomes: Sequence[Outcome]) -> Markup:
    summaries = [outcome.summary for outcome in outcomes]
    causes = sorted({cause for summary in summaries for cause in summary["packets"]["dropped"]})
    columns = [dict(_lines(summary, causes)) for summary in summaries]
    head = ["", *(ROUTINGS.get(str(outcome.routing), "count") for outcome in outcomes)]
    rows = ([name, *(column.get(name, "-") for column in columns)] for name in columns[0])
    timeout = outcomes[0].timeout_seconds
    lost = f" A packet is lost if it has not arrived after {timeout:g} s." if timeout else ""
    return page.section(
        "What became of every packet",
        page.paragraph(
            f"The scored flows alone, without the load.{lost} A flow collides when another holds its slot of memory "
            "in the switch, and then keeps the header tree's class."
        ),
        page.table(head, rows, name="accounts"),
    )


def _lines(summary: dict[str, Any], causes: Sequence[str]) -> Iterator[tuple[str, str]]:
    packets = summary["packets"]
    counts = {
        "Packets sent": packets["sent"],
        "Packets delivered": packets["delivered"],
        **{f"Packets dropped {CAUSES.get(cause, f'({cause})')}": packets["dropped"].get(cause, 0) for cause in causes},
        **{f"Flows decided by {name}": summary["decided_by"][decider] for decider, name in DECIDERS.items()},
        "Flows that collided": summary["collided"],
    }
    if "reordered" in summary:
        counts["Flows reordered on the way"] = summary["reordered"]
        counts |= {f"{PINS[name]}, the load's included": count for name, count in summary["pins"].items()}
    yield from ((name, f"{count:,}") for name, count in counts.items())
    yield "Seconds of replay", f"{summary['seconds']['replay']:.2f}"
