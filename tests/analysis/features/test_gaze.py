import numpy as np
import pytest

from benchmarks import bench_gaze
from engagekit import feature_table, windows_from_arrays


def scanning(rate_hz, noise_degrees, seconds=20):
    """(2, T) degrees: 150 fixations a minute, 3 or 4 degrees apart, along the lines of a page."""
    fixation = (np.arange(seconds * rate_hz) / rate_hz * 2.5).astype(int)
    line, word = np.divmod(fixation, 5)
    places = np.array([8 + 3.0 * np.where(line % 2, 4 - word, word), 4 + 4.0 * np.abs(line - 5)])
    return places + np.random.default_rng(0).normal(0, noise_degrees, places.shape)


def features(gaze, rate_hz, unit="degrees", channels=("gaze_x", "gaze_y")):
    windows = windows_from_arrays(
        {"gaze": gaze[None]},
        rates_hz=rate_hz,
        participant="P",
        channels={"gaze": channels},
        units={"gaze": unit},
    )
    return feature_table(windows).rename(columns=lambda name: name.removeprefix("gaze_")).iloc[0]


@pytest.mark.parametrize(("rate_hz", "noise"), [(500, 0.02), (120, 0.3), (30, 0.05), (30, 0.5)])
@pytest.mark.parametrize(
    ("unit", "scale"), [("degrees", 1), ("pixels", 55), ("normalized", 1 / 35), ("", 32)]
)
def test_fixations_are_found_at_any_rate_in_any_unit(rate_hz, noise, unit, scale):
    found = features(scanning(rate_hz, noise) * scale, rate_hz, unit)
    assert found.fixations_per_min == pytest.approx(150, rel=0.07)
    assert found.fixation_mean_s == pytest.approx(0.4, rel=0.07)
    assert found.saccade_mean == pytest.approx(3.2 * scale, rel=0.08)


@pytest.mark.parametrize(("unit", "scale"), [("degrees", 1), ("pixels", 32)])
def test_gaze_that_is_too_noisy_gets_no_fixations_but_the_reason(unit, scale):
    found = features(scanning(30, 1.5) * scale, 30, unit)
    assert np.isnan([found.fixations_per_min, found.fixation_mean_s, found.saccade_mean]).all()
    assert found.withheld == "gaze: too noisy or too few samples for fixations"


@pytest.mark.parametrize("times", [2, 3])
def test_a_webcam_whose_samples_are_repeated_gives_the_same_fixations(times):
    found = features(scanning(30, 0.5).repeat(times, axis=1), 30 * times)
    assert found.fixations_per_min == pytest.approx(150, rel=0.07)


def test_following_something_is_one_fixation():
    gaze = np.arange(5000) / 500 * np.array([[3], [0]]) + np.random.default_rng(0).normal(0, 0.02, (2, 5000))
    assert features(gaze, 500).fixations_per_min == pytest.approx(6)


@pytest.mark.parametrize("lost", [np.nan, 0, -1])
def test_with_only_x_and_y_a_blink_is_counted_and_a_dropped_sample_is_not(lost):
    gaze = scanning(120, 0.05)
    gaze[:, 24::48] = gaze[:, 470:488] = gaze[:, 950:968] = lost
    found = features(gaze, 120)
    assert (found.fixations_per_min, found.blinks_per_min) == pytest.approx((150, 6))
    assert found.rejected_share == pytest.approx((50 + 36) / 2400)


def test_a_position_that_the_tracker_does_not_trust_is_left_out():
    gaze = np.vstack([np.ones(600), scanning(30, 0.05)])
    gaze[:, 100:106] = [[0], [900], [900]]
    found = features(gaze, 30, channels=("gaze_confidence", "gaze_x", "gaze_y"))
    assert found.spread < 10
    assert found.rejected_share == pytest.approx(0.01)


def test_the_fixation_rate_of_real_viewers_is_near_the_experts(shared):
    trials = [one for one in bench_gaze.lund_trials(shared(bench_gaze.LUND), held_out=True) if one.pictures]
    for shown, most in (trials, 4), (bench_gaze.as_webcam(trials, 0.5), 12):
        errors = bench_gaze.errors_percent(shown, [bench_gaze.fixations_per_min(trial) for trial in shown])
        assert np.median(errors) <= most
