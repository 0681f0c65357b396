"""Thresholds on the figures of result.json, as in expect.macro_f1=0.9."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from seglab import keys
from seglab.limits import SERVICES

_PERCENTILES = ("p50", "p95", "p99")
AT_LEAST = (
    "flows",
    "accuracy",
    "macro_f1",
    "policy_balanced_accuracy",
    "service_balanced_accuracy",
    "packets.delivered",
    "load.goodput_mbps",
    *(f"services.{service}.goodput_mbps" for service in SERVICES),
)
AT_MOST = (
    "collided",
    "reordered",
    "packets.dropped",
    "seconds.startup",
    "seconds.replay",
    *(f"services.{service}.{figure}" for service in SERVICES for figure in ("loss", "wrong_queue")),
    *(
        f"services.{service}.{figure}.{percentile}"
        for service in SERVICES
        for figure in ("latency_ms", "completion_ms")
        for percentile in _PERCENTILES
    ),
)


class Expectation(NamedTuple):
    figure: str
    bound: float


def parse_expectations(given: Mapping[str, str]) -> list[Expectation]:
    known = [f"expect.{figure}" for figure in (*AT_LEAST, *AT_MOST)]
    for figure in given:
        if f"expect.{figure}" not in known:
            raise keys.unknown("key", f"expect.{figure}", known)
    return [Expectation(figure, keys.convert(f"expect.{figure}", text, float)) for figure, text in given.items()]


def misses(given: Mapping[str, str], result: Mapping[str, Any]) -> Iterator[str]:
    """A score or a rate is a floor. A time, a loss or a count of faults is a ceiling."""
    for figure, bound in parse_expectations(given):
        value: Any = result
        for name in figure.split("."):
            value = (value or {}).get(name)
        value = sum(value.values()) if isinstance(value, dict) else value
        if value is None:
            yield f"{figure} was not measured"
        elif value < bound if figure in AT_LEAST else value > bound:
            side = "at least" if figure in AT_LEAST else "at most"
            yield f"{figure} is {value:.4g}, and {side} {bound:g} was expected"
