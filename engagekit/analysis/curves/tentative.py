"""The stretch of a stimulus that looks hardest, for a group too small for anything to stand out.

Some stretch always looks hardest, so this is no finding, and it never has a p.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from engagekit.analysis.curves.moments import commonest_stimulus, rise_text, rises_at
from engagekit.analysis.curves.pooling import by_person
from engagekit.analysis.curves.ranks import z_of_points
from engagekit.analysis.curves.values import EVERYONE, Curve, HardMoment
from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats


def hardest_looking(curves: Sequence[Curve], harder: Mapping[str, int]) -> HardMoment | None:
    """Of one timeline's curves for everyone: where their ranks add up highest, down to half of that."""
    borders = np.unique(np.concatenate([(curve.starts, curve.ends) for curve in curves], axis=None).round())
    middles = (borders[:-1] + borders[1:]) / 2
    total = np.zeros(len(middles))
    for curve in curves:
        heights = z_of_points(harder[curve.measure.name] * by_person(curve.individuals))
        total += heights @ _holds(curve, middles)
    if not len(total) or total.max() <= 0:
        return None
    peak = int(total.argmax())
    [(first, stop)] = [run for run in runs(total >= total[peak] / 2).tolist() if run[0] <= peak < run[1]]
    inside = middles[first:stop]
    rises = [(curve, rises_at(curve, _holds(curve, inside).sum(1) > 0)) for curve in curves]
    said = "; ".join(rise_text(curve, its) for curve, its in rises if len(its))
    if not said or math.isclose(borders[stop] - borders[first], borders[-1] - borders[0]):
        return None
    return HardMoment(
        *(curves[0].timeline, EVERYONE, EVERYONE, float(borders[first]), float(borders[stop])),
        float(middles[peak]),
        max(len(its) for _, its in rises),
        f"It does not stand out from chance, and is no finding. Against the rest of it: {said}.",
        commonest_stimulus(curves[0]),
        "tentative",
    )


def _holds(curve: Curve, places: Floats) -> Array:
    """(points, places)"""
    return (curve.starts[:, None] <= places) & (places < curve.ends[:, None])
