"""`format=bfrt`: one file of entries a switch, for tofino/load.py."""

import json
from collections.abc import Sequence
from pathlib import Path

from seglab.entries import bfrt
from seglab.entries.entry import Entry
from seglab.entries.p4runtime import Codec
from seglab.model.parts import Model


def write_entries(path: Path, entries: Sequence[Entry], model: Model, codec: Codec) -> None:
    """One entry a line, so that the file can be searched and compared."""
    head = {"format": bfrt.FORMAT, "table": model.table, "classes": model.classes}
    lines = ",\n".join(json.dumps(bfrt.spell(entry, codec.keys[entry.table])) for entry in entries)
    path.write_text(f'{json.dumps(head)[:-1]}, "entries": [\n{lines}\n]}}\n')
