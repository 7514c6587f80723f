"""Real heart signals cut into windows, each beside what its outside reference says.

People are in two halves by a fixed rule. Thresholds were chosen on ``tuning`` alone.
"""

import numpy as np
import pandas as pd
from scipy import signal

import engagekit

HALVES = {
    "tuning": {
        "bidmc": [f"bidmc_{number:02}" for number in range(1, 21, 2)],
        "chu": "595",
        "ectopy": ["105", "119", "208", "213"],
    },
    "held out": {
        "bidmc": [f"bidmc_{number:02}" for number in range(2, 21, 2)],
        "chu": "809",
        "ectopy": ["106", "200", "209", "233"],
    },
}
ECG_HZ = 130
FEWEST_DIFFERENCES = 10


def resampled(values, from_hz, to_hz):
    return signal.resample_poly(np.asarray(values, float), int(to_hz), int(from_hz), padtype="line")


def cut(values, rate_hz, seconds):
    samples = round(rate_hz * seconds)
    return values[: len(values) // samples * samples].reshape(-1, samples)


def features_of(kind, windows, rate_hz):
    """The product's path: the quality rule, and then the features of what passed it."""
    stored = engagekit.windows_from_arrays({kind: windows}, rates_hz=rate_hz, participant="P1")
    table = engagekit.feature_table(stored).filter(regex=f"^{kind}_")
    table = table.rename(columns=lambda name: name.removeprefix(f"{kind}_"))
    return table.assign(usable=stored.signals[kind].present)


def _inside(times_s, index, seconds):
    return (times_s >= index * seconds) & (times_s < (index + 1) * seconds)


def _rms(values):
    return np.sqrt(np.mean(np.square(values)))


def pulse_windows(path, rate_hz=None):
    """30 s windows of PPG, their rate, and the heart rate and RMSSD of the ECG beside them."""
    record = dict(np.load(path))
    rate_hz = rate_hz or int(record["ppg_fs"])
    windows = cut(resampled(record["ppg"], record["ppg_fs"], rate_hz), rate_hz, 30)
    truth = pd.DataFrame(np.nan, range(len(windows)), ["hr_bpm", "rmssd_ms"])
    for index in truth.index:
        intervals_ms = 1000 * np.diff(record["beats_s"][_inside(record["beats_s"], index, 30)])
        if len(intervals_ms) > 2 and not _inside(record["doubtful_s"], index, 30).any():
            steady = (np.abs(intervals_ms[1:] / intervals_ms[:-1] - 1) < 0.25).all()
            truth.loc[index] = 60_000 / intervals_ms.mean(), _rms(np.diff(intervals_ms)) if steady else np.nan
    return windows, rate_hz, truth


def ectopy_windows(path):
    """44 s windows of ECG at a chest strap's rate, and what the cardiologists' marks give."""
    record = dict(np.load(path))
    windows = cut(resampled(5.0 * record["ecg"], record["fs"], ECG_HZ), ECG_HZ, 44)
    beats_s, rows = record["beats"] / record["fs"], []
    for index in range(len(windows)):
        inside = _inside(beats_s, index, 44)
        intervals_ms, normal = (
            1000 * np.diff(beats_s[inside]),
            np.isin(record["symbols"][inside], list("NLR")),
        )
        differences_ms = np.diff(intervals_ms)[normal[:-2] & normal[1:-1] & normal[2:]]
        rmssd_ms = _rms(differences_ms) if len(differences_ms) >= FEWEST_DIFFERENCES else np.nan
        rows.append((60_000 / intervals_ms.mean(), rmssd_ms, not normal.all()))
    return windows, ECG_HZ, pd.DataFrame(rows, columns=["hr_bpm", "rmssd_ms", "ectopy"])


def breathing_windows(path):
    """44 s windows of ECG, their rate, and the breathing rate where two people's marks agree on it."""
    record = dict(np.load(path))
    windows = cut(1000.0 * record["ecg"], int(record["ecg_fs"]), 44)
    rates = np.full((len(windows), 2), np.nan)
    for index, marker in np.ndindex(rates.shape):
        breaths_s = record[f"breaths{marker + 1}_s"]
        if len(lengths_s := np.diff(breaths_s[_inside(breaths_s, index, 44)])):
            rates[index, marker] = 60 / lengths_s.mean()
    agreed = np.where(np.ptp(rates, axis=1) <= 2, rates.mean(axis=1), np.nan)
    return windows, int(record["ecg_fs"]), pd.DataFrame({"breaths_per_min": agreed})
