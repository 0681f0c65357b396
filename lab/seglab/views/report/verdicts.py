"""A sample of flows, each with the story of its verdict."""

from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from seglab.limits import LAST_POSITION
from seglab.results.outcome import Outcome
from seglab.results.stamps import DECIDERS, NONE
from seglab.views import page
from seglab.views.explain import explain, model_data
from seglab.views.page import paragraph, tag

RIGHT, WRONG, DISTURBED = 50, 40, 10
CANDIDATES = 20_000
TELLING_PACKET = 10  # a verdict that falls near here has a story before it and after it


def section(outcome: Outcome) -> Markup:
    rule = (
        "The first segment that matches decides."
        if outcome.scored.model.method == "paper"
        else "The flow holds one class and a weight. A match for that class adds to the weight. A match for another "
        f"subtracts, or takes over if it weighs more. The verdict is final at packet {LAST_POSITION}."
    )
    return page.section(
        "Why a flow got its verdict",
        paragraph(
            "The header tree gives the first packet a class from its addresses and ports. Then a window slides over "
            f"the last four packet lengths, and the switch looks it up among the Key Segments. {rule} ",
            tag("span", "The sample has flows of each class, and more than its share of mistakes.", class_="on-screen"),
        ),
        tag("noscript", paragraph("This figure needs JavaScript.")),
        tag("div", id="browser", class_="browser"),
        tag("div", id="explainer"),
    )


def data(outcome: Outcome) -> dict[str, Any]:
    flows = explain(outcome.scored, outcome.recording, _sample(outcome), _retrained_ns(outcome))
    return {"model": model_data(outcome.scored.model), "flows": flows}


def _retrained_ns(outcome: Outcome) -> float:
    """The last moment at which the first header tree was surely in place."""
    sent, events = outcome.recording.sent_ns, outcome.events
    retrained = next((event for event in events if event.kind == "retrained"), None)
    if retrained is None or sent is None:
        return np.inf
    checks = [
        one.seconds for one in events if one.kind == "watched" and one.detail["flows"] < retrained.detail["flows"]
    ]
    return sent[sent > 0].min() + 1e9 * max(checks, default=0)


def _sample(outcome: Outcome) -> NDArray[np.intp]:
    """The first is the one that a printed report shows: a long flow that segments got right."""
    verdicts, labels = outcome.verdicts, outcome.scored.labels
    groups = np.where(labels == NONE, verdicts["predicted"], labels)
    wrong = groups != verdicts["predicted"]
    kinds = ((~wrong, RIGHT), (wrong, WRONG), (verdicts["collided"] | verdicts["reordered"], DISTURBED))
    rows = np.unique(np.concatenate([_by_turns(np.flatnonzero(mask), groups)[:count] for mask, count in kinds]))
    plain = ~wrong & ~verdicts["collided"] & (verdicts["decided_by"] == DECIDERS.index("segment"))
    packets = np.minimum(outcome.recording.plan.flows["count"][: len(verdicts)], LAST_POSITION).astype(np.intp)
    first = np.where(plain, 100 + 2 * packets - np.abs(verdicts["decided_at"] - TELLING_PACKET), 0).argmax()
    return np.r_[first, rows[rows != first]]


def _by_turns(rows: NDArray[np.intp], groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Shuffled, with the classes taking turns."""
    rows = np.random.default_rng(0).choice(rows, min(len(rows), CANDIDATES), replace=False)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    turns = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
    return rows[np.argsort(turns, kind="stable")]
