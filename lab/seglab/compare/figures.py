"""The comparison's figures, as SVG. Each is drawn from result.json alone, if that has its data."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from seglab.compare.methods import METHODS
from seglab.compare.study import Figures
from seglab.learn.cost import CostModel

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#7f7f7f"
LOOKS: dict[str, dict[str, Any]] = {
    "vote": {"color": BLUE, "marker": "o"},
    "paper": {"color": VERMILION, "marker": "s"},
    "netbeacon": {"color": GREEN, "marker": "^"},
    "bos": {"color": PURPLE, "marker": "D"},
    "fsnet": {"color": GREY, "marker": "v", "linestyle": "--"},
}
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "lines.markersize": 4,
    "legend.frameon": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
}
SIZE = (8, 3.8)


def draw(result: Figures) -> dict[str, bytes]:
    drawn = {}
    for plot in (thresholds, packets, classes, slots, labels, cost):
        with matplotlib.rc_context(STYLE | {"svg.hashsalt": plot.__name__}):
            figure = Figure(figsize=SIZE, layout="constrained")
            axes = figure.add_subplot()
            plot(axes, result)
            if axes.lines:
                figure.legend(loc="outside upper center", ncols=3 if len(axes.lines) == 3 else 2)
                image = io.BytesIO()
                blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
                figure.savefig(image, format="svg", transparent=True, metadata=blank)
                drawn[plot.__name__] = image.getvalue()
    return drawn


def thresholds(axes: Axes, result: Figures) -> None:
    if not (points := result["methods"].get("paper", {}).get("thresholds")):
        return
    _line(axes, points, "score", "match_rate", "Flows that match a segment", color=GREEN, marker="^")
    _line(axes, points, "score", "segment_accuracy", "Accuracy on those", color=ORANGE, marker="D")
    _line(axes, points, "score", "accuracy", "Accuracy on all flows", **LOOKS["paper"])
    axes.axvline(
        result["methods"]["paper"]["chosen"]["score"], color=GREY, linestyle=":", label="The model's threshold"
    )
    _log_axis(axes, [point["score"] for point in points])
    axes.set(xlabel="Score threshold S", ylim=(0, 1.03))


def packets(axes: Axes, result: Figures) -> None:
    for name in ("vote", "paper"):
        if shares := result["methods"].get(name, {}).get("decided_by_packet"):
            label, colour = f"{METHODS[name].title}: flows decided", LOOKS[name]["color"]
            axes.step(np.arange(1, len(shares) + 1), shares, where="post", label=label, color=colour)
    if points := result["methods"].get("fsnet", {}).get("by_packet"):
        _line(axes, points, "packets", "accuracy", "FS-Net: accuracy", **LOOKS["fsnet"])
    axes.set(xlabel="Packets seen", ylim=(0, 1.03))


def classes(axes: Axes, result: Figures) -> None:
    for name, figures in result["methods"].items():
        if fewer := figures.get("fewer_classes"):
            points = [*fewer, figures | {"classes": len(result["classes"])}]
            _line(axes, points, "classes", "accuracy", METHODS[name].title, **LOOKS[name])
            axes.set(xlabel="Classes", ylabel="Accuracy", xticks=[point["classes"] for point in points])


def slots(axes: Axes, result: Figures) -> None:
    points = []
    for name, figures in result["methods"].items():
        if "slots" in figures:
            points = figures["slots"]
            _line(axes, points, "flows_a_slot", "macro_f1", f"{METHODS[name].title}: macro-F1", **LOOKS[name])
    if points:
        _line(axes, points, "flows_a_slot", "collided", "Flows that collided", color=GREY, linestyle="--")
        _log_axis(axes, [point["flows_a_slot"] for point in points])
        axes.set(xlabel="Concurrent flows for each slot", ylim=(0, 1.03))


def labels(axes: Axes, result: Figures) -> None:
    if not (points := (result["fphtc"] or {}).get("curve")):
        return
    _line(axes, points, "labels", "fphtc", "FPHTC", **LOOKS["vote"])
    _line(axes, points, "labels", "packet_only", "Packet-only tree", **LOOKS["paper"])
    _log_axis(axes, [point["labels"] for point in points])
    axes.set(xlabel="True labels", ylabel="Balanced accuracy, first packet")


def cost(axes: Axes, result: Figures) -> None:
    if not (fitted := (result["fphtc"] or {}).get("cost")):
        return
    model, curve = CostModel(**fitted["model"]), result["fphtc"]["curve"]
    measured = [point["labels"] / model.flows for point in curve]
    shares = np.geomspace(min(measured[0], model.best_share), 1).tolist()
    axes.plot(shares, [model.cost(share) for share in shares], label="Error and labels: C(λ)", color=VERMILION)
    axes.plot(shares, [model.error(share) for share in shares], label="Error, fitted", color=BLUE)
    axes.plot(measured, [1 - point["fphtc"] for point in curve], "o", label="Error, measured", color=BLUE)
    axes.axvline(model.best_share, color=GREY, linestyle=":", label=f"Best λ = {model.best_share:.2g}")
    _log_axis(axes, [10.0**-power for power in range(1 - int(np.log10(shares[0])))])
    axes.set(xlabel="Share of flows that DPI labels, λ", ylim=(0, None))


def _line(axes: Axes, points: list[Figures], x: str, y: str, label: str, **look: Any) -> None:
    axes.plot([point[x] for point in points], np.array([point[y] for point in points], float), label=label, **look)


def _log_axis(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
