"""What a compiled program takes of the chip, read from the compiler's own output."""

import json
from pathlib import Path
from typing import Any

from seglab.tofino.compiler import PIPE

FORMAT = 1
SRAM_BLOCKS, TCAM_BLOCKS = 80, 24  # in each stage
Json = dict[str, Any]


def read_resources(folder: Path) -> Json:
    """The content of resources.json. Percentages are of the whole chip's stages."""
    context = json.loads((folder / PIPE / "context.json").read_bytes())
    mau = json.loads((folder / PIPE / "logs" / "resources.json").read_bytes())["resources"]["mau"]
    schema = json.loads((folder / "bfrt.json").read_bytes())
    cycles = {
        stage["stage"]: stage["cycles_contribute_to_latency"]
        for stage in context["mau_stage_characteristics"]
        if stage["gress"] == "ingress"
    }
    stages = [_stage(stage, context, cycles) for stage in mau["mau_stages"] if stage["logical_tables"]["ids"]]
    registers = [table for table in context["tables"] if table["table_type"] == "stateful"]
    segment_blocks = sum(len(_used_by(stage["tcams"]["tcams"], "segments")) for stage in mau["mau_stages"])

    def percent(blocks: int, a_stage: int) -> float:
        return round(100 * blocks / (a_stage * mau["nStages"]), 2)

    return {
        "format": FORMAT,
        "target": context["target"],
        "compiler": context["compiler_version"],
        "stages": stages[-1]["stage"] + 1,
        "stages_available": mau["nStages"],
        "sram_percent": percent(sum(stage["sram_blocks"] for stage in stages), SRAM_BLOCKS),
        "tcam_percent": percent(sum(stage["tcam_blocks"] for stage in stages), TCAM_BLOCKS),
        "segment_tcam_percent": percent(segment_blocks, TCAM_BLOCKS),
        "bits_per_flow": sum(table["alu_width"] * (1 + table["dual_width_mode"]) for table in registers),
        "flow_slots": min((table["size"] for table in registers), default=0),
        "latency_cycles": sum(cycles.values()),
        "by_stage": stages,
        "tables": _capacities(context, schema),
    }


def _stage(stage: Json, context: Json, cycles: dict[int, int]) -> Json:
    number = stage["stage_number"]
    registers = [
        table["name"]
        for table in context["tables"]
        if table["table_type"] == "stateful" and any(own["stage_number"] == number for own in table["stage_tables"])
    ]
    tables = [table["table_name"] for table in stage["logical_tables"]["ids"]]
    return {
        "stage": number,
        # The compiler makes tables of its own for conditions and for plain statements.
        "tables": sorted({name for name in tables if not name.startswith(("tbl_", "cond-"))}),
        "registers": registers,
        "sram_blocks": len(stage["rams"]["srams"]),
        "tcam_blocks": len(stage["tcams"]["tcams"]),
        "cycles": cycles[number],
    }


def _used_by(blocks: list[Json], table: str) -> list[Json]:
    return [block for block in blocks if any(usage["used_by"] == table for usage in block["usages"])]


def _capacities(context: Json, schema: Json) -> Json:
    """How many entries each table holds, and how many TCAM rows."""
    names = {table["name"].removeprefix(f"{PIPE}.") for table in schema["tables"]}
    capacities = {}
    for table in context["tables"]:
        if table["table_type"] == "match" and table["name"] in names:
            parts = table["match_attributes"]["stage_tables"]
            capacities[table["name"]] = {
                "entries": table["size"],
                "rows": sum(part["size"] for part in parts if part["stage_table_type"] == "ternary_match") or None,
            }
    return dict(sorted(capacities.items()))
