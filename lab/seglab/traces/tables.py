"""Flow tables on disk, as Parquet or CSV."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from seglab.errors import BadInput
from seglab.traces import csv_text, files
from seglab.traces.ahead import ahead
from seglab.traces.cells import BadCell, column_key
from seglab.traces.normalise import normalise, source_columns
from seglab.traces.reading import Reading
from seglab.traces.table import BATCH_FLOWS, FULL_SCHEMA, MAX_FLOWS

# A few compressed bytes can stand for endless items, so a row group is sized up before it is read.
MAX_MEAN_ITEMS, SPARE_ITEMS = 1_024, 10_000_000
REPETITIVE = ["label", "split", "capture", "protocol", "lengths.list.element"]


def read_parquet(path: Path, label_column: str | None) -> Iterator[pa.Table]:
    # No Python file and no reading ahead: an Arrow thread that still holds a Python object at exit aborts the process.
    with files.named(path), pa.OSFile(bytes(path)) as stream, pq.ParquetFile(stream, pre_buffer=False) as file:
        names = list(source_columns(file.schema_arrow.names, label_column).values())
        _check_size(file, names)
        first = 0
        for batch in ahead(file.iter_batches(BATCH_FLOWS, columns=names, use_threads=False)):
            try:
                yield normalise(pa.Table.from_batches([batch]), label_column)
            except BadCell as cell:
                raise BadInput(f"flow {first + cell.row}: {cell.problem}") from cell
            first += len(batch)


def _check_size(file: pq.ParquetFile, names: list[str]) -> None:
    metadata = file.metadata
    if metadata.num_rows > MAX_FLOWS:
        raise BadInput(f"it has {metadata.num_rows:,} flows, and the limit is {MAX_FLOWS:,}")
    lists = {
        index: leaf.path
        for index, leaf in enumerate(file.schema)
        if leaf.max_repetition_level and leaf.path.startswith(tuple(f"{name}." for name in names))
    }
    if lists:
        # This raises for a column's damaged metadata, where group.column() would abort the process.
        file.scan_contents(list(lists.values()))
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if any(group.column(index).num_values > MAX_MEAN_ITEMS * group.num_rows + SPARE_ITEMS for index in lists):
            raise BadInput(f"its lists average more than {MAX_MEAN_ITEMS:,} items, which is the limit")


def read_flow_csv(path: Path, label_column: str | None, reading: Reading) -> Iterator[pa.Table]:
    expected = "a lengths column, so it is no flow table, and it is no capture (a CSV of labels goes in label_csv=)"
    with files.named(path):
        for batch in csv_text.read_csv(path, reading.csv_encoding, partial(_layout, label_column), expected):
            cells = pa.Table.from_arrays(list(map(csv_text.from_text, batch.cells.columns)), batch.cells.column_names)
            with batch.located():
                yield normalise(cells)


def _layout(label_column: str | None, row: list[str]) -> csv_text.Layout | None:
    if "lengths" not in map(column_key, row):
        return None
    return csv_text.Layout({ours: row.index(theirs) for ours, theirs in source_columns(row, label_column).items()})


def write_flows(batches: Iterable[pa.Table], path: Path) -> None:
    """As CSV if the name ends in .csv, and otherwise as Parquet."""
    with pa.OSFile(bytes(path), "wb") as stream:
        if path.suffix.lower() == ".csv":
            for index, batch in enumerate(batches):
                csv_text.write_csv(batch, stream, header=index == 0)
            return
        with pq.ParquetWriter(stream, FULL_SCHEMA, compression="zstd", use_dictionary=REPETITIVE) as writer:
            for batch in batches:
                writer.write_table(batch)
