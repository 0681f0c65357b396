"""A fixture with a hand-made model and a trace for it."""

import pyarrow.parquet as pq
import pytest

from made_up_flows import table
from made_up_models import BULK, CALL, box, model_of
from seglab.model import store


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """In model.json, +500 -600 means bulk and +300 -300 a call. It gets all 12 flows of trace.parquet right."""
    folder = tmp_path_factory.mktemp("tiny")
    store.save(model_of([box([500, -600], BULK, 100), box([300, -300], CALL, 100)]), folder / "model.json")
    lengths = {"call": [60, 300, -300, 60], "web": [60, -60, 70, -70], "bulk": [60, -60, 500, -600]}
    rows = [
        {"label": label, "lengths": lengths[label], "src_ip": "192.0.2.1", "dst_ip": "192.0.2.2"}
        | {"src_port": 40_000 + row, "dst_port": 443, "protocol": 17}
        for row, label in enumerate(list(lengths) * 4)
    ]
    pq.write_table(table(rows).columns, folder / "trace.parquet")
    return folder
