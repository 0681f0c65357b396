"""Every leaf is linked to every spine, and the hosts sit on the leaves."""

from seglab.topology.graph import Topology


def build(leaves: int = 2, spines: int = 2, hosts: int = 2, mbps: float = 5) -> Topology:
    """`hosts` is for each leaf."""
    net = Topology()
    leaf_names = [net.add_switch(f"leaf{number}") for number in range(1, leaves + 1)]
    spine_names = [net.add_switch(f"spine{number}") for number in range(1, spines + 1)]
    for leaf in leaf_names:
        for _ in range(hosts):
            net.add_link(net.add_host(f"h{len(net.hosts) + 1}"), leaf)
        for spine in spine_names:
            net.add_link(leaf, spine, mbps=mbps)
    return net
