"""A camera that is slow to open or to answer, as the tracker, the rig and ``doctor`` meet it."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from engagekit.acquisition import doctor, rig
from engagekit.acquisition.alarms import device_concerns
from engagekit.acquisition.health import Health
from engagekit.acquisition.rig import Rig, RigSettings
from engagekit.acquisition.status import DeviceStatus
from engagekit.core.errors import DeviceError
from engagekit.core.folder import capture_path
from engagekit.devices import registry, webcam
from engagekit.devices.base import DeviceSettings
from engagekit.devices.capture import read_capture
from tests.support.rig import HandDevice, wait_for

# In a process of its own, as OpenCV must be. The clock moves only when the camera or the model takes time.
TRACKER = """
import json, sys, threading, time, types
import cv2, numpy as np
now, log, may_grab = [0.0], [], threading.Semaphore(1)
time.perf_counter = lambda: now[0]

class Camera:
    def __init__(self, number):
        now[0] += 25
        self.settings = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}
        self.settings[cv2.CAP_PROP_FPS] = 29.97
    def isOpened(self): return True
    def get(self, key): return self.settings.get(key, 0)
    def set(self, key, value): log.append(["set", now[0], value])
    def grab(self): return may_grab.acquire(timeout=0.1)
    def retrieve(self): return True, np.zeros((4, 4, 3), np.uint8)
    def release(self): pass

class Model:
    def __init__(self, path): pass
    def find(self, rgb, time_s): now[0] += 0.04

class Parent:
    stopping = threading.Event()
    def __getattr__(self, call):
        def note(*arguments):
            log.append([call, now[0], *(a for a in arguments if not isinstance(a, bytes))])
            if arguments[:1] == ("face",): self.stopping.set()
        return note

cv2.VideoCapture = Camera
sys.modules["engagekit.devices.webcam.landmarker"] = types.SimpleNamespace(VERSION="", FaceTracker=Model)
from engagekit.devices.webcam import camera
camera.model_path = lambda *_: None
for height_px in (480, 720):
    now[0] = 0.0
    camera.track(Parent(), 0, height_px, "", "", 0)
    print(json.dumps(log))
    log.clear(); Parent.stopping.clear(); may_grab.release()
"""


@pytest.fixture(scope="module")
def tracked():
    if doctor.find_spec("cv2") is None:
        pytest.skip("OpenCV is not installed")
    return [*map(json.loads, subprocess.check_output([sys.executable, "-c", TRACKER]).splitlines())]


def test_a_camera_that_takes_25_s_is_waited_for_with_no_alarm(tracked):
    health, shown = Health.of(webcam.DEVICE), set()
    health.attempt(0)
    for second in range(26):
        for call, at_s, *arguments in tracked[0]:
            if at_s == second and call in ("started", "progress"):
                getattr(health, call)(at_s, *arguments)
        assert (health.check(second), health.reason) == ("", "")
        shown.add(health.activity)
    assert shown == {"Opening the camera. Some take half a minute.", ""}
    assert health.state == "waiting"


def test_only_settings_that_change_something_are_sent(tracked):
    usual, large = ([entry[2] for entry in log if entry[0] == "set"] for log in tracked)
    assert (usual, large) == ([], [int.from_bytes(b"MJPG", "little"), 1280, 720])


def test_the_time_for_inference_goes_with_the_frame(tracked):
    assert tracked[0][-1] == ["deliver_aged", 25.04, "face", pytest.approx(0.04)]


def test_the_rig_shows_a_step_and_takes_a_packets_age_off_its_stamp(clock, monkeypatch, tmp_path):
    links = []

    async def drive(link):
        link.progress("Opening the camera.")
        links.append((link, asyncio.get_running_loop()))
        await asyncio.Future()

    device = replace(HandDevice("slow", clock).device, drive=drive)
    for module in (rig, registry):
        monkeypatch.setattr(module, "get_device", lambda name: device)
    with Rig(RigSettings([DeviceSettings("slow")], "off"), clock=clock) as running:
        running.start_recording(tmp_path / "a.xdf")
        [(link, loop)] = wait_for(lambda: links)
        clock.now_s += 30
        [status] = running.status()
        assert (status.why_not_ready, [*device_concerns(status, False)]) == ("Opening the camera.", [])
        loop.call_soon_threadsafe(link.deliver_aged, "data", bytes(4), 0.04)
        wait_for(lambda: running.status()[0].samples)
    *_, packet = read_capture(capture_path(tmp_path / "a.xdf", "slow"))
    assert packet.arrival_s == pytest.approx(1029.96)


def test_each_step_gets_two_minutes_and_one_that_hangs_is_ended():
    health = Health.of(webcam.DEVICE)
    health.attempt(0)
    health.progress(100, "Opening the camera.")
    assert (health.check(200), health.check(221)) == ("", "Connecting timed out.")


def test_in_mid_session_the_alarm_stays_and_says_what_is_awaited():
    lost = DeviceStatus("polar", "H10", True, "reconnecting", "Lost.", None, {}, 0, (), activity="Accept.")
    assert [*device_concerns(lost, False)] == [("device:polar", "H10: Lost. Accept.", True)]


@pytest.mark.parametrize(
    ("rate_hz", "brightness", "advice"), [(30, 110, ""), (30, 1, "is black"), (7.5, 60, "Add light")]
)
def test_doctor_judges_the_picture_and_waits_as_long_as_a_session(monkeypatch, rate_hz, brightness, advice):
    def try_camera(camera, timeout_s):
        if timeout_s < 90:
            raise DeviceError("No answer.")
        return webcam.CameraTrial(90, 640, 480, rate_hz, brightness)

    monkeypatch.setattr(doctor, "find_spec", lambda name: True)
    monkeypatch.setattr(webcam, "try_camera", try_camera)
    finding = doctor._camera()
    assert "opens in 90 s" in finding.detail
    assert (finding.ok, advice in finding.advice) == (not advice, True)
