"""The clients and servers that `record` runs. They are unpacked and not installed, as that would start the servers."""

import os
from pathlib import Path

from seglab.launcher import account, debian, lock

FOLDER = "recorder"
PACKAGES = (
    *("nginx", "libnginx-mod-stream", "dropbear-bin", "mosquitto", "dnsmasq-base"),
    *("curl", "wget", "nghttp2-client", "openssh-client", "mosquitto-clients", "knot-dnsutils"),
    *("sip-tester", "rsync", "openssl", "tcpdump"),
)


def are_unpacked(folder: Path) -> bool:
    return _receipt(folder).exists() and tuple(_receipt(folder).read_text().split()) == PACKAGES


def unpack(folder: Path) -> None:
    account.make_folder(folder)
    with lock.held(folder):
        if are_unpacked(folder):
            return
        try:
            debian.unpack(PACKAGES, folder)
            _receipt(folder).write_text("\n".join(PACKAGES))
        finally:
            account.hand_over(folder)


def use(folder: Path) -> None:
    """Give this process's children those programs, and the current folder as their home."""
    Path("programs").symlink_to(folder)
    os.environ["PATH"] = f"{folder}/usr/sbin:{folder}/usr/bin:{debian.SYSTEM_PATH}"
    libraries = (*folder.glob("usr/lib/*-linux-gnu*"), *folder.glob("lib/*-linux-gnu*"))
    os.environ["LD_LIBRARY_PATH"] = ":".join(map(str, libraries))
    os.environ["HOME"] = str(Path.cwd())
    os.environ["TERM"] = "xterm"


def _receipt(folder: Path) -> Path:
    return folder / "packages.txt"
