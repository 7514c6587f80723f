"""Heart rate and its variability, from ECG, from PPG and from a device's own heart rate."""

import math
import warnings
from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage

from engagekit.analysis.features.basics import (
    Features,
    filtered,
    log10,
    mean,
    ratio,
    sd,
    slope_per_min,
    unbroken,
)
from engagekit.core.streams import Array, Floats
from engagekit.sync.windows import Modality

_SHORTEST_RUN_S = 3.0
_ECG_DETECTION_HZ = (15.0, 30.0)
_ECG_TIMING_HZ = (4.0, 30.0)
_FAINTEST_BEAT = 0.25
_PPG_BAND_HZ = (0.5, 8.0)
_INTERVAL_RANGE_MS = (270.0, 2000.0)
_MISSED_BEAT = 1.85
_ECTOPIC_SHARE = 0.2
_FEWEST_INTERVALS = 4


def _detected(detect: Callable[[], Array]) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return np.asarray(detect(), dtype=int)
        except IndexError:  # what neurokit2 raises for a signal without a single wave
            return np.array([], dtype=int)


def _refined(peaks: Array, clean: Floats) -> Floats:
    """Between samples, by a parabola: at 25 Hz one sample is as large as RMSSD itself."""
    left, top, right = clean[peaks - 1], clean[peaks], clean[peaks + 1]
    return np.asarray(
        peaks + np.clip(0.5 * (left - right) / np.minimum(left - 2 * top + right, -1e-100), -0.5, 0.5)
    )


def ecg_beats(ecg: Floats, rate_hz: float) -> Floats:
    """R peaks, in samples, of an ECG without gaps.

    The detector is neurokit2's. It gets only the upper band of the QRS complex, where a moving electrode has
    little power. Each beat is then timed on a wider band, turned upright in case the strap was not.
    """
    from neurokit2 import ecg_findpeaks

    wide = filtered(ecg, rate_hz, _ECG_TIMING_HZ)
    sign = 1 if (wide * wide) @ wide >= 0 else -1
    narrow = sign * filtered(ecg, rate_hz, _ECG_DETECTION_HZ)
    peaks = _detected(lambda: ecg_findpeaks(narrow, rate_hz, avgwindow=1.5)["ECG_R_Peaks"])
    if not len(peaks):
        return np.array([])
    reach = round(0.05 * rate_hz)
    around = np.clip(peaks[:, None] + np.arange(-reach, reach + 1), 1, len(ecg) - 2)
    heights = np.ptp(wide[around], axis=1)
    tops = around[np.arange(len(peaks)), (sign * wide[around]).argmax(axis=1)]
    # In a long pause the detector's threshold sinks to the ripples.
    return _refined(tops[heights > _FAINTEST_BEAT * np.median(heights)], sign * wide)


def _pulse(ppg: Floats, rate_hz: float) -> Floats:
    """The pulse wave with its fast edge rising. Raw light falls at each beat, where a volume rises."""
    clean = filtered(ppg, rate_hz, _PPG_BAND_HZ)
    steps = np.diff(clean)
    return clean if (steps * np.abs(steps)).sum() >= 0 else -clean


def _pulse_peaks(pulse: Floats, rate_hz: float) -> Floats:
    from neurokit2 import ppg_findpeaks

    return _refined(_detected(lambda: ppg_findpeaks(pulse, rate_hz)["PPG_Peaks"]), pulse)


def _variability(beats_by_run: list[Floats], rate_hz: float) -> Features:
    """No interval spans a gap. Variability leaves out those a fifth or more off their neighbours' median."""
    separated = [np.append(np.diff(beats), math.nan) for beats in beats_by_run]
    intervals = np.concatenate([[math.nan], *separated]) * (1000 / rate_hz)
    possible = (intervals >= _INTERVAL_RANGE_MS[0]) & (intervals <= _INTERVAL_RANGE_MS[1])
    counted = normal = np.full(len(intervals), math.nan)
    if possible.sum() >= _FEWEST_INTERVALS:
        usual = np.full(len(intervals), math.nan)
        usual[possible] = ndimage.median_filter(intervals[possible], 9, mode="mirror")
        counted = np.where(intervals < _MISSED_BEAT * usual, intervals, math.nan)
        normal = np.where(np.abs(intervals / usual - 1) < _ECTOPIC_SHARE, intervals, math.nan)
    steps = np.diff(normal)
    return {
        "hr_bpm": ratio(60_000, mean(counted)),
        "sdnn_ms": sd(normal),
        "rmssd_ms": math.sqrt(mean(steps**2)),
        "pnn50": mean(np.abs(steps[np.isfinite(steps)]) > 50),
        "regular_share": ratio(
            np.isfinite(normal).sum(), np.isfinite(counted).any() * np.isfinite(intervals).sum()
        ),
    }


def _varying(data: Floats) -> Floats:
    return np.asarray(data[np.fmax.reduce(data, axis=1) > np.fmin.reduce(data, axis=1)])


def ecg_features(modality: Modality, data: Floats) -> Features:
    """From the first lead that has a signal."""
    rate_hz = modality.rate_hz
    leads = _varying(data)[: int(rate_hz >= 60)]
    stretches = [lead[run] for lead in leads for run in unbroken(lead, _SHORTEST_RUN_S * rate_hz)]
    return _variability([ecg_beats(stretch, rate_hz) for stretch in stretches], rate_hz)


def _clearest(channels: Floats, rate_hz: float) -> Floats:
    """The channel whose changes are most concentrated at one heart rate, as (1, T)."""
    if len(channels) < 2:
        return channels
    power = np.abs(fft.rfft(np.nan_to_num(np.diff(channels)), fft.next_fast_len(channels.shape[1]))) ** 2
    hz = np.linspace(0, rate_hz / 2, power.shape[1])
    peak = power[:, (hz >= 0.7) & (hz <= 2.5)].max(axis=1, initial=0)
    return channels[[int((peak / (power.sum(axis=1) + 1e-300)).argmax())]]


def ppg_features(modality: Modality, data: Floats) -> Features:
    rate_hz = modality.rate_hz
    best = _clearest(_varying(data), rate_hz) if rate_hz >= 10 else data[:0]
    pulses = [_pulse(ppg[run], rate_hz) for ppg in best for run in unbroken(ppg, _SHORTEST_RUN_S * rate_hz)]
    features = _variability([_pulse_peaks(pulse, rate_hz) for pulse in pulses], rate_hz)
    return {**features, "log_amplitude": log10(sd(np.concatenate([[], *pulses])))}


def heart_rate_features(modality: Modality, data: Floats) -> Features:
    """Readings that the device itself does not trust are left out."""
    trusted = data[0] > 0
    if "locked" in modality.channels:
        trusted &= data[modality.channels.index("locked")] != 0
    bpm = np.where(trusted, data[0], math.nan)
    return {"mean_bpm": mean(bpm), "sd_bpm": sd(bpm), "slope_per_min": slope_per_min(bpm, modality.rate_hz)}
