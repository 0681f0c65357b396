"""Reads a capture, or a folder of them in parallel."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Lock

import pyarrow as pa

from seglab import extras
from seglab.console import progress
from seglab.errors import BadInput
from seglab.parallel import map_tasks
from seglab.traces import files
from seglab.traces.capture.reader import Advance, Group, read_group, rows_of
from seglab.traces.labels.dpi import FIELDS, dpi_rows
from seglab.traces.labels.index import LabelIndex, LabelRows
from seglab.traces.labels.paths import describe_captures
from seglab.traces.reading import Reading
from seglab.traces.summary import Summary, counted

# Small captures share a task, as starting one costs more than reading them.
GROUP_BYTES, GROUP_FILES = 32 << 20, 128
NAMED_DAMAGED = 20
# The meters that write label files end their flows, so a five-tuple that comes back may have another label.
LABELLED_IDLE = 120.0


def read_captures(path: Path, reading: Reading, summary: Summary) -> Iterator[pa.Table]:
    paths = _captures_in(path, summary) if path.is_dir() else [path]
    names = [one.relative_to(path if path.is_dir() else path.parent) for one in paths]
    captures, source = describe_captures(names, reading, path.is_dir())
    if reading.label_from in FIELDS:
        extras.require("dpi")
        source = "nDPI"
    summary.label_source = summary.label_source or source
    if reading.scheduler:
        paths = [one.absolute() for one in paths]
    sizes = [one.stat().st_size if one.is_file() else 0 for one in paths]
    spans = list(_spans(sizes))
    damaged: list[str] = []
    with progress(f"Reading {path}", sum(sizes)) as show:
        advance = _adding(show)
        task = partial(_read, reading=reading, advance=None if reading.scheduler else advance)
        results = map_tasks(
            task, [paths[span] for span in spans], jobs=reading.jobs, scheduler=reading.scheduler, threads=True
        )
        for span, (group, verdicts) in zip(spans, results, strict=True):
            damaged += group.damaged.values()
            if damaged and reading.damaged == "stop":
                raise BadInput(damaged[0] + ("; damaged=skip reads the other captures" if len(paths) > 1 else ""))
            summary.captures += len(paths[span]) - len(group.damaged)
            summary.frames.add(group.frames)
            index = LabelIndex(verdicts)
            for rows in rows_of(group, captures[span]):
                yield rows.set_column(0, "label", index.labels(rows)) if verdicts else rows
            if reading.scheduler:
                advance(sum(sizes[span]))
    summary.notes += [f"Skipped {problem}." for problem in damaged[:NAMED_DAMAGED]]
    if len(damaged) > NAMED_DAMAGED:
        summary.notes.append(f"Skipped {counted(len(damaged) - NAMED_DAMAGED, 'more damaged capture')}.")
    if not summary.frames.used:
        raise BadInput(damaged[0] if damaged else f"{path}: it has no TCP or UDP packet, in {summary.frames}")


def _captures_in(folder: Path, summary: Summary) -> list[Path]:
    found = files.files_in(folder)
    captures = list(filter(files.is_capture, found))
    if not captures:
        raise BadInput(f"{folder}: it holds no pcap or pcapng capture; give a flow table by its own name")
    if len(found) > len(captures):
        summary.notes.append(f"Passed over {counted(len(found) - len(captures), 'file')} that held no capture.")
    return captures


def _spans(sizes: Sequence[int]) -> Iterator[slice]:
    first = total = 0
    for index, size in enumerate(sizes):
        if index > first and (total + size > GROUP_BYTES or index - first == GROUP_FILES):
            yield slice(first, index)
            first, total = index, 0
        total += size
    yield slice(first, len(sizes))


def _read(paths: Sequence[Path], reading: Reading, advance: Advance | None) -> tuple[Group, list[LabelRows]]:
    group = read_group(paths, reading.flow_idle or (LABELLED_IDLE if reading.label_csv else None), advance)
    if reading.label_from not in FIELDS:
        return group, []
    return group, dpi_rows(
        [path for number, path in enumerate(paths) if number not in group.damaged], reading.label_from
    )


def _adding(show: Callable[[float], None]) -> Advance:
    """Lets several threads report to one bar."""
    lock, done = Lock(), 0

    def advance(amount: int) -> None:
        nonlocal done
        with lock:
            done += amount
            show(done)

    return advance
