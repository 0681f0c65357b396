"""FPHTC: the first packet's accuracy against the number of true labels, what they cost, and the hand-over."""

import dataclasses

import numpy as np

from seglab.compare.in_switch import run
from seglab.compare.study import Figures, Study
from seglab.learn.cost import fit_cost_model
from seglab.learn.header_tree import Examples, grow
from seglab.learn.labelling import label_flows
from seglab.learn.scores import balanced_accuracy
from seglab.learn.train import train
from seglab.model.parts import Model
from seglab.traces.split import TEST
from seglab.traces.table import FlowTable

BUDGETS = (30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000)
APART = 1.5  # the least ratio of the last point's labels to the one before
DRAWS = 3
FEWEST_POINTS = 3  # the cost model has as many unknowns


def measure(study: Study, label_cost: float) -> Figures:
    test, seen = study.part(TEST), np.flatnonzero(study.parts != TEST)
    headers, labels = study.flows.take(seen).headers, study.labels[seen]
    services = np.array(study.services.indices(study.classes), np.int32)
    model = train(study.flows, study.settings, study.services)
    if len(model.policy.label) == 1:
        return {"refused": "the flows' headers tell no classes apart"}
    # Where all classes share one service, that would always be right.
    judged = "service" if len(set(services.tolist())) > 1 else "predicted"

    def score(model: Model, flows: FlowTable = test) -> float:
        outcome = run(study, model, flows)
        truth = outcome.scored.true_services if judged == "service" else outcome.scored.labels
        return balanced_accuracy(truth, outcome.verdicts[judged])

    no_segments = type(model.segments)(*(part[:0] for part in vars(model.segments).values()))
    bare = Model(study.classes, services, "vote", no_segments, None, model.policy)

    def packet_only(budget: int, seed: int) -> float:
        known = np.random.default_rng(seed).permutation(len(seen)) < budget
        return score(
            dataclasses.replace(bare, policy=grow(headers, Examples.certain(labels).among(known), services).policy)
        )

    def with_teacher(budget: int, seed: int) -> float:
        data = label_flows(study.flows, dataclasses.replace(study.settings, labels=budget, seed=seed))
        own = np.array(study.services.indices(data.classes), np.int32)
        policy = grow(data.flows.headers, data.examples, own, seed).policy
        return score(dataclasses.replace(bare, classes=data.classes, services=own, policy=policy))

    seeds = range(study.settings.seed, study.settings.seed + DRAWS)
    curve = [
        {
            "labels": budget,
            "packet_only": float(np.mean([packet_only(budget, seed) for seed in seeds])),
            "fphtc": float(np.mean([with_teacher(budget, seed) for seed in seeds])),
        }
        for budget in BUDGETS
        if budget * APART <= len(seen)
    ]
    with_all = packet_only(len(seen), 0)
    curve.append({"labels": len(seen), "packet_only": with_all, "fphtc": with_all})
    no_holds = dataclasses.replace(model.policy, holds=model.policy.holds[:0])
    return {
        "judged": "service" if judged == "service" else "class",
        "curve": curve,
        "cost": _cost(curve, label_cost) if len(curve) >= FEWEST_POINTS else None,
        "handover": {
            "policy": score(dataclasses.replace(model, segments=no_segments)),
            "segments": score(dataclasses.replace(model, policy=no_holds)),
            "both": score(model),
            "holds": len(model.policy.holds),
        },
    }


def _cost(curve: list[Figures], label_cost: float) -> Figures:
    labels = [point["labels"] for point in curve]
    model = fit_cost_model(labels[-1], labels, [1 - point["fphtc"] for point in curve], label_cost)
    return {"model": dataclasses.asdict(model), "best_share": model.best_share}
