"""Choosing a lab's switches, and starting them."""

from pathlib import Path
from typing import Literal

from seglab import tools
from seglab.errors import BadInput
from seglab.switches.base import Switches
from seglab.switches.bmv2 import Bmv2Switches
from seglab.switches.builtin import BuiltinSwitches

Kind = Literal["bmv2", "builtin"]
_BMV2 = "simple_switch_grpc"


def find_bmv2(folder: Path | None = None) -> Path | None:
    """BMv2's program. `folder` is the value of the key `bmv2=`."""
    return tools.find(_BMV2, folder)


def require_bmv2(folder: Path | None = None) -> Path:
    if folder is None and find_bmv2() is None:
        raise BadInput(f"{_BMV2} is not installed; use switch=builtin, or {tools.advice(_BMV2)}")
    return tools.require(_BMV2, folder).absolute()


def choose(switch: Literal["auto", "bmv2", "builtin"], bmv2_folder: Path | None = None) -> Kind:
    """`auto` is BMv2 where it is installed."""
    if switch == "builtin" or (switch == "auto" and bmv2_folder is None and find_bmv2() is None):
        return "builtin"
    require_bmv2(bmv2_folder)
    return "bmv2"


def launch(kind: Kind, logs: Path, bmv2_folder: Path | None = None, program: Path | None = None) -> Switches:
    """Call this inside the lab's namespaces, and early: the built-in switch loads `program` meanwhile."""
    return Bmv2Switches(logs, require_bmv2(bmv2_folder)) if kind == "bmv2" else BuiltinSwitches(logs, program)
