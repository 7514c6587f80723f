"""The camera process: frames in, packets out. Import this only in a child process."""

import math
import threading
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import cv2

from engagekit.core.errors import DeviceError
from engagekit.devices.base import INFO
from engagekit.devices.child import Parent
from engagekit.devices.decoding import encode_facts
from engagekit.devices.webcam.camera import camera_frames
from engagekit.devices.webcam.landmarker import VERSION, FaceTracker
from engagekit.devices.webcam.models import model_path
from engagekit.devices.webcam.protocol import FACE_PACKET, NO_FACE, PICTURE, encode_face
from engagekit.devices.webcam.video import Frame, Video

_TOO_LATE_S = 0.25


def _played(video: Video, stopping: threading.Event) -> Generator[tuple[int, Frame]]:
    """A file as a camera would give it: in real time, skipping frames rather than falling behind."""
    start_s = time.perf_counter()
    for number, frame in enumerate(video.frames()):
        early_s = start_s + frame.time_s - time.perf_counter()
        if early_s > -_TOO_LATE_S:
            stopping.wait(max(early_s, 0))
            yield number, frame
    raise DeviceError(f"The video {video.path.name} has ended.")


def track(parent: Parent, camera: int, height_px: int, video: str, models: str, keep_frames_hz: int) -> None:
    tracker = FaceTracker(model_path("face", Path(models) if models else None))
    frames = _played(Video(Path(video)), parent.stopping) if video else camera_frames(camera, height_px)
    parent.deliver(INFO, encode_facts(model="MediaPipe FaceLandmarker", firmware=VERSION))
    parent.started()
    kept = -1
    with closing(frames):
        for number, (taken_s, rgb) in frames:
            if parent.stopping.is_set():
                return
            faces = tracker.find(rgb, taken_s)
            parent.deliver(FACE_PACKET, encode_face(number, taken_s, faces[0].values if faces else NO_FACE))
            if keep_frames_hz and (slot := math.floor(taken_s * keep_frames_hz)) != kept:
                kept = slot
                _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))
                parent.deliver(PICTURE, jpeg.tobytes())
