"""When the command began, for the start-up figure."""

import os
import time

# The launcher sets the variable, after any installing.
_STARTED = float(os.environ.get("SEGLAB_STARTED") or time.time())


def command_started() -> float:
    return _STARTED
