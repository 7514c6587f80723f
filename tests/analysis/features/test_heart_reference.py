"""Heart features of real signals, against marks and sensors that are not ours."""

import numpy as np
import pandas as pd
import pytest

from engagekit.analysis.features import signal_features
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.windows.single import cut_window
from tests.support.hearts import (
    breathing_windows,
    cut,
    ectopy_windows,
    features_of,
    pulse_windows,
    resampled,
)


def scored(kind, recordings):
    found = pd.concat([features_of(kind, *one[:2]) for one in recordings], ignore_index=True)
    return found, pd.concat([one[2] for one in recordings], ignore_index=True)


def errors(found, truth, feature):
    """NaN where a value was withheld."""
    return (found[feature] - truth[feature]).abs()[truth[feature].notna()]


@pytest.mark.parametrize("rate_hz", [25, 64])
def test_pulse_variability_agrees_with_the_ecg(shared, rate_hz):
    names = "bidmc_01", "bidmc_05", "bidmc_11", "chu_bike_level5_595", "chu_speak_595"
    paths = [shared(f"data/reference/ppg_ecg/{name}.npz") for name in names]
    found, truth = scored("ppg", [pulse_windows(path, rate_hz) for path in paths])
    off_ms = errors(found, truth, "rmssd_ms")
    assert off_ms.median() < 4.5
    assert off_ms.quantile(0.9) < 12
    assert off_ms.notna().mean() > 0.9
    assert errors(found, truth, "hr_bpm").max() < 1


def test_ecg_variability_agrees_with_cardiologists_marks(shared):
    paths = [shared(f"data/reference/ectopy/mitdb_{name}.npz") for name in (119, 208)]
    found, truth = scored("ecg", [ectopy_windows(path) for path in paths])
    off_ms = errors(found, truth, "rmssd_ms")
    assert off_ms.median() < 1
    assert off_ms.quantile(0.9) < 15
    assert off_ms.notna().mean() > 0.8
    assert found.rmssd_ms[truth.rmssd_ms.isna()].notna().mean() < 0.1
    assert errors(found, truth, "hr_bpm").fillna(99).median() < 0.5


def test_breathing_agrees_with_marked_breaths(shared):
    paths = [shared(f"data/reference/ppg_ecg/bidmc_{name}.npz") for name in ("01", "05", "15", "17")]
    off = errors(*scored("ecg", [breathing_windows(path) for path in paths]), "breaths_per_min")
    assert off.max() < 2
    assert off.notna().mean() > 0.4


@pytest.mark.parametrize(("decibels", "least_given"), [("12", 4), ("06", 2), ("00", 1)])
def test_a_moving_electrode_gives_the_right_rate_or_none(shared, decibels, least_given):
    record = np.load(shared(f"data/labelled/heartbeats/nstdb_118e{decibels}.npz"))
    found = features_of("ecg", cut(resampled(1000 * record["ecg_mv"], 360, 130), 130, 20), 130)
    beats_s = pd.Series(record["beats"] / 360)
    true_bpm = beats_s.groupby(beats_s // 20).agg(lambda times_s: 60 / np.diff(times_s).mean())
    assert (found.hr_bpm - true_bpm).abs().max() < 3
    assert found.hr_bpm.count() >= least_given


def test_a_straps_ecg_and_its_own_intervals_agree_in_bigeminy(shared):
    table = pd.read_csv(shared("data/labelled/heartbeats/polar_h10.csv.xz"))
    beats = table.dropna(subset="rr_ms")
    ecg = StreamInfo("polar_ecg", "ECG", (Channel("ecg", "microvolts"),), 130)
    rr = StreamInfo("polar_rr", "RR", (Channel("rr", "milliseconds"),))
    streams = [
        Stream(ecg, table.t.to_numpy(), 1000 * table[["ecg_mv"]].to_numpy()),
        Stream(rr, beats.t.to_numpy(), beats[["rr_ms"]].to_numpy()),
    ]
    rows = {"ecg": [], "rr": []}
    for end_s in range(44, 600, 44):
        for one in cut_window(streams, end_s, 44).values():
            assert one.present
            rows[one.modality.kind].append(signal_features(one.modality, one.data))
    from_ecg, from_rr = pd.DataFrame(rows["ecg"]), pd.DataFrame(rows["rr"])
    assert (from_ecg.hr_bpm - from_rr.hr_bpm).abs().max(skipna=False) < 2.5  # the strap reports late
    for found in from_ecg, from_rr:
        assert found.rmssd_ms.dropna().between(8, 25).all()  # with the premature beats it is over 300
        assert found.rmssd_ms.notna().tolist() == (found.normal_pairs >= 10).tolist()
        assert found.rmssd_ms.count() >= 2
        assert found.rejected_share.min() > 0.4


def test_a_steady_pulse_with_a_broad_top_has_no_variability(shared, cli, tmp_path):
    recording = shared("data/cases/ppg-rmssd-broad-top/in.xdf")
    cli("windows", recording, "--unlabelled", "--seconds", 30, "-o", tmp_path / "w.h5")
    cli("features", tmp_path / "w.h5", "-o", tmp_path / "f.csv")
    assert pd.read_csv(tmp_path / "f.csv").filter(like="rmssd_ms").squeeze() < 4


def test_a_clean_ecg_with_a_broad_qrs_complex_is_usable(shared):
    path = shared("data/reference/ppg_ecg/bidmc_13.npz")
    record = np.load(path)
    found = features_of("ecg", *breathing_windows(path)[:2])
    beats_s = np.sort(np.append(record["beats_s"], record["doubtful_s"]))
    assert found.usable.mean() >= 0.9
    assert found.hr_bpm.median() == pytest.approx(60 / np.median(np.diff(beats_s)), abs=1)
