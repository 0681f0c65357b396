"""Things that happen during a replay. Each is called often while the replay runs."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from seglab.console import notice
from seglab.results.stamps import NONE, flow_verdicts
from seglab.session.replaying import Replaying

if TYPE_CHECKING:
    from seglab.learn.online import OnlinePolicy

Step = Callable[[], None]
LABELS_A_CHECK = 5
OVERRUN_SECONDS = 10


def link_failure(replaying: Replaying, link: str, at: float, lasting: float) -> Step:
    """Cuts a link, and mends it again."""
    link = replaying.lab.topology.trunk(link).name
    pending = [(at, False), (at + lasting, True)]

    def step() -> None:
        if pending and replaying.elapsed >= pending[0][0]:
            _, up = pending.pop(0)
            replaying.note("link", link=link, up=up)
            replaying.lab.set_link(link, up)

    return step


def load_limit(replaying: Replaying) -> Step:
    """Each loss holds a flow up for a timeout, so on slow links the load could keep a replay going for minutes."""
    limits = [2 * replaying.planned_seconds + OVERRUN_SECONDS]

    def step() -> None:
        if limits and replaying.elapsed > limits[0]:
            notice(f"Losses have held the replay up for {limits.pop():.0f} s, so the load stops to let it end.")
            replaying.set_load(0)

    return step


def online_learning(replaying: Replaying, online: "OnlinePolicy", sample: float, seed: int) -> Step:
    """FPHTC's loop: finished flows go to the watcher, and its new policies to the switches."""
    flows = replaying.scored.flows
    sampled = np.random.default_rng(seed).random(len(flows)) < sample
    seen = np.zeros(len(flows), np.bool_)

    def step() -> None:
        fresh = np.flatnonzero(replaying.live.finished_flows() & ~seen)
        if sampled[fresh].sum() < LABELS_A_CHECK:
            return
        seen[fresh] = True
        given = flow_verdicts(replaying.live.recording())["policy"].astype(np.int32)
        rows = fresh[given[fresh] != NONE]
        rows = rows[np.argsort(replaying.plan.flows["start_us"][rows], kind="stable")]
        known = len(online.timeline)
        policy = online.observe(flows.take(rows), given[rows], sampled[rows], replaying.elapsed)
        if policy is not None:
            replaying.lab.controller.set_policy(policy)
        for event in online.timeline[known:]:
            replaying.note(event.kind, flows=event.flows, accuracy=event.accuracy, threshold=event.threshold)

    return step
