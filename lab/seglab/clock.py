"""When the command began, for the start-up figure."""

import os
import time

STARTED = "SEGLAB_STARTED"  # the launcher sets it, after any installing
_STARTED = float(os.environ.get(STARTED) or time.time())


def command_started() -> float:
    return _STARTED
