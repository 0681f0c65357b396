"""The keys of one more replay in a lab that is already up."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from seglab import keys
from seglab.errors import BadInput
from seglab.results.settings import ResultSettings
from seglab.session.settings import ExperimentSettings
from seglab.traces.reading import Reading

_FIXED_AT_START = ("online", "drift", "replay")


@dataclass(frozen=True, kw_only=True)
class ReplayKeys(Reading, ResultSettings, ExperimentSettings):
    trace: Path | None = keys.key(None, "another trace, of which every flow is replayed", exists=True)


def replay_keys(options: ExperimentSettings, routing: str, words: Sequence[str]) -> ReplayKeys:
    """What `words` leave out is as the lab was started, but for `routing`, which is as the lab is now."""
    given = {"routing": routing}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise BadInput(f"expected key=value, not {word!r}")
        if name.partition(".")[0] in _FIXED_AT_START:
            raise BadInput(f"{name}= can be set only when the lab starts")
        given[name] = value
    typed, names = keys.parse(ReplayKeys, given), {name.partition(".")[0] for name in given} | {"trace"}
    kept = {one.name: getattr(options, one.name) for one in fields(ReplayKeys) if one.name not in names}
    settings = replace(typed, **kept)
    settings.check_results()
    return replace(settings, replay="causal") if settings.replay == "none" else settings
