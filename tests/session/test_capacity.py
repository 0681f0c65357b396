import math

import pytest

from seglab.session.capacity import bottleneck_mbps, sustained_mbps
from seglab.topology.graph import Topology
from seglab.topology.load import load_topology


def dumbbell(uplink, core, access=None):
    net = Topology()
    near, middle, far, dead_end = map(net.add_switch, "abcd")
    net.add_link(net.add_host("h1"), near, mbps=access)
    net.add_link(net.add_host("h2"), far, mbps=access)
    for ends, mbps in (((near, middle), uplink), ((middle, far), core), ((near, dead_end), 100)):
        net.add_link(*ends, mbps=mbps)
    return net


@pytest.mark.parametrize(
    ("topology", "bottleneck", "sustained"),
    [
        (load_topology("leafspine"), 10, 20),
        (load_topology("single"), 10, 30),
        (load_topology("wan"), 12, 16),
        (load_topology("linear"), 10, 30),
        (dumbbell(50, 5), 5, 10),
        (dumbbell(None, 5), 5, 10),
        (dumbbell(10, 10, access=2), 2, 4),
        (dumbbell(None, None), math.inf, math.inf),
    ],
)
def test_capacity_is_that_of_the_narrowest_place(topology, bottleneck, sustained):
    assert (bottleneck_mbps(topology), sustained_mbps(topology)) == pytest.approx((bottleneck, sustained))
