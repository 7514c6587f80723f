"""Judging EEG, ECG and PPG, channel by channel and a few seconds at a time, with numpy alone.

Each rule takes (C, n) without NaN and gives a reason per channel, empty for a good one. A channel is
judged by most of its epochs, so that a blink or a cough does not condemn it.
"""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from engagekit.core.arrays import count_true, sliding
from engagekit.core.streams import Array
from engagekit.sync.quality.verdict import FLAT, HUM, NO_HEARTBEAT, NOISY, SATURATED

_RAIL_SHARE = 0.03  # of an epoch's samples at the very same extreme, which a live signal never holds
_EEG_RAIL_SPAN_UV = 400.0  # a quieter signal repeats its extremes only because it is coarsely digitised
_EEG_NOISE_UV = 150.0  # RMS from 2 to 40 Hz; the brain's own is a few tens
_HUM_TO_SIGNAL = 5.0
_EEG_HUM_UV, _EEG_HUM_TO_SIGNAL = 400.0, 50.0  # weaker hum than this must pass the higher ratio
_ECG_PEAK_TO_FLOOR = 7.0  # an epoch's highest peak over its median, above what noise reaches
_ECG_CLEAR_PEAK_TO_FLOOR = 13.0
_ECG_QRS_SHARE = 0.3  # of the power from 1 to 40 Hz that lies above 5 Hz
_ECG_HALF_BEAT_S, _ECG_SAME_BEAT = 0.3, 0.17  # two beats that differ by less than this share are the same
_PULSE_CORRELATION = 0.45  # of the pulse with itself, one beat later
_PULSE_JOLT = 15.0  # a peak this many times the median size is a movement
_SHORTEST_BEAT_S, _LONGEST_BEAT_S = 60 / 145, 60 / 40


def _epochs(values: Array, rate_hz: float, seconds: float, fewest: int = 1) -> Array:
    """(C, E, L), spread evenly over the samples. They overlap if ``fewest`` would not fit otherwise."""
    length = min(values.shape[1], max(2, int(seconds * rate_hz)))
    count = max(fewest, round(values.shape[1] / length))
    return sliding(values, length)[:, _starts(values.shape[1] - length, count)]


@lru_cache(maxsize=256)
def _starts(last: int, count: int) -> Array:
    return np.linspace(0, last, count).astype(int)


@lru_cache(maxsize=64)
def _ramp(length: int) -> Array:
    return np.linspace(0, 1, length, dtype=np.float32)


@lru_cache(maxsize=64)
def _taper(length: int) -> Array:
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def _spectra(epochs: Array, rate_hz: float, taper: Array | float = 1.0) -> tuple[Array, Array]:
    """Frequencies and spectra, after removing the line that joins each epoch's ends."""
    length = epochs.shape[-1]
    level = (epochs - epochs[..., :1]).astype(np.float32)
    level -= level[..., -1:] * _ramp(length)
    level -= level.mean(axis=-1, keepdims=True)
    return np.fft.rfftfreq(length, 1 / rate_hz), np.fft.rfft(level * taper)


def _signal_and_hum(epochs: Array, rate_hz: float) -> tuple[Array, Array]:
    """RMS of 2 to 40 Hz, and of 50 and 60 Hz."""
    taper = _taper(epochs.shape[-1])
    hz, spectra = _spectra(epochs, rate_hz, taper)
    power = np.abs(spectra).astype(np.float64) ** 2 * (2 / (len(taper) * (taper @ taper)))
    mains = (np.abs(hz - 50) <= 2) | (np.abs(hz - 60) <= 2)
    return np.sqrt(power @ ((hz >= 2) & (hz <= 40))), np.sqrt(power @ mains)


def _flat_and_railed(epochs: Array) -> tuple[Array, Array, Array]:
    """Which epochs never change, which dwell at the channel's highest value, and which at its lowest."""
    highs, lows = epochs.max(axis=-1), epochs.min(axis=-1)
    enough = max(2, _RAIL_SHARE * epochs.shape[-1])
    rails = highs.max(axis=1)[:, None, None], lows.min(axis=1)[:, None, None]
    top, bottom = (count_true(epochs == rail) > enough for rail in rails)
    return highs == lows, top, bottom


def _reasons(faults: Mapping[str, Array], good_share: float = 0.5) -> list[str]:
    """From (C, E) masks in order of precedence: each bad channel's commonest fault."""
    masks = np.array(list(faults.values()))
    if not masks.any():
        return [""] * masks.shape[1]
    first = np.where(masks.any(axis=0), masks.argmax(axis=0), len(faults))
    shares = (first[..., None] == np.arange(len(faults) + 1)).mean(axis=1)
    return ["" if row[-1] >= good_share else list(faults)[row[:-1].argmax()] for row in shares]


def judge_eeg(values: Array, rate_hz: float) -> list[str]:
    """Hum counts only when it is so strong that the electrode cannot be on skin: a filter removes less."""
    epochs = _epochs(values, rate_hz, 1.0)
    flat, top, bottom = _flat_and_railed(epochs)
    signal, hum = _signal_and_hum(epochs, rate_hz)
    return _reasons(
        {
            FLAT: flat,
            SATURATED: (top | bottom) & (np.ptp(values, axis=1, keepdims=True) > _EEG_RAIL_SPAN_UV),
            HUM: hum > signal * np.where(hum > _EEG_HUM_UV, _HUM_TO_SIGNAL, _EEG_HUM_TO_SIGNAL),
            NOISY: signal > _EEG_NOISE_UV,
        }
    )


def _beat_repeats(wave: Array, qrs: Array, half: int) -> Array:
    """(C, E): whether the wave around each epoch's highest peak is much the same in the epoch before."""
    around = qrs[..., half:-half].argmax(axis=-1)[..., None] + np.arange(2 * half)
    beats = np.take_along_axis(wave, around, axis=-1)
    beats -= beats.mean(axis=-1, keepdims=True)
    changes = np.linalg.norm(beats - np.roll(beats, 1, axis=1), axis=-1)
    return np.asarray(changes < _ECG_SAME_BEAT * np.linalg.norm(beats, axis=-1))


def judge_ecg(values: Array, rate_hz: float) -> list[str]:
    """A heartbeat is a sharp peak far above the floor between beats. The rhythm may be as it likes."""
    epochs = _epochs(values, rate_hz, 2.0)
    flat, top, bottom = _flat_and_railed(epochs)
    signal, hum = _signal_and_hum(epochs, rate_hz)
    faults = {FLAT: flat, HUM: hum > _HUM_TO_SIGNAL * signal, SATURATED: top & bottom}
    if epochs.shape[-1] < 1.5 * rate_hz:  # so short a stretch can fall between two beats
        return _reasons(faults)
    hz, spectra = _spectra(epochs, rate_hz)
    qrs = np.abs(np.fft.irfft(spectra * np.interp(hz, [2, 6, 25, 40], [0, 1, 1, 0]), epochs.shape[-1]))
    peak, floor = qrs.max(axis=-1), _median(qrs)
    power = np.abs(spectra) ** 2
    # A moving electrode makes slow, tall waves. So does a large T wave, but it leaves the peaks clear.
    slow = power @ ((hz >= 5) & (hz < 40)) < _ECG_QRS_SHARE * (power @ ((hz >= 1) & (hz < 40)))
    faults[NOISY] = slow & (peak < _ECG_CLEAR_PEAK_TO_FLOOR * floor) & (peak > _ECG_PEAK_TO_FLOOR * floor)
    if faults[NOISY].any() and epochs.shape[1] > 1:  # a broad QRS complex is slow too, but always the same
        wave = np.fft.irfft(spectra * ((hz >= 1) & (hz < 40)), epochs.shape[-1])
        faults[NOISY] &= ~_beat_repeats(wave, qrs, round(_ECG_HALF_BEAT_S * rate_hz))
    # Noise passes for a beat now and then, so a tie is not enough.
    return _reasons({**faults, NO_HEARTBEAT: peak <= _ECG_PEAK_TO_FLOOR * floor}, good_share=0.51)


def judge_ppg(values: Array, rate_hz: float) -> list[str]:
    """A pulse repeats itself 40 to 145 times a minute. Wrists and fingers move, so it need not always."""
    epochs = _epochs(values, rate_hz, 5.0, fewest=3)
    flat, top, bottom = _flat_and_railed(epochs)
    length = epochs.shape[-1]
    if length < 3.5 * rate_hz or rate_hz < 8:
        return _reasons({FLAT: flat})
    hz, spectra = _spectra(epochs, rate_hz)
    # Favouring the harmonics keeps drift from passing for a pulse, and a smooth curve does not ring.
    pulse = np.fft.irfft(spectra * (hz**2 / (hz**2 + 1.5**2) * np.exp(-((hz / 6) ** 2))), length)
    usual = _median(np.abs(pulse))[..., None]
    jolted = np.abs(pulse).max(axis=-1) > _PULSE_JOLT * usual[..., 0]
    clipped = np.clip(pulse, -2 * usual, 2 * usual)
    autocorrelation = np.fft.irfft(np.abs(np.fft.rfft(clipped, 2 * length)) ** 2)
    autocorrelation = autocorrelation[..., : int(_LONGEST_BEAT_S * rate_hz) + 1]
    autocorrelation /= 1 - np.arange(autocorrelation.shape[-1]) / length
    past_first_trough = np.minimum.accumulate(autocorrelation, axis=-1) < 0
    repeats = np.where(past_first_trough, autocorrelation, 0)
    shortest = int(_SHORTEST_BEAT_S * rate_hz)
    best = repeats[..., shortest:].max(axis=-1)
    flicker = repeats[..., :shortest].max(axis=-1) > 0.8 * best  # off the skin, the sensor sees the lamps
    beatless = jolted | flicker | (best <= _PULSE_CORRELATION * autocorrelation[..., 0])
    faults = {FLAT: flat, SATURATED: (top | bottom) & beatless, NO_HEARTBEAT: beatless}
    return _reasons(faults, good_share=0.35 if epochs.shape[1] <= 3 else 0.3)


def _median(values: Array) -> Array:
    """The median along the last axis, at a fraction of ``np.median``'s overhead."""
    half = values.shape[-1] // 2
    return np.partition(values, half, axis=-1)[..., half]
