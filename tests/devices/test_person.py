import neurokit2
import numpy as np
import pytest
from scipy.signal import find_peaks, welch

from engagekit.devices.person import Person

START_S = 654321.0


def minutes(count, rate_hz):
    return START_S + np.arange(count * 60 * rate_hz) / rate_hz


def test_an_independent_detector_finds_the_beats_in_the_ecg():
    person, times_s = Person(3), minutes(2, 130)
    peaks = neurokit2.ecg_findpeaks(person.ecg(times_s), sampling_rate=130)["ECG_R_Peaks"]
    found_s = times_s[peaks]
    assert found_s == pytest.approx(person.beats(found_s[0] - 0.1, found_s[-1] + 0.1), abs=0.006)
    assert 55 < len(found_s) / 2 < 85
    assert 0.015 < np.diff(found_s).std() < 0.1


def test_each_pulse_follows_its_beat():
    person, times_s = Person(4), minutes(1, 64)
    peaks_s = times_s[find_peaks(person.pulse(times_s), prominence=0.5)[0]]
    beats_s = person.beats(START_S - 2, START_S + 60)
    lags_s = peaks_s - beats_s[np.searchsorted(beats_s, peaks_s) - 1]
    assert len(peaks_s) > 55
    assert 0.3 < lags_s.min() < lags_s.max() < 0.45


def test_difficulty_changes_the_body_only_from_when_it_is_set():
    easy, hard = Person(5), Person(5)
    hard.set_difficulty(START_S, 1)
    before_s, times_s = minutes(1, 50) - 61, minutes(3, 128)
    np.testing.assert_array_equal(easy.ecg(before_s), hard.ecg(before_s))

    def alpha(person):
        hz, power = welch(person.eeg(times_s)[:, 0], 128)
        return power[(hz >= 8) & (hz <= 12)].sum()

    assert alpha(hard) < 0.6 * alpha(easy)
    assert hard.heart_rate(times_s).mean() > easy.heart_rate(times_s).mean() + 5
    assert hard.eda(times_s).mean() > easy.eda(times_s).mean()
    assert (hard.gaze(times_s)[:, 0] > 1).mean() > (easy.gaze(times_s)[:, 0] > 1).mean() + 0.1
