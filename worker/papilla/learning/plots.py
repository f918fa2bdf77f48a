"""Inline SVG plots of the JSON metrics.

They use no script, style or id, so they pass a strict content security policy and can share a
page. Text and axes take the page's colour. Curves differ by dashes as well as by colour.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle
from typing import Any

from markupsafe import Markup

from papilla.learning.templating import TEMPLATES

# Told apart with any colour vision (after Okabe and Ito), on light and dark pages.
COLOURS = ("#1f7fc4", "#d55e00", "#009e73", "#cc79a7", "#b58900", "#8a8a8a")
DASHES = ("none", "7 3", "2 3", "9 3 2 3", "4 4")
UNIT_TICKS = [(step / 5, f"{step / 5:.1f}") for step in range(6)]
DIAGONAL = [(0.0, 0.0), (1.0, 1.0)]
MOST_TIME_TICKS = 4

Metrics = Mapping[str, Any]
Point = tuple[float, float]


@dataclass(frozen=True)
class Reading:
    """One model version's value of a metric."""

    name: str
    time: datetime
    value: float
    interval: Sequence[float] | None = None


def roc(models: Mapping[str, Metrics]) -> Markup:
    """The ROC curve of each named set of metrics, with a dot at its operating point."""
    series = [
        {
            "name": name,
            "figure": f"AUC {metrics['auc']:.3f}",
            "points": _pairs(metrics["roc"], "false_positive_rate", "sensitivity"),
            "dots": [(1 - metrics["specificity"], metrics["sensitivity"], "Operating point")],
        }
        for name, metrics in models.items()
        if metrics.get("roc")
    ]
    return _chart("ROC curve", "False positive rate", "Sensitivity", series, guide=DIAGONAL)


def precision_recall(models: Mapping[str, Metrics]) -> Markup:
    """Each precision-recall curve, over the first one's prevalence, which chance would reach."""
    drawable = {name: metrics for name, metrics in models.items() if metrics["precision_recall"]}
    series = [
        {
            "name": name,
            "figure": f"AP {metrics['average_precision']:.3f}",
            "points": _pairs(metrics["precision_recall"], "recall", "precision"),
        }
        for name, metrics in drawable.items()
    ]
    chances = [metrics["positives"] / metrics["photographs"] for metrics in drawable.values()]
    guide = [(x, chance) for chance in chances[:1] for x in (0, 1)]
    return _chart("Precision-recall curve", "Sensitivity", "Precision", series, guide=guide)


def calibration(models: Mapping[str, Metrics]) -> Markup:
    """How often the finding was present, against the probability that was given."""
    series = []
    for name, metrics in models.items():
        bins = metrics["calibration"]
        points = _pairs(bins, "predicted", "observed")
        sizes = bins["photographs"]
        dots = [(*point, f"{n:,} photographs") for point, n in zip(points, sizes, strict=True)]
        figure = f"Brier {bins['brier']:.3f}"
        series.append({"name": name, "figure": figure, "points": points, "dots": dots})
    return _chart("Calibration", "Predicted probability", "Share positive", series, guide=DIAGONAL)


def over_time(readings: Sequence[Reading], metric: str = "AUC") -> Markup:
    """A metric between 0 and 1, with its intervals, for versions in order of time."""
    readings = sorted(readings, key=lambda reading: reading.time)
    lowest = min((min(r.interval or [r.value]) for r in readings), default=0)
    floor = next((f for f in (0.95, 0.9, 0.75, 0.5) if f <= lowest), 0)

    def height(value: float) -> float:
        return (value - floor) / (1 - floor)

    # Evenly spaced: versions come in bursts, and would hide each other on a scale of time.
    placed = [((order + 0.5) / len(readings), r) for order, r in enumerate(readings)]
    line = {
        "name": metric,
        "figure": f"latest {readings[-1].value:.3f}" if readings else "",
        "points": [(x, height(r.value)) for x, r in placed],
        "dots": [(x, height(r.value), f"{r.name}: {r.value:.3f}") for x, r in placed],
        "bars": [(x, *map(height, r.interval)) for x, r in placed if r.interval],
    }
    every = max(1, math.ceil(len(placed) / MOST_TIME_TICKS))
    return _chart(
        f"{metric} over time",
        "Versions, by date",
        metric,
        [line] if readings else [],
        width=520,
        x_ticks=[(x, f"{r.time:%Y-%m-%d}") for x, r in placed[::-every]],
        y_ticks=[(y, f"{floor + y * (1 - floor):.2f}") for y, _ in UNIT_TICKS],
    )


def confusion(metrics: Metrics) -> Markup:
    """The counts at the operating point, shaded by their share of the true class."""
    return _render("confusion.svg", **metrics["confusion"])


def explanation(contributions: Mapping[str, float]) -> Markup:
    """Bars of `Model.explain`: what each family adds to the log-odds, largest first."""
    bars = sorted(contributions.items(), key=lambda bar: -abs(bar[1]))
    return _render(
        "explanation.svg", bars=bars, longest=max([1, *map(abs, contributions.values())])
    )


def _pairs(curve: Metrics, x: str, y: str) -> list[Point]:
    return list(zip(curve[x], curve[y], strict=True))


def _chart(title: str, x_label: str, y_label: str, series: list[Any], **layout: Any) -> Markup:
    """Everything in `series` and `layout` is placed in the unit square."""
    looks = zip(series, cycle(COLOURS), cycle(DASHES))
    defaults = {"width": 260, "x_ticks": UNIT_TICKS, "y_ticks": UNIT_TICKS, "guide": []}
    return _render(
        "chart.svg",
        title=title,
        x_label=x_label,
        y_label=y_label,
        series=[line | {"colour": colour, "dashes": dashes} for line, colour, dashes in looks],
        **defaults | layout,
    )


def _render(template: str, **context: Any) -> Markup:
    return Markup(TEMPLATES.get_template(template).render(colours=COLOURS, **context))
