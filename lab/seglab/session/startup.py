"""From settings to a running lab. Nothing heavy is imported until the process is sealed."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seglab import extras, paths, tools
from seglab.console import notice
from seglab.errors import BadInput
from seglab.keys import key
from seglab.learn.settings import Settings
from seglab.network import seal
from seglab.session.settings import ExperimentSettings, LabSettings
from seglab.traces.reading import Reading

if TYPE_CHECKING:
    from seglab.results.outcome import Scored
    from seglab.session.lab import Lab


@dataclass(frozen=True, kw_only=True)
class Setup(Reading, Settings, ExperimentSettings, LabSettings):
    trace: Path | None = key(None, "a capture, a folder of classes, or a flow table; else the bundled one", exists=True)
    model: Path | None = key(
        None, "a model from train; else one is trained, and only test flows are replayed", exists=True
    )


def bring_up(options: Setup, *, watch_links: bool = False) -> tuple["Lab", "Scored"]:
    """Seals the process, as `seal.enter` says. With `watch_links`, the controller finds links that fail."""
    _install_what_is_needed(options)
    seal.enter()
    from seglab.model import store
    from seglab.program.bmv2 import JSON, compiled
    from seglab.switches.launch import choose, launch
    from seglab.topology.load import load_topology

    topology = load_topology(options.topo, options.sizes)
    if options.fail:
        topology.trunk(options.fail)
    model = store.load(options.model) if options.model else None
    program = compiled(model.table if model else options.table, options.p4)
    kind = choose(options.switch, options.bmv2)
    switches = launch(kind, seal.scratch(), options.bmv2, program.folder / JSON)  # it loads while the trace is read

    from seglab.session.inputs import scored_flows, with_drift
    from seglab.session.lab import Lab
    from seglab.traces.summary import counted

    scored = scored_flows(options.trace or paths.TRACE, model, options, options, options)
    if options.online if options.drift is None else options.drift:
        scored = with_drift(scored, options.watch, options.seed)
    switch_count = counted(len(topology.switches), "switch", "es")
    notice(f"Starting {topology.name}: {switch_count} ({kind}) and {len(topology.hosts)} hosts")
    lab = Lab(
        topology,
        kind,
        switches,
        program,
        scored.model,
        scored.services,
        shaped=options.pace != "max",
        pins=options.pins,
        pin_idle_seconds=options.pin_idle,
        probes=watch_links or options.fail is not None,
        taps=options.replay == "tcpreplay",
        landmarks=scored.flows.headers.addresses if options.online else (),
    )
    return lab, scored


def _install_what_is_needed(options: Setup) -> None:
    """Nothing can be fetched once the lab is sealed."""
    if options.scheduler:
        raise BadInput("a sealed lab cannot reach scheduler=; make a flow table with `flows` first, and replay that")
    trains = options.model is None
    needs = {
        "paper": trains and options.method == "paper",
        "xgboost" if options.teacher == "xgboost" else "teacher": options.online or (trains and options.labels),
        "dpi": options.label_from.startswith("dpi"),
    }
    for extra, needed in needs.items():
        if needed:
            extras.require(extra)
    for tool in ("mnexec", "tc", *(["tcpreplay"] if options.replay == "tcpreplay" else [])):
        tools.require(tool)
