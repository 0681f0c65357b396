"""The figures of result.json."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from seglab.learn import scores
from seglab.limits import SERVICES
from seglab.replay.recording import Recording
from seglab.results.stamps import DECIDERS, NONE, read_stamps

if TYPE_CHECKING:
    from seglab.results.outcome import Outcome

FORMAT = 1
NOTABLE_LOSS = 0.01
PERCENTILES = {"p50": 50, "p95": 95, "p99": 99}


def summarise(outcome: "Outcome") -> dict[str, Any]:
    recording, verdicts, scored = outcome.recording, outcome.verdicts, outcome.scored
    labelled = scored.labels != NONE
    truth, true_services, judged = scored.labels[labelled], scored.true_services[labelled], verdicts[labelled]
    has_labels = bool(labelled.any())
    groups = scored.true_services if has_labels else verdicts["service"]
    load, seconds = recording.load, recording.seconds
    summary: dict[str, Any] = {
        "format": FORMAT,
        "switch": outcome.switch,
        "method": scored.model.method,
        "table": scored.model.table,
        "flows": len(verdicts),
        "accuracy": scores.accuracy(truth, judged["predicted"]) if has_labels else None,
        "macro_f1": scores.macro_f1(truth, judged["predicted"]) if has_labels else None,
        "policy_balanced_accuracy": scores.balanced_accuracy(true_services, judged["policy"]) if has_labels else None,
        "service_balanced_accuracy": scores.balanced_accuracy(true_services, judged["service"]) if has_labels else None,
        "decided_by": {name: int((verdicts["decided_by"] == at).sum()) for at, name in enumerate(DECIDERS)},
        "collided": int(verdicts["collided"].sum()),
        "packets": _packets(recording, outcome.drops),
        "notes": scored.notes,
        "seconds": {"startup": outcome.startup_seconds, "replay": seconds},
        "services_grouped_by": "label" if has_labels else "verdict",
        "services": {name: service_figures(recording, groups == at, at) for at, name in enumerate(SERVICES)},
        "load": {
            "goodput_mbps": _mbps(sum(load.delivered_bytes), seconds),
            "offered_mbps": _mbps(load.offered_bytes, seconds),
            "sent": load.sent,
            "delivered": load.delivered,
            "marked_mbps": {
                name: _mbps(size, seconds) for name, size in zip(SERVICES, load.delivered_bytes, strict=False)
            },
        },
    }
    if outcome.topology is None:
        return summary
    return summary | {
        "notes": [*scored.notes, *_cautions(outcome.switch, summary["packets"])],
        "topology": outcome.topology.name,
        "routing": outcome.routing,
        "reordered": int(verdicts["reordered"].sum()),
        "timeout_seconds": outcome.timeout_seconds,
        "network_drops": dict(outcome.drops),
        "pins": outcome.pins,
        "links": [
            {
                "from": switch,
                "to": peer,
                "bytes": {name: size for name, (_, size) in zip(SERVICES, counts, strict=True)},
            }
            for (switch, peer), counts in outcome.traffic.items()
        ],
        "events": [{"seconds": seconds, "kind": kind, **detail} for seconds, kind, detail in outcome.events],
    }


def service_figures(recording: Recording, members: NDArray[np.bool_], service: int) -> dict[str, Any]:
    """How the flows that should have had `service` fared. Without a network there are no times."""
    plan, sent_ns, received_ns = recording.plan, recording.sent_ns, recording.received_ns
    flows = plan.flows[: plan.scored]
    figures: dict[str, Any] = {"flows": int(members.sum()), "latency_ms": _percentiles([]), "goodput_mbps": None}
    if sent_ns is None or received_ns is None:
        return figures
    own = members.repeat(flows["count"])
    sent, delivered = own & (sent_ns > 0), own & (received_ns > 0)
    last_arrival = np.maximum.reduceat(received_ns, flows["first"])
    began = sent_ns[flows["first"]]
    marks = read_stamps(recording.stamps[delivered])["service"]
    return figures | {
        "latency_ms": _percentiles((received_ns - sent_ns)[sent & delivered] / 1e6),
        "goodput_mbps": _mbps(int(np.abs(plan.lengths[delivered]).sum()), recording.seconds),
        "completion_ms": _percentiles((last_arrival - began)[members & (last_arrival > 0) & (began > 0)] / 1e6),
        "loss": 1 - float(delivered.sum() / own.sum()) if own.any() else None,
        "wrong_queue": float((marks != service).mean()) if len(marks) else None,
    }


def _packets(recording: Recording, counted: Counter[str]) -> dict[str, Any]:
    """A queue counts its drops without knowing whose they are. So losses that nothing counted are put down to the
    scored flows first, as `timeout`, and the rest is shared out in proportion to the counts."""
    sent, delivered = len(recording.stamps), int(np.count_nonzero(recording.stamps))
    lost = sent - delivered
    uncounted = min(lost, max(0, lost + recording.load.sent - recording.load.delivered - counted.total()))
    dropped = Counter(timeout=uncounted)
    left, weight = lost - uncounted, counted.total()
    for cause, count in (+counted).items():
        dropped[cause] = round(left * count / weight)
        left, weight = left - dropped[cause], weight - count
    return {"sent": sent, "delivered": delivered, "dropped": dict(+dropped)}


def _cautions(switch: str, packets: dict[str, Any]) -> Iterator[str]:
    shares = Counter({cause: count / packets["sent"] for cause, count in packets["dropped"].items()})
    # BMv2 loses what it cannot keep up with in the kernel, where nothing counts it.
    if shares["timeout"] + shares["ring_full"] > NOTABLE_LOSS:
        quicker = "switch=builtin, " if switch == "bmv2" else ""
        yield (
            "The switches could not keep up, so times and losses are this machine's. "
            f"Try {quicker}a lower topo.mbps or a longer duration."
        )
    if shares["queue"] > NOTABLE_LOSS:
        yield (
            f"Full queues dropped {shares['queue']:.0%} of the packets, and a missing packet changes a flow's window. "
            "load=0 gives the classifier's own accuracy."
        )


def _percentiles(values: Any) -> dict[str, float | None]:
    found = np.percentile(values, list(PERCENTILES.values())).tolist() if len(values) else [None] * len(PERCENTILES)
    return dict(zip(PERCENTILES, found, strict=True))


def _mbps(size: int, seconds: float) -> float:
    return 8 * size / seconds / 1e6 if seconds else 0.0
