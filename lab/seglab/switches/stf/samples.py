"""A folder of P4 programs with STF files, such as p4c's `testdata/p4_16_samples`."""

import hashlib
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from seglab import paths, tools
from seglab.errors import BadInput, Failure
from seglab.switches.pipeline import Pipeline, Program, Unsupported
from seglab.switches.stf import targets
from seglab.switches.stf.script import play

INCLUDE = re.compile(rb'#\s*include\s*"([^"]+)"')


class Outcome(NamedTuple):
    verdict: Literal["pass", "refused", "wrong", "error"]
    detail: str = ""


def find(folder: Path) -> list[Path]:
    """The STF files that have a v1model program beside them."""
    found = [script for script in sorted(folder.glob("*.stf")) if b"v1model.p4" in _text(script.with_suffix(".p4"))]
    if not found:
        raise BadInput(f"{folder} has no NAME.stf with a v1model program NAME.p4 beside it")
    return found


def compiled(script: Path) -> Path:
    """The BMv2 JSON of the script's program, from the cache if neither it nor the compiler has changed."""
    compiler, source = tools.require("p4c-bm2-ss"), script.with_suffix(".p4").resolve()
    identity = hashlib.sha256(f"{compiler} {compiler.stat().st_mtime_ns}".encode() + _text(source))
    path = paths.cache("stf") / f"{identity.hexdigest()}.json"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}")
        done = subprocess.run([compiler, "-o", draft, source], capture_output=True, text=True, errors="replace")
        if done.returncode:
            draft.unlink(missing_ok=True)
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            raise Failure(f"p4c-bm2-ss failed: {errors[0] if errors else done.returncode}")
        draft.replace(path)
    return path


def on_builtin(script: Path, program: Path) -> Outcome:
    def run(text: str) -> str:
        bmv2_json = program.read_bytes()
        return play(text, bmv2_json, targets.Builtin(Pipeline(Program(bmv2_json))))

    return _judge(script, run)


def on_bmv2(script: Path, program: Path, folder: Path | None = None) -> Outcome:
    def run(text: str) -> str:
        with targets.bmv2(program, folder) as target:
            return play(text, program.read_bytes(), target)

    return _judge(script, run)


def _judge(script: Path, run: Callable[[str], str]) -> Outcome:
    try:
        difference = run(script.read_text(errors="replace"))
    except Unsupported as refusal:
        return Outcome("refused", refusal.feature)
    except Failure as failure:
        return Outcome("error", str(failure))
    return Outcome("wrong", difference) if difference else Outcome("pass")


def _text(source: Path) -> bytes:
    """A program and the files that it includes by a quoted name."""
    texts: dict[Path, bytes] = {}
    waiting = [source.resolve()]
    while waiting:
        path = waiting.pop()
        if path not in texts and path.is_file():
            texts[path] = path.read_bytes()
            waiting += [(path.parent / os.fsdecode(name)).resolve() for name in INCLUDE.findall(texts[path])]
    return b"".join(texts.values())
