"""Say what is installed, and how to get the rest."""

import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from seglab import extras, tools
from seglab.console import printable
from seglab.keys import key
from seglab.launcher import environment

P4LANG = "https://download.opensuse.org/repositories/home:/p4lang"
P4LANG_KEY = "/usr/share/keyrings/p4lang.asc"
KNOWN_GOOD = "xUbuntu_22.04"


@dataclass(frozen=True, kw_only=True)
class Options:
    bmv2: Path | None = key(None, "the folder where BMv2 is installed", exists=True)
    sde: Path | None = key(
        None, "the folder of the Tofino SDE, or of a p4c built with its Tofino back end", exists=True
    )


def main(options: Options) -> None:
    print("The default lab")
    _default_lab()
    print("\nP4 tools (optional)")
    switch = _program("simple_switch_grpc", "switch=bmv2; without it the built-in switch runs", options.bmv2)
    compiler = _program("p4c-bm2-ss", "compiles a changed P4 program")
    tofino = _program(tools.TOFINO_COMPILER, "build target=tofino", options.sde)
    print("\nOn first use (optional; lab/run.py installs these by itself)")
    _program("tcpreplay", tools.advice("tcpreplay"))
    for name, extra in extras.EXTRAS.items():
        found = extras.installed(name)
        _row(found, extra.package, extra.purpose + ("" if found else f"; pip install '{extra.package}'"))
    if not (switch and compiler):
        print("\n" + _p4lang_advice())
    if not tofino:
        print(f"\nThe Tofino compiler comes with the SDE: {tools.SDE_LINK}\nsudo drops $SDE, so pass sde=FOLDER.")


def p4lang_commands(release: str) -> list[str]:
    """The commands that install p4lang's published packages, for a release as their repository spells it."""
    return [
        f"sudo curl -fsSL -o {P4LANG_KEY} {P4LANG}/{release}/Release.key",
        f"echo 'deb [signed-by={P4LANG_KEY}] {P4LANG}/{release}/ /' | sudo tee /etc/apt/sources.list.d/p4lang.list",
        "sudo apt-get update",
        "sudo apt-get install p4lang-bmv2 p4lang-p4c",
    ]


def _default_lab() -> None:
    _row(True, f"Python {platform.python_version()}", sys.executable)
    missing = _missing_libraries()
    _row(not missing, "Python libraries", f"lab/run.py installs {', '.join(missing)}" if missing else sys.prefix)
    for name in tools.NETWORK:
        _program(name, tools.advice(name))
    refusal = _kernel_refusal()
    privilege = "as root" if os.geteuid() == 0 else "without root, in a user namespace"
    _row(not refusal, "a sealed network", refusal or f"namespaces, veth and HTB work {privilege}")


def _missing_libraries() -> list[str]:
    from importlib.metadata import distributions

    # An installed wheel has no pyproject.toml, and pip brought its dependencies.
    wanted = environment.requirements(environment.BASE) if environment.PROJECT.exists() else []
    names = [environment.package(requirement) for requirement in wanted if ";" not in requirement]
    return [name for name in names if not any(distributions(name=name))]


def _kernel_refusal() -> str:
    """Why a lab could not be built here, or "". The trial's namespaces end with it."""
    unshare, ip, tc = map(tools.find, ("unshare", "ip", "tc"))
    if not (unshare and ip and tc):
        return "not tried, for want of unshare, ip or tc"
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    seal = [str(unshare), *as_root, "--net", "--pid", "--fork", "--mount-proc"]
    trials = {
        "namespaces and veth": [str(ip), "link", "add", "left", "type", "veth", "peer", "name", "right"],
        "HTB": [str(tc), "qdisc", "add", "dev", "lo", "root", "htb"],
    }
    for feature, command in trials.items():
        done = subprocess.run(seal + command, capture_output=True, text=True)
        if done.returncode:
            return f"{feature} refused ({' '.join(done.stderr.split())}){'; try sudo' if as_root else ''}"
    return ""


def _p4lang_advice() -> str:
    system = platform.freedesktop_os_release()
    name = {"ubuntu": "xUbuntu", "debian": "Debian"}.get(system["ID"])
    release = f"{name}_{system['VERSION_ID']}" if name and "VERSION_ID" in system else KNOWN_GOOD
    lines = [f"To install p4lang's published BMv2 and p4c on {release.removeprefix('x').replace('_', ' ')}:"]
    # Chained, so that a release with no packages leaves no dead source behind.
    lines += ["  " + " &&\n  ".join(p4lang_commands(release))]
    lines += [
        f"Not every release has packages: {P4LANG}/ lists those that do.",
        "The Vagrantfile sets up Ubuntu 22.04 with both.",
    ]
    return "\n".join(lines)


def _program(name: str, if_missing: str, folder: Path | None = None) -> bool:
    path = tools.find(name, folder)
    _row(path is not None, name, str(path or if_missing))
    return path is not None


def _row(found: bool, name: str, detail: str) -> None:
    print(printable(f"  {'ok' if found else 'missing':8} {name:19} {detail}"))
