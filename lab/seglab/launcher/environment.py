"""The launcher's virtual environment, and what it is known to hold."""

import os
import re
import sys
import zlib
from pathlib import Path

from seglab import paths

PROJECT = paths.ROOT / "pyproject.toml"
BASE = "dependencies"
FOLDER = "environments"
BYTECODE = "bytecode"
# Set to the environment's path for a command that may install what it lacks.
MAY_INSTALL = "SEGLAB_ENVIRONMENT"


def for_this_python(cache: Path) -> Path:
    interpreter = zlib.crc32(os.fsencode(sys.base_prefix))
    return cache / FOLDER / f"python{sys.version_info.major}.{sys.version_info.minor}-{interpreter:08x}"


def launched() -> Path | None:
    """The environment that this process runs in, if the launcher started it."""
    folder = os.environ.get(MAY_INSTALL)
    return Path(folder) if folder and Path(folder).resolve() == Path(sys.prefix).resolve() else None


def python(folder: Path) -> Path:
    return folder / "bin" / "python"


def requirements(group: str) -> list[str]:
    """BASE or an extra, from pyproject.toml. Python 3.10 has no TOML reader; a test holds this one to tomllib."""
    text = PROJECT.read_text(encoding="utf-8")
    array = re.findall(rf'^{group} = \[((?:"[^"]*"|#.*|[\s,])*)\]', text, re.MULTILINE)[0]
    return [item for item in re.findall(r'#.*|"([^"]*)"', array) if item]


def package(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def receipt(folder: Path, group: str) -> Path:
    """The file that lists a group's requirements once they are installed whole."""
    return folder / f"{group}.txt"


def holds(folder: Path, group: str) -> bool:
    try:
        return receipt(folder, group).read_text().splitlines() == requirements(group) and python(folder).exists()
    except OSError:
        return False
