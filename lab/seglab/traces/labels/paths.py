"""Labels, and sometimes splits, from the names of folders and files."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import pyarrow as pa

from seglab.errors import BadInput
from seglab.traces.arrays import texts
from seglab.traces.normalise import SPLIT_SPELLINGS, SPLITS
from seglab.traces.reading import Reading

EXTENSION = re.compile(r"(\.(pcap(ng)?\d*|cap|dmp))?(\.gz)?$", re.IGNORECASE)
NUMBERING = re.compile(r"([-_. ]\d+|[-_. ]?\(\d+\))*$")


def describe_captures(names: Sequence[PurePath], reading: Reading, is_folder: bool) -> tuple[pa.Table, str]:
    """The `capture`, `label` and `split` of each capture, from its path in the data set, and what gave the labels."""
    splits = [_split(name) for name in names]
    has_splits = "train" in splits and None not in splits
    folders = [name.parts[has_splits:-1] for name in names]
    source: str = reading.label_from
    if source == "auto":
        source = "none" if reading.label_csv or not is_folder else "folder" if any(folders) else "name"
    labels: Sequence[str | None] = [None] * len(names)
    if reading.label_pattern:
        labels, source = _by_pattern(names, reading.label_pattern), "label_pattern"
    elif source in ("folder", "parent"):
        if not any(folders):
            raise BadInput(f"label_from={source} needs a folder with one sub-folder a class")
        labels = _by_folder(folders) if source == "folder" else [parts[-1] if parts else None for parts in folders]
        source = "folder names"
    elif source == "name":
        labels, source = _by_name(names), "file names"
    columns = [[name.as_posix() for name in names], labels, splits if has_splits else [None] * len(names)]
    return pa.Table.from_arrays(list(map(texts, columns)), names=["capture", "label", "split"]), source


def _split(name: PurePath) -> str | None:
    top = name.parts[0].lower()
    return top if top in SPLITS else SPLIT_SPELLINGS.get(top)


def _by_folder(folders: Sequence[tuple[str, ...]]) -> list[str | None]:
    """The first level at which the folders differ, as archives often unpack into one folder more."""
    nested = {parts for parts in folders if parts}
    level = 0
    while all(len(parts) > level + 1 for parts in nested) and len({parts[level] for parts in nested}) == 1:
        level += 1
    return [parts[level] if parts else None for parts in folders]


def _by_name(names: Sequence[PurePath]) -> list[str]:
    """`video-1` and `video-2` are one class, unless the numbers are all that tells the files apart."""
    stems = [EXTENSION.sub("", name.name) for name in names]
    unnumbered = [NUMBERING.sub("", stem) or stem for stem in stems]
    return unnumbered if len(set(unnumbered)) > 1 else stems


def _by_pattern(names: Sequence[PurePath], pattern: str) -> list[str | None]:
    """The name of the group that matched; without one the first group's text, and without that the whole match."""
    expression = re.compile(pattern, re.IGNORECASE)
    found = [expression.search(name.as_posix()) for name in names]
    if not any(found):
        raise BadInput(f"label_pattern matches no capture; the first is {names[0]}")
    return [
        (match.lastgroup or next(filter(None, match.groups()), match[0]) or None) if match else None for match in found
    ]
