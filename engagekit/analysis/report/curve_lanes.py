"""The geometry of a timeline's curves on a page.

It is inline SVG, so that hovering over a point gives its figures. matplotlib would take seconds for a study.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from engagekit.analysis.curves.values import Curve, Findings, Timeline, amount_text, place_text
from engagekit.analysis.report import curve_charts
from engagekit.analysis.report.charts import short_label
from engagekit.analysis.report.page import render
from engagekit.core.arrays import runs
from engagekit.core.streams import Floats

_LEFT, _RIGHT = 56.0, 996.0  # like every length here, in the SVG's own units
_HEADING, _PLOT, _PEOPLE, _GAP = 26, 84, 14, 8
_LANE = _HEADING + _PLOT + _GAP + _PEOPLE + _GAP


class DrawnCurve(NamedTuple):
    """Paths, as SVG writes them."""

    colour: str
    band: str
    line: str
    dots: str
    people: str


class CurveLane(NamedTuple):
    y: int
    title: str
    unit: str
    baseline: str
    ticks: list[tuple[float, str]]
    most_people: int
    curves: list[DrawnCurve]
    hints: list[tuple[float, float, str]]
    """Each with its left edge and width."""


def _x(timeline: Timeline, places: Floats | float) -> Floats:
    return np.asarray(_LEFT + (_RIGHT - _LEFT) * np.clip(np.divide(places, timeline.length), 0, 1)).round(1)


def _points(x: Floats, y: Floats) -> str:
    return "L".join(f"{a:g} {b:g}" for a, b in zip(x.tolist(), y.round(1).tolist(), strict=True))


def _value_ticks(curves: Sequence[Curve]) -> Floats:
    """Round values, from under the lowest that is drawn to over the highest."""
    values = np.concatenate([its for curve in curves for its in (curve.mean, curve.low, curve.high)])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    rough = (high - low if high - low > 1e-9 else 1.0) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = math.floor(low / step + 1e-9)
    return np.arange(first, max(math.ceil(high / step - 1e-9), first + 1) + 1) * step + 0.0


def _drawn(timeline: Timeline, curve: Curve, colour: str, ticks: Floats, most: int) -> DrawnCurve:
    x = _x(timeline, (curve.starts + curve.ends) / 2)
    mean, low, high = (_y(its, ticks) for its in (curve.mean, curve.low, curve.high))
    band = []
    for first, stop in runs(np.isfinite(low)).tolist():
        rows = np.arange(first, stop) if stop - first > 1 else np.array([first, first])
        across = x[rows] + (0 if stop - first > 1 else np.array([-3, 3]))
        band.append(f"M{_points(across, low[rows])}L{_points(across[::-1], high[rows][::-1])}Z")
    known = np.isfinite(mean)
    line = (f"M{_points(x[a:b], mean[a:b])}" for a, b in runs(known).tolist())
    dots = (f"M{a:g} {b:.1f}h0" for a, b in zip(x[known].tolist(), mean[known].tolist(), strict=True))
    counts = _HEADING + _PLOT + _GAP + _PEOPLE * (1 - curve.people / most)
    steps = zip(
        _x(timeline, curve.starts).tolist(), counts.tolist(), _x(timeline, curve.ends).tolist(), strict=True
    )
    people = (f"M{start:g} {y:.1f}H{end:g}" for start, y, end in steps)
    return DrawnCurve(colour, "".join(band), "".join(line), "".join(dots), "".join(people))


def _y(values: Floats, ticks: Floats) -> Floats:
    return np.asarray(_HEADING + _PLOT * (ticks[-1] - values) / (ticks[-1] - ticks[0]))


def _hint(timeline: Timeline, curves: Sequence[Curve], point: int) -> tuple[float, float, str]:
    start, end = float(curves[0].starts[point]), float(curves[0].ends[point])
    lines = [place_text(timeline, start, end)]
    for curve in curves:
        mean, low, high = (float(its[point]) for its in (curve.mean, curve.low, curve.high))
        figures = amount_text(mean, signed=False) if math.isfinite(mean) else "no value"
        if math.isfinite(low):
            figures += f" [{amount_text(low, signed=False)}, {amount_text(high, signed=False)}]"
        lines.append(f"{curve.level or 'Everyone'}: {figures}, n = {curve.people[point]}")
    return *_span(timeline, start, end), "\n".join(lines)


def _span(timeline: Timeline, start: float, end: float) -> tuple[float, float]:
    left, right = _x(timeline, np.array([start, end])).tolist()
    return left, round(right - left, 1)


def _lane(timeline: Timeline, row: int, curves: Sequence[Curve], colours: Mapping[str, str]) -> CurveLane:
    ticks, most = _value_ticks(curves), max(int(curve.people.max()) for curve in curves)
    labels = [f"{tick:.6g}".replace("-", "−") for tick in ticks.tolist()]
    measure = curves[0].measure
    return CurveLane(
        row * _LANE,
        short_label(measure.title),
        measure.unit,
        measure.baseline,
        list(zip(_y(ticks, ticks).round(1).tolist(), labels, strict=True)),
        most,
        [_drawn(timeline, curve, colours[curve.level], ticks, most) for curve in curves],
        [_hint(timeline, curves, point) for point in range(len(curves[0].starts))],
    )


def curve_lanes(findings: Findings, timeline: Timeline, factor: str) -> Markup:
    groups = curve_charts.by_measure(findings, timeline.id, factor)
    colours = curve_charts.level_colours(findings, factor)
    shown = {curve.level for curves in groups for curve in curves}
    return render(
        "curves.html",
        lanes=[_lane(timeline, row, curves, colours) for row, curves in enumerate(groups)],
        moments=[_span(timeline, one.start, one.end) for one in findings.moments_on(timeline.id)],
        moment_colour=curve_charts.MOMENT_COLOUR,
        ticks=[(float(_x(timeline, place)), label) for place, label in curve_charts.place_ticks(timeline)],
        axis=curve_charts.place_title(timeline),
        key={
            f"{factor}: {level}" if factor else "Everyone": its
            for level, its in colours.items()
            if level in shown
        },
        left=_LEFT,
        right=_RIGHT,
        top=_HEADING,
        plot=_PLOT,
        people=(_HEADING + _PLOT + _GAP, _PEOPLE),
        bottom=len(groups) * _LANE,
    )
