"""A fat tree of k pods: 5k²/4 switches and k³/4 hosts."""

from seglab.errors import BadInput
from seglab.topology.graph import Topology


def build(k: int = 4, mbps: float = 5) -> Topology:
    if k < 2 or k % 2:
        raise BadInput(f"topo.k must be even and at least 2, not {k}")
    half = k // 2
    net = Topology()
    cores = [net.add_switch(f"core{number + 1}") for number in range(half * half)]
    for pod in range(k):
        aggregates = [net.add_switch(f"agg{pod * half + number + 1}") for number in range(half)]
        for number in range(half):
            edge = net.add_switch(f"edge{pod * half + number + 1}")
            for _ in range(half):
                net.add_link(net.add_host(f"h{len(net.hosts) + 1}"), edge)
            for aggregate in aggregates:
                net.add_link(edge, aggregate, mbps=mbps)
        for number, core in enumerate(cores):
            net.add_link(aggregates[number // half], core, mbps=mbps)
    return net
