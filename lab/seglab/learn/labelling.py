"""The flows that training may see, and a class for each: true where the budget allows, else the teacher's."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.learn.header_tree import Examples, Floats
from seglab.learn.settings import Settings
from seglab.learn.statistics import flow_features
from seglab.learn.teacher import Rows, Teacher
from seglab.limits import MAX_CLASSES
from seglab.model.parts import Ints
from seglab.traces.split import TEST, VALIDATION, split_rows
from seglab.traces.table import FlowTable

VALIDATION_SHARE = 0.1  # of a budget of labels


@dataclass(frozen=True)
class Labelled:
    flows: FlowTable  # no test flow is among them
    rows: Rows  # where they are in the table that was given
    held_out: NDArray[np.bool_]
    classes: list[str]
    read: NDArray[np.bool_]  # whose true label was read
    examples: Examples
    labels: Ints  # each flow's likeliest class
    confidence: Floats


def label_flows(flows: FlowTable, settings: Settings) -> Labelled:
    parts = split_rows(flows, settings.seed, read_labels=settings.labels is None)
    rows = np.flatnonzero(parts != TEST)
    flows, held_out = flows.take(rows), parts[rows] == VALIDATION
    read = flows.labels != ""
    if not read.any():
        cause = "every flow is a test flow" if not len(rows) else "no flow outside the test split has a label"
        raise BadInput(f"nothing to train on: {cause}")
    if not (read & ~held_out).any():
        held_out = np.zeros_like(held_out)
    budget = min(settings.labels or len(rows), int(read.sum()))
    teacher = Teacher(flow_features(flows), settings.teacher, settings.seed) if budget < len(rows) else None
    if teacher and budget < read.sum():
        read = _spend(budget, teacher, flows, read & ~held_out, read & held_out)
    classes, codes = class_codes(flows.labels[read])
    labels = np.full(len(rows), -1, np.int32)
    labels[read] = codes
    examples = teacher.label(labels, np.flatnonzero(read & ~held_out)) if teacher else Examples.certain(labels)
    order = np.lexsort((-examples.weight, examples.flow))
    best = order[np.unique(examples.flow[order], return_index=True)[1]]
    return Labelled(flows, rows, held_out, classes, read, examples, examples.label[best], examples.weight[best])


def _spend(
    budget: int, teacher: Teacher, flows: FlowTable, training: NDArray[np.bool_], validation: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Validation labels are drawn at random, so that scores on them are fair."""
    checks = max(int(budget * VALIDATION_SHARE), budget - int(training.sum()))
    checked = np.random.default_rng(teacher.seed).permutation(np.flatnonzero(validation))[:checks]
    taught = teacher.choose(
        np.flatnonzero(training), budget - len(checked), lambda rows: class_codes(flows.labels[rows])[1]
    )
    read = np.zeros(len(flows), np.bool_)
    read[checked] = read[taught] = True
    return read


def class_codes(names: NDArray[np.object_]) -> tuple[list[str], Ints]:
    classes = sorted(set(names))
    if len(classes) > MAX_CLASSES:
        raise BadInput(f"the data has {len(classes):,} classes, and the switch holds {MAX_CLASSES}; merge or drop some")
    index = {name: code for code, name in enumerate(classes)}
    return classes, np.array([index[name] for name in names], np.int32)
