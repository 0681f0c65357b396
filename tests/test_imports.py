"""Imports run one way, as docs/architecture.md draws them."""

import ast

from seglab import paths

# A module may import from its own layer and from those before it.
LAYERS = [
    "errors console ending paths limits keys config outputs clock tools extras launcher parallel",
    "wire topology program",
    "traces",
    "model",
    "learn switches",
    "entries network",
    "controller replay tofino",
    "results",
    "session views export",
    "api dashboard compare bench",
    "shell",
    "commands __init__ __main__",
]
LAYER = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
# The command line loads commands by name, so whoever checks keys or ends a process may use it.
LAYER["cli"] = 0


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "seglab":
            yield from node.module.split(".")[1:2] or [alias.name for alias in node.names]


def test_no_import_runs_back():
    owners = {
        file: file.relative_to(paths.PACKAGE).parts[0].removesuffix(".py") for file in paths.PACKAGE.rglob("*.py")
    }
    backward = {(own, other) for file, own in owners.items() for other in imported(file) if LAYER[other] > LAYER[own]}
    assert backward == set()
