"""Turn captures into a flow table."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from seglab import outputs
from seglab.console import printable
from seglab.errors import BadInput, Failure
from seglab.keys import key
from seglab.traces.reading import Reading

SUFFIXES = (".parquet", ".csv")
BLAS = "scipy.linalg.cython_blas"


@dataclass(frozen=True, kw_only=True)
class Options(Reading):
    data: Path = key(..., "a capture, a folder of captures, or a flow table to convert", exists=True)
    out: Path | None = key(None, "NAME.parquet or NAME.csv; by default in a new folder under results/")
    overwrite: bool = key(False, "replace an out that exists")


@contextmanager
def _without_scipy() -> Iterator[None]:
    """Numba imports SciPy only to see whether it is there, which takes as long as reading 500 small captures."""
    hidden = BLAS not in sys.modules
    sys.modules.setdefault(BLAS, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if hidden:
            del sys.modules[BLAS]


def main(options: Options) -> None:
    if options.out and options.out.suffix.lower() not in SUFFIXES:
        raise BadInput(f"out must end in {' or '.join(SUFFIXES)}, and {options.out} does not")
    outputs.check_free(options.out, options.overwrite)
    with _without_scipy():
        from seglab.traces.read import stream_flows
        from seglab.traces.summary import Summary
        from seglab.traces.tables import write_flows

        summary = Summary()
        batches = stream_flows(options.data, options, summary)
        first = next(batches)  # most bad input shows here, before a folder is made for nothing
    with ExitStack() as stack:
        out = options.out or stack.enter_context(outputs.folder(None, "flows")) / "flows.parquet"
        try:
            write_flows(chain([first], batches), stack.enter_context(outputs.file(out)))
        except OSError as error:
            raise Failure(f"cannot write {out}: {error}") from error
    print(printable("\n".join([*summary.lines(), f"Wrote {out}"])))
