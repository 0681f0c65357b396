"""Latency as the replay went on, and what happened on the way: failed links, and online retraining."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from seglab.limits import SERVICES
from seglab.results.outcome import Event, Outcome
from seglab.views import page
from seglab.views.page import paragraph, tag
from seglab.views.words import ROUTINGS, counted

STEPS = 40
FEWEST_PACKETS = 10  # for a percentile; stragglers would draw spikes
SAMPLED_PACKETS = 200_000
LISTED_EVENTS, DRAWN_CHECKS = 30, 400


def section(replays: Sequence[Outcome]) -> Markup:
    def figures(name: str) -> Markup:
        captions = (tag("figcaption", ROUTINGS[str(one.routing)].capitalize()) for one in replays)
        return tag("div", *(tag("figure", caption) for caption in captions), id=name, class_="pair")

    parts = [
        paragraph("The time within which 95% of each service's packets arrived, as the replay went on."),
        figures("latency"),
    ]
    if any(event.kind == "watched" for one in replays for event in one.events):
        words = (
            "The header tree's balanced accuracy on the latest labelled flows. When it falls below the dashed "
            "threshold, the tree is retrained and the switches change over."
        )
        parts += [tag("h3", "Online learning"), paragraph(words), figures("accuracy")]
    rows = []
    for outcome in replays:
        events, routing = _notable(outcome), ROUTINGS[str(outcome.routing)]
        rows += [[routing, f"{event.seconds:.2f} s", _event_words(event)] for event in events[:LISTED_EVENTS]]
        if len(events) > LISTED_EVENTS:
            rows.append([routing, "", f"And {len(events) - LISTED_EVENTS:,} more, in result.json."])
    if rows:
        parts.append(page.table(("routing", "time", "event"), rows, text_columns=3, name="events"))
    return page.section("Timeline", *parts)


def _event_words(event: Event) -> str:
    detail = event.detail
    match event.kind:
        case "link":
            return f"The link {detail['link']} {'came back' if detail['up'] else 'failed'}."
        case "rerouted" if detail["up"]:
            return f"Probes crossed {detail['link']} again, and the controller put its routes back."
        case "rerouted":
            return f"Probes stopped crossing {detail['link']}, and the controller rerouted."
        case "fell":
            return f"Accuracy fell to {detail['accuracy']:.1%}, below the threshold of {detail['threshold']:.1%}."
        case "retrained":
            return f"The header tree was retrained after {detail['flows']:,} flows, at {detail['accuracy']:.1%}."
        case "settled":
            return f"Retraining brought no more, and stopped at {detail['accuracy']:.1%}."
        case "load":
            return f"The load was set to {detail['share']:g}."
    return event.kind


def data(replays: Sequence[Outcome]) -> dict[str, Any]:
    return {"timelines": [_timeline(outcome) for outcome in replays]}


def _timeline(outcome: Outcome) -> dict[str, Any]:
    checks = [event for event in outcome.events if event.kind == "watched"]
    return {
        "seconds": max([outcome.recording.seconds, *(event.seconds for event in outcome.events)]),
        "latency": _latency(outcome),
        "accuracy": [
            [round(event.seconds, 3), event.detail["accuracy"], event.detail["threshold"]]
            for event in checks[:: len(checks) // DRAWN_CHECKS + 1]
        ],
        "events": [
            {"seconds": event.seconds, "kind": event.kind, **event.detail}
            for event in _notable(outcome)[:LISTED_EVENTS]
        ],
    }


def _notable(outcome: Outcome) -> list[Event]:
    """Links that were rerouted together make one event."""

    def moment(event: Event) -> object:
        return (round(event.seconds, 2), event.detail["up"]) if event.kind == "rerouted" else id(event)

    events = []
    for _, (first, *others) in groupby((event for event in outcome.events if event.kind != "watched"), moment):
        more = {"link": f"{first.detail['link']} and {counted(len(others), 'other link')}"} if others else {}
        events.append(first._replace(detail=first.detail | more))
    return events


def _latency(outcome: Outcome) -> list[list[float | None]]:
    """Rows of a time and each service's 95th percentile in ms."""
    recording, plan = outcome.recording, outcome.recording.plan
    if recording.sent_ns is None or recording.received_ns is None:
        return []
    packets = np.arange(0, len(plan.lengths), len(plan.lengths) // SAMPLED_PACKETS + 1)
    packets = packets[(recording.sent_ns[packets] > 0) & (recording.received_ns[packets] > 0)]
    if not len(packets):
        return []
    by_label = outcome.summary["services_grouped_by"] == "label"
    groups = outcome.scored.true_services if by_label else outcome.verdicts["service"]
    services = groups[np.searchsorted(plan.flows["first"][: plan.scored], packets, side="right") - 1]
    sent = recording.sent_ns[packets]
    latency, width = (recording.received_ns[packets] - sent) / 1e6, recording.seconds / STEPS
    steps = (sent - sent.min()) / 1e9 // width
    return [
        [round((step + 0.5) * width, 6), *p95_by_service(latency[steps == step], services[steps == step])]
        for step in range(STEPS)
    ]


def p95_by_service(latency: NDArray[np.float64], services: NDArray[np.integer]) -> list[float | None]:
    groups = (latency[services == service] for service in range(len(SERVICES)))
    return [round(float(np.percentile(group, 95)), 3) if len(group) >= FEWEST_PACKETS else None for group in groups]
