"""Arranges a trace so that its servers change hands half way, which is what online mode has to survive."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seglab.errors import BadInput
from seglab.model.services import Services
from seglab.traces.arrays import distinct, to_arrow
from seglab.traces.table import FlowTable

ENDPOINTS = ("src_ip", "dst_ip", "src_port", "dst_port")
START_GAP_US = 10_000


def with_drift(
    flows: FlowTable, services: Services, seed: int = 0, least_after: int = 0
) -> tuple[FlowTable, NDArray[np.intp]]:
    """The labelled flows, shuffled and evenly spaced: first as they were, then after the change. And each one's row.

    After the change, each class of service uses the addresses and ports that the next one had. The flows then come
    again, and again until they are `least_after`.
    """
    random = np.random.default_rng(seed)
    labelled = np.flatnonzero(flows.labels != "")
    flows = flows.take(labelled)
    names, codes = distinct(flows.columns["label"])
    service = np.array(services.indices([name or "" for name in names]), np.intp)[codes]
    groups = [np.flatnonzero(service == present) for present in np.unique(service)]
    if len(groups) < 2:
        raise BadInput("a drift needs labelled flows of at least two classes of service; see services=")
    if all(flows.columns[name].null_count == len(flows) for name in ENDPOINTS):
        raise BadInput("a drift needs flows that have addresses or ports")
    donor = np.empty(len(flows), np.intp)
    for group, following in zip(groups, [*groups[1:], groups[0]], strict=True):
        donor[group] = np.resize(random.permutation(following), len(group))
    before, *rounds = (random.permutation(len(flows)) for _ in range(1 + max(1, -(-least_after // len(flows)))))
    after = np.concatenate(rounds)
    own, lent = (flows.take(np.concatenate([before, second])).columns for second in (after, donor[after]))
    changed = {name: lent[name] for name in ENDPOINTS} | {"start_us": to_arrow(np.arange(len(own)) * START_GAP_US)}
    drifting = FlowTable(pa.table({name: changed.get(name, own[name]) for name in own.column_names}))
    return drifting, labelled[np.concatenate([before, after])]
