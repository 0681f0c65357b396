"""What `run` does with a live lab: a replay for each way of routing, with the scenarios that were asked for."""

from dataclasses import replace

from seglab.console import notice, progress
from seglab.learn.settings import Booster
from seglab.results.outcome import Outcome, Scored
from seglab.session import scenarios
from seglab.session.lab import Lab, Routing
from seglab.session.replaying import Replaying
from seglab.session.settings import ExperimentSettings

STEP_SECONDS = 0.05
TITLES = {"class": "Replaying with class-aware routing", "ecmp": "Replaying with class-blind routing"}


def run_experiment(
    lab: Lab, scored: Scored, settings: ExperimentSettings, seed: int = 0, teacher: Booster = "lightgbm"
) -> tuple[Outcome, Outcome | None]:
    """The outcome, and with routing=compare the class-blind one beside it."""
    if settings.routing != "compare":
        return _replay(lab, scored, settings, settings.routing, seed, teacher), None
    ecmp = _replay(lab, scored, settings, "ecmp", seed, teacher)
    lab.rest(scored.model)
    aware = _replay(lab, scored, settings, "class", seed, teacher)
    return replace(aware, startup_seconds=ecmp.startup_seconds), ecmp


def _replay(
    lab: Lab, scored: Scored, settings: ExperimentSettings, routing: Routing, seed: int, teacher: Booster
) -> Outcome:
    lab.set_routing(routing)
    replaying = Replaying(lab, scored, settings, seed=seed, passive=settings.replay == "tcpreplay")
    steps = scenario_steps(replaying, settings, seed, teacher)
    with progress(TITLES[routing], len(replaying.plan.lengths)) as advance:
        try:
            replaying.start()
            while not replaying.wait(STEP_SECONDS):
                advance(replaying.live.packets_done)
                for step in steps:
                    step()
        finally:
            replaying.live.stop()  # the lab may go on after Ctrl-C, as at the prompt
    outcome = replaying.outcome()
    if settings.fail and not any(event.kind == "link" for event in outcome.events):
        notice(f"The replay ended after {outcome.recording.seconds:.1f} s, before {settings.fail} was to fail.")
    return outcome


def scenario_steps(
    replaying: Replaying, settings: ExperimentSettings, seed: int, teacher: Booster
) -> list[scenarios.Step]:
    """What has to be called, again and again, while the replay runs."""
    steps = [scenarios.load_limit(replaying)] if settings.load_share and settings.pace == "trace" else []
    if settings.replay == "tcpreplay":
        from seglab.session.tcpreplay import tcpreplay

        steps.append(tcpreplay(replaying, settings.pace == "max"))
    if settings.fail:
        quarter = max(replaying.planned_seconds / 4, STEP_SECONDS)
        at = quarter if settings.fail_at is None else settings.fail_at
        steps.append(scenarios.link_failure(replaying, settings.fail, at, settings.fail_for or quarter))
    if settings.online:
        from seglab.learn.online import OnlinePolicy

        online = OnlinePolicy(replaying.scored.model, settings.watch, teacher, seed)
        steps.append(scenarios.online_learning(replaying, online, settings.watch.sample, seed))
    return steps
