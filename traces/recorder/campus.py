"""The recorder's network: clients on unequal lines, a router, and one host that has all the servers' addresses."""

from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from recorder import sites
from seglab.network import nodes, seal
from seglab.network.delay import DelayLine
from seglab.network.interfaces import batch, disable_offloads

CLIENTS = 48
CLIENT_GATEWAY, SERVER_GATEWAY = "10.0.0.1", "198.51.100.1"
UPLINK = "eth0"


@dataclass(frozen=True)
class Client:
    host: Any
    address: str


class Campus:
    def __init__(self, random: Random) -> None:
        self._router, self.servers = _host("router"), _host("servers")
        batch("ip", [f"link add {UPLINK} netns {self.servers.pid} type veth peer servers netns {self._router.pid}"])
        addresses = [f"address add {address}/24 dev {UPLINK}" for address in sites.ADDRESSES]
        _set_up(self.servers, UPLINK, [*addresses, f"route add default via {SERVER_GATEWAY}"])
        _set_up(self._router, "servers", [f"address add {SERVER_GATEWAY}/24 dev servers"], ip_forward=1)
        numbers = random.sample(range(2, 255), CLIENTS)
        self.clients = [self._add_client(number, random) for number in numbers]
        self._delays = DelayLine([(f"near{number}", f"far{number}", random.uniform(2, 20)) for number in numbers])

    def close(self) -> None:
        self._delays.close()

    def _add_client(self, number: int, random: Random) -> Client:
        client, port = Client(_host(f"client{number}"), f"10.0.0.{number}"), f"port{number}"
        near, far = f"near{number}", f"far{number}"
        batch(
            "ip",
            [
                f"link add {near} up type veth peer {UPLINK} netns {client.host.pid}",
                f"link add {far} up type veth peer {port} netns {self._router.pid}",
            ],
        )
        disable_offloads([near, far])
        # Mostly plain Ethernet; then PPPoE and a WireGuard tunnel.
        mtu = random.choices((1_500, 1_492, 1_420), (6, 1, 1))[0]
        down = random.choice((8, 16, 25, 50))
        _set_up(
            client.host,
            UPLINK,
            [
                f"link set {UPLINK} mtu {mtu}",
                f"address add {client.address} peer {CLIENT_GATEWAY} dev {UPLINK}",
                f"route add default via {CLIENT_GATEWAY}",
            ],
            mbps=down // 2,
            tcp_timestamps=int(random.random() < 0.7),
        )
        _set_up(self._router, port, [f"address add {CLIENT_GATEWAY} peer {client.address} dev {port}"], mbps=down)
        return client


def _host(name: str) -> Any:
    host = nodes.Host(name)
    seal.in_network_of(host.pid, seal.silence_ipv6)
    return host


def _set_up(host: Any, interface: str, commands: list[str], mbps: int = 0, **ipv4_settings: int) -> None:
    def inside() -> None:
        disable_offloads([interface])  # or the capture would hold lengths that no wire carries
        batch("ip", ["link set lo up", f"link set {interface} up", *commands])
        if mbps:
            batch("tc", [f"qdisc add dev {interface} root tbf rate {mbps}mbit burst 3100 latency 60ms"])
        for name, value in ipv4_settings.items():
            Path("/proc/sys/net/ipv4", name).write_text(str(value))

    seal.in_network_of(host.pid, inside)
