"""One comparison of two conditions, person by person."""

from typing import TYPE_CHECKING

import numpy as np

from engagekit.analysis.curves.values import Contrast
from engagekit.analysis.report.charts import COLOURS, RULE, panels, short_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZE_IN = 4.2, 4.0
_SCATTER = 0.1
_GOLDEN = 0.618
"""Steps of this share keep dots of like value apart, however many there are."""


def dot_offsets(values: dict[str, float]) -> dict[str, float]:
    """How far to one side each person's dot stands, from -1 to 1."""
    ranked = sorted(values, key=values.__getitem__)
    return {name: 2 * ((0.5 + rank * _GOLDEN) % 1) - 1 for rank, name in enumerate(ranked)}


def values_by_level(contrast: Contrast) -> dict[str, dict[str, float]]:
    """Of the people who have one, with the level that is subtracted first."""
    return {
        level: {
            name: value for name, value in contrast.by_person.get(level, {}).items() if np.isfinite(value)
        }
        for level in (contrast.other, contrast.level)
    }


def draw_people(contrast: Contrast) -> "Figure":
    """A dot for each person and level, joined where it is the same person, and a bar for each mean."""
    levels = values_by_level(contrast)
    first, second = dots = [
        {name: (number + _SCATTER * aside, values[name]) for name, aside in dot_offsets(values).items()}
        for number, values in enumerate(levels.values())
    ]
    with panels(_SIZE_IN[1]) as (figure, [axes]):
        figure.set_size_inches(*_SIZE_IN)
        for name in sorted(first.keys() & second.keys()) if contrast.paired else ():
            axes.plot(*zip(first[name], second[name], strict=True), color=RULE, linewidth=1, zorder=1)
        for number, places in enumerate(dots):
            if places:
                across, up = np.transpose(list(places.values()))
                axes.scatter(across, up, color=COLOURS[number], edgecolors="white", zorder=2)
                axes.hlines(up.mean(), number - 2 * _SCATTER, number + 2 * _SCATTER, color=COLOURS[number])
        axes.set_xticks([0, 1], [f"{short_label(level)}\nn = {len(its)}" for level, its in levels.items()])
        measure = contrast.measure
        axes.set(
            title=short_label(measure.title), xlabel=contrast.factor, ylabel=measure.unit, xlim=(-0.5, 1.5)
        )
        figure.supxlabel(measure.baseline, size=7, wrap=True)
    return figure
