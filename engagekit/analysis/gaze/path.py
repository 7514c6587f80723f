"""One recording's gaze as a path over the picture, with its fixations and the tracker's measured error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engagekit.analysis.features.eyes import one_degree
from engagekit.analysis.features.fixations import SHORTEST_FIXATION_S, find_fixations
from engagekit.core.event_kinds import GazeCalibration, PictureShown, SessionInfo
from engagekit.core.events import all_of, playing_of, timed
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Array, Floats
from engagekit.sync.channels.screen import POINT, UNPLACED, WEBCAM, is_beam, point_columns
from engagekit.sync.picture import gaze_on_picture, screen_points
from engagekit.sync.quality.gaps import Spacing, spacing_of

MOVING, UNKNOWN = -1, -2
"""In place of a fixation's number: the sample is in none, or the gaze was too noisy or sparse to tell."""
NO_TRACKER = "neither Beam nor the webcam recorded gaze"
_LONGEST_PIECE_S = 90.0
"""Fixations are found against the noise of a piece, which changes with the light and the posture."""


@dataclass(frozen=True, slots=True)
class Accuracy:
    """How large the picture was on the participant's screen, and how far off the tracker was there."""

    tracker: str
    picture_px: tuple[float, float]
    degree_px: float
    """One degree of sight. It is a rough guess where the screen's size and distance were not recorded."""
    error_px: float | None = None
    """The mean distance from the dots that checked the calibration. Beam's is never measured."""
    error_deg: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class GazePath:
    """The arrays have a row for each sample that has a point and was taken while a picture was on show."""

    times_s: Floats
    durations_s: Floats
    """Until the next sample, or one period if that is missing."""
    points: Floats
    """(n, 2) in widths and heights of the picture."""
    on_picture: Array
    fixation: Array
    """The number of the fixation that it is part of, ``MOVING`` or ``UNKNOWN``."""
    tracker: str
    degree_px: float
    pictures: Sequence[tuple[float, PictureShown]]
    calibrations: Sequence[tuple[float, GazeCalibration]]

    def picture_at(self, time_s: float) -> PictureShown | None:
        return next((each for at_s, each in reversed(self.pictures) if at_s <= time_s), None)

    def accuracy_at(self, time_s: float) -> Accuracy:
        """Give a time at which there is a sample."""
        picture = self.picture_at(time_s)
        assert picture
        assert picture.rect_px
        checked = next((each for at_s, each in reversed(self.calibrations) if at_s <= time_s), None)
        errors = (checked.error_px, checked.error_deg) if checked else (None, None)
        return Accuracy(self.tracker, picture.rect_px[2:], self.degree_px, *errors)


def gaze_paths(parts: Sequence[Recording]) -> list[GazePath | str]:
    """For each part of a session, its path or the reason why it has none."""
    paths: list[GazePath | str] = []
    earlier: list[tuple[float, GazeCalibration]] = []
    for part in parts:  # a resumed session goes on with its last calibration
        calibrations = earlier + timed(part.events, GazeCalibration)
        paths.append(_best_path(part, calibrations))
        earlier = [(-math.inf, calibration) for _, calibration in calibrations[-1:]]
    return paths


def _best_path(part: Recording, calibrations: Sequence[tuple[float, GazeCalibration]]) -> GazePath | str:
    """Beam's if it has any gaze, as in the windows."""
    trackers = [stream for stream in part if is_beam(stream) or stream.name == WEBCAM]
    trackers = [stream for stream in trackers if len(stream.times_s) > 1 and point_columns(stream, POINT)]
    if not trackers:
        return NO_TRACKER
    if not all_of(part.events, PictureShown):
        return "the recording does not say where the picture lay"
    for stream in sorted(trackers, key=is_beam, reverse=True):
        if path := _path(part, stream, [] if is_beam(stream) else calibrations):
            return path
    if all(map(is_beam, trackers)) and not part.info.screen_origin_px:
        return UNPLACED
    return "the tracker never found the eyes"


def _path(
    part: Recording, stream: Stream, calibrations: Sequence[tuple[float, GazeCalibration]]
) -> GazePath | None:
    placed, spacing = gaze_on_picture(stream, part.events), spacing_of(stream.times_s, stream.rate_hz)
    if not (kept := np.isfinite(placed.points).all(axis=1)).any():
        return None
    steps_s = np.diff(stream.times_s, append=math.inf)
    durations_s = np.where(steps_s > spacing.gap_s, spacing.period_s, steps_s)
    times_s, points_px = stream.times_s[kept], screen_points(stream, part.events)[kept]
    degree_px = _degree_px(part.info) or one_degree(points_px.T, "pixels")
    fixation = np.full(len(times_s), UNKNOWN, np.int32)
    for stretch in playing_of(part.events):
        first, stop = np.searchsorted(times_s, [stretch.start_s, stretch.end_s]).tolist()
        pieces = math.ceil((stop - first) * spacing.period_s / _LONGEST_PIECE_S)
        for rows in np.array_split(np.arange(first, stop), pieces) if pieces else ():
            found = _fixation_numbers(times_s[rows], points_px[rows] / degree_px, spacing)
            fixation[rows] = np.where(found < 0, found, found + rows[0])
    pictures = timed(part.events, PictureShown)
    _cut_fixations(fixation, np.searchsorted(times_s, [at_s for at_s, _ in pictures]), spacing)
    return GazePath(
        times_s,
        durations_s[kept],
        placed.points[kept],
        placed.on_picture[kept],
        fixation,
        "Beam" if is_beam(stream) else "webcam",
        degree_px,
        pictures,
        calibrations,
    )


def _cut_fixations(numbers: Array, cuts: Array, spacing: Spacing) -> None:
    """At these rows the picture moved or changed, so eyes that stayed still look at something else."""
    shortest = round(SHORTEST_FIXATION_S / spacing.period_s)
    for cut in cuts[(cuts > 0) & (cuts < len(numbers))].tolist():
        if (first := numbers[cut]) < 0 or first == cut:
            continue
        stop = cut + int(np.argmax(np.append(numbers[cut:], MOVING) != first))
        numbers[cut:stop] = cut if stop - cut >= shortest else MOVING
        if cut - first < shortest:
            numbers[first:cut] = MOVING


def _degree_px(info: SessionInfo) -> float | None:
    if not (info.screen_px and info.screen_size_m and info.viewing_distance_m):
        return None
    return info.viewing_distance_m * math.tan(math.radians(1)) * info.screen_px[0] / info.screen_size_m[0]


def _fixation_numbers(times_s: Floats, degrees: Floats, spacing: Spacing) -> Array:
    """A fixation's number is the row of its first sample."""
    rate_hz = 1 / spacing.period_s
    # The detector wants even steps with NaN for what is missing. A second of that is as good as any more.
    steps = np.rint(np.diff(times_s) * rate_hz).clip(1, math.ceil(rate_hz)).astype(int)
    slots = np.concatenate([[0], np.cumsum(steps)])
    even = np.full((2, slots[-1] + 1), math.nan)
    even[:, slots] = degrees.T
    with np.errstate(all="ignore"):
        found = find_fixations(even, rate_hz)
    if found is None:
        return np.full(len(times_s), UNKNOWN)
    numbers = np.full(len(times_s), MOVING)
    for first, stop in np.searchsorted(slots, found.samples).tolist():
        numbers[first:stop] = first
    return numbers
