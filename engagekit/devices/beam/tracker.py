"""Reads the vendor's SDK. This runs in a child process, because the SDK is native code."""

import threading
from importlib import import_module
from typing import Any

import numpy as np

from engagekit.devices.base import INFO
from engagekit.devices.beam import protocol
from engagekit.devices.child import Parent
from engagekit.devices.decoding import encode_facts

SDK = "eyeware.beam_eye_tracker"
_NOT_RECEIVING = 0
STARTING = "Waiting for the Beam application to start."
_ADVICE = "Beam is sending nothing. Start its application, sign in, and switch on Gaming Extensions."


def encode_state(state: Any) -> bytes:
    """The SDK's enums equal no integer until converted, and its rotation may be tuples or an array."""
    gaze, head = state.unified_screen_gaze, state.head_pose
    point, unbounded = gaze.point_of_regard, gaze.unbounded_point_of_regard
    position = head.translation_from_hcs_to_wcs
    values = (
        *(int(gaze.confidence), point.x, point.y),
        *(int(head.confidence), position.x, position.y, position.z),
        *np.asarray(head.rotation_from_hcs_to_wcs).ravel(),
        *(unbounded.x, unbounded.y),
    )
    return protocol.encode_frame(state.timestamp_in_seconds.value, values)


def track(parent: Parent, width: int, height: int, sdk: Any = None) -> None:
    sdk = sdk or import_module(SDK)
    failures: list[Exception] = []
    has_frames = threading.Event()

    # A listener is told of every frame, where polling would skip some.
    class Listener(sdk.TrackingListener):  # type: ignore[misc]
        def on_tracking_state_set_update(self, tracking_state_set: Any, timestamp: Any) -> None:
            try:
                state = tracking_state_set.user_state()
                if not has_frames.is_set() and state.timestamp_in_seconds.value != protocol.NO_DATA_S:
                    has_frames.set()
                    parent.started()
                parent.deliver(protocol.FRAME, encode_state(state))
            except Exception as error:  # On the SDK's thread it would vanish, or abort the process.
                failures.append(error)
                parent.stopping.set()

        def on_tracking_data_reception_status_changed(self, status: Any) -> None:
            if int(status) == _NOT_RECEIVING:
                parent.report(_ADVICE)

    api = sdk.API("engagekit", sdk.ViewportGeometry(sdk.Point(0, 0), sdk.Point(width - 1, height - 1)))
    version = api.get_version()
    parent.deliver(
        INFO, encode_facts(model="Beam", firmware=f"{version.major}.{version.minor}.{version.patch}")
    )
    listener = Listener()  # The SDK keeps no reference of its own.
    # The application may have to start and open the camera, so the wait for data begins at a frame.
    parent.progress(STARTING)
    handle = api.start_receiving_tracking_data_on_listener(listener)
    try:
        api.attempt_starting_the_beam_eye_tracker()
        if not parent.stopping.wait(10) and int(api.get_tracking_data_reception_status()) == _NOT_RECEIVING:
            parent.report(_ADVICE)
        parent.stopping.wait()
    finally:
        api.stop_receiving_tracking_data_on_listener(handle)
    if failures:
        raise failures[0]
