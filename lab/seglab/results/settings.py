"""The keys that say where results go, and what they must reach. This module imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path

from seglab import outputs
from seglab.errors import BadInput
from seglab.keys import group, key
from seglab.results.expectations import parse_expectations


@dataclass(frozen=True, kw_only=True)
class ResultSettings:
    out: Path | None = key(None, "the folder for the results; a new one under results/ by default")
    overwrite: bool = key(False, "replace results that are already in out")
    expect: dict[str, str] = group(
        dict, "expect", "a figure of result.json that must be reached, or the exit status is 1: expect.macro_f1=0.9"
    )

    def check_results(self) -> None:
        parse_expectations(self.expect)
        outputs.check_free(self.out, self.overwrite)
        if self.out is not None and self.out.is_file():
            raise BadInput(f"out: {self.out} is a file, and this command writes a folder")
