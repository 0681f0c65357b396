"""Label files of five-tuples and times, as Bot-IoT, ToN-IoT, CICFlowMeter, Argus, Zeek and nfstream write them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from seglab.errors import BadInput
from seglab.parallel import map_tasks
from seglab.traces import cells, csv_text, files
from seglab.traces.arrays import distinct, to_numpy, whole
from seglab.traces.cells import column_key
from seglab.traces.labels.index import ALWAYS, FIVE_TUPLE, LabelIndex, LabelRows, tuple_keys
from seglab.traces.labels.times import HOUR, NO_TIME, SECOND, read_decimals, read_times
from seglab.traces.reading import Reading
from seglab.traces.summary import Summary, counted
from seglab.traces.table import LATEST_US

MAX_ROWS = 100_000_000
MAX_BYTES = 50 * 10**9
WORTH_PROCESSES = 50 * 10**6  # bytes
SPELLINGS = {
    "src_ip": "srcip sourceip saddr srcaddr idorigh ipv4srcaddr ipsrc sourceaddress src source",
    "dst_ip": "dstip destinationip daddr dstaddr idresph ipv4dstaddr ipdst destinationaddress destip dst destination",
    "src_port": "srcport sourceport sport idorigp l4srcport",
    "dst_port": "dstport destinationport dport idrespp l4dstport destport dsport",
    "protocol": "protocol proto",
    "start": "stime ts timestamp starttime start startus firstseen flowstartmilliseconds bidirectionalfirstseenms time",
    "end": "ltime endtime lasttime end endus lastseen flowendmilliseconds bidirectionallastseenms",
    "duration": "dur duration",
    "duration_us": "flowduration",
}
CLASS_COLUMNS = ("label", "class", "category", "type", "attackcat", "attack", "applicationname", "application", "app")
# Bot-IoT's 74 files have no header row.
BOT_IOT_WIDTH = 35
BOT_IOT = {1: "stime", 3: "proto", 4: "saddr", 5: "sport", 6: "daddr", 7: "dport", 11: "ltime"}
BOT_IOT |= {32: "attack", 33: "category", 34: "subcategory"}
TCP_OR_UDP = r"(?i)^(tcp|udp|(6|17)([.,]0+)?)$"
ANY_PROTOCOL = r"^(-?\d+([.,]0+)?|-|[A-Za-z0-9][\w/*-]*)$"
# Argus writes a few ports as -1 or as a service's name.
NO_PORT = r"^(-1?|[A-Za-z][\w-]*)?$"


@dataclass
class LabelFile:
    parts: list[LabelRows] = field(default_factory=list)
    column: str = ""
    rows: int = 0
    unusable: int = 0


def read_label_csv(path: Path, reading: Reading, summary: Summary) -> LabelIndex:
    """One file, or all the CSV files in a folder."""
    paths = [path]
    if path.is_dir():
        paths = [one for one in files.files_in(path) if one.name.lower().endswith((".csv", ".tsv", ".csv.gz"))]
    with files.named(path):
        size = sum(one.stat().st_size for one in paths)
        if size > MAX_BYTES:
            raise BadInput(f"it has {size / 1e9:.0f} GB of labels, and the limit is {MAX_BYTES / 1e9:.0f} GB")
    jobs = reading.jobs if size > WORTH_PROCESSES else 1
    total = LabelFile()

    def parts() -> Iterator[LabelRows]:
        for file in map_tasks(
            partial(read_label_file, reading=reading), paths, jobs=jobs, description="Reading labels"
        ):
            total.column = total.column or file.column
            total.rows += file.rows
            total.unusable += file.unusable
            _check_rows(total.rows)
            yield from file.parts

    index = LabelIndex(parts())
    if not len(index):
        raise BadInput(f"{path}: it has no CSV row with a label and a TCP or UDP five-tuple")
    summary.label_source = f"the {total.column} column of {path}"
    if total.unusable:
        summary.notes.append(f"{total.unusable:,} of {total.rows:,} label rows have no label, or no TCP or UDP ports.")
    if conflicts := index.count_conflicts():
        summary.notes.append(f"{counted(conflicts, 'label row')} contradicted another of the same five-tuple and time.")
    return index


def check_matches(index: LabelIndex, reading: Reading, summary: Summary) -> None:
    """Refuses labels that fit no flow, or whose clock is plainly not the captures'."""
    ahead = np.concatenate([np.empty(0, np.int64), *index.mistimed_us])
    if len(ahead):
        quarters, counts = np.unique(np.round(ahead / HOUR * 4), return_counts=True)
        hours = quarters[counts.argmax()] / 4
        is_zone = 0 < abs(hours) <= 14 and counts.max() > index.matched
        if is_zone and (reading.label_utc_offset is None or not index.matched):
            offset = hours + (reading.label_utc_offset or 0)
            raise BadInput(
                f"{reading.label_csv}: its times are {abs(hours):g} h {'ahead of' if hours > 0 else 'behind'} the "
                f"captures'; if its dates are in local time, add label_utc_offset={offset:g}"
            )
        summary.notes.append(f"{counted(len(ahead), 'flow')} had label rows, but only for other times.")
    if not index.matched:
        cause = "its five-tuples fit, but at other times" if len(ahead) else "none of its five-tuples is in the traffic"
        raise BadInput(f"{reading.label_csv}: it labels no flow: {cause}")


def read_label_file(path: Path, reading: Reading) -> LabelFile:
    file = LabelFile()
    expected = "src_ip, dst_ip, src_port, dst_port, protocol and label, or their like"
    with files.named(path):
        if files.kind_of(path) != "text":
            raise BadInput("it is not a CSV file")
        for batch in csv_text.read_csv(path, reading.csv_encoding, partial(_layout, reading.label_column), expected):
            file.column = file.column or _class_column(batch.cells)
            with batch.located():
                rows, usable = _label_rows(batch.cells, file.column, reading.label_utc_offset or 0)
            file.parts.append(rows)
            file.rows += len(batch.cells)
            file.unusable += len(batch.cells) - usable
            _check_rows(file.rows)
    return file


def _check_rows(rows: int) -> None:
    if rows > MAX_ROWS:
        raise BadInput(f"there are more than {MAX_ROWS:,} label rows, which is the limit")


def _layout(label_column: str | None, row: list[str]) -> csv_text.Layout | None:
    is_bot_iot = len(row) == BOT_IOT_WIDTH and row[0].isdigit() and row[32] in ("0", "1")
    names = [BOT_IOT.get(place, "") for place in range(len(row))] if is_bot_iot else list(map(column_key, row))
    columns = {}
    for ours, spellings in SPELLINGS.items():
        if theirs := next((name for name in spellings.split() if name in names), None):
            columns[ours] = names.index(theirs)
    missing = [name for name in FIVE_TUPLE if name not in columns]
    if len(missing) > 3:
        return None
    if missing:
        raise BadInput(f"it has no column for {', '.join(missing)}; labels are matched to flows by five-tuple")
    wanted = [column_key(label_column)] if label_column else CLASS_COLUMNS
    classes = {f"'{name}'": names.index(name) for name in wanted if name in names}
    if not classes:
        known = ", ".join(filter(None, names if is_bot_iot else row))[:300]
        raise BadInput(f"it has no {label_column or 'label'} column; label_column= takes one of {known}")
    return csv_text.Layout(columns | classes, has_header=not is_bot_iot)


def _class_column(table: pa.Table) -> str:
    """The first that is more than a flag: ToN-IoT's `label` is 0 or 1, and its `type` is the class."""
    names = [name for name in table.column_names if name not in SPELLINGS]
    return next((name for name in names if not cells.matches(whole(table[name]), r"^\s*[01]?\s*$").all()), names[0])


def _label_rows(table: pa.Table, class_column: str, utc_offset: float) -> tuple[LabelRows, int]:
    """The rows with each time that they may mean, and how many of the table's rows were usable."""
    raw = {name: cells.text(table[name]) for name in table.column_names}
    garbled = to_numpy(raw["protocol"].is_valid()) & ~cells.matches(raw["protocol"], ANY_PROTOCOL)
    cells.refuse(garbled, raw["protocol"], "protocol", "a protocol's name or number")
    usable = cells.matches(raw["protocol"], TCP_OR_UDP) & to_numpy(raw[class_column].is_valid())
    for port in ("src_port", "dst_port"):
        usable &= to_numpy(raw[port].is_valid()) & ~cells.matches(raw[port], NO_PORT)
    raw = {name: cells.only(column, usable) for name, column in raw.items()}
    five = {name: cells.addresses(raw[name], name) for name in ("src_ip", "dst_ip")}
    five |= {name: cells.integers(raw[name], name, 0, 65_535) for name in ("src_port", "dst_port")}
    five["protocol"] = cells.protocols(raw["protocol"], "protocol")
    for name in ("src_ip", "dst_ip"):
        cells.refuse(usable & to_numpy(five[name].is_null()), raw[name], name, "an IP address")
    starts, spans = read_times(raw.get("start", pa.nulls(len(table))), "the time", utc_offset)
    if "end" in raw:
        ends, precision = read_times(raw["end"], "the end time", utc_offset)
        # Of the end's readings, the first that does not come before the start.
        lasts = np.where(ends[:, None, :] >= starts[:, :, None], ends[:, None, :], ALWAYS).min(axis=2)
        ends = np.where(lasts == ALWAYS, starts, lasts) + precision[:, None]
    else:
        for name, unit in (("duration", SECOND), ("duration_us", 1)):
            if name in raw:
                spans = spans + np.clip(read_decimals(raw[name], name) * unit, 0, LATEST_US).astype(np.int64)
        ends = starts + spans[:, None]
    untimed = starts[:, 0] == NO_TIME
    starts[untimed, 0], ends[untimed, 0] = 0, ALWAYS
    rows, readings = np.nonzero(usable[:, None] & (starts != NO_TIME))
    names, codes = distinct(csv_text.from_text(raw[class_column]))
    found = LabelRows(
        tuple_keys(five)[rows],
        starts[rows, readings],
        ends[rows, readings],
        codes[rows],
        [name or "" for name in names],
    )
    return found, int(usable.sum())
