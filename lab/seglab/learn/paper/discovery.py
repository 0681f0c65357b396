"""method=paper from end to end. What the user leaves open is chosen by first-match macro-F1 on the validation flows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seglab.learn.labelling import Labelled
from seglab.learn.paper import templates
from seglab.learn.paper.network import importance
from seglab.learn.paper.tables import Templates, TooManyRuns, exact_entries, paper_backup, range_entries
from seglab.learn.scores import macro_f1
from seglab.learn.segments.matcher import match
from seglab.learn.segments.windows import Lengths
from seglab.learn.settings import Paper, Settings
from seglab.learn.statistics import lengths_before_pause
from seglab.model.parts import Ints, Runs, Segments

RADII = (1.0, 4.0, 16.0)
WIDENINGS = (0.0, 1.0)
THRESHOLDS = (1.0, 2.0, 3.0, 5.0, 8.0, 12.0, 20.0, 30.0, 50.0)  # the paper uses 2 and 3; higher ones cut by priority


@dataclass(frozen=True)
class Discovery:
    segments: Segments
    runs: Runs | None
    templates: Templates  # before the threshold
    backup: Segments
    notes: dict[str, Any]


def discover(data: Labelled, settings: Settings) -> Discovery:
    paper, table, classes = settings.paper, settings.table, len(data.classes)
    lengths = data.flows.first_lengths(paper.pkt_max)
    checked = data.held_out if data.held_out.any() else ~data.held_out
    training, validation = ((lengths[part], data.labels[part]) for part in (~data.held_out, checked))
    salience, cnn_accuracy = importance(training, validation, classes, paper, settings.seed)
    windows, flow = templates.candidates(training[0], salience, paper)
    backup = paper_backup(*training, table, settings.seed, paper.l_max)

    seen = lengths_before_pause(data.flows, paper.time_max)[checked]
    options: list[tuple[float, Discovery]] = []
    overflows: list[TooManyRuns] = []
    for eps, widen, scored in _scored(windows, training[1][flow], validation, classes, paper):
        for threshold in THRESHOLDS if paper.score is None else [paper.score]:
            kept = scored.above(threshold)
            try:
                segments, runs = (
                    (range_entries(kept, backup), None) if table == "tcam" else (backup, exact_entries(kept))
                )
            except TooManyRuns as overflow:
                overflows.append(overflow)
                continue
            quality = macro_f1(validation[1], match(seen, segments, runs, "paper", paper.pkt_max).verdicts)
            notes = {"eps": eps, "widen": widen, "score": threshold, "cnn_accuracy": cnn_accuracy}
            notes |= {"candidates": len(windows), "templates": len(scored.label), "segments": len(kept.label)}
            options.append((quality, Discovery(segments, runs, scored, backup, notes)))
    if overflows and not any(found.notes["segments"] for _, found in options):
        raise overflows[-1]
    return max(options, key=lambda option: option[0])[1]


def _scored(
    windows: Lengths, labels: Ints, validation: tuple[Lengths, Ints], classes: int, paper: Paper
) -> Iterator[tuple[float, float, Templates]]:
    for eps in RADII if paper.eps is None else [paper.eps]:
        clusters = templates.cluster(windows, labels, eps, paper.min_samples)
        for widen in WIDENINGS if paper.widen is None else [paper.widen]:
            low, high = clusters.boxes(widen)
            score = templates.score(low, high, clusters.label, *validation, classes)
            order = np.argsort(-score, kind="stable")
            yield eps, widen, Templates(low[order], high[order], clusters.label[order], score[order])
