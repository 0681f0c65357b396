"""Compile the test programs after a change: python tests/pipeline/programs/compile.py"""

import json
import subprocess
from pathlib import Path


def without_sources(node):
    return {name: value for name, value in node.items() if name != "source_info"}


for source in sorted(Path(__file__).parent.glob("*.p4")):
    if source.stem != "frame":
        target = source.with_suffix(".json")
        subprocess.run(["p4c-bm2-ss", "--Wdisable", "-o", target.name, source.name], cwd=source.parent, check=True)
        program = json.loads(target.read_text(), object_hook=without_sources)
        target.write_text(json.dumps(program, separators=(",", ":")) + "\n")
