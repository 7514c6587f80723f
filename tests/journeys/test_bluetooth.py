"""Commands that meet a Bluetooth unit through bleak's own Linux backend, on a private bus."""

import json
import lzma
import shutil
import sys
import time
from datetime import datetime

import numpy as np
import pytest
import pyxdf

from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.muse import protocol
from engagekit.devices.muse.simulator import SimulatedAthena
from engagekit.devices.person import Person
from engagekit.devices.simulation import Fault
from tests.support.headbands import CapturedAthena
from tests.support.lsl_reader import read_back, reading

if sys.platform != "linux" or not shutil.which("dbus-daemon"):
    pytest.skip("needs Linux and dbus-daemon", allow_module_level=True)

from tests.support.bluez import ADDRESS, in_range

SPEED = 10


def headband():
    return SimulatedAthena(DeviceSettings("muse"), Person(), time.monotonic())


@pytest.mark.journey("stream --device")
def test_a_real_athena_capture_reaches_an_unconfigured_pylsl_program(isolated, shared, tmp_path):
    """It is played twice. The reader connects during the first pass, and so must get all of the second."""
    lines = lzma.decompress(shared("data/captures/muse/data_p1035.txt.xz").read_bytes()).decode().splitlines()
    packets = [
        Packet(datetime.fromisoformat(when).timestamp(), uuid, bytes.fromhex(payload))
        for when, uuid, payload in map(str.split, lines)
    ]
    unit, names = CapturedAthena(packets, SPEED), ["muse_eeg", "muse_ppg", "muse_imu"]
    with (
        in_range(unit, protocol.PROFILE.service) as bus,
        reading(isolated, tmp_path / "read", *names) as reader,
        isolated.start("stream", "--device", "muse=any", env=bus) as stream,
    ):
        reader.wait_to_say("connected")
        stream.wait_until(lambda: unit.has_played(1), "the first pass")
        unit.inject(Fault("restart", time.monotonic()))
        stream.wait_until(lambda: unit.has_played(2), "the second pass")
        unit.inject(Fault("restart", time.monotonic(), 600))  # it follows the last packet along the bus
        stream.wait_until(lambda: stream.stderr.count("was lost") == 2, "the link to go")
        stream.interrupt()
        stream.finish()
        reader.finish()

    eeg, optics, imu = read_back(tmp_path / "read").values()
    for got, count in ((eeg, 15552), (optics, 3885), (imu, 3150)):  # the capture's published figures
        first, second = np.array(got.values[:-count]), np.array(got.values[-count:])
        np.testing.assert_array_equal(first, second[count - len(first) :])
        before_connecting = (got.connected_s - unit.starts_s[0]) * SPEED * got.rate_hz
        assert count - len(first) <= before_connecting + got.rate_hz / 2
    codes = np.rint(np.array(eeg.values[-15552:]) * 16383 / 1450) + 8192
    assert (eeg.labels, codes.sum()) == (["TP9", "AF7", "AF8", "TP10"], 511340483)
    assert np.sum(optics.values[-3885:]) == 2659498902
    gravity_g = np.linalg.norm(np.array(imu.values[-3150:])[:, :3], axis=1).mean()
    assert gravity_g == pytest.approx(1.0150, abs=1e-4)


@pytest.mark.journey("scan --all --adapter", "doctor --adapter", "record --device --adapter")
def test_a_unit_that_scan_lists_is_recorded_by_that_name(isolated, tmp_path):
    with in_range(headband(), protocol.PROFILE.service, adapter="hci1") as bus:
        found = isolated.run("scan", "--all", "--adapter", "hci1", "--seconds", 0.5, "--json", env=bus)
        [unit] = json.loads(found.stdout)["devices"]
        assert (unit["device"], unit["address"]) == ("muse", ADDRESS)
        assert "The adapter hci1 is on" in isolated.run("doctor", "--adapter", "hci1", env=bus).stdout
        options = "--device", f"muse={unit['name']}", "--adapter", "hci1", "-o", tmp_path / "a.xdf"
        with isolated.start("record", *options, env=bus) as recorder:
            recorder.wait_to_say("is streaming")
            recorder.interrupt()
            recorder.finish()
    streams = {stream["info"]["name"][0]: stream for stream in pyxdf.load_xdf(tmp_path / "a.xdf")[0]}
    assert streams["muse_eeg"]["time_series"].shape[1] == 4
    assert len(streams["muse_eeg"]["time_stamps"]) > 0
