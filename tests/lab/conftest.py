import pyarrow.parquet as pq
import pytest

from commands import seglab
from made_up_flows import rows_of, table


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The keys of a small labelled trace, whose flows reach a final verdict, and of its model."""
    folder = tmp_path_factory.mktemp("small")
    for name, count in (("all", 600), ("few", 90)):
        rows = rows_of(count, seed=count, shared=0.3)
        for row in rows:
            row["lengths"] += [1400 if row["label"] == "tolerant" else 80] * 24
            row["times_us"] = list(range(0, 10_000 * len(row["lengths"]), 10_000))
        pq.write_table(table(rows).columns, folder / f"{name}.parquet")
    seglab("train", f"data={folder / 'all.parquet'}", f"out={folder / 'model.json'}")
    return f"model={folder / 'model.json'}", f"trace={folder / 'few.parquet'}"
