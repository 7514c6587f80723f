"""Features against neurokit2's ``*_process``, the cost of cutting, and beat detection on labelled ECG."""

import warnings
from collections.abc import Iterator
from functools import partial

import neurokit2 as nk
import numpy as np
import pandas as pd
from scipy import signal

from benchmarks.common import REFERENCE, Figure, cpu_seconds, show
from engagekit.analysis.features import signal_features, window_features
from engagekit.analysis.features.ecg import ecg_beats
from engagekit.sync.windows import MODALITIES, Windows, windows_from_arrays
from engagekit.sync.windows.grid import to_grid

WINDOWS = 13
LABELLED = REFERENCE / "data/labelled"
PROCESS = {"ecg": nk.ecg_process, "ppg": nk.ppg_process, "ring_ppg": nk.ppg_process, "eda": nk.eda_process}


def real_windows() -> Windows:
    """Real ECG, PPG and EDA. The other seven modalities cost the same whatever they hold, so get noise."""
    real = {
        "ecg": (pd.read_csv(LABELLED / "heartbeats/polar_h10.csv.xz").ecg_mv * 1000, 130),
        "ppg": (pd.read_csv(LABELLED / "cogwear/empatica_bvp.csv.xz", nrows=50_000).value, 64),
        "ring_ppg": (pd.Series(np.load(LABELLED / "heartbeats/ring_ppg.npz")["ppg"]).dropna(), 32),
        "eda": (pd.read_csv(LABELLED / "cogwear/empatica_eda.csv.xz", nrows=5000).value, 4),
    }
    arrays = {}
    for name, modality in MODALITIES.items():
        shape = WINDOWS, len(modality.channels), modality.samples(44)
        arrays[name] = np.random.default_rng(0).normal(70, 10, shape)
        if name in real:
            values, rate_hz = real[name]
            resampled = signal.resample_poly(
                values.to_numpy(float), int(modality.rate_hz), rate_hz, padtype="line"
            )
            arrays[name][:] = resampled[: WINDOWS * shape[2]].reshape(WINDOWS, 1, -1)
    rates_hz = {name: modality.rate_hz for name, modality in MODALITIES.items()}
    return windows_from_arrays(
        arrays, rates_hz=rates_hz, participant="P1", present=dict.fromkeys(arrays, True)
    )


def _theirs(windows: Windows, name: str) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for window in windows[name]:
            PROCESS[name](window[0].astype(float), sampling_rate=int(MODALITIES[name].rate_hz))


def _ours(windows: Windows, name: str) -> None:
    for window in windows[name]:
        signal_features(MODALITIES[name], window)


def _features() -> Iterator[Figure]:
    windows = real_windows()
    theirs_ms = {name: 1000 * cpu_seconds(partial(_theirs, windows, name), 2) / WINDOWS for name in PROCESS}
    for name, peer_ms in theirs_ms.items():
        ours_ms = 1000 * cpu_seconds(partial(_ours, windows, name)) / WINDOWS
        result = f"{ours_ms:.2f} ms, {peer_ms / ours_ms:.0f}x"
        yield Figure(
            f"Features of one 44 s {name} window", result, f"{PROCESS[name].__name__}: {peer_ms:.1f} ms"
        )
    peer_ms = sum(theirs_ms.values())
    for what, names in ("those four", list(PROCESS)), ("all eleven modalities", None):
        ours_ms = 1000 * cpu_seconds(partial(window_features, windows, names)) / WINDOWS
        yield Figure(
            f"Feature table of {what}, per window",
            f"{ours_ms:.1f} ms, {peer_ms / ours_ms:.0f}x",
            f"neurokit2 on those four: {peer_ms:.0f} ms",
            "20x",
            peer_ms / ours_ms >= 20,
        )


def _gridding() -> Iterator[Figure]:
    from scipy.interpolate import CubicSpline

    times_s, grid_s = np.arange(46 * 256) / 256.26, 1 + np.arange(44 * 256) / 256
    values = 800 + np.sin(2 * np.pi * 64 * times_s + 0.7)[:, None].repeat(4, axis=1)
    ways = {
        "ours": lambda: to_grid(times_s, values, 1.0, len(grid_s), 256, source_hz=256),
        "spline": lambda: CubicSpline(times_s, values)(grid_s).T,
    }
    truth = 800 + np.sin(2 * np.pi * 64 * grid_s + 0.7)
    errors = {name: np.abs(way() - truth).max() for name, way in ways.items()}
    ours, spline = (
        f"{1000 * cpu_seconds(way, 20):.1f} ms, worst error {errors[name]:.2%}" for name, way in ways.items()
    )
    what = "Gridding 44 s of EEG; a sine at a quarter of the rate"
    yield Figure(what, ours, f"cubic spline: {spline}", "1%", bool(errors["ours"] < 0.01))


def _beats() -> Iterator[Figure]:
    def f1(found: np.ndarray, marked_s: np.ndarray, rate_hz: int) -> float:
        hits = (np.abs(marked_s[:, None] - found / rate_hz).min(axis=1) <= 0.15).sum()
        return float(2 * hits / (len(found) + len(marked_s)))

    names = "mitdb_100", "nstdb_118e24", "nstdb_118e12", "nstdb_118e06", "nstdb_118e00"
    for rate_hz in 360, 130:
        ours, theirs = [], []
        for record in (np.load(LABELLED / f"heartbeats/{name}.npz") for name in names):
            ecg = signal.resample_poly(record["ecg_mv"].astype(float), rate_hz, 360, padtype="line")
            default = nk.ecg_findpeaks(nk.ecg_clean(ecg, rate_hz), rate_hz)["ECG_R_Peaks"]
            ours.append(f1(ecg_beats(ecg, rate_hz), record["beats"] / 360, rate_hz))
            theirs.append(f1(default, record["beats"] / 360, rate_hz))
        yield Figure(
            f"Beat F1 at {rate_hz} Hz: clean, 24, 12, 6, 0 dB",
            ", ".join(f"{score:.3f}" for score in ours),
            "neurokit2: " + ", ".join(f"{score:.3f}" for score in theirs),
            "no lower",
            all(np.greater_equal(ours, theirs)),
        )


def measure() -> Iterator[Figure]:
    yield from _features()
    yield from _gridding()
    yield from _beats()


if __name__ == "__main__":
    show(measure())
