"""`train` and `classify` as functions. They need no root and no network, and run in the caller's process."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from seglab.api.records import Result
from seglab.api.words import Key, as_words
from seglab.errors import Failure

if TYPE_CHECKING:
    from seglab.results.outcome import Outcome
    from seglab.results.settings import ResultSettings


def train(data: str | os.PathLike[str], out: str | os.PathLike[str], *words: str, **keys: Key) -> Path:
    """Learn a model with the keys of the `train` command, and return its file."""
    from seglab import cli, outputs

    _, options = cli.parse(["train", *as_words(words, {"data": data, "out": out, **keys})])
    outputs.check_free(options.out, options.overwrite)
    from seglab.learn.train import train as learn
    from seglab.model import store
    from seglab.model.services import read_services
    from seglab.traces.read import read_flows

    services = read_services(options.services)
    return store.save(learn(read_flows(options.data, options), options, services), options.out)


def classify(model: str | os.PathLike[str], data: str | os.PathLike[str], *words: str, **keys: Key) -> Result:
    """Run the compiled P4 over `data` with the keys of the `classify` command. Only `out` makes it write files."""
    from seglab import cli

    _, options = cli.parse(["classify", *as_words(words, {"model": model, "data": data, **keys})])
    options.check_results()
    from seglab.model import store
    from seglab.session import offline
    from seglab.session.inputs import scored_flows
    from seglab.switches.launch import choose

    switch = choose("builtin" if options.switch == "auto" else options.switch, options.bmv2)
    scored = scored_flows(options.data, store.load(options.model), options, options)
    return conclude(offline.classify(scored, switch, options.p4, options.bmv2), None, options)


def conclude(outcome: "Outcome", ecmp: "Outcome | None", settings: "ResultSettings") -> Result:
    """Raises Failure if an `expect` key is missed."""
    from seglab import outputs
    from seglab.results import files
    from seglab.results.expectations import misses

    if settings.out:
        from seglab.views.publish import publish

        with outputs.folder(settings.out, "run") as folder:
            publish(folder, outcome, ecmp, {})
    if missed := list(misses(settings.expect, outcome.summary)):
        raise Failure("; ".join(missed))
    return Result(files.result(outcome, ecmp), files.flow_rows(outcome).to_pylist())
