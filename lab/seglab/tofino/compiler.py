"""Compiles and assembles the program with the SDE's bf-p4c, or with p4c's open Tofino back end."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from seglab import tools
from seglab.errors import BadInput, Failure
from seglab.program.sources import TOP, Sources

Chip = Literal["tofino", "tofino2"]
ARCHITECTURES = {"tofino": ("tna", 1, 12), "tofino2": ("t2na", 2, 20)}  # its name, generation and stages
PIPE = "pipe"
LOG = "compiler.log"
QUOTED_LINES = 12


def compile_for(chip: Chip, sources: Sources, table: str, folder: Path, sde: Path | None = None) -> None:
    """Leaves bfrt.json in `folder`, and the binary, context.json and logs in its `pipe`."""
    architecture, generation, stages = ARCHITECTURES[chip]
    out = folder.absolute()
    flags = ["--target", chip, "--arch", architecture, "-g", "-o", str(out)]
    compiler = tools.require(tools.TOFINO_COMPILER, sde)
    if compiler.name == tools.TOFINO_BACK_END:
        # p4c's own driver fails before it reaches the assembler, so its two steps are taken here.
        assembly = out / PIPE / Path(TOP).with_suffix(".bfa")
        own = [f"-D__TARGET_TOFINO__={generation}", "--bf-rt-schema", str(out / "bfrt.json")]
        commands = [
            [str(compiler), *flags, *own, TOP],
            [str(tools.require("bfas", sde)), "--no-warn", "--target", chip, "-o", str(out / PIPE), str(assembly)],
        ]
    else:
        commands = [[str(compiler), *flags, TOP]]
    with sources.staged(table) as stage, tempfile.TemporaryFile() as log:  # the SDE's driver empties the folder first
        failed = any(subprocess.run(command, stdout=log, stderr=log, cwd=stage).returncode for command in commands)
        log.seek(0)
        (folder / LOG).write_bytes(log.read())
    if not failed:
        return
    placed = re.findall(
        r"^stage (\d+) ingress", "".join(file.read_text() for file in folder.glob("*/*.bfa")), re.MULTILINE
    )
    if (needed := max(map(int, placed), default=0) + 1) > stages:
        raise Failure(f"the program needs {needed} stages, and {chip} has {stages}; see {folder / LOG}")
    lines = (folder / LOG).read_text(errors="replace").splitlines()
    first = next((number for number, line in enumerate(lines) if "error" in line), 0)
    kind = Failure if (folder / PIPE).is_dir() else BadInput
    raise kind(
        "\n".join([f"the program does not compile for {chip}; see {folder / LOG}", *lines[first:][:QUOTED_LINES]])
    )
