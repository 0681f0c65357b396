"""Write a model's entries, and traffic to test them with, for other tools."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from seglab import outputs, paths
from seglab.errors import BadInput
from seglab.keys import group, key
from seglab.learn.settings import Settings
from seglab.session.settings import ProgramSettings, ReplaySettings
from seglab.traces.reading import Reading

if TYPE_CHECKING:
    from seglab.controller.desired import Desired
    from seglab.results.outcome import Scored


@dataclass(frozen=True, kw_only=True)
class Options(Reading, Settings, ProgramSettings):
    format: Literal["p4utils", "bfrt", "vectors"] = key(..., "a p4-utils experiment, Tofino's entries, or test traffic")
    model: Path | None = key(None, "a model from train; else one is trained on the trace, as by run", exists=True)
    trace: Path | None = key(None, "the traffic of p4utils and vectors; else the bundled trace", exists=True)
    topo: str | None = key(None, "as for run; leafspine for p4utils, and else single")
    sizes: dict[str, str] = group(dict, "topo", "the topology's own keys")
    ports: Path | None = key(None, "a YAML file that maps the topology's ports to a real switch's", exists=True)
    addresses: Literal["lab", "original"] = key(
        "lab", "all entries, for the lab's addresses; or with bfrt the classifier's alone, for a real network"
    )
    out: Path | None = key(None, "the folder to write; a new one under results/ by default")
    overwrite: bool = key(False, "replace files that are already in out")


def main(options: Options) -> None:
    outputs.check_free(options.out, options.overwrite)
    if options.addresses == "original" and options.format != "bfrt":
        raise BadInput(f"format={options.format} has the lab's own traffic, so it needs addresses=lab")
    if options.ports and (options.format == "p4utils" or options.addresses == "original"):
        raise BadInput("ports= is for format=bfrt or vectors with addresses=lab; no other export names a real port")
    from seglab.controller.desired import Desired
    from seglab.entries.addresses import AddressPlan
    from seglab.model import store
    from seglab.session.inputs import scored_flows
    from seglab.topology.load import load_topology

    topology = load_topology(options.topo or ("leafspine" if options.format == "p4utils" else "single"), options.sizes)
    model = store.load(options.model) if options.model else None
    scored = scored_flows(options.trace or paths.TRACE, model, options, options, options)
    plan = AddressPlan.of(scored.model.policy, len(topology.hosts))
    desired = Desired(topology=topology, model=scored.model, plan=plan, services=scored.services)
    with outputs.folder(options.out, "export") as folder:
        (_for_p4utils if options.format == "p4utils" else _for_tofino)(folder, scored, desired, options)
    print(f"Wrote {folder}")


def _for_p4utils(folder: Path, scored: "Scored", desired: "Desired", options: Options) -> None:
    from seglab.export import p4utils
    from seglab.program.bmv2 import compiled
    from seglab.program.sources import Sources
    from seglab.session.replaying import make_plan
    from seglab.tofino.capacity import check_fit

    plan = make_plan(scored, desired.topology, desired.plan, ReplaySettings(), options.seed, 0)
    program = compiled(scored.model.table, options.p4)
    sizes = {table.preamble.name: {"entries": table.size, "rows": None} for table in program.p4info.tables}
    for switch in desired.topology.switches:
        check_fit(desired.entries(switch), sizes)
    p4utils.write(folder, desired, program, plan, Sources.of(options.p4))


def _for_tofino(folder: Path, scored: "Scored", desired: "Desired", options: Options) -> None:
    from seglab.entries.classifier import classifier_entries
    from seglab.entries.p4runtime import Codec
    from seglab.export.bfrt import write_entries
    from seglab.export.ports import on_ports, read_ports
    from seglab.program.bmv2 import compiled
    from seglab.tofino.capacity import check_fit, recorded_tables

    program, ports = compiled(scored.model.table, options.p4), read_ports(options.ports, desired.topology)
    files = {switch: list(on_ports(desired.entries(switch), own)) for switch, own in ports.items()}
    if options.addresses == "original":
        files = {"classifier": classifier_entries(scored.model, None)}
    if options.p4 is None:  # a changed program's tables are checked by `build model=`
        for entries in files.values():
            check_fit(entries, recorded_tables(scored.model.table))
    if options.format == "vectors":
        from seglab.export.vectors import write_vectors

        write_vectors(folder, scored, desired, program, ports, options.seed)
    for name, entries in files.items():
        write_entries(folder / f"{name}.json", entries, scored.model, Codec(program.p4info))
