"""Skin conductance and skin temperature."""

import math

import numpy as np
from scipy import ndimage, signal

from engagekit.analysis.features.basics import (
    Features,
    filtered,
    log10,
    mean,
    ratio,
    rejected_share,
    sd,
    slope_per_min,
    unbroken,
    upper_median,
)
from engagekit.core.streams import Floats
from engagekit.sync.windows import Modality

_TONIC_HZ = 0.05
_SMOOTH_HZ = 1.0
_SHORTEST_RUN_S = 5.0
_RESPONSE_MICROSIEMENS = 0.01
_SHORTEST_RISE_S, _LONGEST_RISE_S = 0.7, 5.0  # a quicker rise is noise, and a slower one drift
_ROUGH_HZ = 2.5  # from _SMOOTH_HZ up to this, skin is quiet and what shows is the sensor's noise and rounding
_RESPONSE_TO_USUAL_ROUGHNESS = 8.0
_RESPONSE_TO_OWN_ROUGHNESS = 5.0
_OPEN_MICROSIEMENS, _ON_SKIN_MICROSIEMENS = 0.01, 0.05
_SETTLING_S = 2.0


def _microsiemens(modality: Modality, data: Floats) -> Floats:
    if "ohm" not in (unit := modality.units[0].lower()):
        return np.asarray(data[0])
    return np.asarray((1e3 if unit.startswith("k") else 1e6) / np.where(data[0] > 0, data[0], math.nan))


def _with_contact(eda: Floats, rate_hz: float) -> Floats:
    """NaN while the electrodes were off the skin, whose return would pass for a huge response."""
    if not upper_median(eda) > _ON_SKIN_MICROSIEMENS:
        return eda
    off = ndimage.maximum_filter1d(np.abs(eda) < _OPEN_MICROSIEMENS, 2 * round(_SETTLING_S * rate_hz) + 1)
    return np.where(off, math.nan, eda)


def _responses(eda: Floats, smooth: Floats, rate_hz: float) -> Floats:
    """The height of each rise from a trough to a peak that is as quick as a sweat response: 5 s at most.

    It must stand out of the usual roughness, which noise does not, and of the roughness on its own way up,
    which a step of the sensor's rounding does not. At 10 microsiemens, one kilo-ohm is a step of 0.1.
    """
    peaks, troughs = signal.find_peaks(smooth)[0], np.append(0, signal.find_peaks(-smooth)[0])
    onsets = troughs[np.searchsorted(troughs, peaks) - 1]
    steep = np.maximum(onsets, peaks - int(_LONGEST_RISE_S * rate_hz))
    heights = smooth[peaks] - smooth[steep]
    rough = np.abs((filtered(eda, rate_hz, (0, _ROUGH_HZ)) if rate_hz > 4 * _ROUGH_HZ else eda) - smooth)
    own = np.array([rough[start : peak + 1].max() for start, peak in zip(steep, peaks, strict=True)])
    least = max(_RESPONSE_MICROSIEMENS, _RESPONSE_TO_USUAL_ROUGHNESS * upper_median(rough))
    clear = heights >= np.maximum(least, _RESPONSE_TO_OWN_ROUGHNESS * own)
    return np.asarray(heights[clear & (peaks - onsets >= _SHORTEST_RISE_S * rate_hz)])


def eda_features(modality: Modality, data: Floats) -> Features:
    """Tonic is what lies under 0.05 Hz, and phasic the rest up to 1 Hz."""
    rate_hz = modality.rate_hz
    eda = _with_contact(_microsiemens(modality, data), rate_hz)
    if not np.nan_to_num(eda).any():  # standing still on one whole kilo-ohm is calm skin, but 0 is no sensor
        eda = np.full(len(eda), math.nan)
    smooth, tonic = np.full((2, len(eda)), math.nan)
    heights = [np.array([])]
    for run in unbroken(eda, max(4, _SHORTEST_RUN_S * rate_hz)):
        smooth[run] = filtered(eda[run], rate_hz, (0, _SMOOTH_HZ))
        tonic[run] = filtered(eda[run], rate_hz, (0, _TONIC_HZ), pad_s=30)
        heights.append(_responses(eda[run], smooth[run], rate_hz))
    responses = np.concatenate(heights)
    minutes = np.isfinite(smooth).sum() / rate_hz / 60
    return {
        "tonic_mean": mean(tonic),
        "tonic_slope_per_min": slope_per_min(tonic, rate_hz),
        "phasic_sd": sd(smooth - tonic),
        "responses_per_min": ratio(len(responses), minutes),
        "response_sum_per_min": ratio(responses.sum(), minutes),
        # Levels differ a hundredfold between people, so these are the ones that carry over.
        "log_level": log10(mean(eda)),
        "relative_sd": ratio(sd(eda), mean(eda)),
        "relative_slope_per_min": ratio(slope_per_min(eda, rate_hz), mean(eda)),
        "relative_change_per_s": ratio(mean(np.abs(np.diff(eda))) * rate_hz, mean(eda)),
        "rejected_share": rejected_share(data[:1], np.isfinite(smooth)),
    }


def temperature_features(modality: Modality, data: Floats) -> Features:
    """Of the mean of the sensors, in their own unit. A sensor that reads only 0 is not connected."""
    working = np.asarray((np.abs(data) > 0).any(axis=1))
    level = data[working].sum(axis=0) / working.sum()
    return {
        "mean": mean(level),
        "sd": sd(level),
        "slope_per_min": slope_per_min(level, modality.rate_hz),
        "change_per_s": mean(np.abs(np.diff(level))) * modality.rate_hz,
        "rejected_share": rejected_share(data, working[:, None] & np.isfinite(level)),
    }
