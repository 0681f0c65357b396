"""One installer at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seglab.console import notice


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Lock the folder itself: there is no lock file to go stale, and the kernel lets go when the holder dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    os.set_inheritable(descriptor, True)  # a pip that outlives a killed launcher keeps the lock
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            notice("Waiting for another install to finish")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
