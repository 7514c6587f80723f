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
from engagekit.sync.windows.intervals import intervals_from_grid

_SHORTEST_RUN_S = 3.0
_LOWEST_ECG_RATE_HZ = 60.0  # twice the top of the bands below
_ECG_DETECTION_HZ = (15.0, 30.0)
_ECG_TIMING_HZ = (4.0, 30.0)
_HALF_QRS_S = 0.05
_FAINTEST_BEAT = 0.25  # of the median beat's height
_LOWEST_PPG_RATE_HZ = 10.0
_PPG_BAND_HZ = (0.5, 8.0)
_PULSE_HZ = (0.7, 2.5)  # 42 to 150 beats a minute
_INTERVAL_RANGE_MS = (270.0, 2000.0)  # 222 to 30 beats a minute
_NEIGHBOURS = 9  # the intervals whose median is the usual one
_MISSED_BEAT = 1.85  # an interval this many times the usual one is two
_ECTOPIC_SHARE = 0.2
_FEWEST_INTERVALS = 4


def _detected(detect: Callable[[], Array]) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return np.asarray(detect(), dtype=int)
        except IndexError:  # what neurokit2 raises for a signal without a single wave
            return np.array([], dtype=int)


def _between_samples(peaks: Array, clean: Floats) -> Floats:
    """Where a parabola through each peak tops out: at 25 Hz one sample is as large as RMSSD itself."""
    left, top, right = clean[peaks - 1], clean[peaks], clean[peaks + 1]
    curvature = np.minimum(left - 2 * top + right, -1e-100)  # a flat top must not divide by zero
    return np.asarray(peaks + np.clip(0.5 * (left - right) / curvature, -0.5, 0.5))


def ecg_beats(ecg: Floats, rate_hz: float) -> Floats:
    """R peaks, in samples, of an ECG without gaps.

    The detector is neurokit2's. It gets only the upper band of the QRS complex, where a moving electrode has
    little power. Each beat is then timed on a wider band, turned upright in case the strap was not.
    """
    from neurokit2 import ecg_findpeaks

    wide = filtered(ecg, rate_hz, _ECG_TIMING_HZ)
    sign = 1 if (wide * wide) @ wide >= 0 else -1  # the tall R waves decide the sign of the sum of cubes
    narrow = sign * filtered(ecg, rate_hz, _ECG_DETECTION_HZ)
    peaks = _detected(lambda: ecg_findpeaks(narrow, rate_hz, avgwindow=1.5)["ECG_R_Peaks"])
    if not len(peaks):
        return np.array([])
    reach = round(_HALF_QRS_S * rate_hz)
    around = np.clip(peaks[:, None] + np.arange(-reach, reach + 1), 1, len(ecg) - 2)
    heights = np.ptp(wide[around], axis=1)
    tops = around[np.arange(len(peaks)), (sign * wide[around]).argmax(axis=1)]
    # In a long pause the detector's threshold sinks to the ripples.
    return _between_samples(tops[heights > _FAINTEST_BEAT * np.median(heights)], sign * wide)


def _pulse(ppg: Floats, rate_hz: float) -> Floats:
    """The pulse wave with its fast edge rising. Raw light falls at each beat, where a volume rises."""
    clean = filtered(ppg, rate_hz, _PPG_BAND_HZ)
    steps = np.diff(clean)
    return clean if (steps * np.abs(steps)).sum() >= 0 else -clean


def _pulse_peaks(pulse: Floats, rate_hz: float) -> Floats:
    from neurokit2 import ppg_findpeaks

    return _between_samples(_detected(lambda: ppg_findpeaks(pulse, rate_hz)["PPG_Peaks"]), pulse)


def _variability(beats_by_run: list[Floats], rate_hz: float) -> Features:
    """No interval spans a gap. Variability leaves out those a fifth or more off their neighbours' median."""
    separated = [np.append(np.diff(beats), math.nan) for beats in beats_by_run]
    intervals = np.concatenate([[math.nan], *separated]) * (1000 / rate_hz)
    possible = (intervals >= _INTERVAL_RANGE_MS[0]) & (intervals <= _INTERVAL_RANGE_MS[1])
    counted = normal = np.full(len(intervals), math.nan)
    if possible.sum() >= _FEWEST_INTERVALS:
        usual = np.full(len(intervals), math.nan)
        usual[possible] = ndimage.median_filter(intervals[possible], _NEIGHBOURS, mode="mirror")
        counted = np.where(intervals < _MISSED_BEAT * usual, intervals, math.nan)
        normal = np.where(np.abs(intervals / usual - 1) < _ECTOPIC_SHARE, intervals, math.nan)
    steps = np.diff(normal)
    judged = np.isfinite(intervals).sum() if np.isfinite(counted).any() else 0
    return {
        "hr_bpm": ratio(60_000, mean(counted)),
        "sdnn_ms": sd(normal),
        "rmssd_ms": math.sqrt(mean(steps**2)),
        "pnn50": mean(np.abs(steps[np.isfinite(steps)]) > 50),
        "regular_share": ratio(np.isfinite(normal).sum(), judged),
    }


def _varying(data: Floats) -> Floats:
    """The channels that are neither flat nor all NaN."""
    return np.asarray(data[np.fmax.reduce(data, axis=1) > np.fmin.reduce(data, axis=1)])


def ecg_features(modality: Modality, data: Floats) -> Features:
    """From the first lead that has a signal."""
    rate_hz = modality.rate_hz
    leads = _varying(data)
    if rate_hz < _LOWEST_ECG_RATE_HZ or not len(leads):
        return _variability([], rate_hz)
    lead = leads[0]
    beats = [ecg_beats(lead[run], rate_hz) for run in unbroken(lead, _SHORTEST_RUN_S * rate_hz)]
    return _variability(beats, rate_hz)


def _clearest(channels: Floats, rate_hz: float) -> Floats:
    """The channel whose changes are most concentrated at one heart rate."""
    if len(channels) == 1:
        return np.asarray(channels[0])
    power = np.abs(fft.rfft(np.nan_to_num(np.diff(channels)), fft.next_fast_len(channels.shape[1]))) ** 2
    hz = np.linspace(0, rate_hz / 2, power.shape[1])
    peak = power[:, (hz >= _PULSE_HZ[0]) & (hz <= _PULSE_HZ[1])].max(axis=1, initial=0)
    concentration = peak / (power.sum(axis=1) + 1e-300)
    return np.asarray(channels[concentration.argmax()])


def ppg_features(modality: Modality, data: Floats) -> Features:
    rate_hz = modality.rate_hz
    channels = _varying(data)
    if rate_hz < _LOWEST_PPG_RATE_HZ or not len(channels):
        return {**_variability([], rate_hz), "log_amplitude": math.nan}
    ppg = _clearest(channels, rate_hz)
    pulses = [_pulse(ppg[run], rate_hz) for run in unbroken(ppg, _SHORTEST_RUN_S * rate_hz)]
    features = _variability([_pulse_peaks(pulse, rate_hz) for pulse in pulses], rate_hz)
    return {**features, "log_amplitude": log10(sd(np.concatenate([[], *pulses])))}


def rr_features(modality: Modality, values: Floats) -> Features:
    intervals_ms = intervals_from_grid(values[0], modality.rate_hz)
    beats_ms = [np.append(0, np.cumsum(intervals_ms[run])) for run in unbroken(intervals_ms, 1)]
    features = _variability(beats_ms, 1000)
    return {**features, "rejected_share": 1 - features["regular_share"]}


def heart_rate_features(modality: Modality, data: Floats) -> Features:
    """Readings that the device itself does not trust are left out."""
    trusted = data[0] > 0
    if "locked" in modality.channels:
        trusted &= data[modality.channels.index("locked")] != 0
    bpm = np.where(trusted, data[0], math.nan)
    return {"mean_bpm": mean(bpm), "sd_bpm": sd(bpm), "slope_per_min": slope_per_min(bpm, modality.rate_hz)}
