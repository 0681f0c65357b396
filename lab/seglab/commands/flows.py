"""Turn captures into a flow table."""

from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from seglab import outputs
from seglab.console import printable
from seglab.errors import BadInput
from seglab.keys import key
from seglab.traces.reading import Reading

SUFFIXES = (".parquet", ".csv")


@dataclass(frozen=True, kw_only=True)
class Options(Reading):
    data: Path = key(..., "a capture, a folder of captures, or a flow table to convert", exists=True)
    out: Path | None = key(None, "NAME.parquet or NAME.csv; by default in a new folder under results/")
    overwrite: bool = key(False, "replace an out that exists")


def main(options: Options) -> None:
    if options.out and options.out.suffix.lower() not in SUFFIXES:
        raise BadInput(f"out must end in {' or '.join(SUFFIXES)}, and {options.out} does not")
    outputs.check_free(options.out, options.overwrite)
    from seglab.traces.read import stream_flows
    from seglab.traces.summary import Summary
    from seglab.traces.tables import write_flows

    summary = Summary()
    batches = stream_flows(options.data, options, summary)
    first = next(batches)  # most bad input shows here, before a folder is made for nothing
    with ExitStack() as stack:
        out = options.out or stack.enter_context(outputs.folder(None, "flows")) / "flows.parquet"
        write_flows(chain([first], batches), stack.enter_context(outputs.file(out)))
    print(printable("\n".join([*summary.lines(), f"Wrote {out}"])))
