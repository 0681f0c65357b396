from itertools import combinations
from math import dist

import networkx as nx
import pytest

from seglab.topology.graph import Topology
from seglab.topology.load import load_topology
from seglab.views.layout import link_bytes, network_data


def places(topology):
    return {node["name"]: (node["x"], node["y"]) for node in network_data(topology)["nodes"]}


def from_graph(graph, with_hosts):
    topology, graph = Topology(), nx.convert_node_labels_to_integers(graph)
    for node in graph:
        topology.add_switch(f"s{node}")
    for one, other in graph.edges:
        topology.add_link(f"s{one}", f"s{other}")
    for number, node in enumerate(with_hosts):
        topology.add_link(topology.add_host(f"h{number}"), f"s{node}")
    return topology


def test_a_fat_tree_has_four_tiers_with_its_pods_in_order():
    at = places(load_topology("fattree"))
    heights = [{y for name, (_, y) in at.items() if name.startswith(tier)} for tier in ("core", "agg", "edge", "h")]
    assert [len(tier) for tier in heights] == [1] * 4
    assert heights == sorted(heights, key=min)
    assert all(at[f"agg{number}"][0] == at[f"edge{number}"][0] for number in range(1, 9))
    assert at["h1"][0] < at["edge1"][0] < at["h2"][0] < at["h3"][0]


def test_a_wide_area_network_runs_from_west_to_east():
    at = places(load_topology("wan"))
    assert at["h1"][0] < at["west"][0] < at["quick1"][0] < at["east"][0] < at["h3"][0]
    assert abs(at["quick1"][1] - at["wide1"][1]) > 0.9


def test_a_chain_lies_across_with_its_hosts_below():
    at = places(load_topology("linear", {"switches": "5"}))
    across, down = zip(*(at[f"s{number}"] for number in range(1, 6)), strict=True)
    assert list(across) == sorted(across)
    assert max(down) - min(down) < 0.02
    assert at["h3"][1] > at["s3"][1] + 0.1


@pytest.mark.parametrize(
    "topology",
    [
        load_topology("single"),
        load_topology("linear", {"switches": "2"}),
        load_topology("wan", {"hops": "3"}),
        load_topology("wan", {"hops": "2"}),
        load_topology("fattree", {"k": "8"}),
        from_graph(nx.complete_graph(6), range(6)),
        from_graph(nx.star_graph(9), [0, 1]),
        from_graph(nx.cycle_graph(7), [0, 0]),
        from_graph(nx.grid_2d_graph(8, 10), [0, 79, 33]),
        from_graph(nx.connected_watts_strogatz_graph(80, 4, 0.1, seed=1), range(0, 80, 4)),
    ],
    ids=lambda topology: f"{topology.name}-{len(topology.switches)}",
)
def test_every_node_has_a_place_of_its_own(topology):
    at = places(topology)
    assert at.keys() == topology.ports.keys()
    assert all(0 <= value <= 1 for place in at.values() for value in place)
    assert (
        min(dist(at[one], at[other]) for one, other in combinations(topology.switches + topology.hosts[:1], 2)) > 0.01
    )


def test_a_link_carries_both_directions():
    topology = load_topology("linear", {"switches": "2"})
    traffic = {
        ("s1", "h1"): [(1, 10), (0, 0), (0, 0)],
        ("s2", "h2"): [(0, 0), (1, 20), (0, 0)],
        ("s1", "s2"): [(1, 1), (1, 2), (1, 3)],
        ("s2", "s1"): [(1, 100), (1, 200), (1, 300)],
    }
    assert link_bytes(topology, traffic).tolist() == [[10, 0, 0], [0, 20, 0], [101, 202, 303]]
