"""Whether entries fit the compiled tables. A table can compile and still fill early, as ranges take several rows."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from seglab import paths
from seglab.entries.entry import Entry, Range
from seglab.errors import BadInput
from seglab.model.tcam import range_rows

Capacities = Mapping[str, Mapping[str, Any]]


def recorded_tables(table: str) -> Capacities:
    """Of the lab's own program on Tofino 1, so that no compiler is needed."""
    return json.loads((paths.TOFINO / "resources" / f"tofino-{table}.json").read_bytes())["tables"]


def check_fit(entries: Iterable[Entry], capacities: Capacities) -> dict[str, dict[str, int]]:
    """The entries and rows that each table is given."""
    keyed = [entry for entry in entries if entry.match is not None]
    ranges = [
        (number, *match)
        for number, entry in enumerate(keyed)
        for _, match in entry.match or ()
        if isinstance(match, Range)
    ]
    owners, low, high = np.array(ranges, np.int64).reshape(-1, 3).T
    rows = np.ones(len(keyed), np.int32)
    np.maximum.at(rows, owners, range_rows(low, high))
    tables = np.array([entry.table for entry in keyed])
    used = {
        name: {"entries": count, "rows": int(rows[tables == name].sum())}
        for name, count in Counter(tables.tolist()).items()
    }
    for name, own in used.items():
        if name not in capacities:
            raise BadInput(f"the compiled program has no table {name}; was it built with the model's table= ?")
        for unit, count in own.items():
            if count > (room := capacities[name][unit] or count):
                raise BadInput(f"table {name} needs {count:,} {unit}, and the compiled one has {room:,}")
    return used
