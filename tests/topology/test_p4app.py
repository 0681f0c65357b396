import json

import pytest

from seglab.errors import BadInput
from seglab.topology.load import load_topology


def application(links=(("h1", "s1"), ("h2", "s1")), switches=("s1",), **changes):
    nodes = {"hosts": {"h1": {}, "h2": {}}, "switches": {name: {"cli_input": "rules.txt"} for name in switches}}
    return {"p4_src": "main.p4", "topology": {"assignment_strategy": "l2", "links": links, **nodes, **changes}}


def read(folder, content, encoding="utf-8", **sizes):
    path = folder / "p4app.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding=encoding)
    return load_topology(str(path), sizes)


def test_ports_are_numbered_over_the_links_in_natural_order(tmp_path):
    links = [["s1", "s10"], ["s2", "s10", {"port2": 1}], ["s1", "s2"], ["s10", "h2"], ["h1", "s1", {"port2": 2}]]

    topology = read(tmp_path, application(links, ["s1", "s2", "s10"]))

    assert {node: {peer: link.port for peer, link in own.items()} for node, own in topology.ports.items()} == {
        "s1": {"s2": 1, "h1": 2, "s10": 3},
        "s2": {"s1": 1, "s10": 2},
        "s10": {"s2": 1, "s1": 2, "h2": 3},
        "h1": {"s1": 0},
        "h2": {"s10": 0},
    }


@pytest.mark.parametrize(("delay", "ms"), [("5ms", 5), ("0.25s", 250), ("500us", 0.5), ("2 MSEC", 2), (1500, 1.5)])
def test_a_link_has_its_own_shape_or_the_default(tmp_path, delay, ms):
    links = [["h1", "s1", {"delay": delay, "bw": 2.5}], ["h2", "s1"]]

    topology = read(tmp_path, application(links, default={"bw": 10, "delay": "1ms", "auto_arp_tables": True}))

    assert [(link.mbps, link.delay_ms) for link in topology.links] == [(2.5, ms), (10, 1)]


def test_topo_mbps_shapes_the_trunks_that_have_no_rate(tmp_path):
    content = application([["h1", "s1"], ["s1", "s2"], ["s2", "s3", {"bw": 3}], ["h2", "s3"]], ["s1", "s2", "s3"])

    assert [link.mbps for link in read(tmp_path, content, mbps="7").links] == [None, 7, 3, None]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_encodings_and_keys_that_hold_nothing_are_fine(tmp_path, encoding, capsys):
    content = application([["h1", "s1", {"loss": 1}], ["h2", "s1", {}]]) | {
        "controller_module": None,
        "exec_scripts": [],
    }

    assert read(tmp_path, content, encoding).hosts == ["h1", "h2"]
    assert "loss on h1-s1 is left out" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (application() | {"exec_scripts": [{"cmd": "true"}]}, '"exec_scripts" in the file would run code'),
        (application() | {"tasks_file": "tasks.txt"}, "tasks_file"),
        (application() | {"compiler_module": {"options": {}}}, "compiler_module"),
        (application(hosts={"h1": {"host_node": {"module_name": "x"}}, "h2": {}}), '"host_node" in h1'),
        (application(routers={"r1": {}}), "only P4 switches and hosts"),
        (application([["h1", "s1"], ["h2"]]), "link 2 must look like"),
        (application([["h1", "s1", 5]]), "link 1 must be a JSON object"),
        (application([["h1", "s1"], ["h2", "s9"]]), "s9, which is neither"),
        (application([["h1", "s1", {"port2": 1}], ["h2", "s1", {"port2": 1}]]), "port 1 of s1 is used twice"),
        (application([["h1", "s1", {"port2": "one"}]]), "port2 of h1-s1 must be a whole number"),
        (application([["h1", "s1", {"bw": "fast"}]]), "bw of h1-s1 must be a number"),
        (application([["h1", "s1", {"delay": "soon"}]]), "must be a time"),
        (application([["h1", "s1"]]), "host h2 needs exactly one link"),
        (application(links=[["h1", "s1"]] * 1001), "up to 1,000 links"),
        (application(hosts=["h1"]), "hosts must be a JSON object"),
        ({"targets": {}}, 'no "topology"'),
        ("[1]", "must be a JSON object"),
        ('{"topology": {},}', "is not JSON: .* line 1"),
        pytest.param(" " * 2_000_001, "larger than", id="large"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(tmp_path, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(tmp_path, content)
