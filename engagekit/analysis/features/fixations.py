"""Parting gaze into fixations, for a laboratory tracker and for a webcam alike.

A saccade is looked for in two ways, each against the noise of the window itself:

1. as a quick step, far larger than the usual one. That finds nearly all in precise data;
2. between those, as a lasting shift of the mean position, which averaging brings out of a webcam's noise.
   The shift must be abrupt, so that following something that moves stays one fixation.

Boundary k lies between samples k and k + 1. The constants were chosen on the tuning half of the viewers in
``benchmarks/bench_gaze.py``.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from engagekit.analysis.features.basics import length, spread, upper_median
from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats

SHORTEST_FIXATION_S = 0.1
_LOWEST_RATE_HZ = 14.0  # slower than a webcam in dim light, most fixations have a sample or two
_LONGEST_DROPOUT_S = 0.05  # the eyes cannot have closed for less, so the fixation goes on
_QUICK_S, _QUICK_TO_USUAL, _SMALLEST_QUICK_DEGREES = 0.008, 4.0, 0.4
_REPEATED_DEGREES = 1e-4
_SHIFT_S, _SHIFT_TO_NOISE, _SMALLEST_SHIFT_DEGREES = 0.2, 2.7, 0.75
_ABRUPT_S, _ABRUPT_SHARE = 0.05, 0.7
"""This share of a shift must show between the means of so long on each side."""
_MOST_NOISE_DEGREES = 0.95
"""As measured at 30 Hz, where the eyes' own drift and pursuit add up to 0.4 degrees to a tracker's 0.5."""
_MOST_NOISE_TO_SPREAD = 0.1
"""Gaze that ranges widely beside its noise may only have more pixels to a degree than is supposed."""
_MEDIAN_LENGTH = math.sqrt(2 * math.log(2))  # of a vector whose two parts are noise with an SD of 1


@dataclass(frozen=True, slots=True, eq=False)
class Fixations:
    durations_s: Floats
    saccade_degrees: Floats
    """From the middle of each fixation to that of the next, unless the eyes were lost between them."""
    samples: Array
    """(n, 2): the first sample of each, and the one after its last."""


def find_fixations(degrees: Floats, rate_hz: float) -> Fixations | None:
    """From (2, T) gaze with NaN where it was lost. None if it is too noisy, too slow or too short to tell."""
    if rate_hz < _LOWEST_RATE_HZ or np.isfinite(degrees[0]).sum() < rate_hz:
        return None
    gaze = _without_dropouts(degrees, rate_hz)
    lost = np.isnan(np.diff(gaze[0]))
    breaks = lost | _quick_steps(gaze, rate_hz)

    reach = max(1, round(_ABRUPT_S * rate_hz))
    abrupt = _steps(gaze, reach)
    calm = ~ndimage.maximum_filter1d(breaks, 2 * reach - 1)
    noise = upper_median(abrupt[calm]) * math.sqrt(reach / 2)  # as the median length in one sample
    at_30_hz = noise / _MEDIAN_LENGTH * math.sqrt(30 / rate_hz)
    if not at_30_hz <= max(_MOST_NOISE_DEGREES, _MOST_NOISE_TO_SPREAD * spread(gaze)):
        return None

    sums = np.pad(np.nancumsum(gaze, axis=1), ((0, 0), (1, 0)))
    while (shifts := _lasting_shifts(sums, breaks, abrupt, noise, rate_hz)).any():
        breaks |= shifts
    starts, lasts = runs(~breaks).T
    long_enough = lasts + 1 - starts >= round(SHORTEST_FIXATION_S * rate_hz)
    starts, stops = starts[long_enough], lasts[long_enough] + 1
    middles = (sums[:, stops] - sums[:, starts]) / (stops - starts)
    unbroken = np.diff(np.cumsum(lost)[starts]) == 0
    saccades = length(np.diff(middles))[unbroken]
    return Fixations((stops - starts) / rate_hz, saccades, np.column_stack([starts, stops]))


def _without_dropouts(gaze: Floats, rate_hz: float) -> Floats:
    seen = np.flatnonzero(np.isfinite(gaze[0]))
    missing = np.diff(seen) - 1
    filled = gaze.copy()
    for at in np.flatnonzero((missing > 0) & (missing < _LONGEST_DROPOUT_S * rate_hz)):
        before, after = seen[at : at + 2]
        filled[:, before : after + 1] = np.linspace(gaze[:, before], gaze[:, after], missing[at] + 2).T
    return filled


def _steps(gaze: Floats, reach: int) -> Floats:
    """At each boundary, the distance between the means of ``reach`` samples on its two sides."""
    means = np.array([np.convolve(axis, np.full(reach, 1 / reach), "valid") for axis in gaze])
    return np.pad(length(means[:, reach:] - means[:, :-reach]), reach - 1, constant_values=math.nan)


def _quick_steps(gaze: Floats, rate_hz: float) -> Array:
    steps = _steps(gaze, max(1, round(_QUICK_S * rate_hz)))
    # A program that asks more often than the camera answers repeats its samples.
    quick = steps > _QUICK_TO_USUAL * upper_median(steps[steps > _REPEATED_DEGREES])
    stretches = runs(quick)
    travelled = length(gaze[:, stretches[:, 1]] - gaze[:, stretches[:, 0]])
    for start, stop in stretches[travelled < _SMALLEST_QUICK_DEGREES].tolist():
        quick[start:stop] = False
    return np.asarray(quick)


def _lasting_shifts(sums: Floats, breaks: Array, abrupt: Floats, noise: float, rate_hz: float) -> Array:
    """The clearest new boundaries that leave a whole fixation on each side. No mean spans a break."""
    count, reach = len(breaks) + 1, round(_SHIFT_S * rate_hz)
    at = np.arange(1, count)  # the sample after each boundary
    starts = np.maximum(np.maximum.accumulate(np.where(breaks, at, 0)), at - reach)
    stops = np.minimum(np.minimum.accumulate(np.where(breaks, at, count)[::-1])[::-1], at + reach)
    before, after = at - starts, stops - at
    shift = length((sums[:, stops] - sums[:, at]) / after - (sums[:, at] - sums[:, starts]) / before)
    possible = np.minimum(before, after) >= max(2, round(SHORTEST_FIXATION_S * rate_hz))
    possible &= (shift > _SMALLEST_SHIFT_DEGREES) & (abrupt >= _ABRUPT_SHARE * shift)
    clarity = np.where(possible, shift * np.sqrt(before * after / (before + after)), 0)
    clearest = clarity == ndimage.maximum_filter1d(clarity, 2 * reach + 1)
    return np.asarray(clearest & (clarity > _SHIFT_TO_NOISE * noise))
