"""Labels each flow by the session that its client was playing when the flow began."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa


class Played(NamedTuple):
    client: str
    start_us: int
    label: str | None  # None where the session failed
    split: str


def label_flows(flows: pa.Table, played: Iterable[Played]) -> pa.Table:
    """The flows of the sessions that ended well, each with its session's label and split."""
    in_order = sorted(played, key=lambda session: session[:2])
    starts = [session[:2] for session in in_order]
    rows = []
    for flow in flows.to_pylist():
        latest = bisect_right(starts, (flow["src_ip"], flow["start_us"])) - 1
        if latest >= 0 and (session := in_order[latest]).client == flow["src_ip"] and session.label:
            rows.append(flow | {"label": session.label, "split": session.split, "capture": None})
    return pa.Table.from_pylist(sorted(rows, key=lambda flow: flow["start_us"]), flows.schema)
