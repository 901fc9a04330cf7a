"""The plot of a sweep."""

import itertools
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, PercentFormatter

from fanin.flow import plots
from fanin.flow.sweep.results import Point

_COLOURS = {"ice40": "#d55e00", "ecp5": "#0072b2", "xc7": "#009e73"}
_PANELS = {"luts": ("LUTs", "area_front"), "latency_ns": ("Latency at Fmax, ns", "delay_front")}


def plot(points: Sequence[Point], *, continuous: bool) -> str:
    """As a data URL. There is a panel for delay if any point was routed."""
    scored = [point for point in points if point.score is not None]
    panels = [cost for cost in _PANELS if any(getattr(point, cost) for point in scored)]
    markers = dict(zip(sorted({point.kind for point in scored}), itertools.cycle("os^Dv")))
    with matplotlib.rc_context(plots.STYLE):
        figure = Figure(figsize=(9, 4), layout="constrained")
        row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
        for axes, cost in zip(row, panels, strict=True):
            _panel(axes, [point for point in scored if getattr(point, cost)], cost, markers)
        row[0].set_ylabel("RMS error" if continuous else "Accuracy")
        if not continuous:
            row[0].yaxis.set_major_formatter(PercentFormatter(1))
        handles = [
            Line2D(
                [],
                [],
                color=_COLOURS[family],
                marker=markers[kind],
                ls="",
                label=f"{kind} on {family}",
            )
            for family, kind in sorted({(point.family, point.kind) for point in scored})
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=5)
        return plots.url(figure)


def _panel(axes: Any, points: Sequence[Point], cost: str, markers: dict[str, str]) -> None:
    title, front = _PANELS[cost]
    for family, colour in _COLOURS.items():
        mine = [point for point in points if point.family == family]
        if best := sorted((getattr(p, cost), p.score) for p in mine if getattr(p, front)):
            axes.step(*zip(*best, strict=True), where="post", color=colour, lw=1)
        for point in mine:
            face = colour if getattr(point, front) else "white"
            axes.plot(
                getattr(point, cost), point.score, markers[point.kind], color=colour, mfc=face
            )
    costs = [getattr(point, cost) for point in points]
    if max(costs) > 4 * min(costs):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        plots.plain_log(axes.xaxis)
    axes.set_xlabel(title)
    axes.grid(color="#e4e7eb")
