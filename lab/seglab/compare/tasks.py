"""Runs the comparison, one task a method and number of classes, and gathers result.json."""

import functools
import importlib
import time
from typing import NamedTuple

import numpy as np

from seglab.compare import in_switch, label_curve
from seglab.compare.methods import BASELINES, BY_CLASS_COUNT, IN_SWITCH
from seglab.compare.study import Figures, Study
from seglab.parallel import map_tasks
from seglab.traces.normalise import SPLITS
from seglab.traces.split import count_duplicates

FORMAT = 1
CLASS_COUNTS = (2, 5, 10, 20, 50, 100)
APART = 1.2  # the least ratio of all classes to a smaller choice


class Task(NamedTuple):
    method: str
    classes: int | None = None  # None for all


def compare(study: Study, methods: list[str], label_cost: float, jobs: int | None, scheduler: str | None) -> Figures:
    counts = [
        count for count in CLASS_COUNTS if count * APART <= len(study.scored_classes) and "classes" in study.analyses
    ]
    tasks = [Task(name) for name in reversed(methods)]  # the slowest first
    tasks += [Task(name, count) for name in methods if name in BY_CLASS_COUNT for count in counts]
    work = functools.partial(_measure, study, label_cost)
    found = dict(
        zip(tasks, map_tasks(work, tasks, jobs=jobs, scheduler=scheduler, description="Comparing"), strict=True)
    )
    for name, count in tasks:
        if count:
            point = {"classes": count} | {score: found[Task(name, count)][score] for score in ("accuracy", "macro_f1")}
            found[Task(name)].setdefault("fewer_classes", []).append(point)
    return {
        "format": FORMAT,
        "seed": study.settings.seed,
        "classes": study.classes,
        "flows": dict(zip(SPLITS, np.bincount(study.parts, minlength=len(SPLITS)).tolist(), strict=True)),
        "test_flows_seen_in_training": count_duplicates(study.flows, study.parts),
        "methods": {name: found[Task(name)] for name in methods if name != "fphtc"},
        "fphtc": found.get(Task("fphtc")),
    }


def _measure(study: Study, label_cost: float, task: Task) -> Figures:
    if task.classes:
        study = study.with_classes(task.classes)
    if task.method in IN_SWITCH:
        return {"measured_in": "p4"} | in_switch.measure(study, task.method)
    if task.method not in BASELINES:
        return label_curve.measure(study, label_cost)
    module = importlib.import_module("seglab.compare." + ("recurrent" if BASELINES[task.method].extra else "forests"))
    began = time.process_time()
    figures = getattr(module, task.method)(study)
    return {"measured_in": "python", "train_cpu_seconds": time.process_time() - began} | figures
