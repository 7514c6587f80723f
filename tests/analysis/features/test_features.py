import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal

from engagekit.analysis.features import signal_features
from engagekit.analysis.features.basics import filtered
from engagekit.analysis.features.ecg import ecg_beats
from engagekit.sync.windows import MODALITIES, Modality, windows_from_arrays
from tests.support.handmade import heartbeats

EVERY = [
    *MODALITIES.values(),
    Modality("face", 30, ("yaw_deg", "eyeBlinkLeft"), ("", "")),
    Modality("belt", 10, ("a", "a"), ("", "")),
]
BEATS_S = 0.5 + np.cumsum([0.78, 0.82] * 27)


def times_s(name):
    return np.arange(MODALITIES[name].samples(44)) / MODALITIES[name].rate_hz


def features(name, *channels):
    return signal_features(MODALITIES[name], np.array(channels))


@pytest.mark.parametrize(
    ("name", "to_beat"),
    [
        ("mitdb_100", (0.999, 0.999)),
        ("nstdb_118e24", (1.0, 1.0)),
        ("nstdb_118e12", (0.922, 0.939)),
        ("nstdb_118e06", (0.849, 0.869)),
        ("nstdb_118e00", (0.713, 0.712)),
    ],
)
def test_beats_match_cardiologists_at_least_as_well_as_neurokits_default(shared, name, to_beat):
    record = np.load(shared(f"data/labelled/heartbeats/{name}.npz"))
    marked_s = record["beats"] / 360
    for rate_hz, least in zip((360, 130), to_beat, strict=True):
        ecg = signal.resample_poly(record["ecg_mv"].astype(float), rate_hz, 360, padtype="line")
        found_s = ecg_beats(ecg, rate_hz) / rate_hz
        hits = (np.abs(marked_s[:, None] - found_s).min(axis=1) <= 0.15).sum()
        assert 2 * hits / (len(found_s) + len(marked_s)) >= least


def test_heart_rate_agrees_with_the_straps_own_despite_premature_beats(shared):
    table = pd.read_csv(shared("data/labelled/heartbeats/polar_h10.csv.xz"))
    windows = [table[start : start + 5720] for start in range(0, len(table) - 5720, 5720)]
    errors = [features("ecg", one.ecg_mv * 1000)["hr_bpm"] - 60_000 / one.rr_ms.mean() for one in windows]
    assert np.abs(errors).mean() < 1  # the strap reports its intervals a few beats late
    assert len(ecg_beats(table.ecg_mv.to_numpy(), 130)) == pytest.approx(table.rr_ms.count(), abs=5)


@pytest.mark.parametrize("sign", [1, -1])
def test_hrv_is_finer_than_a_sample_and_ignores_a_gap_and_the_straps_way_up(sign):
    ecg = sign * heartbeats(times_s("ecg"), BEATS_S)
    ecg[2000:2500] = np.nan
    found = features("ecg", ecg)
    expected = {"hr_bpm": 75, "sdnn_ms": 20, "rmssd_ms": 40, "pnn50": 0, "regular_share": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.6)


def test_the_pulse_is_taken_from_the_channel_that_has_one():
    lag_s = np.maximum(times_s("ring_ppg")[:, None] - BEATS_S, 0)
    light = 9e6 - 3000 * ((lag_s / 0.1) ** 3 * np.exp(-lag_s / 0.06)).sum(axis=1)
    found = features("ring_ppg", np.random.default_rng(0).normal(0, 5000, 1100), 0 * light, light)
    assert found["hr_bpm"] == pytest.approx(75, abs=0.3)
    assert found["rmssd_ms"] == pytest.approx(40, abs=5)


def test_the_filter_is_scipys():
    values = np.random.default_rng(0).normal(50, 1, 500)
    sections = signal.butter(2, (0.5, 8), "bandpass", fs=64, output="sos")
    np.testing.assert_allclose(
        filtered(values, 64, (0.5, 8)), signal.sosfiltfilt(sections, values, padlen=64), atol=1e-9
    )


def test_eda_separates_level_drift_and_responses():
    t = times_s("eda")
    calm = features("eda", 2 + t / 600)
    assert (calm["tonic_slope_per_min"], calm["responses_per_min"]) == pytest.approx((0.1, 0), abs=0.002)
    lag_s = np.maximum(t[:, None] - [5, 18, 32], 0)
    aroused = features("eda", 2 + (np.exp(-lag_s / 3) - np.exp(-lag_s / 0.75)).sum(axis=1))
    assert aroused["responses_per_min"] == pytest.approx(3 / 44 * 60)
    assert aroused["phasic_sd"] > 100 * calm["phasic_sd"]
    in_ohms = signal_features(Modality("gsr", 5, ("r",), ("kOhms",)), 1000 / (2 + t / 600))
    assert in_ohms["tonic_mean"] == pytest.approx(calm["tonic_mean"])


def test_fixations_and_blinks_are_counted_but_looking_away_is_no_blink():
    rng = np.random.default_rng(0)
    x, y = np.repeat(200 + 300 * (np.arange(88) % 4), 15) + rng.normal(0, 3, (2, 1320))
    steady = np.ones(1320)
    assert features("eye", steady, x, y, *[steady] * 4)["fixations_per_min"] == pytest.approx(120, abs=1)
    for start, length in (100, 6), (400, 6), (700, 90):
        x[start : start + length] = np.nan
    found = features("eye", steady, x, y, *[steady] * 4)
    assert (found["blinks_per_min"], found["blink_mean_s"]) == pytest.approx((2 / 44 * 60, 0.2))


def test_motion_temperature_and_device_heart_rate():
    t = times_s("imu_muse")
    nod = np.sin(2 * np.pi * 2 * t)
    found = features("imu_muse", 0.1 * nod, 0 * t, 1 + 0 * t, 0 * t, 30 * nod, 0 * t)
    assert (found["acc_spread"], found["gyro_peak_hz"]) == pytest.approx((0.1 / 2**0.5, 2), rel=0.01)
    warm = 30 + times_s("ring_temp") / 120
    assert features("ring_temp", warm, warm, 0 * warm)["slope_per_min"] == pytest.approx(0.5)
    assert features("hr", [200] * 4 + [70] * 40, [0] * 4 + [1] * 40)["mean_bpm"] == 70


@pytest.mark.parametrize("modality", EVERY, ids=lambda modality: modality.name)
@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_flat_or_missing_signal_gives_nan(modality, value):
    found = signal_features(modality, np.full((len(modality.channels), modality.samples(44)), value))
    for share in ("valid_share", "rejected_share", "noisy_share", "normal_pairs"):
        found.pop(share, None)
    assert [name for name, number in found.items() if not np.isnan(number)] == []


@given(st.sampled_from(EVERY), st.data())
def test_any_values_give_the_same_keys(modality, data):
    values = data.draw(arrays(np.float32, (len(modality.channels), data.draw(st.integers(0, 900)))))
    assert list(signal_features(modality, values)) == list(signal_features(modality, values[:, :0]))


@pytest.mark.parametrize(("name", "read"), [("f.csv", pd.read_csv), ("f.parquet", pd.read_parquet)])
def test_the_command_writes_a_row_per_window(cli, tmp_path, name, read):
    ecg = [heartbeats(times_s("ecg"), BEATS_S), np.zeros(5720)]
    windows_from_arrays({"chest_ekg": ecg}, rates_hz=130, participant="P1", rating=[2, 0]).save(
        tmp_path / "w.h5"
    )
    assert cli("features", tmp_path / "w.h5", "-o", tmp_path / name).returncode == 0
    table = read(tmp_path / name)
    assert (table.rating[0], table.rating.count()) == (2, 1)
    np.testing.assert_allclose(table.chest_ekg_hr_bpm, [75, np.nan], atol=0.2)
    refused = cli("features", tmp_path / "w.h5", "-o", tmp_path / "g.csv", "--modality", "eeg")
    assert (refused.returncode, "Choose from chest_ekg" in refused.stderr) == (2, True)
