import networkx as nx
import pytest

from seglab import tools
from seglab.errors import BadInput
from seglab.topology.graph import Link
from seglab.topology.load import load_topology

SCRIPT = """
from seglab.topology.graph import Topology

def build(extra=0):
    net = Topology()
    a, b = net.add_switch("a"), net.add_switch("b")
    net.add_link(net.add_host("h1"), a)
    net.add_link(net.add_host("h2"), b)
    {}
    return net
"""


def script(tmp_path, line):
    path = tmp_path / "mine.py"
    path.write_text(SCRIPT.format(line))
    return str(path)


@pytest.mark.parametrize(
    ("name", "sizes", "counts"),
    [
        ("single", {}, (1, 3, 0)),
        ("LeafSpine", {"leaves": "4", "spines": "3", "hosts": "1"}, (7, 4, 12)),
        ("linear", {"switches": "5"}, (5, 5, 4)),
        ("fattree", {}, (20, 16, 32)),
        ("fattree", {"k": "8"}, (80, 128, 256)),
        ("wan", {"hops": "2", "mbps": "8.5"}, (6, 4, 6)),
    ],
)
def test_bundled_topologies_have_their_sizes(name, sizes, counts):
    topology = load_topology(name, sizes)
    assert (len(topology.switches), len(topology.hosts), len(topology.trunks)) == counts


def test_a_users_script_takes_keys_of_its_own(tmp_path):
    topology = load_topology(script(tmp_path, "net.add_link(a, b, mbps=5 + extra)"), {"extra": "2.5"})
    assert [(link.node, link.port, link.peer, link.mbps) for link in topology.trunks] == [("a", 2, "b", 7.5)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pass", "switch . is not connected to ."),
        ("net.add_link(a, b); net.add_switch('island')", "switch island is not connected"),
        ("net.add_link(a, 'c')", "ends at c"),
        ("net.add_link(a, a)", "a is linked to itself"),
        ("net.add_link(a, b); net.add_link(b, a)", "b and a are linked twice"),
        ("net.add_link(a, b); net.add_host('h3')", "host h3 needs exactly one link"),
        ("net.add_link(a, b); net.add_link('h1', b)", "host h1 needs exactly one link"),
        ("net.add_switch('a')", "two nodes are named a"),
        ("net.add_switch('x; reboot')", "node 'x; reboot'"),
        ("net.add_link(a, b, mbps=-1)", "a-b has -1 Mbit/s"),
        ("net.link(a, b)", "mine.py, line 9: AttributeError"),
        ("return None", "needs a function build"),
    ],
)
def test_a_malformed_topology_is_refused_by_name(tmp_path, line, message):
    with pytest.raises(BadInput, match=message):
        load_topology(script(tmp_path, line))


@pytest.mark.parametrize(
    ("name", "sizes", "message"),
    [
        ("leafspin", {}, "did you mean leafspine"),
        ("leafspine", {"leafs": "3"}, "did you mean topo.leaves"),
        ("leafspine", {"leaves": "many"}, "topo.leaves must be a whole number"),
        ("leafspine", {"leaves": "1000000000"}, "holds 250 switches"),
        ("leafspine", {"hosts": "0"}, "two hosts"),
        ("fattree", {"k": "3"}, "even"),
        ("absent.graphml", {}, "does not exist"),
    ],
)
def test_bad_keys_are_refused(name, sizes, message):
    with pytest.raises(BadInput, match=message):
        load_topology(name, sizes)


def test_graphml_as_the_topology_zoo_writes_it(tmp_path):
    graph = nx.MultiGraph()
    graph.add_node("0", label="New York", Latitude=40.71, Longitude=-74.01)
    graph.add_node("1", label="Chicago", Latitude=41.85, Longitude=-87.65)
    graph.add_node("2", label="Chicago", hosts=0)
    graph.add_edges_from([("0", "1", {"LinkSpeedRaw": 1e9}), ("0", "1", {"LinkSpeedRaw": 1e10})])
    graph.add_edges_from([("1", "2", {"LinkSpeedRaw": 5e9}), ("2", "2")])
    nx.write_graphml(graph, tmp_path / "zoo.graphml")
    topology = load_topology(str(tmp_path / "zoo.graphml"), {"mbps": "20"})
    assert [(link.node, link.peer, link.mbps, round(link.delay_ms, 1)) for link in topology.trunks] == [
        ("New_York", "Chicago", 20, 5.7),
        ("Chicago", "Chicago_2", 10, 0),
    ]
    assert topology.edges == ["New_York", "Chicago"]

    graph.add_node("3", label="Honolulu")
    nx.write_graphml(graph, tmp_path / "zoo.graphml")
    with pytest.raises(BadInput, match="Honolulu is not connected"):
        load_topology(str(tmp_path / "zoo.graphml"))
    (tmp_path / "zoo.graphml").write_text("<graphml")
    with pytest.raises(BadInput, match=r"zoo\.graphml is not GraphML"):
        load_topology(str(tmp_path / "zoo.graphml"))


@pytest.mark.skipif(not tools.find_mininet(), reason="Mininet is not installed")
def test_a_script_for_mininet_itself(tmp_path):
    (tmp_path / "classic.py").write_text("""
from mininet.topo import Topo

class Pair(Topo):
    def build(self, bw=4):
        left, right = self.addSwitch("s1"), self.addSwitch("s2")
        self.addLink(self.addHost("h1"), left)
        self.addLink(right, self.addHost("h2"))
        self.addLink(left, right, bw=bw, delay="3ms", port1=7)

topos = {"pair": Pair}
""")
    topology = load_topology(str(tmp_path / "classic.py"), {"bw": "6"})
    assert topology.hosts == ["h1", "h2"]
    assert topology.trunks == [Link("s1", 7, "s2", 6, 3)]
