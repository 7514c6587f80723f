"""Small tools for signals with gaps. Each gives NaN, quietly, where there is nothing to measure."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy import signal

from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats

Features: TypeAlias = dict[str, float]
_HIGHEST_EDGE = 0.45  # of the sampling rate: a filter's edge must stay below half of it


def mean(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(known.sum() / len(known)) if len(known) else math.nan


def sd(values: Array) -> float:
    """The sample standard deviation."""
    known = values[np.isfinite(values)]
    if len(known) < 2:
        return math.nan
    known = known - known.sum() / len(known)
    return math.sqrt(known @ known / (len(known) - 1))


def upper_median(values: Array) -> float:
    """Of an even number, the higher of the middle two."""
    known = values[np.isfinite(values)]
    known.sort()
    return float(known[len(known) // 2]) if len(known) else math.nan


def log10(value: float) -> float:
    return math.log10(value) if value > 0 else math.nan


def ratio(above: float, below: float) -> float:
    return above / below if below > 0 else math.nan


def slope_per_min(values: Floats, rate_hz: float) -> float:
    known = np.flatnonzero(np.isfinite(values))
    centred = known - mean(known)
    return 60 * rate_hz * ratio(float(centred @ (values[known] - mean(values))), float(centred @ centred))


def unbroken(values: Floats, shortest: float) -> list[slice]:
    """The stretches without NaN of at least so many samples. Nothing is filtered across a gap."""
    return [
        slice(start, stop) for start, stop in runs(np.isfinite(values)).tolist() if stop - start >= shortest
    ]


@lru_cache(maxsize=64)  # designing a filter takes longer than running it over a window
def _butterworth(band_hz: tuple[float, float], rate_hz: float) -> list[tuple[Floats, Floats, Floats]]:
    """Each section's numerator and denominator, and its state after a constant input of 1 to the filter."""
    low_hz, high_hz = band_hz[0], min(band_hz[1], _HIGHEST_EDGE * rate_hz)
    edges_hz, kind = ((low_hz, high_hz), "bandpass") if low_hz else (high_hz, "lowpass")
    sections = signal.butter(2, edges_hz, kind, fs=rate_hz, output="sos")
    return list(zip(sections[:, :3], sections[:, 3:], signal.sosfilt_zi(sections), strict=True))


def filtered(values: Floats, rate_hz: float, band_hz: tuple[float, float], pad_s: float = 1.0) -> Floats:
    """Second-order Butterworth, forwards and back. A band from 0 is a low-pass.

    This is ``scipy.signal.sosfiltfilt``, less the setting up that takes most of its time on a window.
    """
    pad = max(1, min(len(values) - 1, int(pad_s * rate_hz)))
    wave = np.concatenate([2 * values[0] - values[pad:0:-1], values, 2 * values[-1] - values[-2::-1][:pad]])
    for _ in range(2):
        first = wave[0]
        for numerator, denominator, state in _butterworth(band_hz, rate_hz):
            wave, _ = signal.lfilter(numerator, denominator, wave, zi=first * state)
        wave = wave[::-1]
    return np.asarray(wave[pad:-pad])


def rejected_share(data: Floats, used: Array) -> float:
    """Of (C, T) ``data``, the share that ``used`` leaves out. ``used`` holds booleans or weights up to 1.

    Moments without any sample, such as a pause, and channels that the device lacks do not count.
    """
    known = np.isfinite(data)
    recorded = np.count_nonzero(known.any(axis=1)) * np.count_nonzero(known.any(axis=0))
    return 1 - ratio(float((used * known).sum(dtype=np.float64)), float(recorded))


def length(vectors: Floats) -> Floats:
    """Of each column."""
    return np.asarray(np.sqrt(np.einsum("ct,ct->t", vectors, vectors)))


def spread(vectors: Floats) -> float:
    """The root mean square distance from the mean; NaN for a sensor that is stuck."""
    return math.sqrt(sum(sd(axis) ** 2 for axis in vectors)) or math.nan


def rows_matching(labels: Sequence[str], pattern: str) -> list[int]:
    search = re.compile(pattern, re.IGNORECASE).search
    return [i for i, label in enumerate(labels) if search(label)]
