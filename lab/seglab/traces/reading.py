"""The keys that say how traffic is read and labelled, for every command that takes a trace."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seglab.keys import key


@dataclass(frozen=True, kw_only=True)
class Reading:
    label_from: Literal["auto", "folder", "parent", "name", "dpi", "dpi_category", "none"] = key(
        "auto", "where captures get their labels; auto is the sub-folder, or the file name in a flat folder"
    )
    label_pattern: str | None = key(None, "a regular expression whose group picks the label from a capture's path")
    label_csv: Path | None = key(None, "a CSV of five-tuples, times and labels, or a folder of them", exists=True)
    label_column: str | None = key(None, "the column of label_csv or of a flow table that holds the class")
    label_default: str | None = key(None, "the class of flows that get no other label")
    label_time: str | None = key(None, "how label_csv spells dates, if that is ambiguous, as in '%d/%m/%Y %H:%M'")
    label_utc_offset: float | None = key(None, "hours that label_csv's times are ahead of UTC", low=-24, high=24)
    flow_idle: float | None = key(None, "seconds of silence that end a flow in a capture", low=0.001, high=1e9)
    min_packets: int = key(1, "leave out a capture's flows that have fewer packets", low=1, high=1e9)
    jobs: int | None = key(None, "captures read at once; one a core by default", low=1, high=1024)
    scheduler: str | None = key(None, "the address of a Dask scheduler that shares out the work; not as root")
