"""The keys that steer training. This module imports nothing heavy, so that a mistyped key is refused at once."""

from dataclasses import dataclass
from typing import Literal

from seglab.errors import BadInput
from seglab.keys import group, key
from seglab.limits import LAST_POSITION, MAX_TIMER_MS, POLICY_LEAVES, TIMER_MS, WINDOW

Booster = Literal["lightgbm", "xgboost"]


@dataclass(frozen=True, kw_only=True)
class Paper:
    """Table I of the Synecdoche paper, then what the paper leaves open."""

    l_min: int = key(2, "the shortest segment, in packets", low=1, high=WINDOW)
    l_max: int = key(WINDOW, "the longest segment, in packets", low=1, high=WINDOW)
    embedding: int = key(128, "the size of a length's embedding", low=1, high=1024)
    kernel: int = key(3, "the CNN's kernel size", low=1, high=15)
    channels: int = key(128, "the CNN's feature channels", low=1, high=1024)
    t: float = key(0.5, "a packet is salient at t standard deviations above its flow's mean", low=-10, high=10)
    pkt_max: int = key(
        LAST_POSITION, "the packet after which the backup class is final", low=WINDOW, high=LAST_POSITION
    )
    time_max: int = key(TIMER_MS, "the pause in ms after which the backup class is final", low=1, high=MAX_TIMER_MS)
    score: float | None = key(None, "the score S that a segment must exceed; else chosen on validation flows", low=0)
    widen: float | None = key(None, "standard deviations added to each range; else chosen likewise", low=0, high=100)
    eps: float | None = key(None, "DBSCAN's radius in bytes; else chosen likewise", low=0.1, high=1000)
    min_samples: int | None = key(None, "DBSCAN's least cluster; else 0.1% of a class's candidates", low=1, high=1e6)
    epochs: int = key(8, "the most passes of the CNN over the training flows", low=1, high=1000)
    device: Literal["auto", "cpu"] = key("auto", "where the CNN trains; auto takes a GPU where there is one")

    def __post_init__(self) -> None:
        if self.l_min > self.l_max:
            raise BadInput(f"paper.l_min={self.l_min} is more than paper.l_max={self.l_max}")


@dataclass(frozen=True, kw_only=True)
class Settings:
    method: Literal["vote", "paper"] = key("vote", "mined segments that vote, or the paper's CNN and first match")
    table: Literal["tcam", "sram"] = key("tcam", "range entries, or exact ones")
    labels: int | None = key(None, "how many true labels training may read, validation included; else all", low=1)
    teacher: Booster = key("lightgbm", "the model that labels the other flows")
    leaves: int = key(POLICY_LEAVES, "the header tree's most leaves; 1 ignores the header", low=1, high=POLICY_LEAVES)
    holds: bool = key(True, "learn where the header tree overrules the segments; turn off for another network")
    seed: int = key(0, "the same seed gives the same model", low=0, high=2**31 - 1)
    paper: Paper = group(Paper, "paper")


@dataclass(frozen=True, kw_only=True)
class Watch:
    """Online mode."""

    sample: float = key(0.5, "the share of finished flows that get a true label", low=0.001, high=1)
    window: int = key(100, "how many of the latest labelled flows the accuracy is taken over", low=10, high=10_000)
    threshold: float | None = key(
        None, "retrain below this balanced accuracy; else well under the usual", low=0, high=1
    )
