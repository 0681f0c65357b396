"""How each class of service fared under each way of routing, and which paths it took."""

from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from seglab.limits import SERVICES
from seglab.results.outcome import Outcome
from seglab.views import page
from seglab.views.page import paragraph, tag
from seglab.views.report.marks import service_mark, with_bar
from seglab.views.words import ROUTINGS, figure, milliseconds

SIDE_BY_SIDE_SWITCHES = 6
HEAD = ("flows", "median latency, ms", "95% within, ms", "lost", "goodput, Mbit/s", "median flow takes, ms")


def services(replays: Sequence[Outcome]) -> Markup:
    by_label = replays[0].summary["services_grouped_by"] == "label"
    grouping = (
        "Flows are grouped by their true class of service, so a wrong verdict costs what it would really cost."
        if by_label
        else "The flows have no labels, so they are grouped by the switch's verdict."
    )
    head = ("true service" if by_label else "service", "routing", *HEAD, "in a wrong queue")
    return page.section(
        "What routing by class changes" if len(replays) > 1 else "How each class of service fared",
        paragraph(
            "Class-blind routing spreads flows over the shortest paths, and all packets share one queue. Class-aware "
            f"routing gives each class of service its own paths and queue, on the same links. {grouping} "
            "Latency is one way, from host to host."
        ),
        page.table(head, _service_rows(replays), text_columns=2, name="services"),
        *_load(replays),
    )


def _service_rows(replays: Sequence[Outcome]) -> Iterator[list[object]]:
    slowest = max(one.summary["services"][name]["latency_ms"]["p95"] or 0 for one in replays for name in SERVICES)
    for service in SERVICES:
        present = [one for one in replays if one.summary["services"][service]["flows"]]
        for outcome in present:
            figures = outcome.summary["services"][service]
            median, p95 = figures["latency_ms"]["p50"], figures["latency_ms"]["p95"]
            yield [
                service_mark(service) if outcome is present[0] else "",
                ROUTINGS[str(outcome.routing)],
                f"{figures['flows']:,}",
                milliseconds(median),
                with_bar(milliseconds(p95), p95 / slowest if p95 else 0, service),
                figure(figures["loss"], ".1%"),
                figure(figures["goodput_mbps"], ".2f"),
                milliseconds(figures["completion_ms"]["p50"]),
                figure(figures["wrong_queue"], ".1%") if outcome.routing == "class" else "one queue",
            ]


def _load(replays: Sequence[Outcome]) -> list[Markup]:
    rows = [
        [
            ROUTINGS[str(outcome.routing)],
            f"{load['offered_mbps']:.2f}",
            f"{load['goodput_mbps']:.2f}",
            f"{1 - load['delivered'] / load['sent']:.1%}",
            *(f"{load['marked_mbps'][service]:.2f}" for service in SERVICES),
        ]
        for outcome in replays
        if (load := outcome.summary["load"])["sent"]
    ]
    if not rows:
        return [paragraph("No load was offered on top, so the flows had the links to themselves.")]
    marked = (tag("span", "goodput as ", service_mark(service)) for service in SERVICES)
    return [
        tag("h3", "The load"),
        paragraph("Bulk traffic that floods the bottleneck. The switch has to classify it too, but it is not scored."),
        page.table(("routing", "offered, Mbit/s", "goodput, Mbit/s", "lost", *marked), rows, name="load"),
    ]


def paths(replays: Sequence[Outcome]) -> Markup:
    topology = replays[0].topology
    stacked = topology is not None and len(topology.switches) > SIDE_BY_SIDE_SWITCHES
    figures = (tag("figure", tag("figcaption", ROUTINGS[str(one.routing)].capitalize())) for one in replays)
    return page.section(
        "The paths that packets took",
        paragraph(
            "From the switches' own counters, by the class that each packet was marked with, the load included. "
            "A wider line carried more. ",
            tag("span", "Choose a class to see it alone, or point at a link for its figures.", class_="on-screen"),
        ),
        tag("div", id="legend"),
        tag("div", *figures, id="paths", class_="pair stacked" if stacked else "pair"),
    )


def data(replays: Sequence[Outcome]) -> dict[str, Any]:
    from seglab.views.layout import link_bytes, network_data  # `classify` is spared NetworkX

    topology = replays[0].topology
    assert topology is not None
    rates = [8e-6 * link_bytes(topology, one.traffic) / (one.recording.seconds or 1) for one in replays]
    return {"network": network_data(topology), "mbps": [rate.round(4).tolist() for rate in rates]}
