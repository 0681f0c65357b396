"""Record a trace like the bundled one, from real programs in a sealed lab."""

import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from seglab import outputs, paths
from seglab.console import printable
from seglab.errors import BadInput, Failure
from seglab.keys import key


@dataclass(frozen=True, kw_only=True)
class Options:
    sessions: int = key(2_500, "how many calls, logins, page visits and transfers to play", low=20, high=10_000)
    seed: int = key(0, "draws the content, the clients' lines and the sessions")
    out: Path = key(outputs.DEFAULT_PARENT / "recorded.parquet", "the flow table to write, as NAME.parquet")
    overwrite: bool = key(False, "replace an out that exists")


def main(options: Options) -> None:
    if options.out.suffix.lower() != ".parquet":
        raise BadInput(f"out must end in .parquet, and {options.out} does not")
    outputs.check_free(options.out, options.overwrite)
    if os.geteuid() != 0:
        raise Failure("record runs real servers, which need root; run it with sudo")
    out = options.out.absolute()
    from seglab.launcher import recorder_programs
    from seglab.network import seal

    programs = paths.cache(recorder_programs.FOLDER).absolute()
    recorder_programs.unpack(programs)
    seal.enter()
    sys.path.insert(0, str(paths.TRACE.parent))  # the recorder lives beside the trace that it made
    from recorder.recording import record
    from seglab.traces.tables import write_flows

    os.chdir(seal.scratch())
    recorder_programs.use(programs)
    flows = record(options.sessions, options.seed)
    with outputs.file(out) as partial:
        write_flows([flows], partial)
    for label, count in sorted(Counter(flows["label"].to_pylist()).items()):
        print(f"{count:7,} {label}")
    print(printable(f"Wrote {len(flows):,} flows to {options.out}"))
