"""Compile the P4 program, for BMv2 or for Tofino."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seglab import outputs, tools
from seglab.console import notice
from seglab.errors import BadInput
from seglab.keys import key
from seglab.program import bmv2
from seglab.program.sources import Sources
from seglab.tofino import compiler, picture
from seglab.tofino.resources import Json, read_resources


@dataclass(frozen=True, kw_only=True)
class Options:
    target: Literal["bmv2", "tofino", "tofino2"] = key("bmv2", "the switch to compile for")
    table: Literal["tcam", "sram"] | None = key(
        None, "tcam or sram: range entries or exact ones; else the model's, or tcam"
    )
    p4: Path | None = key(None, "a changed copy of the p4 folder, or its top file", exists=True)
    model: Path | None = key(None, "a model whose entries are checked against Tofino's compiled tables", exists=True)
    sde: Path | None = key(None, "where the Tofino compiler is installed; sudo drops PATH and $SDE", exists=True)
    out: Path | None = key(None, "the folder for the compiler's output; a new one under results/ by default")
    overwrite: bool = key(False, "replace files that are already in out")


def main(options: Options) -> None:
    outputs.check_free(options.out, options.overwrite)
    sources, model = Sources.of(options.p4), None
    if options.model:
        from seglab.model import store

        model = store.load(options.model)
        if options.table not in (None, model.table):
            raise BadInput(f"{options.model} was trained for table={model.table}, and not for table={options.table}")
    table = model.table if model else options.table or "tcam"
    tools.require(*((bmv2.COMPILER, None) if options.target == "bmv2" else (tools.TOFINO_COMPILER, options.sde)))
    with outputs.folder(options.out, "build") as folder:
        notice(f"Compiling {sources.origin} for {options.target}, with table={table}")
        if options.target == "bmv2":
            bmv2.build(sources, table, folder)
        else:
            compiler.compile_for(options.target, sources, table, folder, options.sde)
            resources: Json = read_resources(folder) | {"table": table, "sources_sha256": sources.digest()}
            if model:
                from seglab.entries.classifier import classifier_entries
                from seglab.tofino.capacity import check_fit

                resources["model"] = check_fit(classifier_entries(model, None), resources["tables"])
            (folder / "resources.json").write_text(json.dumps(resources, indent=2) + "\n")
            (folder / "stages.svg").write_text(picture.drawing(resources))
            print("\n".join(picture.lines(resources)))
            if used := resources.get("model", {}).get("segments"):
                room = resources["tables"]["segments"]["rows"]
                print(f"The model fits. Its {used['entries']:,} segments take {used['rows']:,} of {room:,} TCAM rows.")
    print(f"Wrote {folder}")
