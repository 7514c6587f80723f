"""Whether the webcam tracker could run on this computer."""

from engagekit.core.errors import EngagekitError, require_extra
from engagekit.devices.child import Parent
from engagekit.devices.webcam.alone import run_alone


def _take_one_frame(parent: Parent, camera: int) -> None:
    from engagekit.devices.webcam.camera import live_frames

    with live_frames(camera, parent.stopping) as frames:
        next(frames)


def check_camera(camera: int = 0) -> str | None:
    """What is wrong and what to do, or None. The one frame it takes stays in a child process."""
    try:
        require_extra("webcam", "mediapipe")
        run_alone("The camera check", _take_one_frame, camera, timeout_s=60)
    except EngagekitError as error:
        return str(error)
    except TimeoutError:
        return f"Camera {camera} did not answer within a minute. Unplug it and plug it in again."
    return None
