"""What can be compared. This module imports nothing heavy."""

from collections.abc import Collection
from typing import NamedTuple

from seglab import keys


class Method(NamedTuple):
    title: str
    extra: str | None = None  # the optional library that it needs


# These run in the compiled P4.
IN_SWITCH = {
    "vote": Method("Vote (default)"),
    "vote_sram": Method("Vote, SRAM"),
    "paper": Method("Synecdoche", "paper"),
    "paper_sram": Method("Synecdoche, SRAM", "paper"),
    "backup": Method("Backup tree alone"),
}
# These are offline re-implementations.
BASELINES = {
    "netbeacon": Method("NetBeacon"),
    "bos": Method("Brain-on-Switch", "paper"),
    "forest": Method("Random Forest"),
    "fsnet": Method("FS-Net", "paper"),
}
METHODS = IN_SWITCH | BASELINES | {"fphtc": Method("FPHTC", "teacher")}
BY_CLASS_COUNT = ("vote", "paper", "netbeacon", "bos")
ANALYSES = ("classes", "impairments", "slots")


def chosen(what: str, typed: str, known: Collection[str]) -> list[str]:
    """The names in a comma-separated list, in the order of `known`."""
    words = {word.strip().lower() for word in typed.split(",")} - {"", "none"}
    for word in sorted(words - {"all", *known}):
        raise keys.unknown(what, word, known)
    return [name for name in known if name in words or "all" in words]
