import numpy as np
import pytest

from engagekit.acquisition.health import Health
from engagekit.acquisition.rig import CHECK_EVERY_S
from engagekit.devices.registry import device_names, get_device


def streaming(silence_s, **fields):
    health = Health("strap", silence_s, 5.0, **fields)
    health.attempt(0.0)
    health.started(0.0)
    health.heard_s.update(dict.fromkeys(silence_s, 0.0))
    health.check(0.0)
    health.take_events()
    return health


def states(health):
    return [event.data["state"] for event in health.take_events()]


@pytest.mark.parametrize("name", device_names())
def test_every_device_is_flagged_within_seconds_of_going_silent(name):
    within_s = 4.5 if name in ("verity", "heart-rate") else 3.0  # their packets can be over 2 s apart
    health = Health.of(get_device(name))
    health.started(0.0)
    health.heard_s.update(dict.fromkeys(health.silence_s, 10.0))
    health.check(10.0)
    assert health.state == "streaming"
    health.check(10.0 + within_s - CHECK_EVERY_S)
    assert health.state == "silent"


def test_the_h10_may_take_half_a_minute_over_its_first_frame():
    health = Health.of(get_device("polar"))
    health.started(0.0)
    for now_s in range(1, 32):
        health.heard_s["polar_hr"] = now_s
        assert not health.check(now_s)
        assert (health.state, health.reason) == ("waiting", "")
    health.heard_s["polar_ecg"] = 31.0
    health.check(31.0)
    assert health.state == "streaming"


def test_a_stall_is_flagged_but_clears_without_reconnecting():
    health = streaming({"ecg": 2.0})
    assert not health.check(2.1)
    health.heard_s["ecg"] = 4.0
    assert not health.check(4.0)
    silent, back = health.take_events()
    assert silent.data == {
        "device": "strap",
        "state": "silent",
        "reason": "No data from ECG.",
        "stream": "ecg",
        "remark": False,
    }
    assert (back.data["state"], health.reconnections) == ("streaming", 0)


def test_lasting_silence_reconnects_and_the_reason_stays_until_data_is_back():
    health = streaming({"ecg": 2.0})
    health.failed(5.1, health.check(5.1))
    health.attempt(6.0)
    health.started(7.0)
    assert health.reason == "No data from ECG."
    health.heard_s["ecg"] = 8.0
    health.check(8.0)
    assert states(health) == ["silent", "reconnecting", "waiting", "streaming"]
    assert (health.reason, health.reconnections) == ("", 1)


def test_back_off_grows_never_gives_up_and_is_forgiven():
    health = streaming({"ecg": 2.0})
    waits_s = [health.failed(float(now_s), "Out of range.") for now_s in range(5000)]
    assert waits_s[0] < 1
    assert (np.diff(waits_s) >= 0).all()
    assert 5 <= waits_s[-1] <= 10
    assert states(health) == ["reconnecting"]
    health.started(5000.0)
    for now_s in (5001.0, 5040.0):
        health.heard_s["ecg"] = now_s
        health.check(now_s)
    assert health.failed(5041.0, "Out of range.") == waits_s[0]


def test_one_silent_stream_interrupts_the_others_ever_less_often():
    health, reconnections_s = streaming({"ecg": 2.0, "acc": 2.0}), []
    for now_s in map(float, range(1, 600)):
        health.heard_s["ecg"] = now_s
        if reason := health.check(now_s):
            reconnections_s.append(now_s)
            health.failed(now_s, reason)
            health.attempt(now_s)
            health.started(now_s)
    assert 3 <= len(reconnections_s) <= 6
    assert (np.diff(reconnections_s, 2) > 0).all()


def test_a_listener_is_flagged_but_never_hung_up_on():
    health = streaming({"eda": 2.0}, reconnects=False)
    assert not health.check(1000.0)
    assert health.state == "silent"


def test_an_optional_stream_is_watched_only_once_it_has_sent():
    health = streaming({"eeg": 2.0}, optional_silence_s={"ppg": 2.0})
    health.heard_s["eeg"] = 20.0
    health.check(20.0)
    assert health.state == "streaming"
    health.heard_s.update(eeg=25.0, ppg=21.0)
    health.check(25.0)
    assert health.reason == "No data from Head PPG."


def test_a_connection_attempt_that_hangs_is_abandoned():
    health = Health("strap", {"ecg": 2.0}, 5.0)
    health.attempt(0.0)
    assert not health.check(60.0)
    assert health.check(200.0) == "Connecting timed out."
