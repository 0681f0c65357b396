"""`topo=`: a bundled script, a script of the user's, or a file that describes a graph."""

import inspect
import runpy
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from seglab import keys, paths, tools
from seglab.errors import BadInput
from seglab.topology.graph import Topology
from seglab.topology.mininet_topo import from_mininet


def load_topology(topo: str, sizes: Mapping[str, str] | None = None) -> Topology:
    """`sizes` are the `topo.NAME` keys, as typed."""
    bundled = {script.stem: script for script in sorted(paths.TOPOLOGIES.glob("*.py"))}
    path = bundled.get(topo.lower()) or Path(topo).expanduser()
    if not path.is_file():
        raise BadInput(f"topo: {topo} does not exist") if path.suffix else keys.unknown("topology", topo, bundled)
    match path.suffix.lower():
        case ".py":
            topology = _run_script(path, sizes or {})
        case ".graphml" | ".xml":
            from seglab.topology.graphml import read_graphml

            topology = read_graphml(path, **_arguments(read_graphml, sizes or {}))
        case ".json":
            from seglab.topology.p4app import read_p4app

            topology = read_p4app(path, **_arguments(read_p4app, sizes or {}))
        case _:
            raise BadInput(f"topo: {path} is neither a Python script (.py), GraphML (.graphml) nor a p4app.json")
    topology.name = path.stem
    topology.check()
    return topology


def _run_script(path: Path, sizes: Mapping[str, str]) -> Topology:
    try:
        tools.find_mininet()
        script = runpy.run_path(str(path))
        # A script for `mn --custom` names its builders in `topos`.
        build = script.get("build") or next(iter(script.get("topos", {}).values()), None)
        topology = build(**_arguments(getattr(build, "build", build), sizes)) if build else None
        if hasattr(topology, "iterLinks"):
            topology = from_mininet(topology)
    except BadInput:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f", line {lines[-1]}" if lines else ""
        raise BadInput(f"{path}{where}: {type(error).__name__}: {error}") from error
    if not isinstance(topology, Topology):
        raise BadInput(f"{path} needs a function build() that returns a Topology, or Mininet's `topos`")
    return topology


def _arguments(build: Callable[..., Any], sizes: Mapping[str, str]) -> dict[str, Any]:
    """The parameters of `build` that have a default are its keys."""
    parameters = inspect.signature(build, eval_str=True).parameters.values()
    kinds = {
        f"topo.{one.name}": type(one.default) if one.annotation is one.empty else one.annotation
        for one in parameters
        if one.default is not one.empty
    }
    loose = [f"topo.{one.name}" for one in parameters if one.annotation is one.empty and type(one.default) is int]
    arguments = {}
    for size, text in sizes.items():
        name = f"topo.{size}"
        if name not in kinds:
            raise keys.unknown("key", name, kinds) if kinds else BadInput(f"{name}: this topology takes no keys")
        arguments[size] = keys.convert(name, text, float if name in loose and "." in text else kinds[name])
    return arguments
