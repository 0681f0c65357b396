"""The keys of a lab and of a replay. This module imports nothing heavy, so that a mistyped key is refused at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from seglab.keys import group, key
from seglab.learn.settings import Watch
from seglab.limits import MAX_TIMER_MS, PIN_IDLE_SECONDS


@dataclass(frozen=True, kw_only=True)
class ProgramSettings:
    p4: Path | None = key(None, "a changed copy of the p4 folder, or its top file", exists=True)
    services: Path | None = key(None, "a YAML file: each class's service, and each service's treatment", exists=True)
    timer: int | None = key(
        None, "ms of silence after which a slot may be taken; else the model's", low=1, high=MAX_TIMER_MS
    )


@dataclass(frozen=True, kw_only=True)
class SwitchSettings(ProgramSettings):
    switch: Literal["auto", "bmv2", "builtin"] = key(
        "auto", "which switch runs the P4; auto is BMv2 for a live lab where it is installed, and else the built-in one"
    )
    bmv2: Path | None = key(None, "where BMv2 is installed; sudo drops PATH", exists=True)


@dataclass(frozen=True, kw_only=True)
class LabSettings(SwitchSettings):
    topo: str = key("leafspine", "leafspine, fattree, single, linear, wan, or a file: .py, .graphml or p4app.json")
    sizes: dict[str, str] = group(dict, "topo", "the topology's own keys, as in topo.leaves=4 or topo.mbps=50")
    pins: bool = key(True, "let the controller pin final verdicts, which frees their slots")
    pin_idle: float = key(PIN_IDLE_SECONDS, "seconds between the checks that remove silent pins", low=1, high=86_400)


@dataclass(frozen=True, kw_only=True)
class ReplaySettings:
    pace: Literal["trace", "max"] = key(
        "trace", "recorded gaps, fitted into duration; or as fast as the network delivers, on unshaped links"
    )
    duration: float | Literal["real"] = key(
        10, "seconds for one replay, or real for the trace's own times", low=0.1, high=86_400
    )
    load: float | None = key(
        None, "bulk traffic on top, as a share of the bottleneck's capacity; 1.2, or 0 at pace=max", low=0, high=10
    )

    @property
    def load_share(self) -> float:
        return self.load if self.load is not None else 0 if self.pace == "max" else 1.2


@dataclass(frozen=True, kw_only=True)
class ExperimentSettings(ReplaySettings):
    routing: Literal["compare", "class", "ecmp"] = key(
        "compare", "class-aware, class-blind with one queue, or one after the other"
    )
    replay: Literal["causal", "tcpreplay", "none"] = key(
        "causal", "a flow's next packet waits for its last; or tcpreplay plays them open-loop; or nothing is played"
    )
    fail: str | None = key(None, "a link that fails during the replay and comes back, as in leaf1-spine1")
    fail_at: float | None = key(None, "seconds into the replay at which it fails; else a quarter of duration", low=0)
    fail_for: float | None = key(None, "seconds until it is back; else a quarter of duration", low=0.01)
    online: bool = key(False, "watch the header tree's accuracy during the replay, and retrain it when that falls")
    watch: Watch = group(Watch, "online")
    drift: bool | None = key(None, "replay the trace again with its servers changed; else only with online")
