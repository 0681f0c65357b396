"""Run p4c's packet tests (STF) on the built-in switch, and on BMv2 beside it."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seglab import tools
from seglab.console import printable, progress
from seglab.errors import Failure
from seglab.keys import key


@dataclass(frozen=True, kw_only=True)
class Options:
    samples: Path = key(..., "a folder of NAME.p4 and NAME.stf, such as p4c's testdata/p4_16_samples", exists=True)
    switch: Literal["auto", "builtin", "bmv2"] = key("auto", "auto runs both, where BMv2 is installed")
    bmv2: Path | None = key(None, "the folder where BMv2 is installed", exists=True)


def main(options: Options) -> None:
    from seglab.switches.stf import samples

    scripts = samples.find(options.samples)
    tools.require("p4c-bm2-ss")
    runners = {}
    if options.switch != "bmv2":
        runners["builtin"] = samples.on_builtin
    if options.switch == "bmv2" or options.bmv2 or (options.switch == "auto" and tools.find("simple_switch")):
        tools.require("simple_switch", options.bmv2)
        runners["bmv2"] = lambda script, program: samples.on_bmv2(script, program, options.bmv2)

    verdicts: dict[str, Counter[str]] = {switch: Counter() for switch in runners}
    with progress("STF tests", len(scripts)) as advance:
        for done, script in enumerate(scripts):
            advance(done)
            try:
                program = samples.compiled(script)
            except Failure as failure:
                print(printable(f"{script.stem}: left out: {failure}"), flush=True)
                continue
            for switch, run in runners.items():
                verdict, detail = run(script, program)
                verdicts[switch][verdict] += 1
                if verdict != "pass":
                    print(printable(f"{script.stem} on {switch}: {verdict}: {detail}"), flush=True)

    for switch, counts in verdicts.items():
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in ("pass", "refused", "wrong", "error"))
        print(f"{switch}: {counts.total()} tests: {tally}")
    overall = sum(verdicts.values(), Counter())
    if not overall:
        raise Failure("p4c-bm2-ss compiled none of the programs")
    if failed := overall["wrong"] + overall["error"]:
        raise Failure(f"{failed} of {overall.total()} runs failed")
