"""Breathing rate from an ECG.

Each breath turns the heart a little against the electrodes, so the QRS complex changes with it. The main way
in which normal beats differ is found by principal components, and its rhythm by Lomb's periodogram, which
needs no beat filled in. The beat intervals are not used: they also swing with blood pressure, six times a
minute, whatever the breath does.
"""

import math

import numpy as np
from scipy import ndimage, signal

from engagekit.analysis.features.basics import Features, upper_median
from engagekit.analysis.features.beat_shapes import Matches
from engagekit.analysis.features.normal_beats import Rhythm
from engagekit.core.streams import Floats

_RATES_PER_MIN = np.arange(4, 40, 0.25)
_NEAR_PER_MIN = 1.5
_LEAST_CLARITY = 0.4
_FEWEST_BEATS = 25  # fewer show a rhythm by chance
_LEAST_NORMAL = 0.75  # of the beats: premature ones come in a rhythm of their own
_DRIFT_S = 3.0
_OUTLIER = 2.0  # times the median change
_LEAST_CHANGE = 0.01  # of the beat's size; sampling alone makes smaller ones


def _main_change(times_s: Floats, residuals: Floats) -> Floats:
    """For each beat, the first principal component of its difference from the beats around it."""
    drift = ndimage.gaussian_filter1d(residuals, _DRIFT_S / upper_median(np.diff(times_s)), axis=0)
    changes = residuals - drift
    sizes = np.linalg.norm(changes, axis=1, keepdims=True)
    changes *= np.fmin(1, _OUTLIER * upper_median(sizes) / sizes)
    components, scales, _ = np.linalg.svd(changes, full_matrices=False)
    return np.asarray(components[:, 0] * scales[0])


def breathing(rhythm: Rhythm, beats: Matches, rate_hz: float) -> Features:
    """``breathing_clarity`` is the share of the periodogram that lies near the rate found."""
    intervals, _, normal = rhythm
    used = np.flatnonzero(np.append(normal, False) | np.append(False, normal))
    if len(used) < max(_FEWEST_BEATS, _LEAST_NORMAL * len(beats.positions)):
        return {"breaths_per_min": math.nan, "breathing_clarity": math.nan}
    times_s = beats.positions[used] / rate_hz
    change = _main_change(times_s, beats.residuals[used])
    if change.std() < _LEAST_CHANGE:
        return {"breaths_per_min": math.nan, "breathing_clarity": 0.0}

    rates = _RATES_PER_MIN[
        60_000 / upper_median(intervals.ms[normal]) > 2 * _RATES_PER_MIN
    ]  # two beats a breath
    power = signal.lombscargle(times_s, change - change.mean(), 2 * np.pi * rates / 60)
    near = np.abs(rates[:, None] - rates) <= _NEAR_PER_MIN
    peak = near[(near @ power).argmax()]
    clarity = power[peak].sum() / power.sum()
    found = np.average(rates[peak], weights=power[peak]) if clarity >= _LEAST_CLARITY else math.nan
    return {"breaths_per_min": found, "breathing_clarity": clarity}
