"""Whether the webcam tracker could run on this computer."""

import asyncio
import time
from contextlib import closing

from engagekit.core.errors import EngagekitError, require_extra
from engagekit.devices.base import DeviceSettings, Link
from engagekit.devices.child import Parent, run_child


def _take_one_frame(parent: Parent, camera: int) -> None:
    from engagekit.devices.webcam.camera import camera_frames

    with closing(camera_frames(camera)) as frames:
        next(frames)


def _ignore(*_: object) -> None:
    pass


def check_camera(camera: int = 0) -> str | None:
    """What is wrong and what to do, or None. The one frame it takes stays in a child process."""

    async def attempt() -> None:
        link = Link(
            DeviceSettings("webcam"), time.monotonic, _ignore, None, _ignore, _ignore, asyncio.Queue()
        )
        await asyncio.wait_for(run_child(link, "The camera check", _take_one_frame, camera), 60)

    try:
        require_extra("webcam", "mediapipe")
        asyncio.run(attempt())
    except EngagekitError as error:
        return str(error)
    except TimeoutError:
        return f"Camera {camera} did not answer within a minute. Unplug it and plug it in again."
    return None
