"""Heart rate and its variability, from ECG, from PPG, and from a device's own intervals or heart rate."""

import math
from collections.abc import Callable

import numpy as np

from engagekit.analysis.features.basics import Features, log10, mean, rejected_share, sd, slope_per_min
from engagekit.analysis.features.breathing import breathing
from engagekit.analysis.features.ecg import ecg_beats, ecg_intervals
from engagekit.analysis.features.normal_beats import LONGEST_MS, SHORTEST_MS, Intervals, classify, variability
from engagekit.analysis.features.pulse import bridged, clearest_first, pulse_intervals, pulse_wave
from engagekit.core.streams import Floats
from engagekit.sync.windows import Modality
from engagekit.sync.windows.intervals import intervals_from_grid

_MOST_CHANNELS_TRIED = 2  # each costs as much again, and a live estimate cannot wait


def _varying(data: Floats) -> Floats:
    """The channels that are neither flat nor all NaN; failing any, one without data."""
    varying = data[np.fmax.reduce(data, axis=1) > np.fmin.reduce(data, axis=1)]
    return np.asarray(varying) if len(varying) else np.full((1, data.shape[1]), math.nan)


def _of_best(channels: Floats, rate_hz: float, describe: Callable[[Floats, float], Features]) -> Features:
    """The features of the first channel that gives a heart rate, or else of the least noisy."""
    tried = []
    for channel in channels[:_MOST_CHANNELS_TRIED]:
        tried.append(describe(channel, rate_hz))
        if math.isfinite(tried[-1]["hr_bpm"]):
            break
    return min(tried, key=lambda features: features["noisy_share"])


def _of_lead(ecg: Floats, rate_hz: float) -> Features:
    intervals, beats = ecg_intervals(ecg, ecg_beats(ecg, rate_hz), rate_hz)
    rhythm = classify(intervals)
    return {**variability(rhythm), **breathing(rhythm, beats, rate_hz)}


def _of_pulse(ppg: Floats, rate_hz: float) -> Features:
    filled = bridged(ppg, rate_hz)
    wave, known = pulse_wave(filled, rate_hz), np.isfinite(filled)
    rhythm = classify(pulse_intervals(wave, known, known & np.isnan(ppg), rate_hz))
    return {**variability(rhythm), "log_amplitude": log10(sd(wave))}


def ecg_features(modality: Modality, data: Floats) -> Features:
    return _of_best(_varying(data), modality.rate_hz, _of_lead)


def ppg_features(modality: Modality, data: Floats) -> Features:
    return _of_best(clearest_first(_varying(data), modality.rate_hz), modality.rate_hz, _of_pulse)


def rr_features(modality: Modality, values: Floats) -> Features:
    intervals_ms = intervals_from_grid(values[0], modality.rate_hz)
    return variability(classify(Intervals.without_waveform(intervals_ms)))


def heart_rate_features(modality: Modality, data: Floats) -> Features:
    """Readings that no heart gives, or that the device itself does not trust, are rejected."""
    trusted = (data[0] >= 60_000 / LONGEST_MS) & (data[0] <= 60_000 / SHORTEST_MS)
    if "locked" in modality.channels:
        trusted &= data[modality.channels.index("locked")] != 0
    bpm = np.where(trusted, data[0], math.nan)
    return {
        "mean_bpm": mean(bpm),
        "sd_bpm": sd(bpm),
        "slope_per_min": slope_per_min(bpm, modality.rate_hz),
        "rejected_share": rejected_share(data[:1], trusted),
    }
