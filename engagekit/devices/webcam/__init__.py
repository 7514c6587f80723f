"""Gaze and face tracking with an ordinary camera. MediaPipe and OpenCV load only in the child process."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from engagekit.core.errors import DeviceError, require_extra
from engagekit.devices.base import Device, DeviceSettings, Link
from engagekit.devices.child import Parent, run_child
from engagekit.devices.simulation import DeviceSimulator
from engagekit.devices.webcam.protocol import CALIBRATION, WebcamDecoder
from engagekit.devices.webcam.simulator import WebcamSimulator

OPTIONS = {"camera": 0, "height_px": 480, "video": "", "models": "", "keep_frames_hz": 0}
_TRIAL_S = 2.0
"""Long enough for a camera to settle its exposure."""


def _track(parent: Parent, options: Mapping[str, Any]) -> None:
    from engagekit.devices.webcam.camera import track

    track(parent, **options)


async def _pass_calibrations(link: Link) -> None:
    """As a packet, a calibration is in the raw capture, which therefore decodes as the live session did."""
    while True:
        name, value = await link.commands.get()
        if name == CALIBRATION:
            link.deliver(CALIBRATION, json.dumps(value).encode())


async def drive(link: Link) -> None:
    passing = asyncio.create_task(_pass_calibrations(link))
    try:
        if isinstance(link.simulator, DeviceSimulator):
            link.started()
            await link.simulator.play(link.clock, link.deliver)
        else:
            require_extra("webcam", "mediapipe")
            options = link.settings.over(OPTIONS)
            await run_child(link, "The webcam tracker", _track, options, commands=asyncio.Queue())
    finally:
        passing.cancel()


DEVICE = Device(
    "webcam",
    "Webcam tracker",
    WebcamDecoder,
    drive,
    WebcamSimulator,
    silence_s={"webcam_gaze": 1.5, "webcam_face": 1.5},
    first_data_s=10.0,
    options=OPTIONS,
    choices={"camera": range(100), "height_px": (480, 720, 1080), "keep_frames_hz": range(31)},
)


def _ignore(*_: object) -> None:
    pass


def run_without_rig(
    title: str,
    target: Callable[..., object],
    *args: object,
    deliver: Callable[[str, bytes], Any] = _ignore,
    timeout_s: float | None = None,
) -> None:
    """Run ``target(parent, *args)`` in a child process and wait for it, passing on what it delivers."""
    link = Link(DeviceSettings("webcam"), time.monotonic, deliver, None, _ignore, _ignore, asyncio.Queue())
    asyncio.run(asyncio.wait_for(run_child(link, title, target, *args), timeout_s))


class CameraTrial(NamedTuple):
    """How a camera did when opened as the tracker opens it."""

    opening_s: float
    width_px: int
    height_px: int
    rate_hz: float
    brightness: float
    """The mean of the last frame, from 0 to 255."""


def _try_camera(parent: Parent, camera: int) -> None:
    from engagekit.devices.webcam.camera import live_frames

    began_s = time.perf_counter()
    with live_frames(camera, parent.stopping) as frames:
        first_number, first = next(frames)
        for number, last in frames:
            if (span_s := last.time_s - first.time_s) >= _TRIAL_S:
                height_px, width_px, _ = last.rgb.shape
                rate_hz = (number - first_number) / span_s
                trial = first.time_s - began_s, width_px, height_px, rate_hz, float(last.rgb.mean())
                parent.deliver("trial", json.dumps(trial).encode())
                return


def try_camera(camera: int, timeout_s: float) -> CameraTrial:
    """Film for two seconds, or raise ``DeviceError``. The frames stay in a child process."""
    trials: list[CameraTrial] = []

    def receive(_: str, payload: bytes) -> None:
        trials.append(CameraTrial(*json.loads(payload)))

    try:
        run_without_rig("The camera check", _try_camera, camera, deliver=receive, timeout_s=timeout_s)
    except TimeoutError:
        raise DeviceError(
            f"Camera {camera} did not answer within {timeout_s:g} s. Unplug it and plug it in again."
        ) from None
    return trials[0]
