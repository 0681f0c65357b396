"""Chooses, from the many replays of a dashboard, the ones that are published, and says what they are."""

from dataclasses import dataclass, replace

import numpy as np

from seglab.errors import Failure
from seglab.replay.plan import Plan
from seglab.results.outcome import Outcome
from seglab.traces.arrays import offsets_of
from seglab.views.words import ROUTINGS, counted


@dataclass(frozen=True, kw_only=True)
class Played:
    number: int
    outcome: Outcome
    load: float  # at its start
    cut: frozenset[str]  # the links that were down at its start
    disturbed: bool  # a control changed the load or a link while it ran

    @property
    def sent(self) -> int:
        sent_ns = self.outcome.recording.sent_ns
        return 0 if sent_ns is None else int(np.count_nonzero(sent_ns))

    @property
    def whole(self) -> bool:
        return self.sent == len(self.outcome.recording.stamps)


class Results:
    """The latest pair that can fairly be compared.

    Without one, for each routing: the latest whole, undisturbed replay; else a whole one; else the longest part.
    """

    def __init__(self) -> None:
        self._best: dict[str | None, Played] = {}
        self._fair_pair: dict[str | None, Played] = {}
        self._startup_seconds: float | None = None

    def add(self, played: Played) -> None:
        if self._startup_seconds is None:
            self._startup_seconds = played.outcome.startup_seconds
        rivals = (played, self._best.get(played.outcome.routing, played))
        if played.sent:
            self._best[played.outcome.routing] = max(rivals, key=lambda one: (one.sent, not one.disturbed))
        conditions = {(one.load, one.cut) for one in self._best.values()}
        if len(conditions) == 1 and sum(one.whole and not one.disturbed for one in self._best.values()) == 2:
            self._fair_pair = self._best.copy()

    def outcomes(self) -> tuple[Outcome, Outcome | None]:
        """As `run_experiment` gives them."""
        best = self._fair_pair or self._best
        chosen = [best[routing] for routing in ROUTINGS if routing in best]
        if not chosen:
            raise Failure("the dashboard was finished before a packet was sent, so there are no results")
        notes = [_provenance(played) for played in chosen]
        if len(chosen) > 1 and not self._fair_pair:
            notes.append("The two replays did not run under like conditions, so compare them with care.")
        first, *other = (
            replace(outcome, scored=replace(outcome.scored, notes=[*outcome.scored.notes, *notes]))
            for outcome in (played.outcome if played.whole else sent_part(played.outcome) for played in chosen)
        )
        return replace(first, startup_seconds=self._startup_seconds or 0), next(iter(other), None)


def sent_part(outcome: Outcome) -> Outcome:
    """As if the trace had held only the packets that were sent. The others are not lost."""
    recording, scored, plan = outcome.recording, outcome.scored, outcome.recording.plan
    assert recording.sent_ns is not None and recording.received_ns is not None
    sent = recording.sent_ns > 0
    counts = np.add.reduceat(sent, plan.flows["first"][: plan.scored], dtype=np.int64)
    begun = np.flatnonzero(counts)
    flows = plan.flows[begun]
    flows["first"], flows["count"] = offsets_of(counts[begun])[:-1], counts[begun]
    return replace(
        outcome,
        scored=replace(scored, flows=scored.flows.take(begun), rows=scored.rows[begun]),
        recording=replace(
            recording,
            plan=Plan(flows, len(flows), plan.lengths[sent], plan.gaps_us[sent]),
            stamps=recording.stamps[sent],
            sent_ns=recording.sent_ns[sent],
            received_ns=recording.received_ns[sent],
        ),
    )


def _provenance(played: Played) -> str:
    down = f", with {', '.join(sorted(played.cut))} down" if played.cut else ""
    words = (
        f"The {ROUTINGS[str(played.outcome.routing)]} figures are of the dashboard's replay {played.number}, "
        f"begun at load {played.load:g}{down}."
    )
    if played.disturbed:
        words += " The load or a link was changed while it ran."
    if not played.whole:
        words += (
            f" It was cut short: only the {played.sent:,} sent of its "
            f"{counted(len(played.outcome.recording.stamps), 'packet')} count, and unfinished flows keep the verdict "
            "that they had then."
        )
    return words
