"""Turns what ends a process badly into a line and an exit status. The launcher uses it before anything is installed."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from seglab.console import notice
from seglab.errors import Failure

INTERRUPTED = 130
REPEAT_SECONDS = 0.1
WAKE = signal.SIGURG  # ends a wait, so that Python runs the handlers that are due; other programs ignore it


def exit_status(
    work: Callable[[], int], explain: Callable[[OSError], str] = str, interrupted: str = "interrupted"
) -> int:
    signal.signal(WAKE, lambda *_: None)
    try:
        with _insistent_ctrl_c():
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


def interrupt(*_: object) -> NoReturn:
    """The signal handler that ends the work of `exit_status`."""
    signal.signal(signal.SIGALRM, _repeat)
    signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS, REPEAT_SECONDS)
    raise KeyboardInterrupt


def _repeat(*_: object) -> None:
    if sys.exc_info()[1] is None:  # or it has got through, and the clean-up is under way
        raise KeyboardInterrupt


@contextmanager
def _insistent_ctrl_c() -> Iterator[None]:
    """A KeyboardInterrupt is lost in a finaliser or in LLVM's callbacks, and NumPy makes an ImportError of it as it
    loads. So it is repeated until it gets through, and any error that follows it counts as the interrupt."""
    usual, report = signal.getsignal(signal.SIGINT), sys.unraisablehook
    if usual is signal.default_int_handler:  # a background job ignores Ctrl-C
        signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = lambda lost: None if _was_interrupted() else report(lost)
    try:
        yield
    except Exception as error:
        if _was_interrupted():
            raise KeyboardInterrupt from error
        raise
    finally:
        if _was_interrupted():
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, usual)
        sys.unraisablehook = report


def _was_interrupted() -> bool:
    return signal.getsignal(signal.SIGALRM) is _repeat
