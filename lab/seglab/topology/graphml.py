"""GraphML, as NetworkX and the Internet Topology Zoo write it. Every node is a switch."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx

from seglab.errors import BadInput
from seglab.topology.graph import MIN_MBPS, Topology

MAX_BYTES = 20_000_000
SLOWEST_SHARE = 0.25  # of the fastest link: real ones differ a thousandfold, and a replay would crawl
EARTH_RADIUS_KM = 6_371
FIBRE_KM_PER_MS = 200


def read_graphml(path: Path, hosts: int = 1, mbps: float = 5) -> Topology:
    """Each switch gets `hosts` hosts, unless it has a `hosts` attribute. The fastest link gets `mbps`.

    A link's own `mbps` and `delay_ms` attributes are taken as they are. Otherwise its rate is in proportion to the
    Zoo's `LinkSpeedRaw`, and its delay follows from the `Latitude` and `Longitude` of its ends.
    """
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than the {MAX_BYTES // 1_000_000} MB that a topology may have")
    try:
        graph = nx.read_graphml(path)
    except (ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise BadInput(f"{path} is not GraphML: {error}") from error
    topology = Topology()
    names: dict[str, str] = {}
    nodes = {node: _lower(data) for node, data in graph.nodes(data=True)}
    for node, data in nodes.items():
        names[node] = topology.add_switch(_free_name(str(data.get("label", node)), topology))
    for node, data in nodes.items():
        for _ in range(int(_number(data, "hosts", hosts, names[node]))):
            host = topology.add_host(_free_name(f"h{len(topology.hosts) + 1}", topology))
            topology.add_link(host, names[node])

    edges = [(one, other, _lower(data)) for one, other, data in graph.edges(data=True) if one != other]
    speeds = [_number(data, "linkspeedraw", 0, f"{names[one]}-{names[other]}") for one, other, data in edges]
    # Of parallel links, the fastest stands for all.
    for speed, (one, other, data) in sorted(zip(speeds, edges, strict=True), key=lambda pair: -pair[0]):
        if names[other] not in topology.ports[names[one]]:
            link = f"{names[one]}-{names[other]}"
            scaled = max(mbps * max(speed / max(speeds), SLOWEST_SHARE), MIN_MBPS) if speed else mbps
            delay = _number(data, "delay_ms", _fibre_delay_ms(nodes[one], nodes[other], link), link)
            topology.add_link(names[one], names[other], mbps=_number(data, "mbps", scaled, link), delay_ms=delay)
    return topology


def _lower(data: Mapping[str, Any]) -> dict[str, Any]:
    return {name.lower(): value for name, value in data.items()}


def _free_name(label: str, topology: Topology) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", label).strip("_")[:26]
    stem = stem if stem[:1].isalpha() else f"s{stem}"
    return stem if stem not in topology.ports else f"{stem}_{len(topology.ports)}"


def _number(data: Mapping[str, Any], name: str, default: float, owner: str) -> float:
    try:
        if math.isfinite(number := float(data.get(name, default))):
            return number
    except ValueError:
        pass
    raise BadInput(f"{name} of {owner} must be a number, not {data[name]!r}")


def _fibre_delay_ms(one: Mapping[str, Any], other: Mapping[str, Any], link: str) -> float:
    if not all(name in end for end in (one, other) for name in ("latitude", "longitude")):
        return 0
    lat1, lon1, lat2, lon2 = (
        math.radians(_number(end, name, 0, link)) for end in (one, other) for name in ("latitude", "longitude")
    )
    cosine = math.sin(lat1) * math.sin(lat2) + math.cos(lat1) * math.cos(lat2) * math.cos(lon1 - lon2)
    return round(EARTH_RADIUS_KM * math.acos(max(-1.0, min(1.0, cosine))) / FIBRE_KM_PER_MS, 2)
