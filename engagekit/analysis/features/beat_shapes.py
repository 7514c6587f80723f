"""What ECG and PPG share: picking beats, and timing and judging each against the window's median beat."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from engagekit.analysis.features.normal_beats import SHORTEST_MS
from engagekit.core.streams import Array, Floats

_BLOCK_S = 0.5  # three blocks in a row hold a beat
_BLOCKS = 15


class Matches(NamedTuple):
    positions: Floats
    """Where the median beat fits best, in samples and finer than one."""
    likeness: Floats
    """The correlation with the median beat."""
    residuals: Floats
    """(beats, samples): how each differs from the median beat, scaled so that the median beat's norm is 1."""


def _highest_near(wave: Floats, places: Array, reach: int) -> Floats:
    """Where the wave is highest around each place, finer than one sample."""
    around = places[:, None] + np.arange(-reach, reach + 1)
    peaks = around[np.arange(len(places)), wave.take(around, mode="clip").argmax(axis=1)]
    left, top, right = wave.take(peaks + np.array([[-1], [0], [1]]), mode="clip")
    curvature = np.minimum(left - 2 * top + right, -1e-100)  # a flat top must not divide by zero
    return np.asarray(peaks + np.clip(0.5 * (left - right) / curvature, -0.5, 0.5))  # a parabola's top


def tall_peaks(wave: Floats, rate_hz: float, least_share: float) -> Array:
    """The peaks, a beat apart or more, that reach a share of the usual beat's height around them."""
    peaks = signal.find_peaks(wave, distance=SHORTEST_MS / 1000 * rate_hz)[0]
    block = round(_BLOCK_S * rate_hz)
    highest = ndimage.maximum_filter1d(np.maximum.reduceat(wave, np.arange(0, len(wave), block)), 3)
    usual = ndimage.median_filter(highest, _BLOCKS, mode="mirror")
    return np.asarray(peaks[wave[peaks] > least_share * usual[peaks // block].clip(min=0)])


def is_whole(has_wave: Array, beats: Array, before: int, after: int) -> Array:
    """Which beats have these samples around them, clear of gaps and of the window's edges."""
    inside = (beats >= before) & (beats + after < len(has_wave))
    return np.asarray(
        inside & has_wave.take(beats[:, None] + np.arange(-before, after + 1), mode="clip").all(axis=1)
    )


def _median(values: Array) -> Array:
    """Along the first axis, at a fraction of ``np.median``'s overhead."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])


def _median_beat(shapes: Floats, beats: Array) -> Floats:
    """Of the beats that end the longer intervals.

    Premature beats are never among those, even where every other beat is one.
    """
    steps = np.diff(beats)
    return _median(shapes[1:][steps >= _median(steps)])


def best_fits(wave: Floats, beats: Array, before: int, after: int, reach: int) -> Floats:
    """Where the median beat fits each of two or more beats, within ``reach``. All are in samples."""
    template = _median_beat(wave.take(beats[:, None] + np.arange(-before, after + 1), mode="clip"), beats)
    fit = np.correlate(np.concatenate([np.zeros(before), wave, np.zeros(after)]), template - template.mean())
    return _highest_near(fit, beats, reach)


def match_beats(wave: Floats, beats: Array, before: int, after: int, reach: int) -> Matches:
    positions = best_fits(wave, beats, before, after, reach)
    shapes = ndimage.map_coordinates(
        wave, [positions[:, None] + np.arange(-before, after + 1)], mode="mirror"
    )
    shapes -= shapes.mean(axis=1, keepdims=True)
    template = _median_beat(shapes, beats)
    norms, norm = np.linalg.norm(shapes, axis=1), np.linalg.norm(template)
    return Matches(positions, shapes @ template / (norms * norm), (shapes - template) / norm)
