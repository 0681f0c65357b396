"""Switches, hosts and links, apart from any running network."""

import re
from dataclasses import dataclass

from seglab.errors import BadInput

MAX_SWITCHES = 250
MAX_HOSTS = 250
MAX_LINKS = 1_000
MIN_MBPS, MAX_MBPS = 0.1, 10_000
MAX_DELAY_MS = 500
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,31}")
INTERFACE_LENGTH = 15


@dataclass(frozen=True)
class Link:
    """One direction of a link: from `node`'s `port` to `peer`."""

    node: str
    port: int
    peer: str
    mbps: float | None  # None is as fast as the machine can
    delay_ms: float

    @property
    def name(self) -> str:
        return f"{self.node}-{self.peer}"


class Topology:
    """What a topology script builds. Ports count from 1 on a switch, in the order of `add_link`."""

    def __init__(self, name: str = "custom") -> None:
        self.name = name
        self.switches: list[str] = []
        self.hosts: list[str] = []
        self.ports: dict[str, dict[str, Link]] = {}  # each node's links, by peer
        self.links: list[Link] = []  # each link once

    def add_switch(self, name: str) -> str:
        return self._add(name, self.switches, MAX_SWITCHES, "switches")

    def add_host(self, name: str) -> str:
        return self._add(name, self.hosts, MAX_HOSTS, "hosts")

    def add_link(
        self,
        one: str,
        other: str,
        *,
        mbps: float | None = None,
        delay_ms: float = 0,
        ports: tuple[int | None, int | None] = (None, None),
    ) -> None:
        for node in (one, other):
            if node not in self.ports:
                raise BadInput(f"the link {one}-{other} ends at {node}, which is neither a switch nor a host")
        if one == other:
            raise BadInput(f"{one} is linked to itself")
        if other in self.ports[one]:
            raise BadInput(f"{one} and {other} are linked twice")
        if mbps is not None and not MIN_MBPS <= mbps <= MAX_MBPS:
            raise BadInput(f"the link {one}-{other} has {mbps:g} Mbit/s; it needs {MIN_MBPS} to {MAX_MBPS}")
        if not 0 <= delay_ms <= MAX_DELAY_MS:
            raise BadInput(f"the link {one}-{other} has a delay of {delay_ms:g} ms; it needs 0 to {MAX_DELAY_MS}")
        if len(self.links) == MAX_LINKS:
            raise BadInput(f"the link {one}-{other} is one too many: a topology holds {MAX_LINKS}")
        for node, peer, port in ((one, other, ports[0]), (other, one, ports[1])):
            self.ports[node][peer] = Link(node, self._free_port(node, port), peer, mbps, delay_ms)
        self.links.append(self.ports[one][other])

    def check(self) -> None:
        """Refuse a network in which some host could not reach another."""
        if not self.switches or len(self.hosts) < 2:
            raise BadInput(f"topology {self.name} needs a switch and two hosts")
        for host in self.hosts:
            if len(self.ports[host]) != 1 or self.edge_of(host) not in self.switches:
                raise BadInput(f"host {host} needs exactly one link, and that to a switch")
        pieces = self._pieces()
        if len(pieces) > 1:
            raise BadInput(f"switch {min(pieces, key=len)[0]} is not connected to {max(pieces, key=len)[0]}")

    def edge_of(self, host: str) -> str:
        return next(iter(self.ports[host]))

    @property
    def edges(self) -> list[str]:
        """The switches that have hosts."""
        return list(dict.fromkeys(self.edge_of(host) for host in self.hosts))

    @property
    def trunks(self) -> list[Link]:
        """The links between switches."""
        switches = set(self.switches)
        return [link for link in self.links if link.node in switches and link.peer in switches]

    def uplinks(self, switch: str) -> list[Link]:
        return [link for link in self.ports[switch].values() if link.peer in self.switches]

    def interface(self, node: str, peer: str) -> str:
        """The name of `node`'s end of its link to `peer`."""
        name = f"{node}-eth{self.ports[node][peer].port}"
        short = f"{list(self.ports).index(node)}-eth{self.ports[node][peer].port}"
        return name if len(name) <= INTERFACE_LENGTH else short

    def trunk(self, text: str) -> Link:
        """The link between switches that `text` names, as in leaf1-spine2."""
        names = {link.name: link for link in self.trunks}
        names |= {f"{link.peer}-{link.node}": link for link in self.trunks}
        if text not in names:
            example = f"; name one as in {next(iter(names))}" if names else ""
            raise BadInput(f"topology {self.name} has no link {text} between switches{example}")
        return names[text]

    def _add(self, name: str, kind: list[str], limit: int, plural: str) -> str:
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise BadInput(f"node {name!r} needs a name of up to 32 letters, digits and _, starting with a letter")
        if name in self.ports:
            raise BadInput(f"two nodes are named {name}")
        if len(kind) == limit:
            raise BadInput(f"{name} is one too many: a topology holds {limit} {plural}")
        kind.append(name)
        self.ports[name] = {}
        return name

    def _free_port(self, node: str, wanted: int | None) -> int:
        if node in self.hosts:
            return len(self.ports[node])
        used = {link.port for link in self.ports[node].values()}
        port = max(used, default=0) + 1 if wanted is None else wanted
        if port in used or not 1 <= port <= MAX_SWITCHES + MAX_HOSTS:
            raise BadInput(f"port {port} of {node} is used twice, or not from 1 to {MAX_SWITCHES + MAX_HOSTS}")
        return port

    def _pieces(self) -> list[list[str]]:
        pieces: list[list[str]] = []
        unseen = dict.fromkeys(self.switches)
        while unseen:
            piece = [next(iter(unseen))]
            del unseen[piece[0]]
            for switch in piece:
                for peer in self.ports[switch]:
                    if peer in unseen:
                        del unseen[peer]
                        piece.append(peer)
            pieces.append(piece)
        return pieces


def host_address(number: int) -> str:
    """Hosts count from 1."""
    return f"10.0.0.{number}"
