"""A header that carries a frame's row, port and time through BMv2, around a program that never sees it.

BMv2 on files knows only its own clock, reorders frames between ports, and drops them when it is fed too fast. So
the JSON gets one parser state in front, which moves the port and time into the standard metadata, and the deparser
puts the envelope back. A marker is an envelope that skips the program, to show how far BMv2 has come.
"""

import json
from typing import Any

import numpy as np

from seglab.errors import BadInput

ENVELOPE = np.dtype([("row", ">u4"), ("port", ">u2"), ("time_high", ">u2"), ("time_low", ">u4")])
MARKER = 2**32 - 1  # as the row
_NAME = "seglab_envelope"


def wrap(bmv2_json: bytes) -> bytes:
    try:
        program = json.loads(bmv2_json)
        if b"egress_global_timestamp" not in bmv2_json:  # BMv2 would crash on the missing field
            raise ValueError("its standard metadata has no timestamps")
        fields = [["row", 32, False], ["port", 16, False], ["time", 48, False]]
        _add(program["header_types"], name=_NAME, fields=fields)
        _add(program["headers"], name=_NAME, header_type=_NAME, metadata=False, pi_omit=True)
        program["deparsers"][0]["order"].insert(0, _NAME)
        _wrap_parser(program["parsers"][0])
        controls = {control["name"]: control for control in program["pipelines"]}
        _wrap_control(program, controls["ingress"], for_marker=[(_standard("egress_spec"), _own("port"))], for_frame=[])
        stamps = [(_own("port"), _standard("egress_port")), (_standard("egress_global_timestamp"), _own("time"))]
        _wrap_control(program, controls["egress"], for_marker=[], for_frame=stamps)
    except (ValueError, LookupError, TypeError) as error:
        raise BadInput(f"this is not p4c's JSON for BMv2's v1model: {error}") from error
    return json.dumps(program).encode()


def _wrap_parser(parser: dict[str, Any]) -> None:
    length = _operation("-", _standard("packet_length"), _number(ENVELOPE.itemsize))
    copies = [
        (_standard("ingress_port"), _own("port")),
        (_standard("ingress_global_timestamp"), _own("time")),
        (_standard("packet_length"), {"type": "expression", "value": length}),
    ]
    _add(
        parser["parse_states"],
        name=_NAME,
        parser_ops=[
            {"op": "extract", "parameters": [{"type": "regular", "value": _NAME}]},
            *({"op": "set", "parameters": copy} for copy in copies),
        ],
        transition_key=[_own("row")],
        transitions=[
            {**_number(MARKER), "mask": None, "next_state": None},
            {"type": "default", "value": None, "mask": None, "next_state": parser["init_state"]},
        ],
    )
    parser["init_state"] = _NAME


def _wrap_control(
    program: dict[str, Any], control: dict[str, Any], for_marker: list[Any], for_frame: list[Any]
) -> None:
    name = f"{_NAME}_{control['name']}"
    control["conditionals"].append(
        {
            "name": name,
            "id": _next_id([one for other in program["pipelines"] for one in other["conditionals"]]),
            "expression": _operation("==", _own("row"), _number(MARKER)),
            "true_next": _assign(program, control, f"{name}_marker", for_marker, None),
            "false_next": _assign(program, control, f"{name}_frame", for_frame, control["init_table"]),
        }
    )
    control["init_table"] = name


def _assign(
    program: dict[str, Any], control: dict[str, Any], name: str, pairs: list[Any], then: str | None
) -> str | None:
    """Add a table with no key that makes these assignments. Returns the node to go to."""
    if not pairs:
        return then
    primitives = [{"op": "assign", "parameters": pair} for pair in pairs]
    action = _add(program["actions"], name=name, runtime_data=[], primitives=primitives)
    control["tables"].append(
        {
            "name": name,
            "id": _next_id([table for other in program["pipelines"] for table in other["tables"]]),
            "key": [],
            "match_type": "exact",
            "type": "simple",
            "max_size": 1,
            "with_counters": False,
            "support_timeout": False,
            "direct_meters": None,
            "action_ids": [action],
            "actions": [name],
            "base_default_next": then,
            "next_tables": {name: then},
            "default_entry": {"action_id": action, "action_const": True, "action_data": [], "action_entry_const": True},
        }
    )
    return name


def _add(objects: list[dict[str, Any]], **fields: Any) -> int:
    objects.append({"id": _next_id(objects), **fields})
    return objects[-1]["id"]


def _next_id(objects: list[dict[str, Any]]) -> int:
    return 1 + max((one["id"] for one in objects), default=-1)


def _own(field: str) -> dict[str, Any]:
    return {"type": "field", "value": [_NAME, field]}


def _standard(field: str) -> dict[str, Any]:
    return {"type": "field", "value": ["standard_metadata", field]}


def _number(value: int) -> dict[str, Any]:
    return {"type": "hexstr", "value": f"{value:#010x}"}


def _operation(operator: str, left: dict[str, Any], right: dict[str, Any]) -> dict[str, Any]:
    return {"type": "expression", "value": {"op": operator, "left": left, "right": right}}
