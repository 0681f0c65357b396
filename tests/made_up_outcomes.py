"""Outcomes whose every figure is known. The verdicts are the built-in switch's; a network's times are made up."""

from collections import Counter
from dataclasses import replace

import numpy as np

from made_up_flows import table
from made_up_models import BULK, CALL, WEB, box, model_of
from seglab.replay.recording import LoadCounts
from seglab.session.offline import classify_flows
from seglab.topology.load import load_topology

BOXES = [box([100, -200], CALL, 5), box([300], CALL, 2), box([-1500, -1500], BULK, 9), box([700], WEB, 3)]
# The header tree says web. Then come call 5, call 7, 4 left after web's 3, and bulk takes over at packet 7.
CONTESTED = [60, 100, -200, 300, 700, -1500, -1500, 60]
BEGAN_NS = 1_800_000_000 * 10**9


def flow(label, lengths, **fields):
    header = {"src_ip": "192.0.2.1", "dst_ip": "198.51.100.7", "src_port": 5000, "dst_port": 443, "protocol": 17}
    return {"label": label, "lengths": lengths, **header, **fields}


# Three calls, of which one is taken for web; one web flow; two bulk flows.
FLOWS = [
    flow("bulk", CONTESTED),
    flow("call", [100, -200, 60]),
    flow("call", [60, 300]),
    flow("call", [60, 700]),
    flow("web", [700, 60]),
    flow("bulk", [60, -1500, -1500]),
]


def classified(flows=FLOWS, model=None):
    return classify_flows(model or model_of(BOXES), table(flows))


def live(routing, latency_ms, *, topo="leafspine", lost=(), events=(), traffic=None, outcome=None):
    """A packet leaves every 10 ms, and takes `latency_ms[its true service]`. The replay lasts a second."""
    outcome, topology = outcome or classified(), load_topology(topo)
    recording = outcome.recording
    sent = BEGAN_NS + 10**7 * np.arange(len(recording.stamps))
    services = outcome.scored.true_services.repeat(recording.plan.flows["count"])
    received, stamps = sent + (1e6 * np.array(latency_ms)[services]).astype(np.int64), recording.stamps.copy()
    received[list(lost)] = stamps[list(lost)] = 0
    idle = {(switch, peer): [(0, 0)] * 3 for switch in topology.switches for peer in topology.ports[switch]}
    load = LoadCounts(1_000, 750, 3_000_000, (0, 250_000, 2_000_000))
    return replace(
        outcome,
        recording=replace(recording, stamps=stamps, sent_ns=sent, received_ns=received, seconds=1.0, load=load),
        topology=topology,
        routing=routing,
        timeout_seconds=0.2,
        drops=Counter(queue=250 + len(lost)),
        traffic=idle | (traffic or {}),
        pins={"added": 4, "expired": 1, "refused": 0},
        events=list(events),
    )
