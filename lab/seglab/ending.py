"""Turns what ends a process badly into a line and an exit status. The launcher uses it before anything is installed."""

from collections.abc import Callable

from seglab.console import notice
from seglab.errors import Failure

INTERRUPTED = 130


def exit_status(
    work: Callable[[], int], explain: Callable[[OSError], str] = str, interrupted: str = "interrupted"
) -> int:
    try:
        return work()
    except Failure as failure:
        notice(f"seglab: {failure}")
        return failure.exit_status
    except OSError as error:
        notice(f"seglab: {explain(error)}")
        return Failure.exit_status
    except KeyboardInterrupt:
        notice(f"seglab: {interrupted}")
        return INTERRUPTED
