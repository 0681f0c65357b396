"""`ports=FILE`: which port of a real switch stands for each port of the topology."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from seglab import keys
from seglab.config import read_yaml
from seglab.entries.entry import Entry
from seglab.errors import BadInput
from seglab.switches.base import CPU_PORT
from seglab.topology.graph import Topology

PortMap = dict[int, int]
MAX_PORT = 511


def read_ports(path: Path | None, topology: Topology) -> dict[str, PortMap]:
    """For each switch. One that the file does not name keeps the topology's numbers."""
    maps = {name: {link.port: link.port for link in topology.ports[name].values()} for name in topology.switches}
    if path is None:
        return maps
    content = read_yaml(path)
    try:
        if not isinstance(content, dict) or not content:
            raise BadInput("expected a `port: real port` line for each port, under the switch's name")
        if len(maps) == 1 and not any(isinstance(value, dict) for value in content.values()):
            content = {topology.switches[0]: content}
        switches = {name.casefold(): name for name in topology.switches}
        for name, given in content.items():
            if name.casefold() not in switches:
                raise keys.unknown("switch", name, topology.switches)
            maps[switches[name.casefold()]] = _one_switch(topology, switches[name.casefold()], given)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    return maps


def on_ports(entries: Iterable[Entry], ports: PortMap) -> Iterator[Entry]:
    """The entries with the real ports. Those for the controller's port are left out unless it is mapped."""
    for entry in entries:
        if all(value in ports for name, value in (*(entry.match or ()), *entry.params) if name == "port"):
            yield entry._replace(match=entry.match and _mapped(entry.match, ports), params=_mapped(entry.params, ports))


def _mapped(fields: Iterable[tuple[str, Any]], ports: PortMap) -> tuple[tuple[str, Any], ...]:
    return tuple((name, ports[value] if name == "port" else value) for name, value in fields)


def _one_switch(topology: Topology, switch: str, given: Any) -> PortMap:
    if not isinstance(given, Mapping) or not all(isinstance(value, str) for value in given.values()):
        raise BadInput(f"{switch} needs a `port: real port` line for each of its ports")
    links = topology.ports[switch].values()
    names = {"cpu": CPU_PORT} | {name.casefold(): link.port for link in links for name in (str(link.port), link.peer)}
    ports: PortMap = {}
    for name, text in given.items():
        if name.casefold() not in names:
            raise keys.unknown(f"port of {switch}", name, names)
        real = keys.convert(f"port {name} of {switch}", text, int)
        if not 0 <= real <= MAX_PORT or real in ports.values() or names[name.casefold()] in ports:
            raise BadInput(f"port {name} of {switch} needs one number from 0 to {MAX_PORT} that no other port has")
        ports[names[name.casefold()]] = real
    for link in links:
        if link.port not in ports:
            raise BadInput(f"port {link.port} of {switch}, toward {link.peer}, is not mapped")
    return ports
