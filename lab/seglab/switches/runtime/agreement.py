"""Holding a P4Info to its program. Values are checked against the P4Info's widths, so those must be the program's."""

from typing import Any

from finsy.proto import p4i

from seglab.switches.runtime.status import invalid

Json = dict[str, Any]


def reconcile(p4info: p4i.P4Info, program: Json) -> None:
    """Remove from the P4Info what p4c found to be unused, and refuse it if the rest does not fit."""
    tables = [table for control in program["pipelines"] for table in control["tables"]]
    sections: list[tuple[Any, list[Json]]] = [
        (p4info.tables, tables),
        (p4info.counters, program.get("counter_arrays", [])),
        (p4info.registers, program.get("register_arrays", [])),
    ]
    for described, compiled in sections:
        by_name = {one["name"]: one for one in compiled}
        for one in list(described):
            own = by_name.get(one.preamble.name)
            if own is None:
                described.remove(one)
            elif not (_table_fits(one, own, p4info, program) if compiled is tables else one.size == own.get("size")):
                raise invalid(f"the P4Info and the program disagree on {one.preamble.name}")


def _table_fits(table: p4i.Table, own: Json, p4info: p4i.P4Info, program: Json) -> bool:
    offered = {
        (action["name"], *(data["bitwidth"] for data in action["runtime_data"]))
        for action in program["actions"]
        if action["name"] in own["actions"]
    }
    ids = {reference.id for reference in table.action_refs}
    described = {
        (action.preamble.name, *(param.bitwidth for param in action.params))
        for action in p4info.actions
        if action.preamble.id in ids
    }
    return (
        described <= offered
        and len(own["key"]) == len(table.match_fields)
        and all(_field_fits(field, key, program) for field, key in zip(table.match_fields, own["key"], strict=True))
    )


def _field_fits(field: p4i.MatchField, key: Json, program: Json) -> bool:
    header, name = key["target"]
    type_name = next(one["header_type"] for one in program["headers"] if one["name"] == header)
    fields = next(one["fields"] for one in program["header_types"] if one["name"] == type_name)
    bits = next((one[1] for one in fields if one[0] == name), 1)  # a header's validity is not listed
    kind = p4i.MatchField.MatchType.Name(field.match_type).lower()
    return field.bitwidth <= bits and key["match_type"] in (kind, "ternary" if kind == "optional" else kind)
