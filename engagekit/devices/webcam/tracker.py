"""The camera process: frames in, packets out. Import this only in a child process."""

import math
from pathlib import Path

import cv2

from engagekit.core.errors import DeviceError
from engagekit.devices.base import INFO
from engagekit.devices.child import Parent
from engagekit.devices.decoding import encode_facts
from engagekit.devices.webcam.camera import live_frames
from engagekit.devices.webcam.landmarker import VERSION, FaceTracker
from engagekit.devices.webcam.models import model_path
from engagekit.devices.webcam.protocol import FACE_PACKET, NO_FACE, PICTURE, encode_face


def track(parent: Parent, camera: int, height_px: int, video: str, models: str, keep_frames_hz: int) -> None:
    tracker = FaceTracker(model_path("face", Path(models) if models else None))
    parent.deliver(INFO, encode_facts(model="MediaPipe FaceLandmarker", firmware=VERSION))
    parent.started()
    kept = -1
    with live_frames(Path(video) if video else camera, parent.stopping, height_px) as frames:
        for number, (taken_s, rgb) in frames:
            faces = tracker.find(rgb, taken_s)
            parent.deliver(FACE_PACKET, encode_face(number, taken_s, faces[0].values if faces else NO_FACE))
            if keep_frames_hz and (slot := math.floor(taken_s * keep_frames_hz)) != kept:
                kept = slot
                _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))
                parent.deliver(PICTURE, jpeg.tobytes())
    if not parent.stopping.is_set():
        raise DeviceError(f"The video {Path(video).name} has ended.")
