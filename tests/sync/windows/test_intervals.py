import numpy as np
import pandas as pd
import pytest

from engagekit.sync.windows.intervals import RATE_HZ, intervals_from_grid, intervals_to_grid


def stored(stamps_s, intervals_ms, start_s=-5, seconds=70):
    return intervals_to_grid(stamps_s, intervals_ms[:, None], start_s, int(seconds * RATE_HZ), RATE_HZ)[0]


def stretches(staircase):
    intervals_ms = intervals_from_grid(staircase, RATE_HZ)
    return [intervals_ms[run].tolist() for run in np.ma.clump_unmasked(np.ma.masked_invalid(intervals_ms))]


def sent(bpm, every_s=1.0):
    """A minute of a strap's intervals, many equal to their neighbour, and when each arrived."""
    rng = np.random.default_rng(bpm)
    intervals_ms = (round(1024 * 60 / bpm) + 8 * rng.integers(0, 2, bpm)) * 1000 / 1024
    beats_s = np.cumsum(intervals_ms) / 1000
    due_s = np.ceil(beats_s / every_s) * every_s if every_s else beats_s
    return due_s + 0.03 * np.sin(7 * due_s), intervals_ms


@pytest.mark.parametrize("every_s", [0, 1, 5])
@pytest.mark.parametrize("bpm", [35, 50, 75, 130, 220])
def test_every_interval_comes_back_exactly(bpm, every_s):
    stamps_s, intervals_ms = sent(bpm, every_s)
    assert stretches(stored(stamps_s, intervals_ms)) == [intervals_ms.tolist()]


@pytest.mark.parametrize("every_s", [0, 1])
@pytest.mark.parametrize("bpm", [45, 75, 130, 220])
def test_a_lost_notification_is_a_gap(bpm, every_s):
    stamps_s, intervals_ms = sent(bpm, every_s)
    before, after = stamps_s < stamps_s[bpm // 2], stamps_s > stamps_s[bpm // 2]
    found = stretches(stored(stamps_s[before | after], intervals_ms[before | after]))
    assert found == [intervals_ms[before].tolist(), intervals_ms[after].tolist()]


def test_a_backlog_is_no_gap():
    stamps_s, intervals_ms = sent(75)
    stamps_s[(stamps_s > 20) & (stamps_s < 27.5)] = 27.5
    assert stretches(stored(stamps_s, intervals_ms)) == [intervals_ms.tolist()]


def test_a_sample_holds_the_interval_that_was_running():
    staircase = stored(
        np.array([11, 11.5, 12, 13]), np.array([1000, 500, 500, 1000]), start_s=10.5, seconds=3
    )
    np.testing.assert_array_equal(staircase[:: int(RATE_HZ / 2)], [1000, 500, 500, 1000, 1000, np.nan])


@pytest.mark.parametrize("false_ms", [0, 52, -1, np.inf])
def test_a_value_that_is_no_interval_is_left_out(false_ms):
    stamps_s, intervals_ms = sent(75)
    staircase = stored(np.insert(stamps_s, 30, stamps_s[29]), np.insert(intervals_ms, 30, false_ms))
    assert stretches(staircase) == [intervals_ms.tolist()]


def test_nan_by_itself_only_says_that_there_was_no_new_beat():
    stamps_s, intervals_ms = sent(50)
    staircase = stored(np.insert(stamps_s, 30, stamps_s[29] + 0.5), np.insert(intervals_ms, 30, np.nan))
    assert stretches(staircase) == [intervals_ms.tolist()]


def test_the_latest_interval_sent_over_and_over_is_not_taken_for_beats():
    assert stretches(stored(np.arange(240) / 4, np.repeat(sent(60)[1], 4))) == []


def test_an_interpolated_series_is_not_taken_for_beats():
    assert stretches(800 + 50 * np.sin(np.arange(700) / 9.1)) == []


def test_a_real_straps_intervals_all_come_back(shared):
    table = pd.read_csv(shared("data/labelled/heartbeats/polar_h10.csv.xz")).dropna(subset="rr_ms")
    found = stretches(stored(table.t.to_numpy(), table.rr_ms.to_numpy(), seconds=620))
    assert np.concatenate(found).tolist() == table.rr_ms.tolist()
    assert len(found) <= 2  # it left out a few beats once
