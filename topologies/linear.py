"""A chain of switches, each with its own hosts."""

from itertools import pairwise

from seglab.topology.graph import Topology


def build(switches: int = 3, hosts: int = 1, mbps: float = 10, delay_ms: float = 0) -> Topology:
    net = Topology()
    for number in range(1, switches + 1):
        switch = net.add_switch(f"s{number}")
        for _ in range(hosts):
            net.add_link(net.add_host(f"h{len(net.hosts) + 1}"), switch)
    for left, right in pairwise(net.switches):
        net.add_link(left, right, mbps=mbps, delay_ms=delay_ms)
    return net
