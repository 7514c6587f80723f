"""Summaries of any channel, whatever it measures. Input is (N, C, T) with NaN for missing samples."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.fft import rfft

from engagekit.analysis.features.general import distinct_labels
from engagekit.analysis.models.base import Batch, Encoded
from engagekit.analysis.models.scaling import finite_mean
from engagekit.core.arrays import count_true
from engagekit.core.streams import Array

_BANDS = 6
_STRETCHES = 8


def paper_statistics(data: Array, rate_hz: float) -> Array:
    """EduGage's eight for each channel, (N, 8 C): mean, SD, kurtosis, extremes, IQR, step SD and trend."""
    result = np.full((*data.shape[:2], 8), np.nan)
    for where in np.ndindex(*data.shape[:2]):
        if not len(places := np.flatnonzero(np.isfinite(data[where]))):
            continue
        values = data[where][places].astype(float)
        squares = (values - values.mean()) ** 2
        variance = squares.mean()
        kurtosis = (squares**2).mean() / variance**2 - 3 if variance > 1e-12 else 0.0
        least, low, high, most = np.percentile(values, [0, 25, 75, 100])
        step_sd = np.diff(values).std() if len(values) > 1 else 0.0
        trend = (values[-1] - values[0]) * rate_hz / max(places[-1] - places[0], 1)
        result[where] = values.mean(), variance**0.5, kurtosis, least, most, high - low, step_sd, trend
    return result.reshape(len(data), -1).clip(-1e6, 1e6)


def all_features(batch: Batch) -> Encoded:
    """The physiological features and then each channel's summary, with the channels' shapes as the series."""

    def make() -> Encoded:
        shape, summary = shape_and_summary(batch.data)
        _, edges = _ramp_and_band_edges(batch.data.shape[2])
        measures = [
            *("level", "log_sd", "trend", "skew"),
            *(f"band_{number + 1}" for number in range(len(edges))),
            *("roughness", "log_step", "step_skew", "log_usual_step", "step_unevenness"),
        ]
        names = [f"{label}_{measure}" for label in distinct_labels(batch.modality) for measure in measures]
        return Encoded(np.hstack([batch.features.features, summary]), shape, (*batch.features.names, *names))

    return batch.once("all features", make)


def shape_and_summary(data: Array) -> tuple[Array, Array]:
    """Each window's channels at zero mean and unit SD, with 0 in gaps, and (N, F) features of them.

    The features are level, log SD, trend, skew, the log share of power in six bands, and five of the steps
    between samples: their size against the SD and in the signal's unit, the skew that tells a fast rise
    from a fast fall, and their usual size and unevenness over eight stretches of the window.
    """
    known = np.isfinite(data)
    stepped = known[..., 1:] & known[..., :-1]
    ramp, edges = _ramp_and_band_edges(data.shape[2])
    with np.errstate(all="ignore"):
        count, step_count = count_true(known), count_true(stepped)
        level = _zero_unless(known, data).sum(2, np.float64) / count
        shape = _zero_unless(known, data - level[..., None].astype(np.float32))
        deviation = np.sqrt(np.vecdot(shape, shape) / count)
        shape /= np.where(deviation > 0, deviation, 1)[..., None].astype(np.float32)
        steps = _zero_unless(stepped, shape[..., 1:] - shape[..., :-1])
        sizes, squares = np.abs(steps), steps * steps
        roughness = np.log(sizes.sum(2) / step_count)
        local_sizes = _stretches(sizes).sum(3) / count_true(_stretches(stepped))
        local = np.log(local_sizes + 1e-2 * np.exp(roughness)[..., None])
        usual = finite_mean(local, 2)
        power, log_sd = np.abs(rfft(shape)) ** 2, np.log(deviation)
        columns = [
            level,
            log_sd,
            shape @ ramp / count,
            np.arcsinh(np.vecdot(shape * shape, shape) / count),
            np.log(np.add.reduceat(power, edges, 2) / power.sum(2, keepdims=True) + 1e-6),
            roughness,
            roughness + log_sd,
            np.arcsinh(np.vecdot(squares, steps) * step_count**0.5 / squares.sum(2) ** 1.5),
            usual[..., 0] + log_sd,
            np.sqrt(finite_mean((local - usual) ** 2, 2)),
        ]
    return shape, by_channel(columns)


def by_channel(columns: Sequence[Array]) -> Array:
    """(N, C * D) from measures that are each (N, C) or (N, C, several), with NaN for what is not finite."""
    table = np.concatenate([one if one.ndim == 3 else one[..., None] for one in columns], 2)
    table[np.isinf(table)] = np.nan
    return table.reshape(len(table), -1)


@lru_cache(maxsize=64)
def _ramp_and_band_edges(samples: int) -> tuple[Array, Array]:
    edges = np.unique(np.geomspace(1, samples // 2 + 1, _BANDS + 1).astype(int))[:-1]
    return np.linspace(-1, 1, samples, dtype=np.float32), edges


def _zero_unless(known: Array, values: Array) -> Array:
    return values if known.all() else np.where(known, values, 0)


def _stretches(values: Array) -> Array:
    length = values.shape[2] // _STRETCHES
    return values[..., : length * _STRETCHES].reshape(*values.shape[:2], _STRETCHES, length)
