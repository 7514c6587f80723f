"""Finding, timing and judging the heartbeats in an ECG."""

import warnings

import numpy as np

from engagekit.analysis.features.basics import filtered, unbroken
from engagekit.analysis.features.beat_shapes import Matches, highest_near, match_beats
from engagekit.analysis.features.normal_beats import Intervals, both_ends
from engagekit.core.streams import Array, Floats

_LOWEST_RATE_HZ = 60.0  # twice the top of the bands below
_SHORTEST_RUN_S = 3.0
_DETECTION_HZ = (15.0, 30.0)  # the upper band of the QRS complex, where a moving electrode has little power
_SHAPE_HZ = (4.0, 30.0)
_HALF_QRS_S = 0.05
_HALF_SHAPE_S = 0.1
_HALF_WIDE_QRS_S = 0.15

# Heights, as shares of the median beat's.
_FAINTEST_BEAT = 0.25
_QUIET = 0.35  # between two beats, in the detection band
_MISSED_BEAT = 0.7  # between two beats, in the wider band: a broad beat can slip past the detector

_CLEAR_LIKENESS = 0.9
_LEAST_ODD, _MOST_ODD = 0.2, 0.5  # a residual's norm: the first is never odd, the second always
_ODD_IN_QUARTILES = 3.0  # between those two, the window's own lower quartile decides


def _detected(ecg: Floats, rate_hz: float) -> Array:
    from neurokit2 import ecg_findpeaks

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return np.asarray(ecg_findpeaks(ecg, rate_hz, avgwindow=1.5)["ECG_R_Peaks"], dtype=int)
        except IndexError:  # what neurokit2 raises for a signal without a single wave
            return np.array([], dtype=int)


def _beats_of_run(ecg: Floats, rate_hz: float) -> Array:
    """The detector is neurokit2's. The wave is turned upright for it, in case the strap was not."""
    wide = filtered(ecg, rate_hz, _SHAPE_HZ)
    sign = 1 if (wide * wide) @ wide >= 0 else -1  # the tall R waves decide the sign of the sum of cubes
    peaks = _detected(sign * filtered(ecg, rate_hz, _DETECTION_HZ), rate_hz)
    if not len(peaks):
        return peaks
    reach, half = round(_HALF_QRS_S * rate_hz), round(_HALF_SHAPE_S * rate_hz)
    tops, bottoms = (highest_near(side * wide, peaks, reach) for side in (sign, -sign))
    heights = np.abs(wide[tops] - wide[bottoms])
    tall = heights > _FAINTEST_BEAT * np.median(heights)  # in a long pause the detector finds ripples
    return np.asarray(tops[tall & (tops >= half) & (tops < len(ecg) - half)])


def ecg_beats(ecg: Floats, rate_hz: float) -> Array:
    """The sample of each R peak. Gaps are NaN."""
    runs = unbroken(ecg, _SHORTEST_RUN_S * rate_hz) if rate_hz >= _LOWEST_RATE_HZ else []
    return np.array([run.start + peak for run in runs for peak in _beats_of_run(ecg[run], rate_hz)], int)


def _in_band(ecg: Floats, rate_hz: float, band_hz: tuple[float, float]) -> Floats:
    wave = np.zeros(len(ecg))
    for run in unbroken(ecg, _SHORTEST_RUN_S * rate_hz):
        wave[run] = filtered(ecg[run], rate_hz, band_hz)
    return wave


def _height_between(wave: Floats, beats: Array, rate_hz: float) -> Floats:
    """For each interval the wave's height away from its beats, as a share of the median beat's."""
    half = round(_HALF_WIDE_QRS_S * rate_hz)
    size, around = np.abs(wave), np.clip(beats[:, None] + np.arange(-half, half + 1), 0, len(wave) - 1)
    height = np.median(size[around].max(axis=1))
    size[around] = 0
    return np.asarray(np.maximum.reduceat(size, beats)[:-1] / height)


def ecg_intervals(ecg: Floats, beats: Array, rate_hz: float) -> tuple[Intervals, Matches]:
    """The intervals between an ECG's beats, and each beat beside the median one."""
    known, half = np.isfinite(ecg), round(_HALF_SHAPE_S * rate_hz)
    if len(beats) < 2:
        return Intervals.none_in(known, rate_hz), Matches(np.empty(0), np.empty(0), np.empty((0, 0)))
    narrow, wide = _in_band(ecg, rate_hz, _DETECTION_HZ), _in_band(ecg, rate_hz, _SHAPE_HZ)
    matches = match_beats(wide, beats, half, half, half)
    oddness = np.linalg.norm(matches.residuals, axis=1)
    odd = np.clip(_ODD_IN_QUARTILES * np.quantile(oddness, 0.25), _LEAST_ODD, _MOST_ODD)
    # Something of another shape is a beat if the signal is quiet around it, and otherwise may be noise.
    clear = both_ends(matches.likeness > _CLEAR_LIKENESS) | (_height_between(narrow, beats, rate_hz) < _QUIET)
    clear &= _height_between(wide, beats, rate_hz) < _MISSED_BEAT
    return Intervals.between(matches.positions, known, rate_hz, clear, both_ends(oddness < odd)), matches
