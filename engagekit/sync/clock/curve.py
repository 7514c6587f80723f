"""One smooth curve through the lags of several stretches, each at a level of its own.

This is a Whittaker smoother (penalised least squares). The lag's slope is the drift, and the drift's slope
is the *bend*. The curve keeps near the points while its bend stays small and changes slowly. No slope is
taken between two stretches, so their levels are free. But the drift at the end of one is compared with the
drift at the start of the next like any other two, which is how they share what they know of the rate.
"""

from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.banded import solve_banded

# The stiffnesses to choose among. A curve averages about as much as a window of five times its *reach*.
_REACHES_S = np.array([256.0, 110.0, 56.0, 34.0, 20.0, 9.0])
_BEND_LASTS_S = 500.0  # over much longer than this, a bend is not expected to go on
_COST_OF_A_REACH = 3.0  # in deviance: with little evidence, the stiffer curve wins
_OTHER_RATE = 14.0  # in variances: by chance, sharing a rate fits a stretch this much worse once in 1,000
_LEAST_VARIANCE = 1e-10
_BANDS = 6  # a change of bend takes three slopes, which lie on at most six points


class _Sums(NamedTuple):
    """Weighted sums of a few points each: both arrays are (sums, terms)."""

    points: Array
    factors: Floats

    def of(self, values: Floats) -> Floats:
        """For values (..., points), the sums (..., sums)."""
        return np.asarray(np.einsum("ij,...ij->...i", self.factors, values[..., self.points]))

    def differences(self, divisors: Floats) -> "_Sums":
        """Each sum less the one before it, over its divisor."""
        factors = np.hstack([-self.factors[:-1], self.factors[1:]]) / divisors[:, None]
        return _Sums(np.hstack([self.points[:-1], self.points[1:]]), factors)

    def within(self, group: Array) -> "_Sums":
        """Those whose points all belong to one group."""
        kept = group[self.points[:, 0]] == group[self.points[:, -1]]
        return _Sums(self.points[kept], self.factors[kept])


class _Fits(NamedTuple):
    """One for each stiffness."""

    residuals_s: Floats
    misfits: Floats
    """The weighted squares of the residuals, plus the penalty."""
    log_determinants: Floats


def above_curve_s(
    at_s: Floats, lag_s: Floats, weights: Floats, stretch: Array, least_reach_s: float
) -> Floats:
    """How far each lag lies above the curve.

    ``at_s`` rises, and ``stretch`` numbers the stretches from 0, with three or more points in each.

    The stiffness is the likeliest one (by restricted maximum likelihood). The stretches are kept apart while
    it is chosen, so that a change of rate between two does not pass for a restless clock. Then they are
    joined, except for any that fits plainly worse that way: its device really had another rate.
    """
    roughness = _roughness(at_s, stretch)
    stiffnesses = _REACHES_S[least_reach_s <= _REACHES_S] ** 6 / np.median(np.diff(at_s))
    apart = _fit(lag_s, weights, roughness.within(stretch), stiffnesses)
    freedom = len(lag_s) - 2 * (stretch[-1] + 1)
    variances = apart.misfits / freedom + _LEAST_VARIANCE
    deviances = freedom * np.log(variances / stiffnesses) + apart.log_determinants
    best = int(np.argmin(deviances + _COST_OF_A_REACH * np.arange(len(stiffnesses))))
    apart_s: Floats = apart.residuals_s[best]
    if not stretch[-1]:
        return apart_s

    joined_s: Floats = _fit(lag_s, weights, roughness, stiffnesses[[best]]).residuals_s[0]
    differs = np.bincount(stretch, weights * (joined_s**2 - apart_s**2)) > _OTHER_RATE * variances[best]
    if differs.any():
        group = np.append(0, np.cumsum(differs[:-1] | differs[1:]))
        joined_s = _fit(lag_s, weights, roughness.within(group[stretch]), stiffnesses[[best]]).residuals_s[0]
    return joined_s


def _fit(lag_s: Floats, weights: Floats, roughness: _Sums, stiffnesses: Floats) -> _Fits:
    """Solves for the residuals, not the curve: they are small, so no digits are lost."""
    rough = roughness.of(lag_s)
    pulls = np.bincount(roughness.points.ravel(), (roughness.factors * rough[:, None]).ravel())
    matrices = stiffnesses[:, None, None] * _bands(roughness, len(lag_s))
    matrices[:, 0] += weights
    residuals_s, log_determinants = solve_banded(matrices, stiffnesses[:, None] * pulls)
    penalties = stiffnesses * np.sum((rough - roughness.of(residuals_s)) ** 2, axis=1)
    return _Fits(residuals_s, residuals_s**2 @ weights + penalties, log_determinants)


def _roughness(at_s: Floats, stretch: Array) -> _Sums:
    """The bends and their changes, scaled so that the sum of their squares is an integral over time."""
    points = _Sums(np.arange(len(at_s))[:, None], np.ones((len(at_s), 1)))
    drifts = points.differences(np.diff(at_s)).within(stretch)
    steps_s = np.diff(at_s[drifts.points].mean(axis=1))
    bends = drifts.differences(steps_s)
    changes = bends.differences(np.sqrt((steps_s[:-1] + steps_s[1:]) / 2))
    sizes = bends.factors * np.sqrt(steps_s)[:, None] / _BEND_LASTS_S
    # A bend has half as many terms as a change, so each of its terms is written as two halves.
    return _Sums(
        np.vstack([bends.points.repeat(2, axis=1), changes.points]),
        np.vstack([sizes.repeat(2, axis=1) / 2, changes.factors]),
    )


def _bands(sums: _Sums, count: int) -> Floats:
    """The matrix of the sum of their squares, as its diagonal and those below: (_BANDS, count)."""
    # First gather each sum's terms by point, counted from its first.
    firsts = sums.points[:, 0]
    places = (sums.points - firsts[:, None]) * len(firsts) + np.arange(len(firsts))[:, None]
    factors = np.bincount(places.ravel(), sums.factors.ravel(), _BANDS * len(firsts)).reshape(_BANDS, -1)
    columns = firsts + np.arange(_BANDS)[:, None]
    bands = np.empty((_BANDS, count))
    for below in range(_BANDS):
        products = factors[: _BANDS - below] * factors[below:]
        bands[below] = np.bincount(columns[: _BANDS - below].ravel(), products.ravel(), count)[:count]
    return bands
