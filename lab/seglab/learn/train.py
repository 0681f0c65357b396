"""Labelled traffic to a model: segments from the lengths, a policy from the headers, and the hand-over between them."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seglab.extras import require
from seglab.learn import scores
from seglab.learn.handover import Handover, Opinions, learn_handover, with_early_holds
from seglab.learn.header_tree import HeaderTree, grow
from seglab.learn.labelling import Labelled, label_flows
from seglab.learn.segments.matcher import match
from seglab.learn.segments.mining import mine
from seglab.learn.settings import Settings
from seglab.learn.statistics import lengths_before_pause
from seglab.model.parts import Ints, Model
from seglab.model.policy import leaves
from seglab.model.services import Services
from seglab.traces.table import FlowTable

MINED_PACKETS = 40  # more than the switch reads, since later packets move up when earlier ones are lost
MOST_LISTED_ROWS = 100_000


def train(flows: FlowTable, settings: Settings | None = None, services: Services | None = None) -> Model:
    """A model that fits the switch. Test flows play no part, nor do labels beyond `settings.labels`."""
    settings = settings or Settings()
    if settings.method == "paper":
        require("paper")
    data = label_flows(flows, settings)
    class_services = np.array((services or Services()).indices(data.classes), np.int32)
    model, tree = _fit(data, ~data.held_out, class_services, settings)
    validation = None
    if data.held_out.any():
        said, truth = opinions(model, data.flows.take(np.flatnonzero(data.held_out))), data.labels[data.held_out]
        handover = _useful_handover(tree, said, truth, class_services) if settings.holds else None
        model = _with_holds(model, tree, handover)
        validation = _scores(model, said, truth, data.read[data.held_out])
        # So far that was a quick draft. The paper's method has no other, as it needs the validation flows held out.
        if settings.method == "vote":
            model = _with_holds(*_fit(data, np.ones_like(data.held_out), class_services, settings), handover)
    if settings.holds and len(model.policy.label) > 1:
        leaf, packets = leaves(model.policy, data.flows.headers), np.diff(data.flows.packets.offsets)
        model = dataclasses.replace(model, policy=with_early_holds(model.policy, leaf, packets))
    return dataclasses.replace(model, training=_record(data, settings) | model.training | {"validation": validation})


def opinions(model: Model, flows: FlowTable) -> Opinions:
    """As the switch holds them for a flow that has a slot to itself."""
    lengths = flows.first_lengths()
    seen = lengths_before_pause(flows, model.timer_ms) if model.method == "paper" else lengths
    history = match(seen, model.segments, model.runs, model.method, model.last_position)
    return Opinions(leaves(model.policy, flows.headers), history.verdicts, (lengths != 0).sum(axis=1, dtype=np.int32))


def _fit(data: Labelled, used: NDArray[np.bool_], services: Ints, settings: Settings) -> tuple[Model, HeaderTree]:
    tree = grow(data.flows.headers, data.examples.among(used), services, settings.seed, settings.leaves)
    if settings.method == "paper":
        from seglab.learn.paper.discovery import discover

        found = discover(data, settings)
        timer, last = settings.paper.time_max, settings.paper.pkt_max
        notes = {"paper": found.notes}
        return Model(data.classes, services, "paper", found.segments, found.runs, tree.policy, timer, last, notes), tree
    segments, runs = mine(
        data.flows.first_lengths(MINED_PACKETS)[used],
        data.labels[used],
        table=settings.table,
        seed=settings.seed,
        quick=not used.all(),
        flow_weights=None if data.read.all() else data.confidence[used],
    )
    return Model(data.classes, services, "vote", segments, runs, tree.policy), tree


def _useful_handover(tree: HeaderTree, said: Opinions, truth: Ints, services: Ints) -> Handover | None:
    handover = learn_handover(tree, said, truth)
    if handover is None:
        return None
    without, with_holds = (said.final(policy, services)[0] for policy in (tree.policy, handover.policy(tree)))
    return handover if scores.macro_f1(truth, with_holds) > scores.macro_f1(truth, without) else None


def _with_holds(model: Model, tree: HeaderTree, handover: Handover | None) -> Model:
    return dataclasses.replace(model, policy=handover.policy(tree)) if handover else model


def _scores(model: Model, said: Opinions, labels: Ints, read: NDArray[np.bool_]) -> dict[str, float] | None:
    """On the validation flows whose true label was read."""
    if not read.any():
        return None
    truth, true_service = labels[read], model.services[labels[read]]
    predicted, service = said.final(model.policy, model.services)
    return {
        "flows": len(truth),
        "accuracy": scores.accuracy(truth, predicted[read]),
        "macro_f1": scores.macro_f1(truth, predicted[read]),
        "first_service": scores.balanced_accuracy(true_service, model.policy.service[said.leaf[read]]),
        "final_service": scores.balanced_accuracy(true_service, service[read]),
    }


def _record(data: Labelled, settings: Settings) -> dict[str, Any]:
    record: dict[str, Any] = {"seed": settings.seed, "flows": len(data.flows), "labels": int(data.read.sum())}
    if not data.read.all():
        record["teacher"] = settings.teacher
    if settings.labels is not None and record["labels"] <= MOST_LISTED_ROWS:
        record["labelled_rows"] = data.rows[data.read].tolist()
    return record
