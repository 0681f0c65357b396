"""Replays the trace again and again, and carries out the page's controls. Only this thread touches the lab."""

import itertools
import time

from seglab.dashboard.controls import Control, Controls
from seglab.dashboard.monitor import TICK_SECONDS, Monitor
from seglab.dashboard.results import Played, Results
from seglab.results.outcome import Scored
from seglab.session.experiment import STEP_SECONDS, scenario_steps
from seglab.session.lab import Lab, Routing
from seglab.session.replaying import Replaying
from seglab.session.startup import Setup

SHORTEST_SECONDS = 2 * TICK_SECONDS  # from one replay's start to the next, so that each is seen


class Director:
    def __init__(self, lab: Lab, scored: Scored, options: Setup, monitor: Monitor, controls: Controls) -> None:
        self._lab, self._scored, self._options, self._monitor, self._controls = lab, scored, options, monitor, controls
        self._asked, self._load = options.routing, options.load_share
        self._failed: set[str] = set()  # by the page, and so for good; fail= mends its own
        self._disturbed = self._finishing = False

    def finish(self) -> None:
        self._finishing = True

    def run(self) -> Results:
        results = Results()
        for number in itertools.count(1):
            results.add(self._play(number))
            if self._finishing:
                break
            self._restore()
        for link in list(self._lab.cut):
            self._lab.set_link(link, up=True)
        return results

    def _play(self, number: int) -> Played:
        """A replay has one routing. A change ends it early, so that no figure mixes the two."""
        lab, options = self._lab, self._options
        lab.set_routing(self._routing(number))
        replaying = Replaying(lab, self._scored, options, seed=options.seed)
        replaying.set_load(self._load)
        steps = scenario_steps(replaying, options, options.seed, options.teacher)
        load, cut, self._disturbed = self._load, frozenset(lab.cut), False
        self._monitor.begin(number, replaying)
        self._monitor.show_controls(self._asked, self._load)
        earliest_end = time.monotonic() + SHORTEST_SECONDS
        replaying.start()
        while not replaying.wait(0) or (time.monotonic() < earliest_end and not self._is_over()):
            control = self._controls.next(STEP_SECONDS)
            if control:
                self._carry_out(control, replaying)
            for step in steps:
                step()
            self._monitor.show_controls(self._asked, self._load)
            if control:
                control.done.set_result(None)
            if self._is_over():
                replaying.live.finish()
            self._monitor.tick(replaying)
        return Played(number=number, outcome=replaying.outcome(), load=load, cut=cut, disturbed=self._disturbed)

    def _routing(self, number: int) -> Routing:
        if self._asked != "compare":
            return self._asked
        return "class" if number > 1 and self._lab.routing == "ecmp" else "ecmp"

    def _is_over(self) -> bool:
        return self._finishing or self._asked not in ("compare", self._lab.routing)

    def _carry_out(self, control: Control, replaying: Replaying) -> None:
        name, value, _ = control
        if name == "finish":
            self.finish()
        elif name == "routing":
            self._asked = value
        elif name == "load":
            if value != self._load:
                self._load, self._disturbed = value, True
                replaying.set_load(value)
                replaying.note("load", share=value)
        else:
            up = name == "mend"
            (self._failed.discard if up else self._failed.add)(value)
            if up == (value in self._lab.cut):
                self._disturbed = True
                replaying.note("link", link=value, up=up)
                self._lab.set_link(value, up)

    def _restore(self) -> None:
        """Undo what fail= and online= did."""
        lab = self._lab
        for link in lab.cut ^ self._failed:
            lab.set_link(link, up=link in lab.cut)
        if lab.controller.desired.model is not self._scored.model:
            lab.controller.set_model(self._scored.model)
