"""Faults planted in the drivers are found, and a wearer's lapses are not blamed on them.

``benchmarks/bench_pilot.py`` has every fault in every driver.
"""

from unittest.mock import patch

import pytest

from engagekit.devices.person import Person
from engagekit.devices.simulation import Fault
from engagekit.probes.pilot import acting, guiding
from engagekit.probes.pilot.running import pilot
from tests.support import miswired, rewired
from tests.support.miswired import decoding_with, outcomes


def failures(found):
    return {key for key, outcome in found.items() if outcome == "fail"}


@pytest.mark.parametrize(
    ("device", "spoil", "caught"),
    [
        ("muse", miswired.swapped_channels, {("muse_eeg", "blinks"), ("muse_imu", "gyroscope")}),
        ("polar", miswired.reversed_bytes, {("polar_ecg", "byte order"), ("polar_acc", "gravity")}),
        ("polar", miswired.scaled(10), {("polar_ecg", "size"), ("polar_rr", "length")}),
        ("ring", miswired.reversed_bytes, {(f"ring_{s}", "byte order") for s in ("ppg", "imu", "temp")}),
        ("ring", miswired.swapped_channels, {("ring_imu", "gyroscope")}),
        ("band", miswired.scaled(1000), {("band_eda", "level"), ("band_hr", "heart rate")}),
        ("beam", miswired.swapped_channels, {("beam_gaze", "follows the eyes")}),
    ],
)
def test_a_wrong_decoder_fails(device, spoil, caught):
    with decoding_with(device, spoil):
        result, found = outcomes(device)
    assert caught <= failures(found)
    assert result.verdict == "fail"
    assert all(check.advice for check in result.checks if check.outcome != "pass")


@pytest.mark.parametrize(
    ("device", "what", "spoil", "caught"),
    [
        ("ring", "acceleration", rewired.times(2), ("ring_imu", "gravity")),
        ("ring", "temperature", rewired.times(0.5), ("ring_temp", "level")),
        ("beam", "gaze", rewired.byte_order, ("beam_gaze", "byte order")),
        ("esense", "acceleration", rewired.swap, ("esense_imu", "gyroscope")),
    ],
)
def test_packets_that_the_driver_misreads_do_not_pass(device, what, spoil, caught):
    with rewired.sending(device, what, spoil):
        _, found = outcomes(device)
    assert found[caught] == ("could not tell" if what == "temperature" else "fail")  # 16 °C is a cold room


@pytest.mark.parametrize(
    ("device", "stream", "spoil", "named"),
    [
        ("muse", "muse_eeg", miswired.scaled(2), "scale of its EEG"),
        ("polar", "polar_ecg", miswired.scaled(2), "scale of its ECG"),
        ("polar", "polar_acc", miswired.swapped_channels, "which axis"),
        ("ring", "ring_temp", miswired.swapped_channels, "which thermometer"),
        ("webcam", "webcam_gaze", miswired.scaled(2), "scale of its head distance"),
    ],
)
def test_a_fault_that_physics_cannot_reveal_is_named_as_not_tested(device, stream, spoil, named):
    with decoding_with(device, spoil, stream):
        result, found = outcomes(device)
    assert not failures(found)
    assert any(named in what for what in result.untested_of(device))
    assert "not tested" in result.summary


def test_a_lone_heart_rate_that_is_doubled_does_not_pass():
    with rewired.sending("band", "heart rate", rewired.times(2)):
        assert outcomes("band")[1]["band_hr", "heart rate"] == "could not tell"


def test_skin_conductance_that_few_people_have_is_doubted():
    with patch.object(Person, "eda", lambda self, times_s: 30 + 0 * times_s):
        assert outcomes("band")[1]["band_eda", "level"] == "could not tell"


def test_a_sensor_that_samples_at_another_rate_fails():
    with miswired.sampling_at(0.9):
        result, found = outcomes("band")
    assert failures(found) == {("band_eda", "rate")}
    assert next(c.value for c in result.checks if c.name == "rate") == pytest.approx(4.5, abs=0.05)


def test_a_neighbours_strap_fails():
    own = Person.heart_rate
    with patch.object(Person, "heart_rate", lambda self, times_s: 1.3 * own(self, times_s)):
        _, found = outcomes("band", "ring", skip=("walk", "turn", "breath"))
    assert ("band_hr", "heart rate") in failures(found)


def test_a_link_that_never_returns_fails():
    with patch.object(acting, "Fault", lambda kind, at_s, _: Fault(kind, at_s, 1e6)):
        _, found = outcomes("heart-rate", skip=())
    assert failures(found) == {("", "link returns")}


def test_a_wearer_who_ignores_the_steps_neither_fails_nor_passes_them():
    with patch.object(guiding, "act_out"):
        result, found = outcomes("muse", "beam", skip=())
    assert result.verdict == "could not tell"
    assert {name for (_, name), outcome in found.items() if outcome != "pass"} == {
        *("blinks", "follows the eyes", "link returns", "gravity when turned", "gyroscope")
    }


def test_devices_that_are_not_worn_do_not_fail():
    def take_off(step, start_s, person, simulators):
        for device in simulators:
            person.take_off(device, start_s - 1)

    with patch.object(guiding, "act_out", take_off):
        result, found = outcomes("muse", "polar", "band", "ring", skip=("walk", "turn", "breath"))
    assert result.verdict == "could not tell"
    unworn = ("muse_eeg", "size"), ("polar_ecg", "size"), ("band_eda", "level"), ("ring_ppg", "heart rate")
    assert {found[key] for key in unworn} == {"could not tell"}


def test_only_the_steps_that_a_device_can_use_are_asked():
    class Noting(miswired.Skipping):
        def planned(self, steps):
            self.names = [step.name for step in steps]

    for device, names in (("band", ["still", "breath"]), ("esense", ["still", "walk", "turn"])):
        result, _ = pilot(devices=[device], simulate=True, guide=(guide := Noting(*names)))
        assert guide.names == names
        assert [check.name for check in result.checks if check.outcome == "pass"] == ["connection"]
