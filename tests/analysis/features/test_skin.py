import numpy as np
import pytest
from scipy import signal

from engagekit import cut_windows, feature_table
from engagekit.core import catalog
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import StreamInfo

TIMES_S = np.arange(5 * 450) / 5.003  # off the windows' grid, so that every value is resampled


def from_a_band(microsiemens, jitter_kilo_ohms=0.4):
    kilo_ohms = np.rint(
        1000 / microsiemens + np.random.default_rng(0).normal(0, jitter_kilo_ohms, len(TIMES_S))
    )
    stream = Stream(StreamInfo("band_eda", "EDA", catalog.EDA, 5), TIMES_S, 1000 / kilo_ohms[:, None])
    return feature_table(cut_windows(Recording([stream]), unlabelled=True))


@pytest.mark.parametrize("jitter", [0.15, 0.4, 1])
@pytest.mark.parametrize("level", [5.01, 7.3, 9.96])
def test_a_flat_signal_in_whole_kilo_ohms_has_no_responses(level, jitter):
    assert from_a_band(level, jitter).eda_responses_per_min.tolist() == [0] * 10


def test_nor_has_one_that_drifts_through_them():
    assert from_a_band(8 + TIMES_S / 400, 0).eda_responses_per_min.tolist() == [0] * 10


@pytest.mark.parametrize(("level", "height"), [(1, 0.03), (5, 0.3), (10, 0.9)])
def test_responses_are_still_found_in_whole_kilo_ohms(level, height):
    lag_s = np.maximum(TIMES_S[:, None] - np.arange(6, 450, 22), 0)
    responses = height / 0.47 * (np.exp(-lag_s / 3) - np.exp(-lag_s / 0.75)).sum(axis=1)
    assert (from_a_band(level + responses).eda_responses_per_min * 44 / 60).tolist() == pytest.approx(
        [2] * 10
    )


def test_lost_contact_is_rejected_and_its_return_is_no_response():
    first = from_a_band(np.where((TIMES_S > 20) & (TIMES_S < 25), 0.003, 5)).iloc[0]
    assert (first.eda_responses_per_min, first.eda_tonic_mean) == pytest.approx((0, 5), abs=0.02)
    assert 5 / 44 < first.eda_rejected_share < 10 / 44


def test_real_responses_keep_their_size_when_rounded(shared):
    eda = np.load(shared("data/reference/eda/systole_pictures.npz"))["eda"].astype(float)
    eda = signal.resample_poly(eda, 1, 5, padtype="line")[: len(TIMES_S)]
    every_rise = np.maximum(np.diff(eda[:2201]), 0).sum() / (440 / 60)
    assert from_a_band(eda).eda_response_sum_per_min.mean() == pytest.approx(every_rise, rel=0.25)
