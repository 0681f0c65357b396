"""Packages of Debian and Ubuntu, through apt."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from seglab.console import notice
from seglab.errors import Failure
from seglab.launcher import lock

# Mininet's recommended packages would start Open vSwitch.
INSTALL = ("install", "--no-install-recommends")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Locked while apt runs, as apt does not wait for another launcher's update.
APT_SETTINGS = Path("/etc/apt")


def install_command(packages: Sequence[str]) -> str:
    return " ".join(["sudo apt-get", *INSTALL, *packages])


def install(packages: Sequence[str]) -> None:
    _check_allowed(packages)
    notice(f"Installing with apt, once: {' '.join(packages)}")
    with lock.held(APT_SETTINGS):
        _download(packages)
        # Ctrl-C waits these few seconds, so that no package is left half configured.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            _apt_install(packages)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def unpack(packages: Sequence[str], folder: Path) -> None:
    """Unpack packages, and the dependencies that this machine lacks, without installing them: no service starts."""
    _check_allowed(packages)
    notice(f"Unpacking into {folder}, once and without installing them: {' '.join(packages)}")
    archives = folder / "archives"
    archives.mkdir(parents=True, exist_ok=True)
    with lock.held(APT_SETTINGS):
        _download(packages, "--reinstall", "-o", f"Dir::Cache::Archives={archives}")
    for archive in archives.glob("*.deb"):
        subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
    shutil.rmtree(archives)


def _check_allowed(packages: Sequence[str]) -> None:
    if not shutil.which("apt-get", path=SYSTEM_PATH):
        raise Failure(f"this needs what Debian calls {', '.join(packages)}; install that with your package manager")
    if os.geteuid() != 0:
        raise Failure(f"this needs {', '.join(packages)}; run it once with sudo, or run: {install_command(packages)}")


def _download(packages: Sequence[str], *options: str) -> None:
    _run("apt-get", "update")  # one dead repository fails this, and need not fail the rest
    _apt_install(packages, "--download-only", *options)


def _apt_install(packages: Sequence[str], *options: str) -> None:
    done = _run("apt-get", *INSTALL, "--yes", "--no-remove", "-o", "DPkg::Lock::Timeout=300", *options, *packages)
    if done.returncode:
        notice(done.stdout.strip())
        raise Failure(f"apt could not get {', '.join(packages)}; its output is above")


def _run(*command: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        command,
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1", "PATH": SYSTEM_PATH},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
