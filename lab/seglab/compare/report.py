"""The comparison for people: a few lines for the terminal, and report.html."""

from markupsafe import Markup

from seglab import limits
from seglab.compare.figures import draw
from seglab.compare.methods import METHODS
from seglab.compare.study import Figures
from seglab.views.page import document, image, notes, paragraph, section, table

MEASURED_IN = {"p4": "compiled P4", "python": "offline re-implementation"}


def summary(result: Figures) -> list[str]:
    lines = [_subtitle(result)]
    if scored := _scored(result):
        lines.append(f"{'':19}accuracy  macro-F1  measured in")
        lines += [
            f"{title:19}{found['accuracy']:8.3f}{found['macro_f1']:10.3f}  {MEASURED_IN[found['measured_in']]}"
            for title, found in scored.items()
        ]
    if handover := (result["fphtc"] or {}).get("handover"):
        lines.append(
            f"With headers, balanced accuracy of the {result['fphtc']['judged']}: "
            f"header tree {handover['policy']:.3f}, segments {handover['segments']:.3f}, both {handover['both']:.3f}"
        )
    return lines + _refusals(result)


def page(result: Figures) -> str:
    drawn, scored = draw(result), _scored(result)

    def figure(name: str, caption: str) -> Markup | None:
        return image(drawn[name], caption) if name in drawn else None

    sections = {
        "Accuracy": _accuracy(result, scored),
        "Score threshold": [
            figure("thresholds", "A higher threshold keeps only surer segments, and leaves more to the backup tree.")
        ],
        "When flows are decided": [
            figure("packets", "A flow counts as decided from the packet after which its class no longer changed.")
        ],
        "Number of classes": [figure("classes", "Each method is trained again on a random choice of the classes.")],
        "Table sizes": [_table_sizes(result, scored)],
        "Unclean networks": _impairments(scored),
        "More flows than slots": [
            figure(
                "slots",
                f"Copies of the test flows start together and compete for {limits.FLOW_SLOTS:,} slots. None is pinned. "
                "Without headers, a flow that loses its slot gets the commonest class.",
            )
        ],
        "FPHTC: accuracy against labels": [
            figure("labels", "Both trees read as many true labels. FPHTC's teacher chooses them, and labels the rest."),
            *_fphtc(result["fphtc"] or {}),
        ],
        "FPHTC: the cost of labels": [figure("cost", _cost(result)) if "cost" in drawn else None],
    }
    shown = (section(title, *parts) for title, parts in sections.items() if any(parts))
    return document(f"Methods compared on {result['data']}", _subtitle(result), notes(_refusals(result)), *shown)


def _subtitle(result: Figures) -> str:
    flows = result["flows"]
    return (
        f"{len(result['classes'])} classes; {flows['train']:,} training, {flows['validation']:,} validation and "
        f"{flows['test']:,} test flows; seed {result['seed']}"
    )


def _scored(result: Figures) -> dict[str, Figures]:
    return {METHODS[name].title: found for name, found in result["methods"].items() if "refused" not in found}


def _refusals(result: Figures) -> list[str]:
    everything = result["methods"] | {"fphtc": result["fphtc"] or {}}
    return [
        f"{METHODS[name].title} is left out: {why}." for name in everything if (why := everything[name].get("refused"))
    ]


def _accuracy(result: Figures, scored: dict[str, Figures]) -> list[Markup | None]:
    if not scored:
        return []
    rows = (
        [
            title,
            MEASURED_IN[found["measured_in"]],
            *_fixed(found["accuracy"], found["macro_f1"]),
            f"{found['train_cpu_seconds']:.1f}",
        ]
        for title, found in scored.items()
    )
    return [
        table(["Method", "Measured in", "Accuracy", "Macro-F1", "Training, CPU s"], rows, text_columns=2),
        paragraph(
            "The P4 program decides packet by packet, from lengths alone. The re-implementations follow their papers' "
            "descriptions, not their authors' code, and NetBeacon, Brain-on-Switch and Random Forest also see gaps. "
            f"{result['test_flows_seen_in_training']:,} test flows have exactly the lengths of a training flow."
        ),
    ]


def _table_sizes(result: Figures, scored: dict[str, Figures]) -> Markup | None:
    rows = []
    for title, found in scored.items():
        if sizes := found.get("tables"):
            counts = [sizes[name] for name in ("segments", "exact_entries", "backup_leaves", "tcam_rows")]
            a_class = (sizes["segments"] + sizes["exact_entries"]) / len(result["classes"])
            expanded = sizes["exact_entries"] and found.get("chosen", {}).get("segments")
            splits = f"{sizes['exact_entries'] / expanded:.2f}" if expanded else ""
            rows.append([title, *(f"{count:,}" for count in counts), f"{a_class:.1f}", splits])
    head = [
        "Method",
        "Range segments",
        "Exact entries",
        "Backup leaves",
        "TCAM rows",
        "Entries a class",
        "Splits a rule",
    ]
    return table(head, rows) if rows else None


def _impairments(scored: dict[str, Figures]) -> list[Markup | None]:
    tried = {title: found for title, found in scored.items() if "impairments" in found}
    if not tried:
        return []
    cases = next(iter(tried.values()))["impairments"]
    rows = (
        [title, *_fixed(found["macro_f1"], *(case["macro_f1"] for case in found["impairments"]))]
        for title, found in tried.items()
    )
    return [
        table(["Macro-F1", "Clean", *(f"{case['chance']:.0%} {case['kind']}" for case in cases)], rows),
        paragraph("Each packet is lost, repeated, or overtaken by the next with that chance, before the switch."),
    ]


def _fphtc(found: Figures) -> list[Markup]:
    if "curve" not in found:
        return []
    curve, handover = found["curve"], found["handover"]
    series = {"FPHTC": "fphtc", "Packet-only tree": "packet_only"}
    return [
        table(
            ["True labels", *(f"{point['labels']:,}" for point in curve)],
            ([title, *_fixed(*(point[name] for point in curve))] for title, name in series.items()),
        ),
        paragraph(
            f"Balanced accuracy of the {found['judged']} in the compiled P4, as the mean of several draws. With all "
            f"labels, a flow's last packet scores {handover['policy']:.3f} by the header tree alone, "
            f"{handover['segments']:.3f} where the segments always overrule it, and {handover['both']:.3f} with the "
            f"{handover['holds']} holds that training learnt."
        ),
    ]


def _cost(result: Figures) -> str:
    model, best = (result["fphtc"]["cost"][name] for name in ("model", "best_share"))
    return (
        f"The paper's cost model, fitted to the curve above, with a rate of {model['rate']:.2f}. "
        f"Where a label costs {model['label_cost']:g} of error (label_cost=), "
        f"it is best to label {round(best * model['flows']):,} of {model['flows']:,} flows."
    )


def _fixed(*scores: float) -> list[str]:
    return [f"{score:.3f}" for score in scores]
