"""Stands in for the vendor's SDK in the child process, with the real one's awkward habits.

Its enums do not equal integers, timestamps are objects, the rotation is nested tuples, gaze is in whole
pixels, ``API`` takes no keywords, and a listener is called on another thread and not kept alive.
"""

import sys
import threading
import weakref
from enum import Enum
from types import SimpleNamespace
from typing import Any, NamedTuple

from engagekit.core.errors import PacketError
from engagekit.devices.beam import protocol, tracker
from engagekit.devices.child import Parent


class _Level(Enum):
    def __int__(self) -> int:
        return int(self.value)


class TrackingConfidence(_Level):
    LOST_TRACKING, LOW, MEDIUM, HIGH = range(4)


class TrackingDataReceptionStatus(_Level):
    NOT_RECEIVING_TRACKING_DATA, RECEIVING_TRACKING_DATA, ATTEMPTING_TRACKING_AUTO_START = range(3)


class Point(NamedTuple):
    x: int
    y: int


class ViewportGeometry(NamedTuple):
    point_00: Point
    point_11: Point


class TrackingListener:
    pass


_listeners: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_launched = threading.Event()


class API:
    def __init__(self, name: str, viewport: ViewportGeometry, /) -> None:
        self._status = TrackingDataReceptionStatus.NOT_RECEIVING_TRACKING_DATA

    def get_version(self) -> SimpleNamespace:
        return SimpleNamespace(major=0, minor=0, patch=0, build=0)

    def attempt_starting_the_beam_eye_tracker(self) -> None:
        self._status = TrackingDataReceptionStatus.RECEIVING_TRACKING_DATA
        for listener in _listeners.values():
            listener.on_tracking_data_reception_status_changed(self._status)
        _announce(protocol.encode_frame(protocol.NO_DATA_S, [0] * len(protocol.CHANNELS)))
        _launched.set()

    def get_tracking_data_reception_status(self) -> TrackingDataReceptionStatus:
        return self._status

    def start_receiving_tracking_data_on_listener(self, listener: TrackingListener) -> int:
        _listeners[id(listener)] = listener
        return id(listener)

    def stop_receiving_tracking_data_on_listener(self, handle: int) -> None:
        del _listeners[handle]


def user_state(frame: bytes) -> SimpleNamespace:
    """What the SDK would have held for a stored frame."""
    tracker_s, values = protocol.decode_frame(frame)
    gaze_level, x, y, head_level, *head, unbounded_x, unbounded_y = values[0].tolist()
    return SimpleNamespace(
        timestamp_in_seconds=SimpleNamespace(value=tracker_s),
        unified_screen_gaze=SimpleNamespace(
            confidence=TrackingConfidence(gaze_level),
            point_of_regard=Point(int(x), int(y)),
            unbounded_point_of_regard=Point(int(unbounded_x), int(unbounded_y)),
        ),
        head_pose=SimpleNamespace(
            confidence=TrackingConfidence(head_level),
            translation_from_hcs_to_wcs=SimpleNamespace(x=head[0], y=head[1], z=head[2]),
            rotation_from_hcs_to_wcs=tuple(tuple(head[start : start + 3]) for start in (3, 6, 9)),
        ),
    )


def _announce(frame: bytes) -> None:
    state = user_state(frame)
    for listener in list(_listeners.values()):
        listener.on_tracking_state_set_update(
            SimpleNamespace(user_state=lambda: state), state.timestamp_in_seconds
        )


def track(parent: Parent, width: int, height: int) -> None:
    """Run the production tracker on the frames that the simulator sends as commands."""

    def announce_frames() -> None:
        _launched.wait()
        parent.started()  # the simulator waits for this
        while True:
            frame = parent.commands.get()
            try:
                _announce(frame)
            except PacketError:  # An injected fault that no SDK object could hold.
                parent.deliver(protocol.FRAME, frame)

    threading.Thread(target=announce_frames, daemon=True).start()
    tracker.track(parent, width, height, sys.modules[__name__])
