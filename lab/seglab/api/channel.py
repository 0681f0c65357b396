"""Records as lines of JSON, between a program and the process that holds its lab."""

import dataclasses
import json
from typing import Any

from seglab.api import records

_KIND = "__record__"
_RECORDS = {name: kind for name, kind in vars(records).items() if dataclasses.is_dataclass(kind)}


def encode(message: object) -> bytes:
    return json.dumps(message, default=_taken_apart).encode() + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_put_together)


def _taken_apart(value: Any) -> Any:
    if isinstance(value, bytes):
        return {_KIND: "bytes", "hex": value.hex()}
    if dataclasses.is_dataclass(value):
        return {_KIND: type(value).__name__, **vars(value)}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"a lab cannot be given a {type(value).__name__}")


def _put_together(fields: dict[str, Any]) -> Any:
    match fields.pop(_KIND, None):
        case None:
            return fields
        case "bytes":
            return bytes.fromhex(fields["hex"])
        case name:
            return _RECORDS[name](**fields)  # type: ignore[operator]
