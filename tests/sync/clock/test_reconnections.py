"""What the runs of one device share, and what they must not, against the times that the test planted."""

import numpy as np
import pytest
from scipy.linalg import solveh_banded

from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.devices.base import DeviceSettings
from engagekit.devices.person import Person
from engagekit.devices.polar.simulator import SimulatedH10
from engagekit.devices.simulation import Fault
from engagekit.sync.clock import LiveClock, fit_times
from engagekit.sync.clock.banded import solve_banded
from tests.support.arrivals import error_ms, stamp_device

SEEDS = pytest.mark.parametrize("seed", range(4))


def connections(seconds, ppm, rate_hz=20):
    """Each packet's true time, device time and run. ``ppm`` takes the time and the run."""
    device_s = (
        np.concatenate([np.arange(max(round(length_s * rate_hz), 1)) for length_s in seconds]) / rate_hz
    )
    run = np.cumsum(device_s == 0) - 1.0
    elapsed_s = np.arange(len(run)) / rate_hz + 8 * run
    return 1000 + elapsed_s + np.cumsum(ppm(elapsed_s, run) + 0 * run) * 1e-6 / rate_hz, device_s, run


def arrivals(true_s, seed, late_s=0.0):
    """Quick packets are rare, as on a Muse's link: one in a hundred comes within 7 ms."""
    return np.maximum.accumulate(true_s + np.random.default_rng(seed).gamma(3, 0.015, len(true_s)) + late_s)


@SEEDS
def test_a_wandering_clock_is_followed_through_frequent_reconnections(seed):
    true_s, device_s, run = connections([142] * 8, lambda at_s, _: 1500 * np.sin(at_s / 350 + seed))
    assert error_ms(fit_times(device_s, arrivals(true_s, seed), run), true_s) < 5


@SEEDS
def test_a_device_that_comes_back_at_another_rate_keeps_it(seed):
    true_s, device_s, run = connections([200] * 3, lambda _, run: 1500 * (run == 1))
    assert error_ms(fit_times(device_s, arrivals(true_s, seed), run), true_s, 100) < 5


@SEEDS
def test_a_run_too_short_for_a_slope_takes_its_neighbours(seed):
    true_s, device_s, run = connections([200, 8, 200], lambda *_: 2000)
    errors_s = fit_times(device_s, arrivals(true_s, seed), run) - true_s
    assert np.ptp(errors_s[run == 1]) < 0.002  # 16 ms at the nominal rate


@SEEDS
def test_a_minute_of_longer_delays_does_not_bend_a_steady_clock(seed):
    true_s, device_s, run = connections([1000], lambda *_: 800)
    arrival_s = arrivals(true_s, seed, 0.03 * (np.abs(device_s - 430) < 30))
    assert error_ms(fit_times(device_s, arrival_s, run), true_s, 100) < 5


@SEEDS
def test_a_few_seconds_before_a_long_counted_loss_are_not_placed_from_afar(seed):
    true_s, device_s, _ = connections([700], lambda at_s, _: 500 * np.sin(at_s / 250))
    kept = (device_s < 3) | (device_s > 300)
    assert error_ms(fit_times(device_s[kept], arrivals(true_s, seed)[kept]), true_s[kept], 100) < 15


@pytest.mark.parametrize("crystal", [False, True])
@pytest.mark.parametrize("seconds", [[0], [0, 0], [0.1], [12], [13, 0, 30], [600]], ids=str)
def test_packets_without_any_delay_keep_their_times_however_few(seconds, crystal):
    true_s, device_s, run = connections(seconds, lambda *_: 0)
    np.testing.assert_allclose(fit_times(device_s, true_s, run, crystal=crystal), true_s, atol=1e-6, rtol=0)


def test_whatever_the_device_clock_does_every_packet_gets_a_time():
    for seed in range(60):
        random = np.random.default_rng(seed)
        steps_s = np.full(random.choice([2, 13, 100, 600]), random.choice([0.01, 0.5, 7, 100]))
        for odd_s in random.choice([0, 1e-9, 4, 400, 1e12, -3], 2):
            steps_s[random.random(len(steps_s)) < random.choice([0.01, 0.5])] = odd_s
        arrival_s = arrivals(np.cumsum(steps_s.clip(0, random.choice([1, 1e6]))), seed)
        assert np.isfinite(fit_times(np.cumsum(steps_s), arrival_s)).all(), seed


@pytest.mark.parametrize("count", [6, 20, 21, 130])
def test_banded_equations_are_solved_as_scipy_solves_them(count):
    random = np.random.default_rng(count)
    bands = random.normal(size=(2, 6, count)) * (np.arange(6)[:, None] + np.arange(count) < count)
    bands[:, 0] = random.uniform(20, 30, (2, count))
    sides = random.normal(size=(2, count))
    for band, side, solution, log_determinant in zip(bands, sides, *solve_banded(bands, sides), strict=True):
        np.testing.assert_allclose(solution, solveh_banded(band, side, lower=True))
        lower = sum(np.diag(band[k, : count - k], -k) for k in range(6))
        assert log_determinant == pytest.approx(np.linalg.slogdet(lower + np.tril(lower, -1).T)[1])


@pytest.mark.parametrize("seed", range(2))
def test_a_straps_live_stamps_need_no_time_to_settle_after_a_reconnection(seed):
    strap = SimulatedH10(DeviceSettings("polar"), Person(seed), seed=seed)
    faults = [Fault("restart", at_s, 8) for at_s in range(200, 500, 60)]
    live_s, _, true_s = stamp_device(strap, faults, "polar_ecg", 500)
    assert error_ms(live_s[true_s > 200], true_s[true_s > 200]) < 15


@SEEDS
@pytest.mark.parametrize("jump_s", [-200, -8, -0.2, -0.08, 0.08, 50])
def test_live_stamps_follow_a_device_clock_that_did_not_run_on(seed, jump_s):
    """It restarted, stood still for all or part of the silence, or was set."""
    true_s, _, run = connections([100, 30], lambda *_: 0, rate_hz=2)
    info = StreamInfo("a", "ECG", (Channel("a"),), 2)
    clock, packets = (
        LiveClock(info),
        zip(true_s + 6e8 + jump_s * run, run, arrivals(true_s, seed), strict=True),
    )
    blocks = (
        (Block(info, np.zeros((1, 1)), device_s=at_s, run=r), arrival_s) for at_s, r, arrival_s in packets
    )
    errors_s = np.concatenate([clock.stamp(*block) for block in blocks]) - true_s
    assert np.abs(errors_s[true_s > true_s[run == 1][0] + 10]).max() < 0.035
