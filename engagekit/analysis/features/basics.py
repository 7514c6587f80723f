"""Small tools for signals with gaps. Each gives NaN, quietly, where there is nothing to measure."""

import math
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy import signal

from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats

Features: TypeAlias = dict[str, float]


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


@lru_cache(maxsize=64)
def _butterworth(order: int, band_hz: tuple[float, float], rate_hz: float) -> tuple[Floats, Floats]:
    low_hz, high_hz = band_hz[0], min(band_hz[1], 0.45 * rate_hz)
    edges, kind = ((low_hz, high_hz), "bandpass") if low_hz else (high_hz, "lowpass")
    sections = signal.butter(order, edges, kind, fs=rate_hz, output="sos")
    return sections, signal.sosfilt_zi(sections)


def filtered(values: Floats, rate_hz: float, band_hz: tuple[float, float], pad_s: float = 1.0) -> Floats:
    """Second-order Butterworth, forwards and back. A band from 0 is a low-pass.

    This is ``sosfiltfilt`` with its design and starting state kept, which are most of its cost on a window.
    """
    sections, state = _butterworth(2, band_hz, rate_hz)
    pad = max(1, min(len(values) - 1, int(pad_s * rate_hz)))
    result = np.concatenate(
        [2 * values[0] - values[pad:0:-1], values, 2 * values[-1] - values[-2 : -pad - 2 : -1]]
    )
    for _ in range(2):
        result = signal.sosfilt(sections, result, zi=state * result[0])[0][::-1]
    return np.asarray(result[pad:-pad])
