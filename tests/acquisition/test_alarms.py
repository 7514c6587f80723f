"""What the operator is told, from the simulated devices and from a real headband's packets."""

import numpy as np
import psutil
import pytest

from engagekit.acquisition.alarms import Alarms, device_concerns, measure
from engagekit.acquisition.decode import decode_capture
from engagekit.acquisition.recent import Recent
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.acquisition.status import DeviceStatus
from engagekit.core.streams import Channel, Chunk, StreamInfo
from engagekit.devices.base import DeviceSettings
from engagekit.sync.reading import read_recording
from tests.support.rig import wait_for


def status_of(stream, battery=None):
    measured = measure(stream.name, stream, stream.times_s[-1], 0.0)
    return DeviceStatus("muse", "Muse", True, "streaming", "", battery, {}, 0, (measured,))


@pytest.fixture
def captured(shared, tmp_path):
    def decode(name):
        decode_capture("muse", shared(f"data/captures/muse/{name}.txt.xz"), tmp_path / f"{name}.xdf")
        return read_recording(tmp_path / f"{name}.xdf")

    return decode


def test_a_low_battery_is_an_alarm_and_a_half_full_one_is_not(captured):
    low, half = (captured(f"test_battery_{level}")["muse_battery"] for level in ("16_80", "58_27"))
    [(key, message, urgent)] = device_concerns(status_of(low, 16.8), True)
    assert (key, "17%" in message, urgent) == ("battery:muse", True, False)
    assert not list(device_concerns(status_of(half, 58.27), True))


def test_a_headband_that_is_not_worn_fails_the_check_and_becomes_an_alarm_if_that_lasts(captured):
    status, alarms = status_of(captured("data_new_firmware")["muse_eeg"]), Alarms()
    assert not status.ready
    assert (status.streams[0].rate_hz, status.streams[0].loss) == (pytest.approx(256, abs=1), 0)
    alarms.update(device_concerns(status, True), 100.0)
    assert alarms.active == []
    alarms.update(device_concerns(status, True), 111.0)
    assert [(alarm.key, alarm.since_s) for alarm in alarms.active] == [("quality:muse_eeg", 100.0)]


def test_a_crash_of_the_camera_process_leaves_the_others_recording_and_it_comes_back(tmp_path):
    before = set(psutil.Process().children())
    with Rig(RigSettings([DeviceSettings("beam"), DeviceSettings("esense")], "off", simulate=True)) as rig:
        rig.start_recording(tmp_path / "a.xdf")
        wait_for(lambda: all(device.state == "streaming" for device in rig.status()))
        [child] = set(psutil.Process().children()) - before
        child.kill()
        wait_for(lambda: rig.status()[0].reconnections)
    recording = read_recording(tmp_path / "a.xdf")
    [crash] = [event for event in recording.events if event.data.get("state") == "reconnecting"]
    assert crash.data["device"] == "beam"
    assert recording["beam_gaze"].times_s[-1] > crash.time_s
    assert recording["esense_imu"].times_s[-1] > crash.time_s
    assert np.diff(recording["esense_imu"].times_s).max() < np.diff(recording["beam_gaze"].times_s).max()


@pytest.mark.parametrize("size", [1, 7, 500])
def test_the_recent_buffer_keeps_the_newest_samples_in_order(size):
    recent, numbers = Recent(keep_s=10), np.arange(1000.0)
    for part in np.split(numbers, range(size, 1000, size)):
        recent.add(Chunk(StreamInfo("n", "", (Channel("n"),), 10.0), part / 10, part[:, None]))
    assert recent.since("n", 90.0).values[:, 0].tolist() == list(range(900, 1000))
    assert len(recent.since("n", 0.0).times_s) < 150
