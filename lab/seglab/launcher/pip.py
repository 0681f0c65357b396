"""Makes and fills the virtual environment, so that an install cut short at any point is finished by the next."""

import ctypes.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Sequence
from pathlib import Path

from seglab.console import notice
from seglab.errors import Failure
from seglab.launcher import account, debian, environment, lock

# Where Python and Debian keep the pip that ensurepip would install.
PIP_WHEELS = (Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled"), Path("/usr/share/python-wheels"))
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"
NVIDIA_DRIVER = Path("/dev/nvidiactl")


def install(folder: Path, groups: Sequence[str]) -> None:
    """Install the lab's dependencies and the extras in `groups`, where the environment lacks them."""
    account.make_folder(folder)
    with lock.held(folder):
        groups = [environment.BASE, *groups]
        missing = {name: environment.requirements(name) for name in groups if not environment.holds(folder, name)}
        if not missing:
            return
        wanted = [requirement for group in missing.values() for requirement in group]
        if _pip_wheel() is None:
            debian.install(["python3-venv"])
        if "teacher" in missing and not ctypes.util.find_library("gomp"):
            debian.install(["libgomp1"])  # LightGBM's wheel does not carry it
        notice(f"Installing with pip into {folder}, once: {' '.join(map(environment.package, wanted))}")
        try:
            _fill(folder, wanted)
            # pip does not know of this bytecode, and Python would trust it for a file replaced within the second.
            shutil.rmtree(account.cache_folder().joinpath(environment.BYTECODE, *folder.parts[1:]), ignore_errors=True)
            for group in groups:
                environment.receipt(folder, group).write_text("\n".join(environment.requirements(group)))
        finally:
            account.hand_over(folder)


def _fill(folder: Path, wanted: list[str]) -> None:
    # An extra may upgrade a dependency, so those are in doubt until pip is done.
    environment.receipt(folder, environment.BASE).unlink(missing_ok=True)
    _forget_half_installed(folder)
    if not (environment.python(folder).exists() and any(folder.glob("lib/*/site-packages/pip-*.dist-info"))):
        _create(folder)
    if torch := next((requirement for requirement in wanted if environment.package(requirement) == "torch"), None):
        _install_cpu_torch(folder, torch)
    _install(folder, *dict.fromkeys(environment.requirements(environment.BASE) + wanted))


def _forget_half_installed(folder: Path) -> None:
    """pip writes INSTALLER after a package's files, but takes a package as installed without it."""
    for record in folder.glob("lib/*/site-packages/*.dist-info"):
        if not (record / "INSTALLER").exists():
            shutil.rmtree(record)


def _create(folder: Path) -> None:
    wheel = _pip_wheel()
    if wheel is None:
        raise Failure(f"{sys.executable} comes without pip; use a Python in which `python -m venv` works")
    for link in folder.glob("bin/python*"):
        link.unlink()
    venv.create(folder, symlinks=True)
    _install(folder, "--no-index", str(wheel), pip=[str(wheel / "pip")])


def _pip_wheel() -> Path | None:
    return next((wheel for folder in PIP_WHEELS for wheel in folder.glob("pip-*.whl")), None)


def _install_cpu_torch(folder: Path, requirement: str) -> None:
    """PyPI's PyTorch for x86-64 brings gigabytes of CUDA, which only a machine with an NVIDIA driver can use."""
    if NVIDIA_DRIVER.exists() or platform.machine() != "x86_64" or any(folder.glob("lib/*/*/torch-*.dist-info")):
        return
    listing = [str(environment.python(folder)), "-I", "-m", "pip", "index", "versions", "torch"]
    if offered := re.search(r"[\d.]+\+cpu\b", subprocess.run(listing, capture_output=True, text=True).stdout):
        _install(folder, f"torch=={offered[0]}")
    else:
        notice(f"Taking PyTorch's CPU build from {TORCH_CPU_INDEX}")
        _install(folder, "--no-deps", "--index-url", TORCH_CPU_INDEX, requirement)


def _install(folder: Path, *arguments: str, pip: Sequence[str] = ("-m", "pip")) -> None:
    # Compiling only what the lab imports, when it does, takes a fraction of the time.
    options = ["--no-compile", "--prefer-binary", "--no-user", "--no-input", "--disable-pip-version-check"]
    options += [] if sys.stderr.isatty() else ["--quiet"]  # a person sees the downloads' progress
    command = [str(environment.python(folder)), "-I", *pip, "install", *options, *arguments]
    variables = os.environ | {"PIP_ROOT_USER_ACTION": "ignore"}
    if subprocess.run(command, stdout=sys.__stderr__, env=variables, close_fds=False).returncode:
        raise Failure(f"pip could not install into {folder}; its reason is above, and the next run will try again")
