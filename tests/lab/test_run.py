"""`run` and `classify`, through the command line, on both switches."""

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from scapy.layers.inet import IP
from scapy.utils import rdpcap

from commands import needs_lab, results, seglab
from seglab import extras, tools
from shared_data import DATA, needs_data
from switch_rig import KINDS

pytestmark = needs_lab
VERDICT = ("flow", "label", "policy", "predicted", "service", "decided_by", "decided_at")
FAST = ("pace=max", "routing=class")


def run(out, *words):
    seglab(f"out={out}", *words)
    result, flows = results(out)
    for replay in filter(None, (result, result.get("ecmp"))):
        packets = replay["packets"]
        assert packets["sent"] == packets["delivered"] + sum(packets["dropped"].values())
    return result, flows


def classify(out, model, trace, *words):
    seglab("classify", model, trace.replace("trace=", "data="), f"out={out}", *words)
    return results(out)


def assert_same_verdicts(flows, reference):
    pairs = [pair for pair in zip(flows, reference, strict=True) if "true" not in [row["collided"] for row in pair]]
    assert len(pairs) >= 0.98 * len(reference) - 1
    assert [[one[name] for name in VERDICT] for one, _ in pairs] == [
        [one[name] for name in VERDICT] for _, one in pairs
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("topo", ["leafspine", "single", "linear", "wan", "fattree"])
def test_every_topology_delivers_everything_with_the_verdicts_of_classify(tmp_path, small, kind, topo):
    result, flows = run(tmp_path / "live", *small, *FAST, f"switch={kind}", f"topo={topo}")
    assert (result["switch"], result["flows"]) == (kind, 90)
    assert result["packets"] == {"sent": 90 * 36, "delivered": 90 * 36, "dropped": {}}
    assert result["accuracy"] > 0.95
    assert_same_verdicts(flows, classify(tmp_path / "offline", *small)[1])


@pytest.mark.parametrize("kind", KINDS)
def test_a_replay_that_ends_before_its_digests_come_still_counts_its_pins(tmp_path, small, kind):
    result, _ = run(tmp_path, *small, *FAST, f"switch={kind}")
    assert result["pins"] == {"added": 2 * (90 - result["collided"]), "expired": 0, "refused": 0}


@pytest.fixture(scope="module")
def vpn(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("vpn"), DATA / "flows" / "iscx_vpn.parquet"
    seglab("train", f"data={data}", f"out={folder / 'model.json'}")
    pq.write_table(pq.read_table(data, filters=pc.field("split") == "test").drop(["label"]), folder / "test.parquet")
    keys = f"model={folder / 'model.json'}", f"trace={folder / 'test.parquet'}"
    return keys, classify(folder / "offline", *keys)[1]


@needs_data
@pytest.mark.parametrize("kind", KINDS)
def test_real_traffic_gets_the_same_verdicts_everywhere_with_and_without_pins(tmp_path, vpn, kind):
    keys, reference = vpn
    for pins in ("true", "false"):
        result, flows = run(tmp_path / pins, *keys, *FAST, f"switch={kind}", f"pins={pins}")
        assert result["packets"]["dropped"] == {}
        assert result["accuracy"] is result["macro_f1"] is None
        assert (result["pins"]["added"] > 0) == (pins == "true")
        assert_same_verdicts(flows, reference)
    assert classify(tmp_path / "offline", *keys, f"switch={kind}")[1] == reference


@pytest.mark.parametrize("kind", KINDS)
def test_under_load_class_aware_routing_spares_the_sensitive_flows_and_starves_none(tmp_path, small, kind):
    aware, _ = run(tmp_path, *small, f"switch={kind}", "duration=3", "topo.mbps=5")
    blind = aware["ecmp"]
    # Queueing at 5 Mbit/s, and not the machine's speed: a full shared queue holds a packet for over 100 ms.
    assert blind["services"]["sensitive"]["latency_ms"]["p95"] > 60
    assert blind["services"]["sensitive"]["loss"] > 0.01 > aware["services"]["sensitive"]["loss"]
    assert (
        aware["services"]["sensitive"]["latency_ms"]["p50"] < blind["services"]["sensitive"]["latency_ms"]["p95"] / 10
    )
    assert all(service["loss"] < 0.5 for service in aware["services"].values())
    for replay in (aware, blind):
        assert 0.7 * 10 < replay["load"]["goodput_mbps"] < 10 < replay["load"]["offered_mbps"]
        assert set(replay["packets"]["dropped"]) == {"queue"}


@pytest.mark.parametrize("kind", KINDS)
def test_classes_take_different_routes_and_feel_their_delays(tmp_path, small, kind):
    result, _ = run(
        tmp_path, *small, f"switch={kind}", "topo=wan", "topo.delay_ms=4", "routing=class", "duration=2", "load=0"
    )
    sent = {link["to"]: link["bytes"] for link in result["links"] if link["from"] == "west"}
    assert sent["quick1"]["sensitive"] > 0 == sent["wide1"]["sensitive"]
    assert sent["wide1"]["tolerant"] > 0 == sent["quick1"]["tolerant"]
    latency = {name: service["latency_ms"]["p50"] for name, service in result["services"].items()}
    assert 8 <= latency["sensitive"] < 40 <= latency["tolerant"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_controller_finds_a_failed_link_and_its_return(tmp_path, small, kind):
    result, flows = run(
        tmp_path, *small, f"switch={kind}", "routing=class", "duration=5", "load=0", "fail=spine1-leaf1"
    )
    events = [(event["kind"], event["up"]) for event in result["events"] if event["link"] == "leaf1-spine1"]
    assert events == [("link", False), ("rerouted", False), ("link", True), ("rerouted", True)]
    assert set(result["packets"]["dropped"]) == {"link_down"}
    assert result["packets"]["dropped"]["link_down"] < 0.03 * result["packets"]["sent"]
    assert all(flow["predicted"] for flow in flows)


@pytest.mark.skipif(not extras.installed("teacher"), reason="LightGBM is not installed")
@pytest.mark.parametrize("kind", KINDS)
def test_online_mode_recovers_from_a_drift_and_loses_no_packet(tmp_path, small, kind):
    model, trace = small
    watch = ("online=true", "online.sample=1", "online.window=60")
    result, flows = run(
        tmp_path, model, trace.replace("few", "all"), f"switch={kind}", "routing=class", "duration=16", "load=0", *watch
    )
    kinds = [event["kind"] for event in result["events"]]
    assert kinds.index("fell") < kinds.index("retrained")
    assert result["packets"]["dropped"] == {}
    before, just_after, at_last = (
        sum(flow["policy"] == flow["label"] for flow in flows[start : start + count]) / count
        for start, count in ((0, 600), (600, 20), (1000, 200))
    )
    assert just_after < 0.5 and at_last > before - 0.1


@pytest.mark.skipif(not tools.find("tcpreplay"), reason="tcpreplay is not installed")
@pytest.mark.parametrize("kind", KINDS)
def test_tcpreplay_plays_open_loop_and_each_link_is_saved(tmp_path, small, kind):
    result, _ = run(
        tmp_path, *small, f"switch={kind}", "routing=class", "duration=3", "load=0", "replay=tcpreplay", "pcap=true"
    )
    assert result["packets"]["delivered"] == 90 * 36
    assert 0 <= result["reordered"] <= 90 and result["services"]["sensitive"]["latency_ms"]["p50"] > 0
    saved = {
        file.stem: [frame for frame in rdpcap(str(file)) if IP in frame] for file in (tmp_path / "links").iterdir()
    }
    assert len(saved) == 8
    assert len(saved["leaf1-spine1"]) + len(saved["leaf1-spine2"]) == 90 * 36
    assert all(frame.wirelen == 14 + frame[IP].len for frame in saved["h1-leaf1"])


@needs_data
@pytest.mark.parametrize("folder", ["iot_sentinel", "visquic_sample"])
def test_a_folder_of_captures_runs_directly(tmp_path, folder):
    result, _ = run(tmp_path, f"trace={DATA / 'captures' / folder}", "switch=builtin", *FAST)
    assert result["packets"]["dropped"] == {} and result["accuracy"] > 0.5
    assert any("replayed as IPv4" in note for note in result["notes"])


@pytest.mark.parametrize("pace", ["trace", "max"])
def test_every_loss_on_a_failed_link_under_load_has_its_cause(tmp_path, small, pace):
    failure = (
        ("topo=linear", "fail=s1-s2", "fail_at=0.3", "fail_for=0.3")
        if pace == "trace"
        else ("fail=leaf1-spine1", "fail_at=0")
    )
    trace = small[1].replace("few", "all") if pace == "max" else small[1]
    result, _ = run(
        tmp_path, small[0], trace, "switch=builtin", "routing=class", "duration=2", f"pace={pace}", *failure
    )
    assert "link_down" in result["network_drops"] and set(result["packets"]["dropped"]) <= {"queue", "link_down"}


@pytest.mark.skipif(not extras.installed("teacher"), reason="LightGBM is not installed")
def test_online_mode_recovers_on_the_bundled_trace(tmp_path):
    result, _ = run(tmp_path, "switch=builtin", "online=true", "routing=class", "load=0", "topo.mbps=50")
    watched = [event["accuracy"] for event in result["events"] if event["kind"] == "watched"]
    assert min(watched) < watched[0] - 0.15 and watched[-1] > watched[0] - 0.15
