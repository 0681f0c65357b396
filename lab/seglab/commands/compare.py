"""Train every method and baseline on one data set, and draw the papers' analyses."""

import json
from dataclasses import dataclass
from pathlib import Path

from seglab import outputs
from seglab.compare.methods import ANALYSES, METHODS, chosen
from seglab.console import printable
from seglab.errors import BadInput
from seglab.extras import require
from seglab.keys import group, key
from seglab.learn.settings import Booster, Paper, Settings
from seglab.traces.reading import Reading


@dataclass(frozen=True, kw_only=True)
class Options(Reading):
    data: Path = key(..., "a capture, a folder with one sub-folder a class, or a flow table", exists=True)
    methods: str = key("all", f"a comma-separated choice of {', '.join(METHODS)}")
    analyses: str = key("all", f"which of the slower analyses to run: none, or some of {', '.join(ANALYSES)}")
    services: Path | None = key(None, "a YAML file that gives each class its class of service", exists=True)
    teacher: Booster = key("lightgbm", "FPHTC's teacher")
    label_cost: float = key(1e-5, "what one DPI label costs, in units of error, for FPHTC's cost model", low=1e-12)
    seed: int = key(0, "for the split and for every method", low=0, high=2**30)
    out: Path | None = key(None, "the folder for result.json and report.html; a new one under results/ by default")
    overwrite: bool = key(False, "replace results that are already in out")
    paper: Paper = group(Paper, "paper")


def main(options: Options) -> None:
    methods, analyses = chosen("method", options.methods, METHODS), chosen("analysis", options.analyses, ANALYSES)
    if not methods:
        raise BadInput(f"methods= names no method; choose from {', '.join(METHODS)}")
    if options.out and options.out.is_file():
        raise BadInput(f"{options.out} is a file, and this command writes a folder")
    outputs.check_free(options.out, options.overwrite)
    needed = {METHODS[name].extra for name in methods} | {"figures"}
    for extra in sorted(extra for extra in needed if extra):
        require("xgboost" if (extra, options.teacher) == ("teacher", "xgboost") else extra)
    from seglab.compare import report, tasks
    from seglab.compare.study import Study
    from seglab.model.services import read_services
    from seglab.traces.read import read_flows

    services = read_services(options.services)
    settings = Settings(teacher=options.teacher, seed=options.seed, paper=options.paper)
    study = Study.of(read_flows(options.data, options), settings, services, analyses)
    result = {"data": options.data.name} | tasks.compare(
        study, methods, options.label_cost, options.jobs, options.scheduler
    )
    with outputs.folder(options.out, "compare") as folder:
        (folder / "result.json").write_text(json.dumps(result, indent=2) + "\n")
        (folder / "report.html").write_text(report.page(result), encoding="utf-8")
    print(printable("\n".join([*report.summary(result), f"Report: {folder / 'report.html'}"])))
