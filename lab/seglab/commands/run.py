"""Bring up a network, program it, replay a trace through it, and score what arrives."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

from seglab import outputs, tools
from seglab.errors import BadInput
from seglab.keys import key
from seglab.results.settings import ResultSettings
from seglab.session.startup import Setup, bring_up


@dataclass(frozen=True, kw_only=True)
class Options(ResultSettings, Setup):
    dashboard: bool = key(False, "serve a live page on loopback, and replay again and again until it is closed")
    dashboard_port: int = key(8050, "its port; the next free one if that is taken", low=0, high=65_535)
    shell: bool = key(False, "keep the lab up at Mininet's prompt afterwards; with replay=none, at once")
    pcap: bool = key(False, "save what each link carries, in the folder links of out")
    pcap_snap: int = key(128, "the bytes that are saved of each frame", low=54, high=65_535)


def main(options: Options) -> None:
    options.check_results()
    if options.dashboard and options.replay != "causal":
        raise BadInput(f"dashboard=true replays causally, and cannot go with replay={options.replay}")
    if options.expect and options.replay == "none":
        raise BadInput("expect. needs a replay to measure, and cannot go with replay=none")
    if not options.fail and (options.fail_at is not None or options.fail_for):
        raise BadInput("fail_at and fail_for need fail=, which names the link")
    if options.shell:
        tools.require("ping")
    if options.dashboard:
        from seglab.dashboard.listener import listen

        listener = listen(options.dashboard_port)  # now, as a sealed lab has a loopback of its own
    lab, scored = bring_up(options, watch_links=options.dashboard or options.shell)

    with outputs.folder(options.out, "run") as folder, ExitStack() as stack:
        for earlier in folder.glob("links/*.pcap"):  # with overwrite=true
            earlier.unlink()
        if options.pcap:
            from seglab.session.captures import capturing

            stack.enter_context(capturing(lab.network, folder / "links", options.pcap_snap))
        if options.replay != "none":
            from seglab.session.experiment import run_experiment
            from seglab.views.publish import publish

            if options.dashboard:
                from seglab.dashboard.serve import run_dashboard

                outcome, ecmp = run_dashboard(listener, lab, scored, options)
            else:
                outcome, ecmp = run_experiment(lab, scored, options, options.seed, options.teacher)
            publish(folder, outcome, ecmp, options.expect)
        if options.shell:
            from seglab.shell.prompt import run_shell

            run_shell(lab, scored, replace(options, out=None, expect={}))  # those were the first replay's
