"""Each class's figures, and which classes are taken for which."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from seglab.limits import MAX_CLASSES, SERVICES
from seglab.results.outcome import Outcome
from seglab.results.stamps import NONE
from seglab.traces.table import KEPT_PACKETS
from seglab.views import page
from seglab.views.page import paragraph, tag
from seglab.views.report.marks import service_mark, with_bar
from seglab.views.words import figure

HEAD, DECIDING = ("class", "service", "flows"), "median deciding packet"
MATRIX_CLASSES, ROOMY_COLUMNS = 40, 10
DARK_SHARE = 0.5  # from which a cell needs light figures
Counts = NDArray[np.intp]


def section(outcome: Outcome) -> Markup:
    if outcome.summary["accuracy"] is None:
        found = page.table((*HEAD, DECIDING), _found(outcome), text_columns=2, name="classes")
        return page.section("What the switch found", found)
    labelled = outcome.scored.labels != NONE
    truth, verdicts = outcome.scored.labels[labelled], outcome.verdicts[labelled]
    flows = np.bincount(truth, minlength=len(outcome.scored.classes))
    head = (*HEAD, "recall", "precision", "F1", DECIDING)
    left_out = np.count_nonzero(flows) - MAX_CLASSES
    return page.section(
        "How well each class is recognised",
        paragraph(
            "Recall is the share of a class's flows that the switch named rightly. Precision is how often the switch "
            "was right when it named the class. F1 is high only when both are.",
            f" The {left_out:,} smallest classes are left out." if left_out > 0 else None,
        ),
        page.table(head, _scores(outcome, truth, verdicts, flows), text_columns=2, name="classes"),
        tag("h3", "Confusion matrix"),
        paragraph(
            "A row is a true class, and a column is what the switch said. The diagonal counts the flows that were "
            "right. A darker cell holds more of its row."
        ),
        _matrix(outcome.scored.classes, truth, verdicts["predicted"], flows),
    )


def median_decision(outcome: Outcome) -> int:
    """The packet from which half of the verdicts stood, or 0 if there are none."""
    decided_at = outcome.verdicts["decided_at"]
    return int(_median_packets(np.zeros(len(decided_at), np.intp), decided_at, 1)[0])


def _median_packets(groups: NDArray[np.integer], decided_at: NDArray[np.int8], size: int) -> Counts:
    columns, kept = KEPT_PACKETS + 1, (decided_at > 0) & (groups != NONE)
    counts = np.bincount(groups[kept].astype(np.intp) * columns + decided_at[kept], minlength=size * columns)
    below = counts.reshape(size, columns).cumsum(axis=1)
    return (2 * below >= below[:, -1:]).argmax(axis=1)


def _largest(counts: Counts, most: int) -> Counts:
    """The classes that occur, in their usual order."""
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])


def _places(chosen: Counts, classes: int, other: int, none: int) -> Counts:
    """Indexed by a class or by NONE: its place among the `chosen`."""
    places = np.r_[np.full(classes, other), none]
    places[chosen] = np.arange(len(chosen))
    return places


def _found(outcome: Outcome) -> Iterator[list[object]]:
    model, predicted = outcome.scored.model, outcome.verdicts["predicted"]
    counts = np.bincount(predicted[predicted != NONE], minlength=len(model.classes))
    medians = _median_packets(predicted, outcome.verdicts["decided_at"], len(counts))
    for label in _largest(counts[: len(model.classes)], MAX_CLASSES):
        service = SERVICES[model.services[label]]
        share = with_bar(f"{counts[label]:,}", counts[label] / counts.max(), service)
        yield [model.classes[label], service_mark(service), share, medians[label]]


def _scores(outcome: Outcome, truth: Counts, verdicts: NDArray[np.void], flows: Counts) -> Iterator[list[object]]:
    scored, predicted = outcome.scored, verdicts["predicted"]
    named = np.bincount(predicted[predicted != NONE], minlength=len(flows))
    right = np.bincount(truth[truth == predicted], minlength=len(flows))
    services = np.zeros(len(flows) + 1, np.intp)
    services[scored.labels] = scored.true_services
    listed = _largest(flows, MAX_CLASSES)
    medians = _median_packets(_places(listed, len(flows), NONE, NONE)[truth], verdicts["decided_at"], len(listed))
    for label, median in zip(listed, medians, strict=True):
        recall, service = right[label] / flows[label], SERVICES[services[label]]
        yield [
            scored.classes[label] + ("" if label < len(scored.model.classes) else " (unknown to the model)"),
            service_mark(service),
            f"{flows[label]:,}",
            with_bar(f"{recall:.0%}", recall, service),
            figure(right[label] / named[label] if named[label] else None, ".0%"),
            f"{2 * right[label] / (flows[label] + named[label]):.2f}",
            median or "-",
        ]


def _matrix(classes: list[str], truth: Counts, predicted: NDArray[np.int16], flows: Counts) -> Markup:
    predicted = np.where(predicted < len(classes), predicted, NONE)
    shown = _largest(flows + np.bincount(predicted[predicted != NONE], minlength=len(flows)), MATRIX_CLASSES)
    names = [*(classes[label] for label in shown), "(other classes)", "(nothing arrived)"]
    places, size = _places(shown, len(classes), len(shown), len(shown) + 1), len(names)
    counts = np.bincount(places[truth] * size + places[predicted], minlength=size * size).reshape(size, size)
    columns = [at for at in range(size) if at < len(shown) or counts[:, at].any()]

    roomy = len(columns) <= ROOMY_COLUMNS

    def heading(at: int, scope: str) -> Markup:
        return tag("th", tag("span", names[at], title=names[at]), scope=scope)

    def cell(row: int, column: int) -> Markup:
        if not (count := counts[row, column]):
            return Markup("<td></td>")
        share = count / counts[row].sum()
        # Two of the other classes may be mixed up inside their one cell, so it is not drawn as right.
        kind = "" if row == column == len(shown) else "right" if row == column else "mistaken"
        return tag(
            "td",
            f"{count:,}" if roomy or count < 1_000 else f"{count / 1_000:.0f}k",
            class_=f"{kind} dark" if kind and share >= DARK_SHARE else kind,
            style=f"--share:{0.62 + 0.38 * share if share >= DARK_SHARE else 0.1 + 0.6 * share:.2f}",
            title=f"{count:,} of {names[row]} named {names[column]}",
        )

    head = tag("thead", tag("tr", tag("th"), *(heading(at, "col") for at in columns)))
    rows = (
        tag("tr", heading(row, "row"), *(cell(row, column) for column in columns))
        for row in np.flatnonzero(counts.any(axis=1)).tolist()
    )
    look = "matrix roomy" if roomy else "matrix"
    matrix = tag("table", head, tag("tbody", *rows), id="confusion", class_=look, style=f"--columns:{len(columns)}")
    return tag("div", matrix, class_="wide")
