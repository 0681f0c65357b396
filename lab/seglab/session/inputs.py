"""From a command's files to the flows that are replayed and the model that classifies them."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from seglab import paths
from seglab.console import notice
from seglab.errors import BadInput
from seglab.learn.settings import Settings, Watch
from seglab.limits import SERVICES
from seglab.model import store
from seglab.model.parts import Model
from seglab.model.services import UNMAPPED, Services, read_services
from seglab.results.outcome import Scored
from seglab.session.settings import ProgramSettings
from seglab.traces.read import read_flows
from seglab.traces.reading import Reading
from seglab.traces.split import TEST, count_duplicates, split_rows
from seglab.traces.summary import Summary
from seglab.traces.table import FlowTable

DRIFT_WINDOWS = 4


def scored_flows(
    trace: Path, model: Model | None, settings: ProgramSettings, reading: Reading, training: Settings | None = None
) -> Scored:
    """With a `model`, every flow. Without one, the test flows, and a model trained on the others."""
    if model and training:
        _check_nothing_is_left_to_train(model, training)
    services, summary = read_services(settings.services), Summary()
    flows = read_flows(trace, reading, summary)
    if not len(flows):
        raise BadInput(f"{trace} holds no TCP or UDP flow")
    notes = summary.lines() if summary.captures or summary.ipv6_flows else []
    rows = np.flatnonzero(np.concatenate(summary.kept)) if summary.kept else np.arange(len(flows))
    if model is None:
        training = training or Settings()
        parts = split_rows(flows, training.seed, read_labels=training.labels is None)
        tests = np.flatnonzero(parts == TEST)
        if not len(tests):
            raise BadInput(f"{trace} has no test flow to replay; with model=FILE every flow is replayed")
        model = cached_model(flows, training, services)
        if duplicates := count_duplicates(flows, parts):
            notes.append(
                f"{duplicates:,} of the {len(tests):,} test flows have exactly the lengths of a training flow."
            )
        flows, rows = flows.take(tests), rows[tests]
    model, services = adjusted(model, services, settings)
    scored = Scored(flows=flows, rows=rows, model=model, services=services, notes=notes)
    if unknown := scored.classes[len(model.classes) :]:
        count = int((scored.labels >= len(model.classes)).sum())
        notes.append(
            f"{count:,} flows have a label that the model does not know, such as {unknown[0]}, and count as wrong."
        )
    return scored


def adjusted(model: Model, services: Services, settings: ProgramSettings) -> tuple[Model, Services]:
    """A model keeps the services that it was trained with, but for the classes that `services=` names."""
    model = replace(model, timer_ms=settings.timer or model.timer_ms)
    own = {name.casefold(): SERVICES[service] for name, service in zip(model.classes, model.services, strict=True)}
    if settings.services:  # the classes that nothing has mapped get their notice
        own = {name: service for name, service in own.items() if service != UNMAPPED or name in services.classes}
    services = replace(services, classes={**services.classes, **own, **services.given})
    mapped = np.array(services.indices(model.classes), np.int32)
    if not np.array_equal(mapped, model.services):
        model = replace(model, services=mapped, policy=replace(model.policy, service=mapped[model.policy.label]))
    return model, services


def cached_model(flows: FlowTable, training: Settings, services: Services) -> Model:
    """Trained once for these flows, these settings and this version of the learner."""
    settings = [getattr(training, name) for name in Settings.__dataclass_fields__]
    digest = hashlib.sha256(repr((settings, sorted(services.classes.items()))).encode())
    for batch in flows.columns.combine_chunks().to_batches():
        digest.update(pa.RecordBatch.serialize(batch))
    for source in sorted((paths.PACKAGE / "learn").rglob("*.py")):
        digest.update(source.read_bytes())
    path = paths.cache("models") / f"{digest.hexdigest()[:24]}.json"
    if not path.exists():
        from seglab.learn.train import train

        notice(f"Training a model on the trace's training flows. It is kept for the next run, as {path}")
        store.save(train(flows, training, services), path)
    return store.load(path)


def with_drift(scored: Scored, watch: Watch, seed: int) -> Scored:
    """After the change there are flows enough for the watcher to notice it, retrain, and see the result."""
    from seglab.learn import drift

    flows, rows = drift.with_drift(
        scored.flows, scored.services, seed, round(DRIFT_WINDOWS * watch.window / watch.sample)
    )
    note = (
        "Every flow is replayed once as it was. Then all come again, and each class of service has another's servers."
    )
    return replace(scored, flows=flows, rows=scored.rows[rows], notes=[*scored.notes, note])


def _check_nothing_is_left_to_train(model: Model, training: Settings) -> None:
    defaults = Settings()
    for name in ("method", "table", "labels", "leaves", "holds", "paper"):
        if getattr(training, name) not in (getattr(defaults, name), getattr(model, name, None)):
            raise BadInput(f"{name} is a setting of training, and model= is trained already; leave out one of the two")
