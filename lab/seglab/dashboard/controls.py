"""What the page may ask of the lab. The server's threads check and hand in requests, and the lab's thread acts."""

import json
import queue
from concurrent.futures import Future
from typing import Any, NamedTuple

from seglab import keys
from seglab.errors import BadInput
from seglab.session.settings import ExperimentSettings
from seglab.topology.graph import Topology

SETTINGS = ("routing", "load")  # they take what the command line's keys take
LINKS = ("fail", "mend")
NAMES = (*SETTINGS, *LINKS, "finish")
EXAMPLE = '{"load": 0.8}'


class Control(NamedTuple):
    name: str
    value: Any
    done: "Future[None]"


class Controls:
    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._waiting: queue.SimpleQueue[Control] = queue.SimpleQueue()

    def submit(self, body: bytes) -> "Future[None]":
        """`body` is a JSON object of one control and its value. Raises BadInput."""
        name, value = _only_item(body)
        if name not in NAMES:
            raise keys.unknown("control", name, NAMES)
        if name in SETTINGS:
            value = getattr(keys.parse(ExperimentSettings, {name: str(value)}), name)
        elif name in LINKS:
            link = self._topology.trunk(str(value))
            value = f"{link.node}-{link.peer}"
        elif value is not True:
            raise BadInput("finish takes true")
        control = Control(name, value, Future())
        self._waiting.put(control)
        return control.done

    def next(self, seconds: float) -> Control | None:
        """Waits that long at most."""
        try:
            return self._waiting.get(timeout=seconds)
        except queue.Empty:
            return None


def _only_item(body: bytes) -> tuple[str, Any]:
    try:
        [(name, value)] = json.loads(body).items()
    except (ValueError, AttributeError, RecursionError) as error:
        raise BadInput(f"expected a JSON object with one control, as in {EXAMPLE}") from error
    if not isinstance(value, str | int | float) or value == "":
        raise BadInput(f"{name} needs one plain value, as in {EXAMPLE}")
    return name, value
