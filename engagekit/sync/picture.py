"""Where on the video or page a person looked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engagekit.core.arrays import within
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import GazeCalibration, PictureShown, ScreenChange
from engagekit.core.events import Event, playing_of, timed
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Floats
from engagekit.sync.channels.header import with_kinds
from engagekit.sync.channels.screen import (
    POINT,
    UNBOUNDED_POINT,
    WEBCAM,
    is_beam,
    on_screen,
    origins_at,
    point_columns,
)

LEAST_CONFIDENCE = 0.5  # trackers count it in levels from 0, or from 0 to 1


@dataclass(frozen=True, slots=True)
class PictureGaze:
    """A row for each sample of the gaze.

    Args:
        points: (n, 2) x and y in widths and heights of the whole picture, from its top left corner. They pass
            0 and 1 for a look beside it, and are NaN without gaze or without a picture.
        on_picture: Whether the point lies in the part of the picture that could be seen.
        video: The id of the stimulus whose picture was on show, or an empty text.
        page: From 1; 0 for a video, and without a picture.
        position_s: The place in the stimulus; NaN without a picture.
    """

    points: Floats
    on_picture: Array
    video: Array
    page: Array
    position_s: Floats


def gaze_on_picture(gaze: Stream, events: Sequence[Event]) -> PictureGaze:
    """Turn each sample into a point of the video or page that was on show at its time.

    No picture is on show during a probe, a pause or an activity, nor in a recording that does not say where
    the picture lay. After a change of screen, the webcam gives no point until it is calibrated again.

    Args:
        gaze: Beam's or the webcam's gaze, such as ``recording["beam_gaze"]``.
        events: The same recording's events.
    """
    times_s, seen_px = gaze.times_s, screen_points(gaze, events)
    count = len(times_s)
    found = PictureGaze(
        np.full((count, 2), np.nan),
        np.zeros(count, bool),
        np.full(count, "", object),
        np.zeros(count, int),
        np.full(count, np.nan),
    )
    pictures = timed(events, PictureShown)
    latest = np.searchsorted([time_s for time_s, _ in pictures], times_s, side="right") - 1
    for stretch in playing_of(events):
        during = np.flatnonzero((stretch.start_s <= times_s) & (times_s < stretch.end_s) & (latest >= 0))
        for number in np.unique(latest[during]).tolist():
            picture, rows = pictures[number][1], during[latest[during] == number]
            if picture.video != stretch.video or picture.rect_px is None:
                continue
            found.points[rows] = _within(picture.rect_px, seen_px[rows])
            visible = _within(picture.visible_px or picture.rect_px, seen_px[rows])
            found.on_picture[rows] = ((visible >= 0) & (visible < 1)).all(axis=1)
            found.video[rows], found.page[rows] = picture.video, picture.page or 0
            found.position_s[rows] = stretch.position_s + times_s[rows] - stretch.start_s
    return found


def screen_points(gaze: Stream, events: Sequence[Event]) -> Floats:
    """(n, 2) pixels of the participant's screen. NaN where the eyes were lost or the time is unsure.

    Beam's unbounded point if it is there: the other would put each look away on the picture's edge.
    """
    columns = point_columns(gaze, UNBOUNDED_POINT) or point_columns(gaze, POINT)
    if not columns or not (is_beam(gaze) or gaze.name == WEBCAM):
        raise InputError(
            f"{gaze.key} is not known to be in pixels of the participant's screen. "
            f"Give beam_gaze or {WEBCAM}."
        )
    points: Floats = on_screen(gaze, events).values[:, columns].astype(np.float64)
    points[within(gaze.times_s, gaze.spoiled_s)] = np.nan
    for column, channel in enumerate(with_kinds(gaze.info).channels):
        if channel.name == "gaze_confidence":
            points[gaze.values[:, column] < LEAST_CONFIDENCE] = np.nan
    if is_beam(gaze):
        points[np.isnan(origins_at(gaze.times_s, events))] = np.nan
        return points
    calibrations_s = [time_s for time_s, _ in timed(events, GazeCalibration)]
    for changed_s, _ in timed(events, ScreenChange):  # the webcam's gaze is on the screen of its calibration
        until_s = min((time_s for time_s in calibrations_s if time_s > changed_s), default=np.inf)
        points[(changed_s <= gaze.times_s) & (gaze.times_s < until_s)] = np.nan
    return points


def _within(rect_px: Sequence[float], points_px: Floats) -> Floats:
    corner, size = np.array(rect_px[:2], np.float64), np.array(rect_px[2:], np.float64)
    return (points_px - corner) / size
