"""Path groups over random graphs, walked through the very entries that a switch gets."""

import random

import networkx as nx
import pytest

from made_up_models import model_of
from seglab.controller.desired import Desired
from seglab.entries.addresses import AddressPlan
from seglab.topology.graph import Topology
from seglab.topology.load import load_topology


def desired(topology, **options):
    model = model_of()
    return Desired(topology=topology, model=model, plan=AddressPlan.of(model.policy, len(topology.hosts)), **options)


def random_topology(draw):
    topology, size = Topology(), draw.randint(2, 12)
    switches = [topology.add_switch(f"s{number}") for number in range(size)]
    pairs = {(switches[draw.randrange(number)], switches[number]) for number in range(1, size)}
    pairs |= {
        tuple(switches[end] for end in sorted(draw.sample(range(size), 2))) for _ in range(draw.randint(0, 2 * size))
    }
    for pair in sorted(pairs):
        topology.add_link(*pair, mbps=draw.choice([None, 1, 10, 100]), delay_ms=draw.choice([0, 1, 2, 30]))
    for number in range(draw.randint(2, 5)):
        topology.add_link(topology.add_host(f"h{number}"), draw.choice(switches))
    topology.check()
    return topology


def next_nodes(state, switch, host_number, service):
    """For each value of the spreading byte."""
    entries = state.entries(switch)
    address = state.plan.of_host(host_number)
    [toward] = [one for one in entries if one.table == "destinations" and one.match[0][1] == address]
    wanted = {"destination": dict(toward.params)["destination"], "service": service}
    peers = {link.port: link.peer for link in state.topology.ports[switch].values()}
    group = [one for one in entries if one.table == "paths" and wanted.items() <= dict(one.match).items()]
    spreads = [dict(one.match)["spread"] for one in group]
    assert [value for low, high in spreads for value in range(low, high + 1)] == list(range(256)), "a black hole"
    return {peers[dict(one.params)["port"]] for one in group}


@pytest.mark.parametrize("seed", range(60))
def test_no_loop_and_no_black_hole_whatever_fails_and_however_a_class_changes(seed):
    draw = random.Random(seed)
    topology = random_topology(draw)
    failed = frozenset(frozenset((link.node, link.peer)) for link in topology.trunks if draw.random() < 0.25)
    state = desired(topology, failed=failed, by_class=seed % 5 > 0)
    alive = nx.Graph([(link.node, link.peer) for link in topology.links if {link.node, link.peer} not in failed])
    alive.add_nodes_from(topology.switches)
    for number, host in enumerate(topology.hosts, 1):
        reachable = nx.node_connected_component(alive, host)
        hops = nx.DiGraph(
            (switch, node)
            for switch in topology.switches
            for service in range(3)
            for node in next_nodes(state, switch, number, service)
            if switch in reachable
        )
        assert nx.is_directed_acyclic_graph(hops)
        assert [node for node, onward in hops.out_degree() if not onward] == [host]
        assert all(alive.has_edge(*hop) for hop in hops.edges)


def test_classes_take_different_routes_in_the_wan():
    wan = load_topology("wan")
    for switch, host in (("west", 3), ("east", 1)):
        assert [next_nodes(desired(wan), switch, host, service) for service in range(3)] == [
            {"quick1"},
            {"quick1", "wide1"},
            {"wide1"},
        ]
        assert next_nodes(desired(wan, by_class=False), switch, host, 0) == {"quick1", "wide1"}


def test_every_class_uses_all_of_a_fat_trees_equal_paths():
    state = desired(load_topology("fattree"))
    for service in range(3):
        assert next_nodes(state, "edge1", 16, service) == {"agg1", "agg2"}
        assert next_nodes(state, "agg1", 16, service) == {"core1", "core2"}
