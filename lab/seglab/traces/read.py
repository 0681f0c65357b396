"""The one way in for traffic."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from seglab.errors import BadInput
from seglab.traces.cells import BadCell
from seglab.traces.normalise import normalise
from seglab.traces.reading import Reading
from seglab.traces.table import FlowTable


def read_flows(path: Path, reading: Reading | None = None) -> FlowTable:
    try:
        return FlowTable(normalise(pq.ParquetFile(path).read(), (reading or Reading()).label_column))
    except BadCell as cell:
        raise BadInput(f"{path}, flow {cell.row}: {cell.problem}") from cell
    except (BadInput, OSError, pa.ArrowException) as error:
        raise BadInput(f"{path}: {error}") from error
