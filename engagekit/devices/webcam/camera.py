"""The camera process: frames as they happen, from a camera or a file that stands in for one, to packets.

Import this only in a child process: it loads OpenCV.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import cv2

from engagekit.core.errors import DeviceError
from engagekit.core.streams import Array
from engagekit.core.video import RgbFrame, VideoReader
from engagekit.devices.base import INFO
from engagekit.devices.child import Parent
from engagekit.devices.decoding import encode_facts
from engagekit.devices.webcam.channels import RATE_HZ
from engagekit.devices.webcam.models import model_path
from engagekit.devices.webcam.protocol import FACE_PACKET, NO_FACE, PICTURE, encode_face

_WIDTHS_PX = {480: 640, 720: 1280, 1080: 1920}
_PATIENCE_S = 8.0
_FIRST_FRAME_S = 60.0
_TOO_LATE_S = 0.25


def _configure(capture: cv2.VideoCapture, height_px: int) -> None:
    """On Windows each setting can restart the camera for 4 s: https://github.com/opencv/opencv/issues/26495"""
    wanted: dict[int, float] = {}
    if height_px > 480:  # uncompressed, larger frames do not fit through USB 2 at full rate
        wanted[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"MJPG")
    wanted[cv2.CAP_PROP_FRAME_WIDTH] = _WIDTHS_PX[height_px]
    wanted[cv2.CAP_PROP_FRAME_HEIGHT] = height_px
    wanted[cv2.CAP_PROP_FPS] = RATE_HZ
    # Some systems apply a size only when given both sides, so neither is skipped alone.
    sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    for settings in ((cv2.CAP_PROP_FOURCC,), sides, (cv2.CAP_PROP_FPS,)):
        if any(
            key in wanted and abs(capture.get(key) - wanted[key]) > 0.5 for key in settings
        ):  # 29.97 is 30
            for key in settings:
                capture.set(key, wanted[key])


def _filmed(camera: int, stopping: threading.Event, height_px: int) -> Generator[tuple[int, RgbFrame]]:
    """A thread empties the camera's buffer, so a slow consumer skips frames and never gets a late stamp."""
    capture = cv2.VideoCapture(camera)
    if not capture.isOpened():
        raise DeviceError(
            f"Camera {camera} could not be opened. Check that it is plugged in, that no other program is "
            "using it, and that the system's privacy settings allow it; or choose another camera number."
        )
    _configure(capture, height_px)
    newest: deque[tuple[int, float, Array]] = deque(maxlen=2)
    arrived, ended = threading.Condition(), threading.Event()

    def grab() -> None:
        number = 0
        while not ended.is_set() and capture.grab():
            taken_s = time.perf_counter()
            decoded, bgr = capture.retrieve()
            with arrived:
                if decoded:
                    newest.append((number, taken_s, bgr))
                arrived.notify()
            number += 1
        capture.release()
        with arrived:
            ended.set()
            arrived.notify()

    (grabbing := threading.Thread(target=grab, daemon=True)).start()
    patience_s = _FIRST_FRAME_S
    try:
        while not stopping.is_set():
            with arrived:
                arrived.wait_for(lambda: newest or ended.is_set(), patience_s)
                if not newest:
                    raise DeviceError(f"Camera {camera} sends no pictures. Check its cable and its shutter.")
                number, taken_s, bgr = newest.popleft()
            patience_s = _PATIENCE_S
            yield number, RgbFrame(taken_s, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        ended.set()
        grabbing.join(1)


def _played(video: VideoReader, stopping: threading.Event) -> Generator[tuple[int, RgbFrame]]:
    start_s = None
    for number, frame in enumerate(video.frames()):
        start_s = start_s or time.perf_counter() - frame.time_s
        early_s = start_s + frame.time_s - time.perf_counter()
        if stopping.wait(max(early_s, 0)):
            return
        if early_s > -_TOO_LATE_S:
            yield number, frame


def live_frames(
    source: int | Path, stopping: threading.Event, height_px: int = 480
) -> closing[Generator[tuple[int, RgbFrame]]]:
    """Numbered frames in real time until ``stopping`` is set. A skipped frame leaves a gap in the numbers."""
    if isinstance(source, Path):
        return closing(_played(VideoReader(source), stopping))
    return closing(_filmed(source, stopping, height_px))


def track(parent: Parent, camera: int, height_px: int, video: str, models: str, keep_frames_hz: int) -> None:
    parent.progress("Loading the face model, which is downloaded on first use.")
    from engagekit.devices.webcam.landmarker import VERSION, FaceTracker  # a camera check needs no MediaPipe

    tracker = FaceTracker(model_path("face", Path(models) if models else None))
    parent.deliver(INFO, encode_facts(model="MediaPipe FaceLandmarker", firmware=VERSION))
    parent.progress("Opening the video." if video else "Opening the camera. Some take half a minute.")
    kept, has_started = -1, False
    with live_frames(Path(video) if video else camera, parent.stopping, height_px) as frames:
        for number, (taken_s, rgb) in frames:
            # The clock fit removes jitter but not a steady delay, so the time for inference is taken off.
            received_s = time.perf_counter() if video else taken_s
            if not has_started:
                has_started = True
                parent.started()
            faces = tracker.find(rgb, taken_s)
            face = encode_face(number, taken_s, faces[0].values if faces else NO_FACE)
            parent.deliver_aged(FACE_PACKET, face, time.perf_counter() - received_s)
            if keep_frames_hz and (slot := math.floor(taken_s * keep_frames_hz)) != kept:
                kept = slot
                _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))
                parent.deliver_aged(PICTURE, jpeg.tobytes(), time.perf_counter() - received_s)
    if not parent.stopping.is_set():
        raise DeviceError(f"The video {Path(video).name} has ended.")
