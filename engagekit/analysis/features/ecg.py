"""Finding, timing and judging the heartbeats in an ECG."""

import numpy as np
from scipy import ndimage

from engagekit.analysis.features.basics import filtered, unbroken, upper_median
from engagekit.analysis.features.beat_shapes import Matches, is_whole, match_beats, tall_peaks
from engagekit.analysis.features.normal_beats import Intervals, both_ends
from engagekit.core.streams import Array, Floats

_LOWEST_RATE_HZ = 60.0  # twice the top of the bands below
_SHORTEST_RUN_S = 3.0
_DETECTION_HZ = (15.0, 30.0)  # the upper band of the QRS complex, where a moving electrode has little power
_SHAPE_HZ = (4.0, 30.0)
_QRS_S = 0.1
_FLOOR_S = 1.5
_OVER_FLOOR = 1.5  # a beat's envelope, to the envelope's mean around it
_HALF_SHAPE_S = 0.1
_HALF_WIDE_QRS_S = 0.15

# Heights, as shares of the median beat's.
_FAINTEST_BEAT = 0.2
_QUIET = 0.35  # of the slope between two beats
_MISSED_BEAT = 0.7  # of the wave between two beats: a broad beat can slip past the detector

_CLEAR_LIKENESS = 0.9
_LEAST_ODD, _MOST_ODD = 0.2, 0.5  # a residual's norm: the first is never odd, the second always
_ODD_IN_QUARTILES = 3.0  # between those two, the window's own lower quartile decides


def _in_band(ecg: Floats, rate_hz: float, band_hz: tuple[float, float]) -> Floats:
    """Zero in gaps, and in stretches too short to filter."""
    wave = np.zeros(len(ecg))
    for run in unbroken(ecg, _SHORTEST_RUN_S * rate_hz):
        wave[run] = filtered(ecg[run], rate_hz, band_hz)
    return wave


def ecg_beats(ecg: Floats, rate_hz: float) -> Array:
    """The middle sample of each QRS complex, whichever way up. Gaps are NaN.

    As in Pan and Tompkins's detector, a beat is a peak in the running energy of a band.
    """
    if rate_hz < _LOWEST_RATE_HZ or len(ecg) < _SHORTEST_RUN_S * rate_hz:
        return np.array([], dtype=int)
    energy = _in_band(ecg, rate_hz, _DETECTION_HZ) ** 2
    envelope = np.sqrt(np.abs(ndimage.uniform_filter1d(energy, round(_QRS_S * rate_hz))))
    peaks = tall_peaks(envelope, rate_hz, _FAINTEST_BEAT)
    floor = ndimage.uniform_filter1d(envelope, round(_FLOOR_S * rate_hz))
    peaks = peaks[envelope[peaks] > _OVER_FLOOR * floor[peaks]]
    tall = envelope[peaks] > _FAINTEST_BEAT * upper_median(envelope[peaks])  # a long pause has only ripples
    half = round(_HALF_SHAPE_S * rate_hz)
    return np.asarray(peaks[tall & is_whole(energy > 0, peaks, half, half)])


def _height_between(wave: Floats, beats: Array, rate_hz: float) -> Floats:
    """For each interval the wave's height away from its beats, as a share of the median beat's."""
    half = round(_HALF_WIDE_QRS_S * rate_hz)
    size, around = np.abs(wave), np.clip(beats[:, None] + np.arange(-half, half + 1), 0, len(wave) - 1)
    height = upper_median(size[around].max(axis=1))
    size[around] = 0
    return np.asarray(np.maximum.reduceat(size, beats)[:-1] / height)


def ecg_intervals(ecg: Floats, beats: Array, rate_hz: float) -> tuple[Intervals, Matches]:
    """The intervals between an ECG's beats, and each beat beside the median one."""
    known, half = np.isfinite(ecg), round(_HALF_SHAPE_S * rate_hz)
    if len(beats) < 2:
        return Intervals.none_in(known, rate_hz), Matches(np.empty(0), np.empty(0), np.empty((0, 0)))
    wide = _in_band(ecg, rate_hz, _SHAPE_HZ)
    matches = match_beats(wide, beats, half, half, half)
    oddness = np.linalg.norm(matches.residuals, axis=1)
    odd = np.clip(_ODD_IN_QUARTILES * np.sort(oddness)[len(beats) // 4], _LEAST_ODD, _MOST_ODD)
    # Something of another shape is a beat if the signal is quiet around it, and otherwise may be noise.
    quiet = _height_between(np.diff(wide), beats, rate_hz) < _QUIET
    alike = both_ends(matches.likeness > _CLEAR_LIKENESS)
    clear = (quiet | alike) & (_height_between(wide, beats, rate_hz) < _MISSED_BEAT)
    # Posture and breathing change the shape gradually, so that a beat still matches the one before it.
    changes = np.linalg.norm(np.diff(matches.residuals, axis=0), axis=1)
    well_shaped = both_ends(oddness < odd) | (alike & (changes < odd))
    return Intervals.between(matches.positions, known, rate_hz, clear, well_shaped), matches
