"""Why a flow got its verdict. The verdicts are the switch's stamps; the model only says which segments lie behind."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.learn.segments.boxes import NO_ENTRY
from seglab.learn.segments.matcher import NO_LABEL, History, match
from seglab.limits import LAST_POSITION, SERVICES
from seglab.model.parts import Model
from seglab.model.policy import hold_positions, leaves
from seglab.replay.plan import Plan
from seglab.replay.recording import Recording
from seglab.results.outcome import Scored
from seglab.results.stamps import DECIDERS, NONE, flow_verdicts, read_stamps
from seglab.traces.table import TCP, Headers
from seglab.views.model_words import address_words, leaf_words, segment_data

Rows = NDArray[np.intp]


def model_data(model: Model) -> dict[str, Any]:
    return {"classes": model.classes, "services": [SERVICES[at] for at in model.services], "method": model.method}


def histories(model: Model, plan: Plan, rows: Rows) -> History:
    flows, columns = plan.flows[rows], np.arange(LAST_POSITION)
    lengths = plan.lengths.take(flows["first"][:, None] + columns, mode="clip")
    lengths[columns >= flows["count"][:, None]] = 0
    return match(lengths, model.segments, model.runs, model.method, model.last_position)


def verdicts_of(recording: Recording, rows: Rows) -> NDArray[Any]:
    plan = recording.plan
    part = Plan(plan.flows[rows], len(rows), plan.lengths, plan.gaps_us)
    return flow_verdicts(replace(recording, plan=part))


def verdict_data(scored: Scored, recording: Recording, rows: Rows) -> list[dict[str, Any]]:
    """Each flow's truth, and what the switch held after the last of its packets that arrived."""
    return [
        {
            "flow": int(scored.rows[row]),
            "label": _named(scored.classes, scored.labels[row]),
            "trueService": _named(SERVICES, scored.true_services[row]),
            "predicted": _named(scored.model.classes, verdict["predicted"]),
            "service": _named(SERVICES, verdict["service"]),
            "by": _named(DECIDERS, verdict["decided_by"]),
            "at": int(verdict["decided_at"]),
            "collided": bool(verdict["collided"]),
            "reordered": bool(verdict["reordered"]),
        }
        for row, verdict in zip(rows, verdicts_of(recording, rows), strict=True)
    ]


def explain(scored: Scored, recording: Recording, rows: Rows, retrained_ns: float = np.inf) -> list[dict[str, Any]]:
    """What assets/explainer.js shows. Flows that went on past `retrained_ns` met a header tree that is not kept."""
    model, plan = scored.model, recording.plan
    history, headers = histories(model, plan, rows), _headers_of(scored.flows.headers, rows)
    holds, flows = hold_positions(model.policy, len(model.classes)), verdict_data(scored, recording, rows)
    for at, (row, flow, leaf) in enumerate(zip(rows, flows, leaves(model.policy, headers), strict=True)):
        first, count = int(plan.flows["first"][row]), int(plan.flows["count"][row])
        shown = slice(first, first + min(count, LAST_POSITION))
        stamps = read_stamps(recording.stamps[shown])
        # Past the paper's pkt_max nothing is looked up, and what is held stays.
        packets = np.arange(len(stamps))
        looked_up = np.minimum(packets, history.entry.shape[1] - 1)
        entries = np.where(packets == looked_up, history.entry[at, looked_up], NO_ENTRY).tolist()
        held = history.label[at, looked_up]
        by_policy = (held == NO_LABEL) | (packets < holds[leaf, held])
        expected = np.where(by_policy, model.policy.label[leaf], held)
        arrived = stamps["predicted"] != NONE
        retrained = recording.sent_ns is not None and recording.sent_ns[shown].max() >= retrained_ns
        comparable = (
            arrived & ~(by_policy | (stamps["decided_by"] == DECIDERS.index("policy"))) if retrained else arrived
        )
        flow |= {
            "tuple": _tuple_words(headers, at),
            "count": count,
            "lengths": plan.lengths[shown].tolist(),
            "entries": entries,
            "segments": {entry: segment_data(model, entry) for entry in set(entries) - {NO_ENTRY}},
            "held": held.tolist(),
            "weights": history.weight[at, looked_up].tolist(),
            "said": stamps["predicted"].tolist(),
            "queued": stamps["service"].tolist(),
            "saidBy": [_named(DECIDERS, decider) for decider in stamps["decided_by"]],
            "differs": np.flatnonzero(comparable & (stamps["predicted"] != expected)).tolist(),
            "leaf": None if retrained else _leaf_data(model, leaf, headers, at),
        }
    return flows


def _leaf_data(model: Model, leaf: int, headers: Headers, at: int) -> dict[str, Any]:
    policy = model.policy
    source_is_lower = (headers.src_port[at], headers.src[at]) <= (headers.dst_port[at], headers.dst[at])
    return {
        "if": leaf_words(policy, leaf, source_is_lower),
        "label": int(policy.label[leaf]),
        "service": SERVICES[policy.service[leaf]],
    }


def _headers_of(headers: Headers, rows: Rows) -> Headers:
    """With only these rows' addresses, since the others may be millions."""
    used, ends = np.unique(np.concatenate([headers.src[rows], headers.dst[rows]]), return_inverse=True)
    src, dst = ends.astype(np.int32).reshape(2, -1)
    addresses = [headers.addresses[at] for at in used]
    return Headers(addresses, src, dst, headers.src_port[rows], headers.dst_port[rows], headers.protocol[rows])


def _tuple_words(headers: Headers, at: int) -> str | None:
    src, dst = headers.addresses[headers.src[at]], headers.addresses[headers.dst[at]]
    if not src and not dst:
        return None
    return (
        f"{'TCP' if headers.protocol[at] == TCP else 'UDP'} from {address_words(src)} port {headers.src_port[at]} "
        f"to {address_words(dst)} port {headers.dst_port[at]}"
    )


def _named(names: Sequence[str], index: int) -> str | None:
    return names[index] if 0 <= index < len(names) else None
