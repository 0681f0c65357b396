"""`dashboard=true`: serves the page while the lab replays, until Finish or Ctrl-C."""

import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from markupsafe import Markup

from seglab.dashboard.controls import Controls
from seglab.dashboard.director import Director
from seglab.dashboard.monitor import Monitor
from seglab.dashboard.server import Server
from seglab.ending import interrupt
from seglab.results.outcome import Outcome, Scored
from seglab.session.lab import Lab
from seglab.session.startup import Setup
from seglab.views import page

ASSETS = Path(__file__).with_name("assets")
SCRIPTS = [*page.DRAWING, *(ASSETS / f"{name}.js" for name in ("lab", "controls", "panels", "verdicts", "dashboard"))]
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
ECHO_SECONDS = 1  # a signal to the process group comes again from each launcher that passes it on


def run_dashboard(listener: socket.socket, lab: Lab, scored: Scored, options: Setup) -> tuple[Outcome, Outcome | None]:
    """The outcome to publish, and the class-blind one beside it where both routings ran."""
    monitor, controls = Monitor(lab, scored), Controls(lab.topology)
    director = Director(lab, scored, options, monitor, controls)
    body = Markup((ASSETS / "body.html").read_text(encoding="utf-8"))
    text = page.page("Dashboard", body, [ASSETS / "dashboard.css"], SCRIPTS, None)
    with (
        Server(listener, text, page.security_policy(SCRIPTS), monitor, controls) as server,
        _on_signal(director.finish),
    ):
        print(
            f"Dashboard: {server.link}\nFinish on the page, or Ctrl-C here, ends the lab and writes its results.",
            flush=True,
        )
        return director.run().outcomes()


@contextmanager
def _on_signal(finish: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C calls `finish`, and a later one interrupts as usual."""
    echoes_until = 0.0

    def handle(*_: object) -> None:
        nonlocal echoes_until
        if not echoes_until:
            echoes_until = time.monotonic() + ECHO_SECONDS
            finish()
        elif time.monotonic() > echoes_until:
            interrupt()

    usual = {number: signal.signal(number, handle) for number in ENDING_SIGNALS}
    # Another thread takes the signal. The tc that this one starts inherits the mask, and so outlives a Ctrl-C.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    try:
        yield
    finally:
        time.sleep(max(0, echoes_until - time.monotonic()))
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in usual.items():
            signal.signal(number, handler)
