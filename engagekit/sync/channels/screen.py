"""Gaze in pixels of the participant's screen, counted from its top left corner.

The webcam tracker gives that. Beam counts over all displays from the corner of the primary one, and files and
LSL hold what it said, so its gaze is moved on reading and in the live views.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from engagekit.core.event_kinds import ScreenChange, SessionInfo
from engagekit.core.events import Event, session_info_of, timed
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Floats
from engagekit.core.text import clock_text
from engagekit.sync.channels.bridges import BEAM
from engagekit.sync.channels.header import with_kinds

POINT, UNBOUNDED_POINT = ("gaze_x", "gaze_y"), ("unbounded_x", "unbounded_y")
WEBCAM = "webcam_gaze"
_MOVED = "gaze_counted_from"
"""In the header, so that a replay which is recorded again is not moved twice."""
_ALL_DISPLAYS = "gaze_screen_unknown"
UNPLACED = "the screen's place among the displays was not recorded"
_MOST_OUTSIDE = 0.5
_FEWEST_SAMPLES = 30


def is_beam(stream: Stream) -> bool:
    return stream.name == "beam_gaze" or with_kinds(stream.info).sensor == BEAM


def point_columns(stream: Stream, point: Sequence[str]) -> list[int]:
    """Of x and y. Empty unless the stream has both, in pixels."""
    channels = with_kinds(stream.info).channels
    column = {channel.name: i for i, channel in enumerate(channels) if channel.unit == "pixels"}
    return [column[name] for name in point] if set(point) <= set(column) else []


def origins_at(times_s: Floats, events: Sequence[Event]) -> Floats:
    """(n, 2): where the participant's screen began among the displays. NaN where that was not stored."""
    changes = timed(events, ScreenChange)
    stored = [session_info_of(events).screen_origin_px, *(each.screen_origin_px for _, each in changes)]
    origins = np.array([origin or (np.nan, np.nan) for origin in stored], np.float64)
    return origins[np.searchsorted([time_s for time_s, _ in changes], times_s, side="right")]


def on_screen(stream: Stream, events: Iterable[Event]) -> Stream:
    """Beam's gaze counted from the participant's screen, wherever the events give that screen's origin.

    Any other stream, and one that has been moved already, is passed on as it is.
    """
    if _MOVED in stream.info.meta or not is_beam(stream):
        return stream
    origins = np.nan_to_num(origins_at(stream.times_s, list(events)))
    if not origins.any():
        return stream
    is_float = stream.values.dtype.kind == "f"
    values = stream.values.astype(stream.values.dtype if is_float else np.float64)
    for point in (POINT, UNBOUNDED_POINT):
        if columns := point_columns(stream, point):
            values[:, columns] -= origins
    meta = {**stream.info.meta, _MOVED: "participant's screen"}
    info = replace(stream.info, meta=meta, format=stream.info.format if is_float else "double64")
    return replace(stream, info=info, values=values)


def lies_elsewhere(stream: Stream, info: SessionInfo) -> bool:
    """Whether Beam's gaze, with no origin stored, is mostly outside a screen that begins at 0, 0."""
    if info.screen_origin_px or not is_beam(stream) or not (columns := point_columns(stream, POINT)):
        return False
    points = stream.values[:, columns].astype(np.float64)
    points = points[np.isfinite(points).all(axis=1)]
    outside = ((points < 0) | (points >= screen_size_px(stream, info))).any(axis=1)
    return len(points) >= _FEWEST_SAMPLES and bool(outside.mean() > _MOST_OUTSIDE)


def is_unplaced(stream: Stream) -> bool:
    """Whether reading found that its points are not those of the participant's screen."""
    return _ALL_DISPLAYS in stream.info.meta


def unplaced_columns(stream: Stream) -> list[int]:
    """Those that must not be taken for screen pixels."""
    if not is_unplaced(stream):
        return []
    return point_columns(stream, POINT) + point_columns(stream, UNBOUNDED_POINT)


def _marked_if_unplaced(stream: Stream, info: SessionInfo) -> Stream:
    if not lies_elsewhere(stream, info):
        return stream
    return replace(stream, info=replace(stream.info, meta={**stream.info.meta, _ALL_DISPLAYS: "true"}))


def screen_size_px(stream: Stream, info: SessionInfo) -> Sequence[float]:
    """A simulated tracker looks at the screen that it is set for, whatever the real one is."""
    if info.screen_px and not stream.info.simulated:
        return info.screen_px
    set_for = (stream.info.meta.get(name, "") for name in ("screen_width", "screen_height"))
    return [float(text) if text.isdecimal() else np.inf for text in set_for]


def settle_gaze(recording: Recording) -> None:
    """Move the recording's gaze to the participant's screen, and name what stays in doubt."""
    events, info = recording.events, recording.info
    recording.streams[:] = [_marked_if_unplaced(on_screen(stream, events), info) for stream in recording]
    recording.problems += _doubts(recording)


def _doubts(recording: Recording) -> Iterator[str]:
    for stream in recording:
        if is_unplaced(stream):
            yield (
                f"{stream.key}: most of the gaze lies outside the participant's screen. Beam counts over all "
                "displays, and this recording does not say where that screen was among them. The gaze was "
                "left as it is, so do not take it for screen pixels. Windows leave its points out, and have "
                "no fixations."
            )
    changes = timed(recording.events, ScreenChange)
    if changes and not recording.simulated and any(is_beam(s) or s.name == WEBCAM for s in recording):
        after = clock_text(changes[0][0] - recording.events[0].time_s)
        yield (
            f"The participant's screen changed {after} into the recording. The tracker may have been "
            "calibrated for the other one, and the stored screen size is that of the first."
        )
