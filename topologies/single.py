"""One switch and its hosts."""

from seglab.topology.graph import Topology


def build(hosts: int = 3, mbps: float = 10) -> Topology:
    net = Topology()
    switch = net.add_switch("s1")
    for number in range(1, hosts + 1):
        net.add_link(net.add_host(f"h{number}"), switch, mbps=mbps)
    return net
