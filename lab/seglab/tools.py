"""External programs: where each is, and how to get it."""

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from seglab.errors import BadInput, Failure
from seglab.launcher import environment

# sudo replaces PATH, and an ordinary user's has no sbin.
SYSTEM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
# Below bmv2= or sde=: an install prefix, an SDE, and the build trees of p4c and BMv2.
SUB_FOLDERS = ("", "bin", "install/bin", "build", "targets/simple_switch_grpc", "targets/simple_switch")

SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"

TOFINO_COMPILER = "bf-p4c"
TOFINO_BACK_END = "p4c-barefoot"
SDE_LINK = "https://github.com/p4lang/open-p4studio"
P4LANG_PACKAGES = {
    "simple_switch_grpc": "p4lang-bmv2",
    "simple_switch": "p4lang-bmv2",
    "simple_switch_CLI": "p4lang-bmv2",
    "p4c-bm2-ss": "p4lang-p4c",
}
DEBIAN_PACKAGES = {
    "mnexec": "mininet",
    "ip": "iproute2",
    "tc": "iproute2",
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "ping": "iputils-ping",
    "tcpreplay": "tcpreplay",
    "tcpdump": "tcpdump",
    "curl": "curl",
    "iperf3": "iperf3",
    "chromium": "chromium",
}
NETWORK = ("mnexec", "ip", "tc")


def find(name: str, folder: Path | None = None) -> Path | None:
    """A program's path. `folder` is the value of bmv2= or sde=: where it is given, nowhere else is searched."""
    folders = _search_path() if folder is None else _below(folder.parent if folder.is_file() else folder)
    if name == TOFINO_COMPILER:
        # An SDE has the driver, and a build of p4c has the back end.
        return _first(name, folders) or _first(TOFINO_BACK_END, folders)
    return _first(name, folders)


def require(name: str, folder: Path | None = None) -> Path:
    """A program's path, or an error that says how to get it. Under the launcher, Debian's programs are installed."""
    if folder is None and name in DEBIAN_PACKAGES and environment.launched():
        install([name])
    if path := find(name, folder):
        return path
    if folder is not None:
        raise BadInput(f"{name} is not in {folder}")
    raise Failure(f"{name} is not installed; {advice(name)}")


def find_mininet() -> bool:
    """Make Mininet importable. Debian installs it for the system's Python, so that one package is taken from there."""
    if importlib.util.find_spec("mininet"):
        return True
    if spec := importlib.machinery.PathFinder.find_spec("mininet", [SYSTEM_PACKAGES]):
        sys.modules["mininet"] = importlib.util.module_from_spec(spec)
    return spec is not None


def missing_packages(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(DEBIAN_PACKAGES[name] for name in names if not find(name)))


def install(names: Iterable[str]) -> None:
    """Install those of Debian's programs that are missing."""
    if packages := missing_packages(names):
        from seglab.launcher import debian

        debian.install(packages)


def advice(name: str) -> str:
    if name in DEBIAN_PACKAGES:
        from seglab.launcher import debian

        return f"get it with: {debian.install_command([DEBIAN_PACKAGES[name]])}"
    if name in P4LANG_PACKAGES:
        return f"it is in the package {P4LANG_PACKAGES[name]}, and the doctor command prints how to install that"
    return f"it comes with the Tofino SDE ({SDE_LINK}); sde=FOLDER says where that is"


def _search_path() -> list[Path]:
    sde = [
        folder for name in ("SDE_INSTALL", "SDE") if os.environ.get(name) for folder in _below(Path(os.environ[name]))
    ]
    return [*(Path(folder) for folder in (*os.get_exec_path(), *SYSTEM_FOLDERS) if folder), *sde]


def _below(folder: Path) -> list[Path]:
    return [folder / below for below in SUB_FOLDERS]


def _first(name: str, folders: Iterable[Path]) -> Path | None:
    candidates = (folder / name for folder in folders)
    return next((path.absolute() for path in candidates if os.access(path, os.X_OK) and path.is_file()), None)
