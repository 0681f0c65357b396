"""The topology in a p4app.json, as p4-utils reads it. Its programs, entries and addresses are left aside."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from seglab.console import notice
from seglab.errors import BadInput
from seglab.topology.graph import MAX_LINKS, Topology
from seglab.topology.mininet_topo import delay_ms

MAX_BYTES = 2_000_000
_RUNS_CODE = re.compile(r"exec_scripts|tasks_file|commands|\w+_node|\w+_module")


class _Link(NamedTuple):
    ends: tuple[str, str]
    options: dict[str, Any]


def read_p4app(path: Path, mbps: float | None = None) -> Topology:
    """`mbps` is the rate of those links between switches that have no `bw`."""
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than the {MAX_BYTES // 1_000_000} MB that a p4app.json may have")
    try:
        return _topology(json.loads(path.read_bytes()), mbps)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not JSON: {error}") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def _topology(application: Any, mbps: float | None) -> Topology:
    described = _section(_section(application, "the file").get("topology"), "topology")
    if not described:
        raise BadInput('it has no "topology", so it is not a p4app.json of p4-utils')
    if described.get("routers"):
        raise BadInput('it has "routers", and the lab has only P4 switches and hosts')
    topology = Topology()
    for kind, add in (("switches", topology.add_switch), ("hosts", topology.add_host)):
        for name, options in _section(described.get(kind), kind).items():
            _section(options, add(name))
    links = _links(described)
    for link, ports in zip(links, _ports(links), strict=True):
        default = mbps if set(link.ends) <= set(topology.switches) else None
        delay = delay_ms(link.options.get("delay"), link.ends)
        topology.add_link(*link.ends, mbps=_number(link, "bw") or default, delay_ms=delay, ports=ports)
    if lossy := [link for link in links if _number(link, "loss")]:
        notice(f"The lab's links lose nothing at random, so the loss on {'-'.join(lossy[0].ends)} is left out.")
    return topology


def _section(content: Any, name: str) -> dict[str, Any]:
    if not isinstance(content, dict | None):
        raise BadInput(f"{name} must be a JSON object")
    for key, value in (content or {}).items():
        if value and _RUNS_CODE.fullmatch(key) and name not in ("switches", "hosts"):
            raise BadInput(f'"{key}" in {name} would run code, and the lab runs none from a topology; remove it')
    return content or {}


def _links(described: Mapping[str, Any]) -> list[_Link]:
    # Older versions of p4-utils spelled these as default_bw and default_delay.
    defaults = {name: described.get(f"default_{name}") for name in ("bw", "delay")}
    defaults |= _section(described.get("default"), "default")
    listed = described.get("links")
    if not isinstance(listed, list) or len(listed) > MAX_LINKS:
        raise BadInput(f'"links" must be a list of up to {MAX_LINKS:,} links')
    links = []
    for number, link in enumerate(listed, 1):
        match link:
            case [str(one), str(other), *options] if len(options) < 2:
                links.append(_Link((one, other), defaults | _section((*options, None)[0], f"link {number}")))
            case _:
                raise BadInput(f'link {number} must look like ["h1", "s1"] or ["s1", "s2", {{"bw": 10}}]')
    return links


def _ports(links: list[_Link]) -> list[tuple[int, int]]:
    """An end that names no port gets its node's lowest free one, with the links taken in natural order."""
    ports: dict[tuple[int, int], int] = {}
    used: dict[str, set[int]] = defaultdict(set)
    for at, link in enumerate(links):
        for side, node in enumerate(link.ends):
            if (port := link.options.get(f"port{side + 1}")) is not None:
                if type(port) is not int:
                    raise BadInput(f"port{side + 1} of {'-'.join(link.ends)} must be a whole number, not {port!r}")
                used[node].add(port)
                ports[at, side] = port
    for at, link in sorted(enumerate(links), key=lambda pair: [_natural(node) for node in pair[1].ends]):
        for side, node in enumerate(link.ends):
            used[node].add(ports.setdefault((at, side), next(port for port in count(1) if port not in used[node])))
    return [(ports[at, 0], ports[at, 1]) for at in range(len(links))]


def _natural(name: str) -> list[int | str]:
    """So that s2 comes before s10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]


def _number(link: _Link, name: str) -> float:
    try:
        return float(link.options.get(name) or 0)
    except (ValueError, TypeError, OverflowError):
        raise BadInput(f"{name} of {'-'.join(link.ends)} must be a number, not {link.options[name]!r}") from None
