"""Run the compiled P4 over traffic in the trace's own time. It needs no network and no root."""

from dataclasses import dataclass
from pathlib import Path

from seglab import outputs
from seglab.keys import key
from seglab.results.settings import ResultSettings
from seglab.session.settings import SwitchSettings
from seglab.traces.reading import Reading


@dataclass(frozen=True, kw_only=True)
class Options(Reading, ResultSettings, SwitchSettings):
    model: Path = key(..., "a model that train wrote", exists=True)
    data: Path = key(..., "a capture, a folder with one sub-folder a class, or a flow table", exists=True)


def main(options: Options) -> None:
    options.check_results()
    from seglab.model import store
    from seglab.session.inputs import scored_flows
    from seglab.session.offline import classify
    from seglab.switches.launch import choose
    from seglab.views.publish import publish

    switch = choose("builtin" if options.switch == "auto" else options.switch, options.bmv2)
    scored = scored_flows(options.data, store.load(options.model), options, options)
    outcome = classify(scored, switch, options.p4, options.bmv2)
    with outputs.folder(options.out, "classify") as folder:
        publish(folder, outcome, None, options.expect)
