"""The pipeline, stage by stage: as a drawing and as lines of text."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from seglab.tofino.resources import SRAM_BLOCKS, TCAM_BLOCKS, Json

MEMORIES = (("SRAM", "sram_blocks", SRAM_BLOCKS, "#0072b2"), ("TCAM", "tcam_blocks", TCAM_BLOCKS, "#e69f00"))
WIDTH, ROW, TOP, BAR, FIRST_BAR, BAR_STEP, CONTENT = 1_020, 28, 70, 96, 70, 160, 390


def headline(resources: Json) -> str:
    return (
        f"{resources['target']}: {resources['stages']} of {resources['stages_available']} stages, "
        f"SRAM {resources['sram_percent']:.1f}%, TCAM {resources['tcam_percent']:.1f}% "
        f"(segments {resources['segment_tcam_percent']:.1f}%), {resources['flow_slots']:,} flows of "
        f"{resources['bits_per_flow']} bits, {resources['latency_cycles']} cycles"
    )


def lines(resources: Json) -> Iterator[str]:
    yield "stage   SRAM   TCAM  tables and [registers]"
    for stage in resources["by_stage"]:
        shares = "  ".join(f"{stage[name]:2}/{most}" for _, name, most, _ in MEMORIES)
        yield f"{stage['stage']:5}  {shares}  {_content(stage)}"
    yield headline(resources)


def drawing(resources: Json) -> str:
    height = TOP + ROW * len(resources["by_stage"])
    page = Element(
        "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height}", style="font: 14px sans-serif"
    )

    def add(tag: str, text: str = "", **attributes: Any) -> None:
        SubElement(page, tag, {name: str(value) for name, value in attributes.items()}).text = text

    add("rect", width=WIDTH, height=height, fill="white")
    add("text", headline(resources), x=12, y=24, style="font-weight: bold")
    heads = {12: "stage", CONTENT: "tables and [registers]"}
    for x, head in (heads | {FIRST_BAR + BAR_STEP * at: f"{one[0]} blocks" for at, one in enumerate(MEMORIES)}).items():
        add("text", head, x=x, y=TOP - 16, fill="#555")
    for row, stage in enumerate(resources["by_stage"]):
        y = TOP + ROW * row
        add("text", str(stage["stage"]), x=12, y=y + 13)
        add("text", _content(stage), x=CONTENT, y=y + 13)
        for at, (_, name, most, colour) in enumerate(MEMORIES):
            x = FIRST_BAR + BAR_STEP * at
            add("rect", x=x, y=y, width=BAR, height=16, fill="#e6e6e6")
            add("rect", x=x, y=y, width=round(BAR * stage[name] / most, 1), height=16, fill=colour)
            add("text", f"{stage[name]}/{most}", x=x + BAR + 6, y=y + 13)
    return tostring(page, encoding="unicode") + "\n"


def _content(stage: Json) -> str:
    return " ".join([*stage["tables"], *(f"[{register}]" for register in stage["registers"])])
