"""Heart features of signals whose beats the test planted."""

import numpy as np
import pytest
from scipy import signal

from engagekit.analysis.features import signal_features
from engagekit.analysis.features.basics import filtered
from engagekit.sync.windows import Modality
from engagekit.sync.windows.intervals import RATE_HZ, intervals_to_grid

SECONDS = 44
KINDS = ["ecg", "ppg", "rr"]


def features(kind, rate_hz, *channels):
    labels = tuple(f"ch{i}" for i in range(len(channels)))
    return signal_features(Modality(kind, rate_hz, labels, ("",) * len(labels), kind), np.array(channels))


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def lags_s(beats_s, rate_hz):
    return np.arange(SECONDS * rate_hz)[:, None] / rate_hz - beats_s


def bump(lag_s, width_s):
    return np.exp(-((lag_s / width_s) ** 2))


def ecg(beats_s, *, broad=False, s_wave=300, broad_s=0.022, t_wave=200, noise_uv=8):
    """130 Hz. ``broad`` marks the beats that start in a ventricle."""
    lag_s = lags_s(beats_s, 130)
    usual = 1000 * bump(lag_s, 0.014) - s_wave * bump(lag_s - 0.03, 0.014) + t_wave * bump(lag_s - 0.25, 0.05)
    ventricular = -1800 * bump(lag_s, broad_s) + 500 * bump(lag_s - 0.25, 0.08)
    return np.where(broad, ventricular, usual).sum(axis=1) + noise_uv * noise(len(lag_s))


def ppg(beats_s, rate_hz=64, dicrotic=0.35):
    lag_s = np.maximum(lags_s(beats_s, rate_hz), 0)
    waves = (lag_s / 0.05) ** 3 * np.exp(-lag_s / 0.05) + dicrotic * bump(lag_s - 0.42, 0.07)
    return waves.sum(axis=1) + 0.005 * noise(len(lag_s))


def described(kind, beats_s):
    beats_s = beats_s[beats_s < SECONDS]
    if kind == "ecg":
        return features(kind, 130, ecg(beats_s))
    if kind == "ppg":
        return features(kind, 64, ppg(beats_s))
    intervals_ms = 1000 * np.diff(beats_s)[:, None]
    return features(
        kind, RATE_HZ, *intervals_to_grid(beats_s[1:], intervals_ms, 0, int(44 * RATE_HZ), RATE_HZ)
    )


def beats_of(intervals_s):
    return np.cumsum(np.resize(intervals_s, 200))


def swinging(mean_s, depth, breath_s):
    """Sinus arrhythmia."""
    beats_s = [0.4]
    while beats_s[-1] < SECONDS:
        beats_s.append(beats_s[-1] + mean_s * (1 + depth * np.sin(2 * np.pi * beats_s[-1] / breath_s)))
    return np.array(beats_s[:-1])


def rmssd_ms(beats_s):
    return 1000 * np.sqrt(np.mean(np.diff(beats_s, 2) ** 2))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("mean_s", "depth", "breath_s"), [(0.95, 0.17, 4.3), (0.9, 0.25, 10), (1.3, 0.1, 5)])
def test_strong_sinus_arrhythmia_is_normal(kind, mean_s, depth, breath_s):
    beats_s = swinging(mean_s, depth, breath_s)
    found = described(kind, beats_s)
    assert found["rmssd_ms"] == pytest.approx(rmssd_ms(beats_s), rel=0.05)
    assert found["rejected_share"] < 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_a_heart_that_slows_at_once_on_breathing_out_is_normal(kind):
    beats_s = beats_of([0.78, 0.74, 1.08, 1.14, 1.02, 0.88])[:47]
    assert described(kind, beats_s)["rmssd_ms"] == pytest.approx(rmssd_ms(beats_s), rel=0.05)


@pytest.mark.parametrize("kind", ["ecg", "rr"])
@pytest.mark.parametrize("count", [3, 20])
def test_a_run_of_fast_beats_does_not_add_its_start_and_end(kind, count):
    beats_s = np.cumsum([0.79, 0.81] * 10 + [0.43, 0.45] * count + [0.79, 0.81] * 20)
    assert described(kind, beats_s)["rmssd_ms"] == pytest.approx(20, abs=1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bpm", [36, 180])
def test_slow_and_fast_hearts(kind, bpm):
    assert described(kind, swinging(60 / bpm, 0.01, 4))["hr_bpm"] == pytest.approx(bpm, abs=0.5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("early_s", [0.13, 0.25])
def test_premature_beats_count_for_the_rate_but_not_for_variability(kind, early_s):
    beats_s = beats_of([0.79, 0.81])
    beats_s[[1, 12, 25, 40]] -= early_s
    found = described(kind, beats_s)
    assert (found["hr_bpm"], found["rmssd_ms"]) == pytest.approx((75, 20), abs=1)
    assert found["rejected_share"] == pytest.approx(8 / 53, abs=0.04)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("intervals_s", [[0.55, 1.05], [0.72, 0.88], [0.8, 0.55, 1.05]])
def test_bigeminy_and_trigeminy_have_no_variability_and_say_why(kind, intervals_s):
    found = described(kind, beats_of(intervals_s))
    assert np.isnan([found["rmssd_ms"], found["sdnn_ms"], found["pnn50"]]).all()
    assert found["normal_pairs"] < 3
    assert found["rejected_share"] > 0.6
    assert found["hr_bpm"] == pytest.approx(75, abs=1.5) or found["noisy_share"] > 0.5


def test_ventricular_bigeminy_leaves_the_normal_stretch_its_variability():
    beats_s = np.cumsum([0.45, 1.15] * 19 + [0.79, 0.81] * 8)
    broad = np.isin(np.arange(len(beats_s)), range(0, 38, 2))
    found = features("ecg", 130, ecg(beats_s, broad=broad))
    assert (found["hr_bpm"], found["rmssd_ms"]) == pytest.approx((75, 20), abs=1)
    assert found["rejected_share"] == pytest.approx(0.7, abs=0.05)
    assert np.isnan(found["breaths_per_min"])


def test_beats_too_broad_for_the_detector_do_not_halve_the_rate():
    found = features("ecg", 130, ecg(beats_of([0.45, 1.15]), broad=np.arange(200) % 2 == 0, broad_s=0.04))
    assert np.isnan([found["hr_bpm"], found["rmssd_ms"]]).all()
    assert found["noisy_share"] > 0.5


def test_a_beat_of_another_shape_is_rejected_even_if_hardly_early():
    beats_s, broad = beats_of([0.8]), np.arange(200) % 6 == 3
    assert features("ecg", 130, ecg(beats_s - 0.06 * broad, broad=broad))["rmssd_ms"] < 1


def test_a_strong_dicrotic_wave_is_no_beat():
    found = features("ppg", 64, ppg(beats_of([0.68, 0.72]), dicrotic=0.9))
    assert (found["hr_bpm"], found["rmssd_ms"]) == pytest.approx((60 / 0.7, 40), abs=2)


def test_beats_that_move_no_blood_do_not_lower_the_pulse_rate():
    found = features("ppg", 64, ppg(beats_of([0.8, 1.6])))
    assert np.isnan(found["hr_bpm"])
    assert found["noisy_share"] > 0.5


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("shape", [{"s_wave": 1000}, {"t_wave": 900}, {"noise_uv": 50}], ids=str)
def test_ecg_of_any_shape_either_way_up_with_gaps(sign, shape):
    lead = sign * ecg(beats_of([0.78, 0.82]), **shape)
    lead[1000:1040] = lead[2000:2500] = lead[4000:4110] = np.nan
    found = features("ecg", 130, 500 * noise(len(lead)), lead)
    assert (found["hr_bpm"], found["rmssd_ms"], found["rejected_share"]) == pytest.approx(
        (75, 40, 0), abs=0.7
    )


@pytest.mark.parametrize("rate_hz", [25, 64])
@pytest.mark.parametrize("sign", [1, -1])
def test_ppg_either_way_up_with_a_gap_and_a_jolt_beside_channels_without_a_pulse(rate_hz, sign):
    pulse = 5e4 + sign * 300 * ppg(beats_of([0.78, 0.82]), rate_hz)
    pulse[10 * rate_hz : 12 * rate_hz] = np.nan
    pulse[30 * rate_hz : 31 * rate_hz] += 3000 * noise(rate_hz)
    found = features("ppg", rate_hz, 5000 * noise(len(pulse)), 0 * pulse, pulse)
    assert found["hr_bpm"] == pytest.approx(75, abs=0.3)
    assert found["rmssd_ms"] == pytest.approx(40, abs=3)
    assert 0.02 < found["rejected_share"] < 0.2


def test_lost_packets_cost_no_heart_rate_and_add_no_variability():
    beats_s = beats_of([0.78, 0.82])
    pulse = 5e4 - 300 * ppg(beats_s)
    for n, beat_s in enumerate(beats_s[1:54:3]):  # by turns on the foot of a pulse, and long after it
        first = round(64 * (beat_s + (0.5 if n % 2 else -0.01)))
        pulse[first : first + 7] = np.nan
    found = features("ppg", 64, pulse)
    assert found["hr_bpm"] == pytest.approx(75, abs=0.3)
    assert found["rmssd_ms"] == pytest.approx(40, abs=3)
    assert found["regular_share"] < 0.75


@pytest.mark.parametrize("rate_hz", [25, 64])
def test_a_pulse_with_a_broad_top_is_timed_by_its_foot(rate_hz):
    knots_s = (beats_of([0.86])[:, None] - 0.9 + [0, 0.18, 0.28, 0.38]).ravel()
    heights = np.array([0, 1, 0.95, 1]) + np.outer(0.08 * noise(200, seed=1), [0, 1, 0, -1])
    light = 5e5 - 1500 * np.interp(np.arange(SECONDS * rate_hz) / rate_hz, knots_s, heights.ravel())
    assert features("ppg", rate_hz, light)["rmssd_ms"] < 5


@pytest.mark.parametrize(("kind", "rate_hz"), [("ecg", 130), ("ppg", 64), ("ppg", 25)])
@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_heart_rate(kind, rate_hz, seed):
    white = noise(SECONDS * rate_hz, seed)
    for values in white, white.cumsum():
        found = features(kind, rate_hz, values)
        assert np.isnan([found["hr_bpm"], found["rmssd_ms"]]).all()
        assert found["noisy_share"] > 0.5


def test_time_without_beats_is_rejected_too():
    found = features("ecg", 130, ecg(beats_of([0.8])[:41]))
    assert found["hr_bpm"] == pytest.approx(75, abs=0.1)
    assert found["rejected_share"] == pytest.approx(0.25, abs=0.02)


def test_an_ecg_too_slow_to_show_its_beats_is_rejected_whole():
    found = features("ecg", 26, ecg(beats_of([0.8]))[::5])
    assert (np.isnan(found["hr_bpm"]), found["rejected_share"]) == (True, 1)


def test_a_short_clean_window_has_variability():
    assert features("ecg", 130, ecg(beats_of([0.78, 0.82]))[:1300])["rmssd_ms"] == pytest.approx(40, abs=1)


@pytest.mark.parametrize("per_min", [6, 15, 28])
def test_breathing_is_read_from_the_beats_size_and_not_from_a_slower_swing_of_the_rate(per_min):
    lead = ecg(swinging(0.8, 0.05, 9))
    lead *= 1 + 0.05 * np.sin(2 * np.pi * per_min / 60 * np.arange(len(lead)) / 130)
    assert features("ecg", 130, lead)["breaths_per_min"] == pytest.approx(per_min, abs=0.5)


@pytest.mark.parametrize("noise_uv", [0, 20])
@pytest.mark.parametrize("interval_s", [0.8, 0.802, 0.8333])
def test_an_ecg_without_breathing_has_no_breathing_rate(noise_uv, interval_s):
    found = features("ecg", 130, ecg(beats_of([interval_s]), noise_uv=noise_uv))
    assert np.isnan(found["breaths_per_min"])
    assert found["breathing_clarity"] < 0.4


def test_a_straps_missed_and_false_beats_count_for_nothing():
    beats_s = beats_of([0.79, 0.81])
    found = described("rr", np.sort(np.append(np.delete(beats_s, [10, 30]), beats_s[20] + 0.3)))
    assert (found["hr_bpm"], found["rmssd_ms"]) == pytest.approx((75, 20), abs=0.3)


def test_a_devices_heart_rate_reports_the_share_that_it_cannot_have_measured():
    found = features("hr", 1, [0] * 4 + [255] * 6 + [np.nan] * 4 + [70] * 30)
    assert (found["mean_bpm"], found["rejected_share"]) == (70, 0.25)


@pytest.mark.parametrize("gain", [np.linspace(1.5, 0.6, 5720), 1 + 0.25 * np.sin(np.arange(5720) / 130)])
def test_beats_that_change_gradually_stay_normal(gain):
    beats_s = swinging(0.8, 0.05, 4.3)
    found = features("ecg", 130, gain * ecg(beats_s))
    assert found["rejected_share"] < 0.1
    assert found["rmssd_ms"] == pytest.approx(rmssd_ms(beats_s), abs=1)


@pytest.mark.parametrize(("rate_hz", "band_hz"), [(32, (0.5, 8)), (1000, (0, 0.05))])
def test_the_filter_is_scipys(rate_hz, band_hz):
    values = 500 + noise(10 * rate_hz).cumsum()
    edges_hz, kind = (band_hz, "bandpass") if band_hz[0] else (band_hz[1], "lowpass")
    theirs = signal.sosfiltfilt(
        signal.butter(2, edges_hz, kind, fs=rate_hz, output="sos"), values, padlen=rate_hz
    )
    np.testing.assert_allclose(filtered(values, rate_hz, band_hz), theirs, atol=1e-5)


def test_slow_movement_adds_little_to_a_pulses_variability():
    beats_s = swinging(0.75, 0.02, 4.3)
    pulse, movement = ppg(beats_s), filtered(noise(64 * SECONDS, 1), 64, (0.5, 3))
    found = features("ppg", 64, pulse + 0.3 * pulse.std() * movement / movement.std())
    assert found["rmssd_ms"] == pytest.approx(rmssd_ms(beats_s), abs=1)
