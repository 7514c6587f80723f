"""Finding the blinks in EEG, and the moments that blinks, movements or a lost contact have spoiled.

The constants were chosen on the tuning half of the people in ``benchmarks/bench_eeg.py``.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage, signal

from engagekit.analysis.features.basics import upper_median
from engagekit.core.streams import Array, Floats

_SLOW_RATE_HZ = 40.0
_SMOOTH_S, _BASELINE_S = 0.08, 0.5  # between these two averages lies about 1 to 5 Hz
_SWING_TO_USUAL, _SMALLEST_SWING_UV = 4.0, 20.0
_AFTERMATH_S = 0.3
"""This near an artefact, the signal does not count towards what is usual."""
_STILL_S, _STILL_TO_USUAL = 0.25, 0.01
_MARGIN_S, _FADE_S = 0.05, 0.3
_SMALLEST_BLINK_UV, _BLINK_TO_USUAL = 45.0, 6.0
_BLINK_SPAN_S = 0.7
"""A blink rises and falls within this, whereas closing the eyes or looking up is a step."""
_BLINK_REACH_S = 0.15
_LEAST_AGREEMENT = 0.25
"""Of the mean of its group, which each electrode must show. One that pops shows alone."""


class SlowWaves:
    """The slow part of (C, T) microvolts, at about 40 Hz."""

    def __init__(self, filled: Array, known: Array, rate_hz: float) -> None:
        self._samples, self._step = filled.shape[1], max(1, round(rate_hz / _SLOW_RATE_HZ))
        self._rate_hz = rate_hz / self._step
        self._smooth = _blurred(filled, _SMOOTH_S * rate_hz)[:, :: self._step]
        self._swings = self._smooth - _blurred(self._smooth, _BASELINE_S * self._rate_hz)

        firsts = np.arange(0, self._samples, self._step)
        activity = np.add.reduceat(np.abs(np.diff(filled, append=filled[:, -1:])), firsts, axis=1)
        live = activity > _STILL_TO_USUAL * activity.mean(axis=1, keepdims=True)
        still = self._widened(~self._widened(live, _STILL_S / 2), _STILL_S / 2)
        self._dead = still | ~np.logical_and.reduceat(known, firsts, axis=1)

        sizes = np.abs(self._swings)
        self._usual = _medians(sizes, ~self._dead)
        # Many blinks raise the median, so it is taken again without them.
        calm = ~self._dead & ~self._widened(self._large(), _AFTERMATH_S)
        self._usual = np.fmin(self._usual, _medians(sizes, calm))

    def blinks_s(self, groups: Sequence[Sequence[int]]) -> Floats:
        """When each blink peaks, in any of these groups of electrodes."""
        peaks = np.sort(np.concatenate([[], *(self._blinks_in(list(rows)) for rows in groups if rows)]))
        times_s = peaks / self._rate_hz
        return np.asarray(times_s[np.diff(times_s, prepend=-math.inf) > _BLINK_REACH_S])

    def weights(self, blinks_s: Floats) -> Array:
        """(C, T): 1 where the signal is clean, fading to 0 round each gap and artefact.

        A blink is taken out of every channel, also of those in which it is too small to stand out.
        """
        blinking = np.zeros(self._dead.shape[1], bool)
        blinking[np.rint(blinks_s * self._rate_hz).astype(int)] = True
        spoiled = self._dead | self._large() | self._widened(blinking, _BLINK_REACH_S)
        clean = np.repeat(~self._widened(spoiled, _MARGIN_S + _FADE_S / 2), self._step, axis=1)
        width = _FADE_S / 2 * self._rate_hz * self._step
        return _blurred(clean[:, : self._samples].astype(np.float32), width, passes=2).clip(0, 1)

    def _large(self) -> Array:
        return np.asarray(np.abs(self._swings) > np.fmax(_SWING_TO_USUAL * self._usual, _SMALLEST_SWING_UV))

    def _widened(self, mask: Array, reach_s: float) -> Array:
        return np.asarray(ndimage.maximum_filter1d(mask, 2 * round(reach_s * self._rate_hz) + 1))

    def _blinks_in(self, rows: list[int]) -> Array:
        """Which way is up depends on the amplifier and the reference, so it is the way with more blinks."""
        least = max(_SMALLEST_BLINK_UV, _BLINK_TO_USUAL * float(self._usual[rows].mean()))
        span = max(3, round(_BLINK_SPAN_S * self._rate_hz))
        trace, swings = self._smooth[rows].mean(axis=0), self._swings[rows]
        swing, turns = swings.mean(axis=0), np.sign(np.diff(trace))
        agreed = (swings * swing > _LEAST_AGREEMENT * swing**2).all(axis=0)
        turning = 1 + np.flatnonzero((turns[:-1] * turns[1:] < 0) & agreed[1:-1])
        ways = []
        for sign in (1, -1):
            tops = turning[(turns[turning] == -sign) & (sign * swing[turning] > 0)]
            heights = signal.peak_prominences(sign * trace, tops, span)[0]
            ways.append((heights[heights > least].sum(), tops[heights > least]))
        return np.asarray(max(ways, key=lambda way: way[0])[1])


def _blurred(values: Array, width: float, passes: int = 3) -> Array:
    """Repeated moving averages, which are close to a Gaussian and cost the same at any width."""
    for _ in range(passes):
        values = ndimage.uniform_filter1d(values, int(width) | 1)
    return values


def _medians(values: Array, counted: Array) -> Floats:
    return np.array([[upper_median(row[mask])] for row, mask in zip(values, counted, strict=True)])
