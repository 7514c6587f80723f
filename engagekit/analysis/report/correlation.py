"""A correlation with its 95% interval and two-sided p, where one person gives several of the pairs.

A person's pairs are alike, and Pearson's usual test then finds links that are not there. So the standard
error of Fisher's z comes from leaving out one whole person at a time (a jackknife), and Student's t has one
degree of freedom less than there are people.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engagekit.core.streams import Array

FEWEST = 6
"""With fewer people, or fewer points, no interval or p is given."""
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Correlation:
    """What is not defined is NaN."""

    r: float
    points: int
    people: int
    interval: tuple[float, float] = (math.nan, math.nan)
    p: float = math.nan


def correlate(x: ArrayLike, y: ArrayLike, people: ArrayLike, groups: ArrayLike | None = None) -> Correlation:
    """Pearson's r.

    Args:
        x: The first value of each pair.
        y: The second.
        people: Whose each pair is.
        groups: Correlate the means of these groups of pairs, such as videos. By default the pairs themselves.
    """
    from scipy.stats import t

    x, y, people = np.asarray(x, float), np.asarray(y, float), np.asarray(people)
    point = np.arange(len(x)) if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    r = _of_means(x, y, point)
    others = [people != person for person in np.unique(people)]
    without_each = [_of_means(x[kept], y[kept], point[kept]) for kept in others]
    points, count = len(np.unique(point)), len(others)
    if min(points, count) < FEWEST or not all(abs(each) < 1 - _ROUNDING for each in [r, *without_each]):
        return Correlation(r, points, count)

    jackknife = math.sqrt((count - 1) * np.arctanh(without_each).var())
    # However many people watched them, eight videos are only eight points.
    error = max(jackknife, 1 / math.sqrt(points - 3))
    z, reach = math.atanh(r), t.ppf(0.975, count - 1) * error
    p = float(2 * t.sf(abs(z) / error, count - 1))
    return Correlation(r, points, count, (math.tanh(z - reach), math.tanh(z + reach)), p)


def _of_means(x: Array, y: Array, point: Array) -> float:
    pairs = np.bincount(point)
    x, y = (np.bincount(point, values)[pairs > 0] / pairs[pairs > 0] for values in (x, y))
    varies = len(x) > 2 and min(np.ptp(x), np.ptp(y)) > _ROUNDING
    return float(np.corrcoef(x, y)[0, 1]) if varies else math.nan
