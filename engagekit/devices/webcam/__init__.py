"""Gaze and face tracking with an ordinary camera. MediaPipe and OpenCV load only in the child process."""

from engagekit.devices.base import Device
from engagekit.devices.webcam.driver import OPTIONS, drive
from engagekit.devices.webcam.protocol import WebcamDecoder
from engagekit.devices.webcam.simulator import WebcamSimulator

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
