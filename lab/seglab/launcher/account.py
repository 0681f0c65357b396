"""The person behind `sudo`, who should own whatever root leaves in their folders."""

import os
import pwd
from contextlib import suppress
from pathlib import Path

from seglab import paths


def sudo_ids() -> tuple[int, int] | None:
    """The user and group that called sudo, where that is an ordinary account."""
    if os.geteuid() != 0 or os.environ.get("SUDO_UID", "0") == "0":
        return None
    return int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"])


def cache_folder() -> Path:
    """The same folder with and without sudo, so that both share one install. With no home, it is in the checkout."""
    if chosen := os.environ.get("SEGLAB_CACHE"):
        return Path(chosen).absolute()
    ids = sudo_ids()
    home = Path(pwd.getpwuid(ids[0]).pw_dir) if ids else Path.home()
    return home / ".cache" / "seglab" if os.access(home, os.W_OK) else paths.ROOT / ".venv" / "seglab"


def make_folder(folder: Path) -> None:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    if ids := sudo_ids():
        for path in missing:
            os.chown(path, *ids)


def hand_over(folder: Path, *, but: str = "", since: float = 0) -> None:
    """Give the sudo user what root has made in `folder`, if that folder is theirs. `but` is a sub-folder to skip."""
    ids = sudo_ids()
    if ids is None or folder.stat().st_uid != ids[0]:
        return
    top = str(folder.resolve())
    for path, folders, files, parent in os.fwalk(top):
        if path == top and but in folders:
            folders.remove(but)
        for name in folders + files:
            with suppress(FileNotFoundError):  # another lab's scratch file
                found = os.stat(name, dir_fd=parent, follow_symlinks=False)
                if found.st_uid == 0 and found.st_ctime >= since:
                    os.chown(name, *ids, dir_fd=parent, follow_symlinks=False)
