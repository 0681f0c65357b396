"""Small flow tables whose right answers are known."""

import numpy as np
import pyarrow as pa

from seglab.traces.normalise import normalise
from seglab.traces.table import FlowTable

SPLITS = ["train"] * 7 + ["validation"] + ["test"] * 2


def table(rows):
    return FlowTable(normalise(pa.Table.from_pylist(rows)))


def rows_of(count, classes=("sensitive", "moderate", "tolerant"), *, seed=0, headers=True, silent=0.0, shared=0.0):
    """Each class has a run of lengths, somewhere in its flows, and a subnet of servers.

    A `silent` share of the flows lacks the run, and a `shared` share goes to servers that all classes use.
    """
    random = np.random.default_rng(seed)
    rows = []
    for index in range(count):
        kind = index % len(classes)
        lengths = (random.integers(60, 90, 12) * random.choice([-1, 1], 12)).tolist()
        lengths[0] = 60
        if random.random() >= silent:
            start = random.integers(4, 9)
            lengths[start : start + 3] = [300 + 40 * kind, -900 - 20 * kind, 200 + 30 * kind]
        row = {"label": classes[kind], "split": SPLITS[index // len(classes) % len(SPLITS)], "lengths": lengths}
        if headers:
            subnet = 200 if random.random() < shared else kind
            row |= {
                "src_ip": f"10.0.0.{random.integers(1, 20)}",
                "dst_ip": f"198.18.{subnet}.{random.integers(1, 9)}",
                "src_port": int(random.integers(40_000, 60_000)),
                "dst_port": 443,
                "protocol": 6,
            }
        rows.append(row)
    return rows
