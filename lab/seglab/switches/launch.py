"""Choosing a lab's switches, and starting them."""

import os
import shutil
from pathlib import Path
from typing import Literal

from seglab.errors import BadInput
from seglab.switches.base import Switches
from seglab.switches.bmv2 import Bmv2Switches
from seglab.switches.builtin import BuiltinSwitches

Kind = Literal["bmv2", "builtin"]
_BMV2 = "simple_switch_grpc"


def find_bmv2(folder: Path | None = None) -> Path | None:
    """BMv2's program. `folder` is the key `bmv2=`: the program itself, its folder, or the prefix it is installed in."""
    if folder is None:
        places = [*os.get_exec_path(), "/usr/local/bin"]  # sudo resets PATH
    else:
        places = [str(folder.parent)] if folder.name == _BMV2 and folder.is_file() else [str(folder), f"{folder}/bin"]
    found = shutil.which(_BMV2, path=os.pathsep.join(places))
    return Path(found).absolute() if found else None


def require_bmv2(folder: Path | None = None) -> Path:
    program = find_bmv2(folder)
    if program is None and folder is not None:
        raise BadInput(f"bmv2: {folder} holds no {_BMV2}")
    if program is None:
        raise BadInput(f"{_BMV2} is not installed; give bmv2=FOLDER or switch=builtin, or see `doctor`")
    return program


def choose(switch: Literal["auto", "bmv2", "builtin"], bmv2_folder: Path | None = None) -> Kind:
    """`auto` is BMv2 where it is installed."""
    if switch == "builtin" or (switch == "auto" and bmv2_folder is None and find_bmv2() is None):
        return "builtin"
    require_bmv2(bmv2_folder)
    return "bmv2"


def launch(kind: Kind, logs: Path, bmv2_folder: Path | None = None, program: Path | None = None) -> Switches:
    """Call this inside the lab's namespaces, and early: the built-in switch loads `program` meanwhile."""
    return Bmv2Switches(logs, require_bmv2(bmv2_folder)) if kind == "bmv2" else BuiltinSwitches(logs, program)
