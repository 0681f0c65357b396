"""Two sites, joined by a quick, thin route and by a slow, wide one. The classes of service take different routes."""

from itertools import pairwise

from seglab.topology.graph import Topology


def build(hosts: int = 2, hops: int = 1, mbps: float = 8, delay_ms: float = 2) -> Topology:
    """`hops` switches lie on each route. The thin one has half of `mbps`, the slow one five times `delay_ms`."""
    net = Topology()
    west, east = net.add_switch("west"), net.add_switch("east")
    for site in (west, east):
        for _ in range(hosts):
            net.add_link(net.add_host(f"h{len(net.hosts) + 1}"), site)
    for route, rate, delay in (("quick", mbps / 2, delay_ms), ("wide", mbps, 5 * delay_ms)):
        between = [net.add_switch(f"{route}{number + 1}") for number in range(max(hops, 1))]
        for left, right in pairwise([west, *between, east]):
            net.add_link(left, right, mbps=rate, delay_ms=delay)
    return net
