"""The segments that did most to name each class."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from seglab.learn.segments.boxes import NO_ENTRY
from seglab.model.parts import BACKUP_WEIGHT
from seglab.results.outcome import Outcome
from seglab.results.stamps import NONE
from seglab.views import page
from seglab.views.explain import histories
from seglab.views.model_words import ANY, MINUS, NO_PACKET, segment_data
from seglab.views.page import paragraph, tag
from seglab.views.words import figure

SAMPLED_FLOWS = 10_000
FEW_CLASSES = 12  # with more, each gets two rows and not three


def section(outcome: Outcome) -> Markup:
    flows = len(outcome.verdicts)
    counted = f"a sample of {SAMPLED_FLOWS:,} flows" if flows > SAMPLED_FLOWS else "these flows"
    by = "" if outcome.summary["accuracy"] is not None else ", taking the switch's verdict as each flow's class"
    head = ("class", "3 packets back", "2 back", "1 back", "newest", "at packet", "weight", "its flows", "other flows")
    return page.section(
        "Each class's strongest Key Segments",
        paragraph(
            f"A segment is a range of lengths in bytes for each of the last four packets: + from the side that began "
            f"the flow, {MINUS} towards it. The strongest have the most weight times flows matched, in {counted}{by}. "
            "The last columns give the share of flows in which the segment matched."
        ),
        page.table(head, _rows(outcome), name="segments"),
    )


def _rows(outcome: Outcome) -> Iterator[list[object]]:
    model, flows = outcome.scored.model, len(outcome.verdicts)
    tables = [table for table in (model.segments, model.runs) if table is not None]
    labels, weights = (np.concatenate([getattr(table, name) for table in tables]) for name in ("label", "weight"))
    rows = np.random.default_rng(0).choice(flows, min(flows, SAMPLED_FLOWS), replace=False)
    groups = (outcome.verdicts["predicted"] if outcome.summary["accuracy"] is None else outcome.scored.labels)[rows]
    rows, groups = rows[groups != NONE], groups[groups != NONE]

    # A segment counts once for a flow, however often it matches.
    entries = np.sort(histories(model, outcome.recording.plan, rows).entry, axis=1)
    flow, packet = np.nonzero((entries != NO_ENTRY) & (np.diff(entries, axis=1, prepend=NO_ENTRY) != 0))
    matched = entries[flow, packet]
    own = np.bincount(matched[labels[matched] == groups[flow]], minlength=len(labels))
    others = np.bincount(matched, minlength=len(labels)) - own
    ranked = np.lexsort((-weights, -own * weights))
    ranked = ranked[weights[ranked] != BACKUP_WEIGHT]
    for label, name in enumerate(model.classes):
        strongest = ranked[labels[ranked] == label][: 3 if len(model.classes) <= FEW_CLASSES else 2]
        members = int((groups == label).sum())
        if not len(strongest):
            yield [name, *[""] * 3, "no segment", *[""] * 4]
        for entry in strongest:
            segment = segment_data(model, entry)
            yield [
                name if entry == strongest[0] else "",
                *(
                    tag("span", cell, class_="cell any" if cell in (ANY, NO_PACKET) else "cell")
                    for cell in segment["cells"]
                ),
                segment["at"],
                segment["weight"],
                figure(own[entry] / members if members else None, ".0%"),
                figure(others[entry] / (len(rows) - members) if len(rows) > members else None, ".1%"),
            ]
