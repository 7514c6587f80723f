"""The current heart rate, of signals whose beats the test planted."""

import numpy as np
import pytest

from engagekit.analysis.live_heart import current_heart_rate, heart_signals
from engagekit.core import catalog
from engagekit.core.recording import Stream
from engagekit.core.streams import StreamInfo

NOW_S = 20.0


def strap(beats_until_s=NOW_S, sent_until_s=NOW_S):
    """75 bpm."""
    times_s = np.arange(0, sent_until_s, 1 / 130)
    lag_s = times_s[:, None] - np.arange(0.3, beats_until_s, 0.8)
    beats = 1000 * np.exp(-((lag_s / 0.014) ** 2)) + 200 * np.exp(-(((lag_s - 0.25) / 0.05) ** 2))
    values = beats.sum(axis=1) + np.random.default_rng(0).normal(0, 8, len(times_s))
    return Stream(StreamInfo("polar_ecg", "ECG", catalog.ECG, 130), times_s, values[:, None])


def band(locked_until_s=NOW_S, sent_until_s=NOW_S):
    """60 bpm."""
    times_s = np.arange(0.5, sent_until_s)
    values = np.column_stack([np.full(len(times_s), 60.0), times_s < locked_until_s])
    return Stream(StreamInfo("band_hr", "HeartRate", catalog.HEART_RATE, 1), times_s, values)


def rate(*streams):
    found = current_heart_rate(heart_signals(streams), NOW_S)
    return found and (round(found.bpm), found.source)


def test_the_ecg_comes_first_and_the_band_stands_in_for_it():
    assert rate(band(), strap()) == (75, "ECG")
    assert rate(band(), strap(beats_until_s=0)) == (60, "device’s reading")


@pytest.mark.parametrize(
    "stream",
    [strap(sent_until_s=16), strap(beats_until_s=16), band(sent_until_s=16), band(locked_until_s=16)],
    ids=["silent strap", "strap off the skin", "silent band", "band without a lock"],
)
def test_four_seconds_after_a_sensor_fails_there_is_none(stream):
    assert rate(stream) is None
