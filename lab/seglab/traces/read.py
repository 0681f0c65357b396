"""The one way in for traffic: a capture, a folder of captures, or a flow table."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from seglab.console import notice
from seglab.errors import BadInput
from seglab.traces import files, tables
from seglab.traces.arrays import texts, to_arrow, to_numpy
from seglab.traces.labels.label_csv import check_matches, read_label_csv
from seglab.traces.reading import Reading
from seglab.traces.summary import Summary
from seglab.traces.table import MAX_FLOWS, FlowTable


def read_flows(path: Path, reading: Reading | None = None, summary: Summary | None = None) -> FlowTable:
    """All the flows, in the source's order. Whatever was left out is told in a notice, and in `summary`."""
    summary = summary or Summary()
    batches = []
    for batch in stream_flows(path, reading or Reading(), summary):
        if summary.flows > MAX_FLOWS:
            raise BadInput(
                f"{path}: it has more than {MAX_FLOWS:,} flows, which is the limit; min_packets= keeps fewer"
            )
        batches.append(batch)
    if summary.captures or summary.short_flows or summary.notes:
        notice("\n".join(summary.lines()))
    return FlowTable(pa.concat_tables(batches))


def stream_flows(path: Path, reading: Reading, summary: Summary) -> Iterator[pa.Table]:
    """Batches of rows in FULL_SCHEMA. `summary` is complete after the last."""
    source = _source(path, reading, summary)
    index = read_label_csv(reading.label_csv, reading, summary) if reading.label_csv else None
    for rows in source:
        if reading.min_packets > 1:
            counts = pc.coalesce(rows["packets"], pc.list_value_length(rows["lengths"]).cast(pa.int64()))
            is_long = to_numpy(counts) >= reading.min_packets
            summary.short_flows += int((~is_long).sum())
            rows = rows.filter(to_arrow(is_long))
            summary.kept.append(is_long)
        labels = pa.nulls(len(rows), pa.string()) if reading.label_from == "none" else rows["label"]
        if index is not None:
            labels = index.labels(rows)
        rows = rows.set_column(0, "label", pc.coalesce(labels, texts([reading.label_default])[0]))
        summary.count(rows)
        if len(rows):
            yield rows
    if not summary.flows:
        wanted = f" of {reading.min_packets:,} packets or more" if summary.short_flows else ""
        raise BadInput(f"{path}: it has no flows{wanted}")
    if index is not None:
        check_matches(index, reading, summary)
    summary.note_twins()


def _source(path: Path, reading: Reading, summary: Summary) -> Iterator[pa.Table]:
    with files.named(path):
        kind = "capture" if path.is_dir() else files.kind_of(path)
    label_column = None if reading.label_csv else reading.label_column
    if kind == "capture":
        if label_column:
            raise BadInput(f"label_column needs label_csv=, as {path} is no flow table")
        # Numba is slow to import, and flow tables do without it.
        from seglab.traces.data_set import read_captures

        return read_captures(path, reading, summary)
    if reading.label_from not in ("auto", "none") or reading.label_pattern or reading.flow_idle:
        raise BadInput(f"label_from, label_pattern and flow_idle are for captures, and {path} is a flow table")
    summary.label_source = f"the {label_column or 'label'} column"
    return (
        tables.read_parquet(path, label_column)
        if kind == "parquet"
        else tables.read_flow_csv(path, label_column, reading)
    )
