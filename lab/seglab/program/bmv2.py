"""p4c's output for BMv2, which the built-in switch runs too."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seglab import paths, tools
from seglab.console import notice
from seglab.errors import BadInput, Failure
from seglab.program.sources import TOP, Sources

COMPILER = "p4c-bm2-ss"
JSON, P4INFO, DIGEST = "seglab.json", "seglab.p4info.txtpb", "sources.sha256"


@dataclass(frozen=True)
class Compiled:
    folder: Path

    @property
    def json(self) -> bytes:
        return (self.folder / JSON).read_bytes()

    @property
    def p4info(self) -> Any:
        from finsy.proto import p4i
        from google.protobuf import text_format

        return text_format.Parse((self.folder / P4INFO).read_text(), p4i.P4Info(), allow_unknown_field=True)


def compiled(table: str = "tcam", p4: Path | None = None) -> Compiled:
    """The output that the lab comes with, if it is of these very sources. Otherwise p4c makes it, once."""
    sources = Sources.of(p4)
    digest = sources.digest()
    bundled = paths.P4 / "compiled" / table
    if (bundled / DIGEST).is_file() and (bundled / DIGEST).read_text().strip() == digest:
        return Compiled(bundled)
    cached = paths.cache("p4c") / f"{digest[:24]}-{table}"
    if not (cached / DIGEST).is_file():
        if not tools.find(COMPILER):
            raise Failure(f"{sources.origin} has changed, and compiling it needs {COMPILER}; {tools.advice(COMPILER)}")
        notice(f"Compiling {sources.origin}")
        build(sources, table, cached)
    return Compiled(cached)


def build(sources: Sources, table: str, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with sources.staged(table) as stage, tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name).absolute()
        command: list[str | Path] = [
            tools.require(COMPILER),
            "-o",
            scratch / JSON,
            "--p4runtime-files",
            scratch / P4INFO,
        ]
        ran = subprocess.run([*command, TOP], capture_output=True, text=True, cwd=stage)
        if ran.returncode:
            raise BadInput(f"p4c refuses {sources.origin}:\n{ran.stderr.strip()}")
        # Source positions are most of the file, and name the folders of the machine that compiled it.
        program = json.loads((scratch / JSON).read_bytes(), object_hook=_without_positions)
        (scratch / JSON).write_text(json.dumps(program, separators=(",", ":")) + "\n")
        (scratch / DIGEST).write_text(sources.digest() + "\n")
        for file in (JSON, P4INFO, DIGEST):  # the hash last, as it says that the rest is whole
            (scratch / file).replace(folder / file)


def _without_positions(node: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if name != "source_info"}
