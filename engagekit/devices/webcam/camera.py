"""Frames from a camera, through OpenCV. Import this only in a child process."""

import threading
import time
from collections import deque
from collections.abc import Generator

import cv2

from engagekit.core.errors import DeviceError
from engagekit.core.streams import Array
from engagekit.devices.webcam.channels import RATE_HZ
from engagekit.devices.webcam.video import Frame

_WIDTHS_PX = {480: 640, 720: 1280, 1080: 1920}
_PATIENCE_S = 8.0


def camera_frames(camera: int, height_px: int = 480) -> Generator[tuple[int, Frame]]:
    """Numbered frames, stamped with ``time.perf_counter`` as they arrive.

    A thread empties the camera's buffer, so a slow consumer skips frames and never gets a late stamp.
    """
    capture = cv2.VideoCapture(camera)
    if not capture.isOpened():
        raise DeviceError(
            f"Camera {camera} could not be opened. Check that it is plugged in, that no other program is "
            "using it, and that the system's privacy settings allow it; or choose another camera number."
        )
    if height_px > 480:  # uncompressed, larger frames do not fit through USB 2 at full rate
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, _WIDTHS_PX[height_px])
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height_px)
    capture.set(cv2.CAP_PROP_FPS, RATE_HZ)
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
    try:
        while True:
            with arrived:
                arrived.wait_for(lambda: newest or ended.is_set(), _PATIENCE_S)
                if not newest:
                    raise DeviceError(f"Camera {camera} sends no pictures. Check its cable and its shutter.")
                number, taken_s, bgr = newest.popleft()
            yield number, Frame(taken_s, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    finally:
        ended.set()
        grabbing.join(1)
