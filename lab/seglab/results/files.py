"""flows.csv and result.json."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from seglab.limits import SERVICES
from seglab.results.outcome import Outcome
from seglab.results.stamps import DECIDERS
from seglab.traces.arrays import texts, to_arrow
from seglab.traces.csv_text import write_csv


def write_results(folder: Path, outcome: Outcome, ecmp: Outcome | None = None) -> None:
    """`ecmp` is the class-blind replay of the same flows, where both were run."""
    write_csv(flow_rows(outcome), folder / "flows.csv")
    (folder / "result.json").write_text(json.dumps(result(outcome, ecmp), indent=2) + "\n")


def result(outcome: Outcome, ecmp: Outcome | None = None) -> dict[str, Any]:
    return outcome.summary | ({"ecmp": ecmp.summary} if ecmp else {})


def flow_rows(outcome: Outcome) -> pa.Table:
    """A flow of which nothing arrived has empty verdicts."""
    scored, verdicts = outcome.scored, outcome.verdicts
    return pa.table(
        {
            "flow": to_arrow(scored.rows),
            "label": named(scored.labels, scored.classes),
            "policy": named(verdicts["policy"], SERVICES),
            "predicted": named(verdicts["predicted"], scored.model.classes),
            "service": named(verdicts["service"], SERVICES),
            "decided_by": named(verdicts["decided_by"], DECIDERS),
            "decided_at": to_arrow(verdicts["decided_at"], verdicts["decided_at"] > 0),
            "collided": to_arrow(verdicts["collided"]),
        }
    )


def named(indices: NDArray[np.integer], names: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(to_arrow(indices, (indices >= 0) & (indices < len(names))), texts(names))
