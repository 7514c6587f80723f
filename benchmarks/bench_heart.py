"""Heart rate, RMSSD and breathing rate against outside references, beside neurokit2.

Errors are the median and the 90th percentile, and then the share of windows that got a value. The held-out
half of the people is scored; ``--full`` adds the half on which the thresholds were chosen.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import neurokit2 as nk
import numpy as np
import pandas as pd

from benchmarks.common import REFERENCE, Figure, show
from tests.support.hearts import HALVES, breathing_windows, ectopy_windows, features_of, pulse_windows

DATA = REFERENCE / "data/reference"


def _from_peaks(peaks: np.ndarray, rate_hz: int) -> dict[str, float]:
    intervals_ms = np.diff(peaks) * 1000 / rate_hz
    return {"hr_bpm": 60_000 / intervals_ms.mean(), "rmssd_ms": np.sqrt(np.mean(np.diff(intervals_ms) ** 2))}


def _their_pulse(ppg: np.ndarray, rate_hz: int) -> dict[str, float]:
    return _from_peaks(nk.ppg_findpeaks(nk.ppg_clean(ppg, rate_hz), rate_hz)["PPG_Peaks"], rate_hz)


def _their_r_peaks(ecg: np.ndarray, rate_hz: int) -> np.ndarray:
    return nk.ecg_findpeaks(nk.ecg_clean(ecg, rate_hz), rate_hz)["ECG_R_Peaks"]


def _their_ecg(ecg: np.ndarray, rate_hz: int) -> dict[str, float]:
    return _from_peaks(_their_r_peaks(ecg, rate_hz), rate_hz)


def _their_breathing(ecg: np.ndarray, rate_hz: int) -> dict[str, float]:
    heart_rate = nk.signal_rate(_their_r_peaks(ecg, rate_hz), rate_hz, desired_length=len(ecg))
    troughs = nk.rsp_findpeaks(nk.rsp_clean(nk.ecg_rsp(heart_rate, rate_hz), rate_hz), rate_hz)["RSP_Troughs"]
    return {"breaths_per_min": 60 * rate_hz / np.diff(troughs).mean()}


def _table(kind: str, recordings: Iterable[tuple], peer: Callable) -> pd.DataFrame:
    """A row for each window, with columns under ``truth``, ``ours`` and ``theirs``."""
    tables = []
    for windows, rate_hz, truth in recordings:
        theirs = [{} for _ in windows]
        for row, window in zip(theirs, windows, strict=True):
            with warnings.catch_warnings(), suppress(IndexError, ValueError):  # it found no wave
                warnings.simplefilter("ignore")
                row.update(peer(window.astype(float), rate_hz))
        sides = {"truth": truth, "ours": features_of(kind, windows, rate_hz), "theirs": pd.DataFrame(theirs)}
        tables.append(pd.concat(sides, axis=1))
    return pd.concat(tables, ignore_index=True)


def _errors(what: str, table: pd.DataFrame, feature: str, target: tuple[float, ...] = ()) -> Figure:
    """``target`` is the most for the two errors, and the least for the share."""
    table = table[table["truth", feature].notna()]
    scores = {}
    for side in "ours", "theirs":
        errors = (table[side, feature] - table["truth", feature]).abs()
        scores[side] = errors.median(), errors.quantile(0.9), errors.notna().mean()
    text = "{:.2f} / {:.1f} ({:.0%})".format
    refused = len(table) - table["ours", "usable"].sum()
    what += f"; {len(table)} windows, {refused} refused by the quality rule"
    ours, peer = text(*scores["ours"]), "neurokit2: " + text(*scores["theirs"])
    if not target:
        return Figure(what, ours, peer)
    median, high, share = scores["ours"]
    met = median <= target[0] and high <= target[1] and share >= target[2]
    wanted = f"{target[0]:g} / {target[1]:g}" + (f" ({target[2]:.0%})" if target[2] else "")
    return Figure(what, ours, peer, wanted, bool(met))


def _pulse(half: str) -> Iterator[Figure]:
    folder, people = DATA / "ppg_ecg", HALVES[half]
    chu = sorted(folder.glob(f"chu_*_{people['chu']}.npz"))
    sets = {
        "BIDMC": [folder / f"{name}.npz" for name in people["bidmc"]],
        "seated": [path for path in chu if "bike" not in path.name],
        "cycling": [path for path in chu if "bike" in path.name],
    }
    target, tables = (4.5, 12, 0.9), []
    for name, paths in sets.items():
        tables.append(_table("ppg", map(pulse_windows, paths), _their_pulse))
        yield _errors(f"PPG RMSSD, ms, {name}, {half}", tables[-1], "rmssd_ms", target)
    yield _errors(f"PPG RMSSD, ms, all, {half}", pd.concat(tables), "rmssd_ms", target)
    yield _errors(f"PPG heart rate, bpm, {half}", pd.concat(tables), "hr_bpm")
    for rate_hz in 64, 25:
        recordings = (pulse_windows(path, rate_hz) for paths in sets.values() for path in paths)
        table = _table("ppg", recordings, _their_pulse)
        yield _errors(f"PPG RMSSD, ms, all at {rate_hz} Hz, {half}", table, "rmssd_ms", target)


def _ectopy(half: str) -> Iterator[Figure]:
    paths = (DATA / f"ectopy/mitdb_{name}.npz" for name in HALVES[half]["ectopy"])
    table = _table("ecg", map(ectopy_windows, paths), _their_ecg)
    ectopy = table["truth", "ectopy"]
    yield _errors(f"ECG RMSSD, ms, no premature beats, {half}", table[~ectopy], "rmssd_ms")
    yield _errors(f"ECG RMSSD, ms, with premature beats, {half}", table[ectopy], "rmssd_ms", (1, 15, 0))
    yield _errors(f"ECG heart rate, bpm, {half}", table, "hr_bpm")
    too_few = table[table["truth", "rmssd_ms"].isna()]
    ours, theirs = (too_few[side, "rmssd_ms"].notna().mean() for side in ("ours", "theirs"))
    what = f"Given an RMSSD with too few normal beats, {half}; {len(too_few)} windows"
    yield Figure(what, f"{ours:.0%}", f"neurokit2: {theirs:.0%}", "under 10%", bool(ours < 0.1))


def _breathing(half: str) -> Iterator[Figure]:
    paths = (DATA / f"ppg_ecg/{name}.npz" for name in HALVES[half]["bidmc"])
    table = _table("ecg", map(breathing_windows, paths), _their_breathing)
    yield _errors(f"Breaths a minute, {half}", table, "breaths_per_min")
    given = table[table["ours", "breaths_per_min"].notna()]
    yield _errors(f"Breaths a minute where engagekit gives a value, {half}", given, "breaths_per_min")


def measure(full: bool = False) -> Iterator[Figure]:
    for half in HALVES if full else ["held out"]:
        yield from _pulse(half)
        yield from _ectopy(half)
        yield from _breathing(half)


if __name__ == "__main__":
    show(measure())
