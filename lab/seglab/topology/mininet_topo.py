"""Mininet's own way to describe a network: a Topo, with TCLink's options."""

import re
from typing import Any

from seglab.console import notice
from seglab.errors import BadInput
from seglab.topology.graph import Topology

_DELAY = re.compile(r"(\d+\.?\d*(?:e-?\d+)?|\.\d+) *(?:([mu]?)s(?:ecs?)?)?", re.IGNORECASE)
_MILLISECONDS = {"": 1_000, "m": 1, "u": 0.001}
_UNUSED = {"loss", "jitter", "max_queue_size"}


def from_mininet(topo: Any) -> Topology:
    topology = Topology()
    for name in topo.nodes():
        (topology.add_switch if topo.isSwitch(name) else topology.add_host)(name)
    links = [info for *_, info in topo.links(sort=True, withInfo=True)]
    for link in links:
        ends, ports = (link["node1"], link["node2"]), (link["port1"], link["port2"])
        topology.add_link(*ends, mbps=link.get("bw"), delay_ms=delay_ms(link.get("delay"), ends), ports=ports)
    if unused := sorted({name for link in links for name in _UNUSED if link.get(name)}):
        notice(f"The lab's links have a rate and a delay, so their {' and '.join(unused)} is left out.")
    return topology


def delay_ms(value: object, ends: tuple[str, str]) -> float:
    """A bare number is microseconds, as it is to tc."""
    text = str(value or 0).strip()
    if not (delay := _DELAY.fullmatch(text)):
        raise BadInput(f'delay of {"-".join(ends)} must be a time such as "5ms", not {text!r}')
    return float(delay[1]) * _MILLISECONDS["u" if delay[2] is None else delay[2].lower()]
