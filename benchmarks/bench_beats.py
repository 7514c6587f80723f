"""The error of beat times from a strap's intervals: real series of beats, sent over a simulated link.

Run from the repository's root: ``python -m benchmarks.bench_beats``. It needs the reference data.
"""

import os
from pathlib import Path

import neurokit2 as nk
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from engagekit.sync.clock.beats import beat_times
from tests.support.straps import heard

DATA = Path(os.environ.get("ENGAGEKIT_REFERENCE", Path(__file__).parents[2] / "shared")) / "data"


def series():
    """Half hours, by kind. Each is the times of its beats."""
    marked = [np.load(DATA / "labelled/heartbeats/mitdb_100.npz")]
    yield (
        "MIT-BIH 100 and a rating task",
        [
            *(each["beats"] / each["fs"] for each in marked),
            np.load(DATA / "reference/eda/systole_pictures.npz")["beats_s"],
        ],
    )
    marked = [np.load(path) for path in sorted((DATA / "reference/ectopy").glob("*.npz"))]
    yield "8 MIT-BIH records with premature beats", [each["beats"] / each["fs"] for each in marked]
    files = sorted((DATA / "reference/ppg_ecg").glob("chu_*.npz"))
    yield "16 short recordings, at rest and cycling", [np.load(path)["beats_s"] for path in files]


def real_h10():
    """A real strap's intervals against the R waves of its own ECG, where six intervals in a row match."""
    table = pd.read_csv(DATA / "labelled/heartbeats/polar_h10.csv.xz")
    sent = table.dropna(subset="rr_ms")
    arrival_s, lengths_s = sent.t.to_numpy(), sent.rr_ms.to_numpy() / 1000
    peaks = nk.ecg_peaks(nk.ecg_clean(table.ecg_mv.to_numpy(), 130), 130)[1]["ECG_R_Peaks"]
    peaks_s, pairs = table.t.to_numpy()[peaks], []
    in_ecg = sliding_window_view(np.diff(peaks_s), 6)
    for i, six_s in enumerate(sliding_window_view(lengths_s, 6)):
        near = np.abs(peaks_s[1:-5] - arrival_s[i]) < 6
        misfits_s = np.where(near, np.abs(in_ecg - six_s).max(axis=1), np.inf)
        best, second = np.argsort(misfits_s)[:2]
        if misfits_s[best] < 0.025 and misfits_s[second] > 0.04:
            pairs.append((i, best + 1))
    rows, matched = np.transpose(pairs)
    for name, times_s in (
        ("on arrival", arrival_s),
        ("from intervals", beat_times(arrival_s, lengths_s * 1000)),
    ):
        lag_s = np.median(lags_s := times_s[rows] - peaks_s[matched])
        p50, p95 = np.percentile(np.abs(lags_s - lag_s), [50, 95]) * 1000
        print(
            f"Real H10, {len(rows)} beats, {name}: {lag_s:.2f} s late, and about that {p50:.0f}, {p95:.0f} ms"
        )


def main():
    real_h10()
    print("| Beats | Arrival | Faults | On arrival: p50, p95 | From intervals: p50, p95, p99 ", end="")
    print("| Losses found | False breaks an hour |")
    for name, recordings in series():
        for erratic in (False, True):
            for faults in (0.0, 0.01):
                naive, errors, found, false, hours = [], [], [], 0, 0.0
                for beats_s in recordings:
                    for seed in range(5):
                        sent = heard(beats_s, seed, erratic=erratic, faults=faults)
                        times_s = beat_times(sent.arrival_s, sent.intervals_ms, sent.packets_s)[sent.fresh]
                        true_s, lengths_s = sent.true_s[sent.fresh], sent.intervals_ms[sent.fresh] / 1000
                        naive.append(np.abs(sent.arrival_s[sent.fresh] - true_s))
                        errors.append(np.abs(times_s - true_s))
                        lost, shown = (np.diff(s) > lengths_s[1:] + 0.125 for s in (true_s, times_s))
                        found += shown[lost].tolist()
                        false, hours = false + (shown & ~lost).sum(), hours + np.ptp(beats_s) / 3600
                before = np.percentile(np.concatenate(naive), [50, 95]) * 1000
                after = np.percentile(np.concatenate(errors), [50, 95, 99]) * 1000
                cells = [name, "0-2 s late" if erratic else "40 ms", f"{faults:.0%}"]
                cells += [", ".join(f"{ms:.0f}" for ms in row) + " ms" for row in (before, after)]
                cells += [f"{sum(found)} of {len(found)}", f"{false / hours:.1f}"]
                print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
