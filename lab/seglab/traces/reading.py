"""The keys that say how traffic is read and labelled, for every command that takes a trace."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seglab.errors import BadInput
from seglab.keys import key
from seglab.parallel import check_scheduler


@dataclass(frozen=True, kw_only=True)
class Reading:
    label_from: Literal["auto", "folder", "parent", "name", "dpi", "dpi_category", "none"] = key(
        "auto", "where captures get their labels; auto is the sub-folder, or the file name in a flat folder"
    )
    label_pattern: str | None = key(None, "a regular expression whose group picks the label from a capture's path")
    label_csv: Path | None = key(None, "a CSV of five-tuples, times and labels, or a folder of them", exists=True)
    label_column: str | None = key(None, "the column of label_csv or of a flow table that holds the class")
    label_default: str | None = key(None, "the class of flows that get no other label")
    label_utc_offset: float | None = key(None, "hours that label_csv's times are ahead of UTC", low=-24, high=24)
    csv_encoding: str = key("utf-8", "the text encoding of label_csv or of a CSV flow table")
    flow_idle: float | None = key(
        None, "seconds of silence that end a captured flow; 120 with label_csv", low=0.001, high=1e9
    )
    min_packets: int = key(1, "leave out flows that have fewer packets", low=1, high=1e9)
    damaged: Literal["stop", "skip"] = key("stop", "what to do about a damaged capture in a folder")
    jobs: int | None = key(None, "captures read at once; one a core by default", low=1, high=1024)
    scheduler: str | None = key(None, "the address of a Dask scheduler that shares out the work; not as root")

    def __post_init__(self) -> None:
        check_scheduler(self.scheduler)
        if sum([self.label_from != "auto", bool(self.label_pattern), bool(self.label_csv)]) > 1:
            raise BadInput("labels come from one place: choose label_from, label_pattern or label_csv")
        try:
            re.compile(self.label_pattern or "")
            "a".encode(self.csv_encoding)
        except re.error as error:
            raise BadInput(f"label_pattern is not a regular expression: {error}") from error
        except (LookupError, ValueError) as error:
            raise BadInput(f"unknown csv_encoding {self.csv_encoding!r}; try utf-8, cp1252 or utf-16") from error
