"""Tells what a file is from its first bytes, and finds the captures in a folder."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import Literal

import pyarrow as pa

from seglab.errors import BadInput

MAX_FILES = 1_000_000
GZIP_MAGIC, PARQUET_MAGIC, PCAPNG_MAGIC = b"\x1f\x8b", b"PAR1", b"\n\r\r\n"
# Each kind of pcap's byte order, clock ticks a second, and size of a record's header.
PCAP_MAGICS = {
    magic.to_bytes(4, "big" if order == ">" else "little"): (order, ticks, header)
    for magic, ticks, header in ((0xA1B2C3D4, 10**6, 16), (0xA1B23C4D, 10**9, 16), (0xA1B2CD34, 10**6, 24))
    for order in "<>"
}
FOREIGN = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "it is a zip archive or a spreadsheet; unpack it, or save it as CSV",
    (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"7z\xbc\xaf", b"\x04\x22\x4d\x18", b"Rar!"): (
        "it is compressed with something other than gzip; unpack it first"
    ),
    (b"snoop\0", b"GMBU", b"XCP\0"): "it is a capture in another format; convert it with editcap -F pcapng",
    (b"version https://git-lfs",): "it is a Git LFS pointer; fetch the real file with git lfs pull",
}
CAPTURE_NAME = re.compile(r"\.(pcap(ng)?\d*|cap)(\.(gz|zst|xz|bz2|lz4))?$", re.IGNORECASE)


@contextmanager
def named(path: Path) -> Iterator[None]:
    """Whatever goes wrong with the file is bad input, and the message has its name."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise BadInput(f"{path}: cannot be read: {cause}") from error


def unpacked(file: BufferedReader) -> BufferedIOBase:
    return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file


def kind_of(path: Path) -> Literal["capture", "parquet", "text"]:
    """Raises BadInput for a file that can be none of them."""
    if path.exists() and not path.is_file():
        raise BadInput("it is not a regular file; save a stream to a file first")
    with path.open("rb") as file, unpacked(file) as stream:
        head = stream.read(32)
    if not head:
        raise BadInput("it is empty")
    if head[:4] in PCAP_MAGICS or head.startswith(PCAPNG_MAGIC):
        return "capture"
    if head.startswith(PARQUET_MAGIC):
        return "parquet"
    for magics, problem in FOREIGN.items():
        if head.startswith(magics):
            raise BadInput(problem)
    if CAPTURE_NAME.search(path.name):
        raise BadInput("it is not a pcap or pcapng capture")
    if path.suffix.lower() == ".parquet":
        raise BadInput("it is not a Parquet file")
    return "text"


def files_in(folder: Path) -> list[Path]:
    """Every file at any depth, in order, but for hidden ones and what macOS adds to archives."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, onerror=_cannot_list, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        if len(found) > MAX_FILES:
            raise BadInput(f"{folder}: it has more than {MAX_FILES:,} files, which is the limit")
    return found


def is_capture(path: Path) -> bool:
    """By its name, or else by its first bytes."""
    try:
        with named(path):
            return bool(CAPTURE_NAME.search(path.name)) or kind_of(path) == "capture"
    except BadInput:
        return False


def _cannot_list(error: OSError) -> None:
    raise BadInput(f"{error.filename}: cannot be read: {error.strerror}")
