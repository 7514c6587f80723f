"""Reading values off curves, and putting them into words. Nothing here draws."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from engagekit.analysis.curves.values import (
    EVERYONE,
    Curve,
    Findings,
    HardMoment,
    Measure,
    Timeline,
    amount_text,
    place_text,
)
from engagekit.app.widgets import theme
from engagekit.core.streams import Floats
from engagekit.core.text import people_text

NO_MOMENT = (
    "No stretch is clearly harder than the rest. With few people, even a large difference cannot show."
)
_TOUCHING = 1e-6
_PEOPLE_FOR_RANGE = 4
"""The interval of fewer is so wide that it would flatten the rest, so it may leave the plot."""


def number_text(value: float) -> str:
    return amount_text(value, signed=False) if math.isfinite(value) else "–"


def estimate_text(
    value: float, low: float, high: float, *, most_decimals: int = 4, signed: bool = False, gap: str = " "
) -> str:
    """A value and its interval, if it has one, all to the same decimal."""
    if not math.isfinite(value):
        return "–"
    known = [number for number in (value, low, high) if math.isfinite(number)]
    decimals = min(len(number_text(max(map(abs, known))).partition(".")[2]), most_decimals)
    texts = [f"{number:{'+' if signed else ''}z.{decimals}f}".replace("-", "−") for number in known]
    return f"{texts[0]}{gap}({texts[1]} to {texts[2]})" if len(texts) == 3 else texts[0]


def moment_title(timeline: Timeline, moment: HardMoment) -> str:
    where = place_text(timeline, moment.start, moment.end).capitalize()
    condition = f"{moment.factor}: {moment.level}" if moment.level else ""
    return " · ".join(filter(None, [where, condition, people_text(moment.people)]))


def measure_title(measure: Measure) -> str:
    return f"{measure.title} ({measure.unit})" if measure.unit else measure.title


def level_colours(findings: Findings) -> dict[tuple[str, str], str]:
    """By factor and level, so that a condition has one colour on every screen."""
    levels: dict[str, dict[str, None]] = {EVERYONE: {EVERYONE: None}}
    for curve in findings.curves:
        levels.setdefault(curve.factor, {})[curve.level] = None
    for contrast in findings.contrasts:
        levels.setdefault(contrast.factor, {}).update(dict.fromkeys((contrast.other, contrast.level)))
    return {
        (factor, level): theme.SERIES[number % len(theme.SERIES)]
        for factor, names in levels.items()
        for number, level in enumerate(names)
    }


def point_at(curve: Curve, place: float) -> int | None:
    """Of the points whose stretch holds a place, the one that is centred nearest to it."""
    holding = np.flatnonzero((curve.starts <= place) & (place <= curve.ends))
    if not holding.size:
        return None
    return int(holding[np.argmin(np.abs((curve.starts + curve.ends)[holding] / 2 - place))])


def unbroken_runs(curve: Curve, values: Floats) -> list[list[int]]:
    """The points that a line may join: each has a value, and its stretch touches the one before."""
    runs: list[list[int]] = []
    for point in map(int, np.flatnonzero(np.isfinite(values))):
        if runs and runs[-1][-1] == point - 1 and curve.starts[point] <= curve.ends[point - 1] + _TOUCHING:
            runs[-1].append(point)
        else:
            runs.append([point])
    return runs


def plotted_range(curves: Sequence[Curve], others: Iterable[Floats]) -> tuple[float, float]:
    """Holds every mean, all of ``others``, and the intervals that have enough people behind them."""
    enough = min(_PEOPLE_FOR_RANGE, max(curve.people.max(initial=0) for curve in curves))
    bounds = (bound[curve.people >= enough] for curve in curves for bound in (curve.low, curve.high))
    return padded_range(np.concatenate([*bounds, *(curve.mean for curve in curves), *others]))


def padded_range(values: Floats) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    margin = 0.08 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def round_values(low: float, high: float, most: int) -> list[float]:
    """At most this many, for the marks of an axis."""
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    steps = (factor * power for factor in (1, 2, 5, 10, 20))
    step = next(step for step in steps if math.floor(high / step) - math.ceil(low / step) < most)
    return [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def tick_text(value: float) -> str:
    return f"{value:zg}".replace("-", "−")
