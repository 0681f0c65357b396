"""Claims the path that a command writes to, so that no result replaces another unasked."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seglab.errors import BadInput

DEFAULT_PARENT = Path("results")


def check_free(out: Path | None, overwrite: bool) -> None:
    """Refuse an `out` that holds something or cannot be written, before any work starts."""
    if out is None:
        return
    taken = any(out.iterdir()) if out.is_dir() else out.exists()
    if taken and not overwrite:
        raise BadInput(f"{out} already exists; choose another out=, or add overwrite=true")
    parent = next(folder for folder in out.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(out if out.is_dir() else parent, os.W_OK):
        raise BadInput(f"cannot write to {out}")


@contextmanager
def folder(out: Path | None, name: str) -> Iterator[Path]:
    """The folder for a command's results: `out`, or a new one named after the command and the time."""
    if out is not None and out.is_file():
        raise BadInput(f"{out} is a file, and this command writes a folder")
    out = out or DEFAULT_PARENT / time.strftime(f"{name}-%m%d-%H%M%S-{os.urandom(4).hex()}")
    is_new, before = not out.exists(), set(out.rglob("*"))
    try:
        _make_folders(out)
        yield out
    finally:
        _give_to_sudo_user(*set(out.rglob("*")) - before)
        if is_new and out.exists() and not any(out.iterdir()):
            out.rmdir()


@contextmanager
def file(out: Path) -> Iterator[Path]:
    """A scratch path that becomes `out` once it is written whole."""
    if out.is_dir():
        raise BadInput(f"{out} is a folder, and this command writes one file")
    _make_folders(out.parent)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out.parent) as scratch:
        partial = Path(scratch, out.name)
        yield partial
        _give_to_sudo_user(partial)
        partial.replace(out)


def _make_folders(path: Path) -> None:
    missing = [folder for folder in (path, *path.parents) if not folder.exists()]
    path.mkdir(parents=True, exist_ok=True)
    _give_to_sudo_user(*missing)


def _give_to_sudo_user(*paths: Path) -> None:
    if os.geteuid() == 0 and "SUDO_UID" in os.environ:
        for path in paths:
            os.chown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]), follow_symlinks=False)
