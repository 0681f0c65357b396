"""A topology as running Mininet hosts and veth links. It needs a sealed process, whose end removes it all."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from seglab.model.services import TREATMENTS, Treatment
from seglab.network import nodes, seal
from seglab.network.interfaces import batch, disable_offloads
from seglab.network.queues import Queues
from seglab.switches.base import SwitchSpec
from seglab.topology.graph import Link, Topology, host_address

if TYPE_CHECKING:
    from seglab.network.delay import DelayLine

THREADS = 4
FIRST_INDEX = 100  # above the tunnel devices that a new namespace may come with


class Network:
    """With `shaped`, links have their rates, queues and delays. Otherwise they are as fast as the machine."""

    def __init__(
        self, topology: Topology, *, shaped: bool = True, treatments: Mapping[str, Treatment] = TREATMENTS
    ) -> None:
        self.topology = topology
        self.mininet: Any = nodes.Net(
            host=nodes.Host, switch=nodes.Switch, link=nodes.Cable, intf=nodes.Interface, controller=None
        )
        switch_ends = [link for switch in topology.switches for link in topology.ports[switch].values()]
        rates = {self.interface(link): link.mbps for link in switch_ends if shaped and link.mbps}
        self.queues = Queues(rates, treatments)
        self._delay_line: DelayLine | None = None

        with ThreadPoolExecutor(THREADS) as pool:
            self._add_nodes(pool)
            delayed = self._add_links(shaped)
            batch("tc", self.queues.commands())  # before the links are up, when each change would wait for the kernel
            own = [self.interface(link) for link in switch_ends] + [end for *ends, _ in delayed for end in ends]
            disable_offloads(own)
            batch("ip", [f"link set {name} up" for name in own])
            list(pool.map(lambda host: seal.in_network_of(self.pid(host), partial(self._set_up, host)), topology.hosts))
        if delayed:
            from seglab.network import delay

            self._delay_line = delay.DelayLine(delayed)

    def interface(self, link: Link) -> str:
        return self.topology.interface(link.node, link.peer)

    def pid(self, host: str) -> int:
        return self.mininet[host].pid

    def namespace(self, node: str) -> str | None:
        """The path of a host's network namespace. Switches are in the lab's own."""
        return f"/proc/{self.pid(node)}/ns/net" if node in self.topology.hosts else None

    def switch_specs(self) -> list[SwitchSpec]:
        return [
            SwitchSpec(
                name=switch,
                device_id=number,
                ports={link.port: self.interface(link) for link in self.topology.ports[switch].values()},
            )
            for number, switch in enumerate(self.topology.switches, 1)
        ]

    def host_ports(self) -> list[tuple[str, str | None]]:
        """Each host's interface and its namespace."""
        topology = self.topology
        return [(topology.interface(host, topology.edge_of(host)), self.namespace(host)) for host in topology.hosts]

    def set_link(self, link: Link, up: bool) -> None:
        ends = [self.interface(link), self.topology.interface(link.peer, link.node)]
        (self.queues.mend if up else self.queues.cut)(ends)

    def drops(self) -> Counter[str]:
        return self.queues.drops() + Counter(delay_line=self._delay_line.drops() if self._delay_line else 0)

    def _add_nodes(self, pool: ThreadPoolExecutor) -> None:
        for switch in self.topology.switches:
            self.mininet.addSwitch(switch)
        # Each host starts a shell and waits for its prompt, so several start at once.
        for host in pool.map(nodes.Host, self.topology.hosts):
            seal.in_network_of(host.pid, seal.silence_ipv6)
            self.mininet.hosts.append(host)
            self.mininet.nameToNode[host.name] = host

    def _add_links(self, shaped: bool) -> list[tuple[str, str, float]]:
        """Returns the inner ends of the links that pass through the delay line."""
        commands: list[str] = []
        delayed = []
        for number, link in enumerate(self.topology.links):
            back = self.topology.ports[link.peer][link.node]
            ends = [self.interface(link), self.interface(back)]
            self.mininet.addLink(link.node, link.peer, link.port, back.port, intfName1=ends[0], intfName2=ends[1])
            one, other = (
                f"name {end} netns {self.pid(node)}" if node in self.topology.hosts else f"name {end}"
                for end, node in zip(ends, (link.node, link.peer), strict=True)
            )
            if shaped and link.delay_ms:
                delayed.append((f"delay{number}a", f"delay{number}b", link.delay_ms))
                pairs = [(one, f"name delay{number}a"), (other, f"name delay{number}b")]
            else:
                pairs = [(one, other)]
            for first, second in pairs:
                # If both ends had one index, the kernel would take up to a second to notice that the link is up.
                index = 2 * len(commands) + FIRST_INDEX
                commands.append(f"link add {first} index {index} type veth peer {second} index {index + 1}")
        batch("ip", commands)
        return delayed

    def _set_up(self, host: str) -> None:
        number = self.topology.hosts.index(host) + 1
        interface = self.mininet[host].defaultIntf()
        interface.ip, interface.prefixLen, interface.mac = host_address(number), 8, f"00:00:0a:00:00:{number:02x}"
        disable_offloads([interface.name])
        batch(
            "ip",
            [
                "link set lo up",
                f"address add {interface.ip}/8 dev {interface.name}",
                f"link set {interface.name} address {interface.mac} up",
            ],
        )
