"""Labels from nDPI. nfstream forks, pins its process to a core and parses payloads in C, so it runs apart."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from seglab.errors import BadInput
from seglab.traces import files
from seglab.traces.labels.index import LabelRows
from seglab.traces.labels.label_csv import read_label_file
from seglab.traces.reading import Reading

METER = Path(__file__).with_name("dpi_meter.py")
FIELDS = {"dpi": "application_name", "dpi_category": "application_category_name"}


def dpi_rows(paths: Sequence[Path], label_from: str) -> list[LabelRows]:
    with tempfile.TemporaryDirectory(prefix="seglab-dpi-") as scratch:
        sources = {str(_plain(path, Path(scratch, f"{number}.pcap"))): str(path) for number, path in enumerate(paths)}
        out = Path(scratch, "labels.csv")
        command = [sys.executable, str(METER), FIELDS[label_from], str(out)]
        meter = subprocess.run(command, input=json.dumps(sources), capture_output=True, text=True, check=False)
        if meter.returncode:
            raise BadInput(meter.stderr.strip().rpartition("\n")[2] or f"nDPI crashed on {paths[0]} or a later capture")
        return read_label_file(out, Reading()).parts


def _plain(path: Path, copy: Path) -> Path:
    """libpcap does not read gzip."""
    with path.open("rb") as file, files.unpacked(file) as stream:
        if stream is file:
            return path
        with copy.open("wb") as plain, suppress(EOFError):
            shutil.copyfileobj(stream, plain)
    return copy
