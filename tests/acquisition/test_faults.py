"""A seeded run of faults over every device, through its decoder, the clock, supervision and the file."""

from contextlib import closing

import numpy as np
import pytest

from engagekit.acquisition.offline import OfflineDevice
from engagekit.acquisition.recording.files import RecordingFiles, event_chunk
from engagekit.devices.base import DeviceSettings
from engagekit.devices.person import Person
from engagekit.devices.registry import get_device
from engagekit.devices.simulation import Fault
from engagekit.sync.reading import read_recording

DEVICES = ("muse", "muse-osc", "polar", "esense", "ring", "band", "beam", "webcam")
FAULTS_EACH = 28
APART_S = 12.0
DURATIONS_S = {"drop": (0.1, 1.5), "stall": (0.1, 4.0), "restart": (3.5, 6.0), "hang": (3.5, 6.0)}
COUNTED_AS = {
    "drop": ["lost"],
    "duplicate": ["duplicated"],
    "garbage": ["garbled", "short"],
    "short": ["garbled", "short"],
}


@pytest.mark.parametrize("name", DEVICES)
def test_every_sample_that_arrived_is_recorded_once_and_every_visible_fault_is_reported(name, tmp_path):
    rng, settings = np.random.default_rng(DEVICES.index(name)), DeviceSettings(name)
    simulator = get_device(name).simulator(settings, Person(1), 0.0, 1)
    simulator.keep_truth()
    for number, kind in enumerate(
        rng.permutation(np.resize(sorted(simulator.kinds), FAULTS_EACH)).tolist(), 1
    ):
        simulator.inject(
            Fault(kind, number * APART_S + rng.random(), rng.uniform(*DURATIONS_S.get(kind, (0, 0))))
        )
    device = OfflineDevice(settings)
    with closing(RecordingFiles(tmp_path / "a.xdf", [name])) as files:
        for until_s in np.arange(1, FAULTS_EACH + 2) * APART_S - 0.01:
            packets = simulator.packets(until_s)
            files.write_packets(name, packets, device.take(packets))
            for event in device.events(until_s):
                files.write(event_chunk(event))
        files.finish()

    recording = read_recording(tmp_path / "a.xdf")
    for stream, truth in simulator.take_truth().items():
        np.testing.assert_array_equal(recording[stream].values, truth.values[truth.delivered], stream)
        assert (np.diff(recording[stream].times_s) >= 0).all(), stream

    assert len(simulator.applied) == FAULTS_EACH
    totals = [event for event in recording.events if event.kind == "packets"]
    for fault in simulator.applied:
        end_s = (fault.at_s // APART_S + 1) * APART_S
        if fault.kind in simulator.revealed:
            before, after = (
                next((e.data for e in reversed(totals) if e.time_s < s), {}) for s in (fault.at_s, end_s)
            )
            assert any(after.get(count, 0) > before.get(count, 0) for count in COUNTED_AS[fault.kind]), fault
        elif fault.duration_s > 3:
            during = [e for e in recording.events if e.kind == "device" and fault.at_s < e.time_s < end_s]
            assert during[0].data["state"] == "silent", fault
            assert during[0].time_s <= fault.at_s + 3, fault
            assert during[-1].data["state"] == "streaming", fault
