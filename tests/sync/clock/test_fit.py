import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.sync.clock import LiveClock, dejitter, fit_times, refit, times_from_arrivals
from engagekit.sync.clock.envelope import hull_edges
from tests.support.arrivals import error_ms, make_trace, stamp_trace

INFO = StreamInfo("a", "EEG", (Channel("a"),), 50)
SEEDS = st.integers(0, 10**6)


@given(SEEDS, st.integers(2, 80))
def test_the_hull_edge_is_the_highest_line_under_all_points(seed, count):
    random = np.random.default_rng(seed)
    x, y = np.cumsum(random.uniform(0.1, 2, count)), random.exponential(1, count)
    middle = x[count // 2 - 1 : count // 2 + 1].mean()
    best = linprog([-1, -middle], np.column_stack([np.ones(count), x]), y, bounds=(None, None))
    at, level, slope = hull_edges(x[None], y[None])
    assert level[0] + slope[0] * (middle - at[0]) == pytest.approx(-best.fun)


@settings(max_examples=8)
@given(SEEDS, st.integers(-2500, 2500))
def test_stamps_stay_true_through_loss_stalls_restarts_and_drift(seed, ppm):
    trace = make_trace(seed, minutes=12, ppm=ppm, wander_ppm=500, faults=True)
    live_s, refitted_s = stamp_trace(trace)
    assert error_ms(live_s, trace.true_s) < 15
    assert error_ms(refitted_s, trace.true_s) < 5
    assert abs(np.median(refitted_s - trace.true_s)) < 0.005
    assert (np.diff(live_s) > 0).all()
    np.testing.assert_array_equal(np.diff(refitted_s) > 1.5 / 256, np.diff(trace.true_s) > 1.5 / 256)


def test_a_devices_constant_delay_is_taken_off_both_fits():
    trace = make_trace(minutes=1)
    for plain_s, earlier_s in zip(stamp_trace(trace), stamp_trace(trace, delay_s=0.04), strict=True):
        np.testing.assert_allclose(plain_s - earlier_s, 0.04, atol=1e-9)


@given(
    st.lists(
        st.tuples(st.integers(0, 3000), st.integers(1, 20), st.integers(0, 1), st.floats(0, 3)), max_size=60
    )
)
def test_live_stamps_rise_whatever_the_counter_does(packets):
    clock, arrival_s, stamps_s = LiveClock(INFO), 100.0, [0.0]
    for index, count, run, wait_s in packets:
        arrival_s += wait_s
        stamps_s += clock.stamp(Block(INFO, np.zeros((count, 1)), index, run=run), arrival_s).tolist()
    assert (np.diff(stamps_s) > 0).all()
    assert stamps_s[-1] < arrival_s + 5.1


def test_a_device_clock_that_is_set_midway_starts_a_new_fit():
    true_s = 500 + np.arange(600) * 0.5
    device_s = true_s + np.select([true_s < 600, true_s < 700], [6e8, 9e8], 1e3)
    arrival_s = true_s + np.random.default_rng(1).exponential(0.02, 600)
    np.testing.assert_allclose(fit_times(device_s, arrival_s), true_s, atol=0.003, rtol=0)


@pytest.mark.parametrize("clock_runs_on", [True, False])
def test_a_steady_device_clock_carries_the_fit_over_reconnections(clock_runs_on):
    """If it runs on, the middle connection has no quick packets, which only the others can reveal."""
    number = np.tile(np.arange(1500), 3)
    run = np.repeat(np.arange(3), 1500)
    true_s = 100 + 40 * run + number / 50.05
    queued_s = (true_s if clock_runs_on else true_s - 40 * run) * (1 + 45e-6) + 1.7e9
    delays_s = np.random.default_rng(0).exponential(0.01, len(run)) + 0.04 * clock_runs_on * (run == 1)
    arrival_s = np.maximum.accumulate(true_s + delays_s)
    clock, packets = LiveClock(INFO), zip(number, run, queued_s, arrival_s, strict=True)
    blocks = ((Block(INFO, np.zeros((1, 1)), i, run=r, queued_s=q), at) for i, r, q, at in packets)
    live_s = np.concatenate([clock.stamp(*block) for block in blocks])
    assert np.percentile(np.abs(live_s - true_s), 99) < 0.015
    timing = clock.take_timing()
    assert np.abs(refit(live_s, timing.times_s, timing.values, 0.0)[0] - true_s).max() < 0.005


def uncounted(seed, rate_hz, lost):
    """Samples at a true rate, in bursts, of which the ``lost`` ranges of seconds leave no trace."""
    true_s = 1.7e9 + np.arange(int(200 * rate_hz)) / rate_hz
    bursts_s = 1.7e9 + np.cumsum(np.random.default_rng(seed).uniform(0.005, 0.06, 10_000))
    bursts_s = bursts_s[(bursts_s < 1.7e9 + 30) | (bursts_s > 1.7e9 + 34)]  # a long stall is no loss
    for start_s, end_s in lost:
        true_s = true_s[(true_s < 1.7e9 + start_s) | (true_s > 1.7e9 + end_s)]
    return true_s, bursts_s[np.searchsorted(bursts_s, true_s)]


@settings(max_examples=15)
@given(SEEDS, st.sampled_from([(256, 256.3), (50, 50.2), (100, 69)]), st.floats(0.3, 40))
def test_uncounted_losses_become_gaps_and_stalls_do_not(seed, rates_hz, lost_s):
    true_s, arrival_s = uncounted(seed, rates_hz[1], [(60, 60 + lost_s), (150, 151)])
    times_s = times_from_arrivals(arrival_s, rates_hz[0])
    assert np.percentile(np.abs(times_s - true_s), 99.5) < 0.01
    assert np.sum(np.diff(times_s) > 0.1) == 2


@pytest.mark.parametrize("true_hz", [50.2, 35])
def test_live_stamps_catch_up_within_a_second_of_an_uncounted_loss(true_hz):
    true_s, arrival_s = uncounted(0, true_hz, [(60, 70)])
    clock = LiveClock(INFO)
    live_s = np.concatenate(
        [clock.stamp(Block(INFO, np.zeros((1, 1)), i), at) for i, at in enumerate(arrival_s)]
    )
    settled = (true_s > 1.7e9 + 20) & ((true_s < 1.7e9 + 70) | (true_s > 1.7e9 + 71))
    assert np.abs(live_s - true_s)[settled].max() < 0.07


@given(SEEDS, st.floats(0.1, 5))
def test_dejitter_smooths_between_gaps_at_the_measured_rate(seed, gap_s):
    true_s = np.arange(20_000) / 228.0
    true_s[12_000:] += gap_s
    stamps_s = true_s + np.random.default_rng(seed).normal(0, 0.003, len(true_s))
    np.testing.assert_allclose(dejitter(stamps_s, 250), true_s, atol=0.001, rtol=0)


def test_dejitter_leaves_perfect_stamps_with_one_lost_sample_alone():
    true_s = np.delete(np.arange(5000) / 256, 2000)
    np.testing.assert_allclose(dejitter(true_s, 256), true_s, atol=1e-9)
