"""A model on disk: one JSON file. Whatever loads also fits the switch's tables."""

import dataclasses
import json
from ipaddress import IPv6Address
from pathlib import Path
from typing import Any, get_args

import numpy as np

from seglab import limits, outputs
from seglab.errors import BadInput
from seglab.model.parts import ANY_LABEL, Ints, Method, Model, Policy, Runs, Segments
from seglab.model.policy import CODES, address_prefixes
from seglab.model.tcam import entry_rows

FORMAT, VERSION = "seglab-model", 1
FILE_NAME = "model.json"
LARGEST_FILE = 32 << 20  # many times a model that fills every table

LAST_CELL = (1 << limits.CELL_BITS) - 1
LAST_POSITION_CODE = (1 << limits.POSITION_BITS) - 1


def save(model: Model, out: Path) -> Path:
    """Write the model to `out`, or into it if it is a folder. The file appears whole or not at all."""
    path = _file(out)
    with outputs.file(path) as partial:
        partial.write_text(dumps(model), encoding="utf-8")
    return path


def load(source: Path) -> Model:
    path = _file(source)
    try:
        with path.open("rb") as stream:
            text = stream.read(LARGEST_FILE + 1)
        _expect(len(text) <= LARGEST_FILE, "it is far too large")
        data = json.loads(text)
        _expect(isinstance(data, dict) and data.get("format") == FORMAT, "it was not written by seglab train")
        version = _number(data, "version", 1, 1 << 31)
        if version > VERSION:
            raise BadInput(f"{path} has model format {version}, and this seglab reads up to {VERSION}; upgrade seglab")
        return _model(data)
    except OSError as error:
        raise BadInput(f"cannot read the model {path}: {error.strerror}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not a usable model: it is cut short, or is not JSON") from error
    except ValueError as error:
        raise BadInput(f"{path} is not a usable model: {error}") from error


def dumps(model: Model) -> str:
    """The file's text. Equal models give equal text."""
    data = {"format": FORMAT, "version": VERSION, **dataclasses.asdict(model)}
    cuts = model.policy.cuts
    # Most JSON readers would round a number of 128 bits.
    data["policy"]["cuts"] = [*([IPv6Address(cut).exploded for cut in field] for field in cuts[:2]), *cuts[2:]]
    lines = (f'"{name}": {json.dumps(part, default=lambda array: array.tolist())}' for name, part in data.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _file(path: Path) -> Path:
    return path / FILE_NAME if path.is_dir() else path


def _model(data: dict[str, Any]) -> Model:
    classes = _part(data, "classes", list)
    _expect(all(isinstance(name, str) and name for name in classes), "classes must be names")
    _expect(len(set(classes)) == len(classes), "a class is named twice")
    _expect(1 <= len(classes) <= limits.MAX_CLASSES, f"there must be 1 to {limits.MAX_CLASSES} classes")
    _expect(data.get("method") in get_args(Method), "its method is unknown")
    runs = None if data.get("runs") is None else _runs(data, len(classes))
    return Model(
        classes=classes,
        services=_array(data, "services", (len(classes),), 0, len(limits.SERVICES) - 1),
        method=data["method"],
        segments=_segments(data, len(classes), "tcam" if runs is None else "sram"),
        runs=runs,
        policy=_policy(data, len(classes)),
        timer_ms=_number(data, "timer_ms", 1, limits.MAX_TIMER_MS),
        last_position=_number(data, "last_position", 1, limits.LAST_POSITION),
        training=_part(data, "training", dict),
    )


def _segments(data: dict[str, Any], classes: int, table: str) -> Segments:
    count = len(_part(data, "segments.label", list))
    _fits(count, limits.SEGMENTS[table], "segments")
    largest = [LAST_CELL] * limits.WINDOW + [LAST_POSITION_CODE]
    low, high = _boxes(data, "segments", count, largest)
    _fits(int(entry_rows(low, high).sum()), limits.SEGMENT_ROWS[table], "TCAM rows of segments")
    return Segments(
        low=low,
        high=high,
        label=_array(data, "segments.label", (count,), 0, classes - 1),
        weight=_array(data, "segments.weight", (count,), 0, limits.MAX_WEIGHT),
    )


def _runs(data: dict[str, Any], classes: int) -> Runs:
    count = len(_part(data, "runs.label", list))
    runs = Runs(
        cells=_array(data, "runs.cells", (count, limits.WINDOW), 0, LAST_CELL),
        size=_array(data, "runs.size", (count,), 1, limits.WINDOW),
        phase=_array(data, "runs.phase", (count,), 0, limits.PHASES - 1),
        label=_array(data, "runs.label", (count,), 0, classes - 1),
        weight=_array(data, "runs.weight", (count,), 0, limits.MAX_WEIGHT),
        phases=_array(data, "runs.phases", (limits.LAST_POSITION + 1,), 0, limits.PHASES - 1),
    )
    _fits(int(np.bincount(runs.size).max(initial=0)), limits.RUNS, "runs of one size")
    before_run = np.arange(limits.WINDOW) < limits.WINDOW - runs.size[:, None]
    _expect((runs.cells[before_run] == limits.EMPTY_CELL).all(), "a run has more cells than its size")
    _expect(_distinct(np.column_stack([runs.cells, runs.size, runs.phase])), "a run appears twice")
    return runs


def _policy(data: dict[str, Any], classes: int) -> Policy:
    cuts = _cuts(_part(data, "policy.cuts", list))
    count, holds = len(_part(data, "policy.label", list)), len(_part(data, "policy.holds", list))
    _fits(count, limits.POLICY_LEAVES, "policy leaves")
    _fits(holds, limits.HOLDS, "holds")
    largest = np.array([*map(len, cuts), 1])
    low, high = _boxes(data, "policy", count, largest)
    meeting = ((low[:, None] <= high) & (low <= high[:, None])).all(axis=2).sum()
    volume = (high - low + 1).prod(axis=1, dtype=np.int64).sum()
    _expect(meeting == count and volume == (largest + 1).prod(), "the policy must have one leaf for every header")
    last_hold = [count - 1, classes - 1, limits.LAST_POSITION]
    policy = Policy(
        cuts=cuts,
        low=low,
        high=high,
        label=_array(data, "policy.label", (count,), 0, classes - 1),
        service=_array(data, "policy.service", (count,), 0, len(limits.SERVICES) - 1),
        holds=_array(data, "policy.holds", (holds, 3), [0, ANY_LABEL, 1], last_hold),
    )
    _expect(_distinct(policy.holds[:, :2]), "a hold appears twice")
    return policy


def _cuts(fields: list[Any]) -> tuple[list[int], list[int], list[int], list[int]]:
    _expect(len(fields) == 4 and all(isinstance(field, list) for field in fields), "policy.cuts must be four lists")
    _fits(max(map(len, fields)), CODES - 1, "cuts in one field")
    _expect(all(isinstance(cut, str) for cut in fields[0] + fields[1]), "an address cut is not an address")
    _expect(all(type(cut) is int and 0 <= cut <= 0xFFFF for cut in fields[2] + fields[3]), "a port cut is not a port")
    lower, higher = ([int(IPv6Address(cut)) for cut in field] for field in fields[:2])
    cuts = (lower, higher, fields[2], fields[3])
    _expect(all(field == sorted(set(field) - {0}) for field in cuts), "policy.cuts must rise from above zero")
    _fits(max(len(address_prefixes(field)) for field in cuts[:2]), limits.ADDRESS_PREFIXES, "address prefixes")
    return cuts


def _boxes(data: dict[str, Any], name: str, count: int, largest: Any) -> tuple[Ints, Ints]:
    low, high = (_array(data, f"{name}.{end}", (count, len(largest)), 0, largest) for end in ("low", "high"))
    _expect((low <= high).all(), f"a range of {name} ends before it starts")
    return low, high


def _array(data: dict[str, Any], name: str, shape: tuple[int, ...], low: Any, high: Any) -> Ints:
    values = np.array(_part(data, name, list), dtype=object)
    _expect(values.shape == (shape if shape[0] else (0,)), f"{name} has the wrong size")
    _expect(set(map(type, values.flat)) <= {int}, f"{name} must hold whole numbers")
    values = values.reshape(shape)
    _expect(((values >= low) & (values <= high)).all(), f"{name} has a value out of range")
    return values.astype(np.int32)


def _number(data: dict[str, Any], name: str, low: int, high: int) -> int:
    value = _part(data, name, int)
    _expect(low <= value <= high, f"{name} must be {low} to {high}")
    return value


def _part(data: Any, name: str, kind: type) -> Any:
    for step in name.split("."):
        data = data.get(step) if isinstance(data, dict) else None
    _expect(type(data) is kind, f"{name} is missing or damaged")
    return data


def _distinct(rows: Ints) -> bool:
    return len(set(map(tuple, rows.tolist()))) == len(rows)


def _fits(count: int, room: int, what: str) -> None:
    _expect(count <= room, f"it has {count:,} {what}, and the switch holds {room:,}")


def _expect(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
