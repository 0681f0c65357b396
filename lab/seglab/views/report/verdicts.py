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
    sent = outcome.recording.sent_ns
    seconds = [event.seconds for event in outcome.events if event.kind == "retrained"]
    # The event is noted once every switch has changed over, and the first may have done so well before.
    return sent[sent > 0].min() + 1e9 * (seconds[0] - 0.5) if seconds and sent is not None else np.inf


def _sample(outcome: Outcome) -> NDArray[np.intp]:
    """The first is the one that a printed report shows: a long flow that segments got right."""
    verdicts, labels = outcome.verdicts, outcome.scored.labels
    groups = np.where(labels == NONE, verdicts["predicted"], labels)
    wrong = groups != verdicts["predicted"]
    kinds = ((~wrong, RIGHT), (wrong, WRONG), (verdicts["collided"] | verdicts["reordered"], DISTURBED))
    rows = np.unique(np.concatenate([_by_turns(np.flatnonzero(mask), groups)[:count] for mask, count in kinds]))
    chosen = verdicts[rows]
    plain = ~wrong[rows] & ~chosen["collided"] & (chosen["decided_by"] == DECIDERS.index("segment"))
    packets = np.minimum(outcome.recording.plan.flows["count"][rows], LAST_POSITION)
    first = np.lexsort((-np.abs(chosen["decided_at"] - 8), packets, plain))[-1]
    return np.r_[rows[first], np.delete(rows, first)]


def _by_turns(rows: NDArray[np.intp], groups: NDArray[np.intp]) -> NDArray[np.intp]:
    """Shuffled, with the classes taking turns."""
    rows = np.random.default_rng(0).choice(rows, min(len(rows), CANDIDATES), replace=False)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    turns = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
    return rows[np.argsort(turns, kind="stable")]
