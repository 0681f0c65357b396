"""The methods that run in the switch. Every verdict here comes out of the compiled P4, from lengths alone."""

import dataclasses
import time
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from seglab.compare.study import Figures, Study
from seglab.learn.header_tree import grow
from seglab.learn.labelling import label_flows
from seglab.learn.paper.tables import TooManyRuns, paper_backup, range_entries
from seglab.learn.segments.impairments import impair
from seglab.learn.train import train
from seglab.limits import FLOW_SLOTS, LAST_POSITION, WINDOW
from seglab.model.parts import BACKUP_WEIGHT, Model, Table
from seglab.model.tcam import entry_rows
from seglab.results.outcome import Outcome, Scored
from seglab.results.stamps import DECIDERS
from seglab.session.offline import classify
from seglab.traces.arrays import lists, texts, to_arrow
from seglab.traces.normalise import normalise
from seglab.traces.split import TEST
from seglab.traces.table import KEPT_PACKETS, UNTIMED_GAP_US, FlowTable

if TYPE_CHECKING:
    from seglab.learn.paper.discovery import Discovery

IMPAIRMENTS, CHANCES, DRAWS = ("loss", "duplication", "reordering"), (0.01, 0.05), 5
FLOWS_A_SLOT = (1 / 16, 1 / 4, 1, 2, 4)
THRESHOLDS = (0.5, 1, 1.5, 2, 3, 5, 8, 12, 20, 30, 50)


def measure(study: Study, name: str) -> Figures:
    study = study.lengths_alone()
    method, _, variant = name.partition("_")
    table: Table = "sram" if variant else "tcam"
    if method == "paper":
        import seglab.learn.paper.discovery  # noqa: F401  (loading PyTorch is not training)
    began, found = time.process_time(), None
    try:
        if method == "vote":
            model = train(study.flows, dataclasses.replace(study.settings, table=table), study.services)
        else:
            model, found = _first_match_model(study, table, with_segments=method == "paper")
    except TooManyRuns as refusal:
        return {"refused": str(refusal)}
    figures: Figures = {"train_cpu_seconds": time.process_time() - began, "tables": _table_sizes(model)}
    test = study.part(TEST)
    outcome = run(study, model, test)
    decided = np.bincount(outcome.verdicts["decided_at"], minlength=LAST_POSITION + 1).cumsum() / len(test)
    figures |= _scores(outcome) | {"decided_by_packet": decided[1 : LAST_POSITION + 1].tolist()}
    if found:
        figures["chosen"] = found.notes
    if name == "paper" and found:
        figures["thresholds"] = [_at_threshold(study, model, found, test, score) for score in THRESHOLDS]
    if name in ("vote", "paper") and "impairments" in study.analyses:
        figures["impairments"] = [
            {"kind": kind, "chance": chance} | _scores(run(study, model, _impaired(test, kind, chance)))
            for kind in IMPAIRMENTS
            for chance in CHANCES
        ]
    if name in ("vote", "paper") and "slots" in study.analyses:
        figures["slots"] = [
            {"flows_a_slot": ratio} | _scores(run(study, model, _crowd(test, int(ratio * FLOW_SLOTS))))
            for ratio in FLOWS_A_SLOT
        ]
    return figures


def run(study: Study, model: Model, flows: FlowTable) -> Outcome:
    return classify(Scored(flows=flows, rows=np.arange(len(flows)), model=model, services=study.services))


def _first_match_model(study: Study, table: Table, with_segments: bool) -> tuple[Model, "Discovery | None"]:
    """As `train` makes it from lengths alone, but keeping the templates that the threshold left out."""
    settings = dataclasses.replace(study.settings, table=table)
    data, paper = label_flows(study.flows, settings), settings.paper
    services = np.array(study.services.indices(data.classes), np.int32)
    policy = grow(data.flows.headers, data.examples.among(~data.held_out), services).policy
    if not with_segments:
        lengths, labels = data.flows.first_lengths(WINDOW)[~data.held_out], data.labels[~data.held_out]
        backup = paper_backup(lengths, labels, table, settings.seed, paper.l_max)
        return Model(data.classes, services, "paper", backup, None, policy), None
    from seglab.learn.paper.discovery import discover

    found = discover(data, settings)
    return Model(
        data.classes, services, "paper", found.segments, found.runs, policy, paper.time_max, paper.pkt_max
    ), found


def _scores(outcome: Outcome) -> Figures:
    verdicts = outcome.verdicts
    matched = verdicts["decided_by"] == DECIDERS.index("segment")
    right = verdicts["predicted"] == outcome.scored.labels
    return {
        "accuracy": outcome.summary["accuracy"],
        "macro_f1": outcome.summary["macro_f1"],
        "match_rate": float(matched.mean()),
        "segment_accuracy": float(right[matched].mean()) if matched.any() else None,
        "collided": float(verdicts["collided"].mean()),
    }


def _table_sizes(model: Model) -> Figures:
    segments = model.segments
    return {
        "segments": int((segments.weight != BACKUP_WEIGHT).sum()),
        "backup_leaves": int((segments.weight == BACKUP_WEIGHT).sum()),
        "tcam_rows": int(entry_rows(segments.low, segments.high).sum()),
        "exact_entries": len(model.runs.label) if model.runs else 0,
    }


def _at_threshold(study: Study, model: Model, found: "Discovery", test: FlowTable, score: float) -> Figures:
    cut = dataclasses.replace(model, segments=range_entries(found.templates.above(score), found.backup))
    return {"score": score, "segments": _table_sizes(cut)["segments"]} | _scores(run(study, cut, test))


def _impaired(test: FlowTable, kind: str, chance: float) -> FlowTable:
    """Several draws of each flow. One that loses every packet never reaches the switch, and is left out."""
    lengths = impair(np.tile(test.first_lengths(KEPT_PACKETS), (DRAWS, 1)), np.random.default_rng(0), **{kind: chance})
    counts = np.count_nonzero(lengths, axis=1)
    labels = texts(np.tile(test.labels, DRAWS)[counts > 0].tolist())
    arrived = lists(counts[counts > 0], lengths[lengths != 0].astype(np.int32))
    return FlowTable(normalise(pa.table({"label": labels, "lengths": arrived})))


def _crowd(test: FlowTable, count: int) -> FlowTable:
    """So many copies of the test flows' first packets, all under way at once."""
    random = np.random.default_rng(0)
    rows = random.permutation(np.resize(random.permutation(len(test)), count))
    lengths = test.first_lengths()[rows]
    columns = {
        "label": test.columns["label"].take(to_arrow(rows)),
        "lengths": lists(np.count_nonzero(lengths, axis=1), lengths[lengths != 0].astype(np.int32)),
        "start_us": to_arrow(random.integers(UNTIMED_GAP_US, size=count)),
    }
    return FlowTable(normalise(pa.table(columns)))
