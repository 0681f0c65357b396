"""Learn a model from labelled traffic."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seglab import limits, outputs
from seglab.console import printable
from seglab.keys import key
from seglab.learn.settings import Settings
from seglab.traces.reading import Reading

if TYPE_CHECKING:
    from seglab.model.parts import Model


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Settings):
    data: Path = key(..., "a capture, a folder with one sub-folder a class, or a flow table", exists=True)
    services: Path | None = key(None, "a YAML file that gives each class its class of service", exists=True)
    out: Path | None = key(None, "the model's file; a new folder under results/ by default")
    overwrite: bool = key(False, "replace a model that is already at out")


def main(options: Options) -> None:
    outputs.check_free(options.out, options.overwrite)
    from seglab.learn.train import train
    from seglab.model import store
    from seglab.model.services import read_services
    from seglab.traces.read import read_flows

    services = read_services(options.services)
    model = train(read_flows(options.data, options), options, services)
    with ExitStack() as stack:
        path = store.save(model, options.out or stack.enter_context(outputs.folder(None, "train")))
    print(printable("\n".join([*_summary(model), f"Model: {path}"])))


def _summary(model: "Model") -> list[str]:
    made = model.training
    labels = f", {made['labels']:,} with true labels and the rest by {made['teacher']}" if "teacher" in made else ""
    runs = f" and {len(model.runs.label):,} exact runs" if model.runs else ""
    lines = [
        f"Trained method={model.method} table={model.table} on {made['flows']:,} flows{labels}.",
        f"  classes      {len(model.classes)}",
        f"  segments     {len(model.segments.label):,} of {limits.SEGMENTS[model.table]:,} range entries{runs}",
        f"  header tree  {len(model.policy.label)} of {limits.POLICY_LEAVES} leaves, {len(model.policy.holds)} holds",
    ]
    if not (scores := made["validation"]):
        return [*lines, "No labelled flow was left for validation, so there are no scores."]
    draft = ", by a quick draft that had not seen them" if model.method == "vote" else ""
    lines += [
        f"On {scores['flows']:,} validation flows{draft}:",
        f"  class        accuracy {scores['accuracy']:.3f}, macro-F1 {scores['macro_f1']:.3f}",
    ]
    if len(set(model.services.tolist())) > 1:
        first, final = scores["first_service"], scores["final_service"]
        lines.append(f"  service      balanced accuracy {first:.3f} at the first packet, {final:.3f} at the last")
    return lines
