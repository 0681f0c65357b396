"""Waits for what other processes do, and looks at them while they change."""

import time
from contextlib import suppress
from pathlib import Path

from commands import PATIENCE


def until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def descendants(pid):
    threads, children = [], []
    with suppress(OSError):  # a process or any of its threads may end meanwhile
        threads = list(Path(f"/proc/{pid}/task").iterdir())
    for thread in threads:
        with suppress(OSError):
            children += map(int, (thread / "children").read_text().split())
    return [one for child in children for one in (child, *descendants(child))]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until_gone(pids):
    until(lambda: not any(map(is_alive, pids)))
