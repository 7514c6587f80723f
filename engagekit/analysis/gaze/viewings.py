"""A session's gaze, showing by showing.

A showing has a clock of its own: the seconds for which it has been on show, without probes, pauses and
interruptions. Whatever was skipped or seen twice, that is the order in which the person saw it.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.path import Accuracy, GazePath, gaze_paths
from engagekit.core.event_kinds import PictureShown, SessionInfo, VideoStart
from engagekit.core.events import timed
from engagekit.core.recording import Recording
from engagekit.core.streams import Array, Floats
from engagekit.sync.formats.writer import is_dropout
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.reading import read_parts
from engagekit.sync.windows.placing import played_until_s
from engagekit.sync.windows.showings import Showing, showings_of

_Pictures = Sequence[tuple[float, PictureShown]]


@dataclass(frozen=True, slots=True, eq=False)
class GazeSamples:
    """Those with a point, in order. The fields are those of ``GazePath``, on the showing's clock."""

    clock_s: Floats
    durations_s: Array
    points: Array
    on_picture: Array
    fixation: Array


@dataclass(frozen=True, slots=True, eq=False)
class GazeViewing:
    """One showing of a video or of pages to one person."""

    participant: str
    session: str
    number: int
    """Its place among the session's stimuli, from 1."""
    pieces: tuple[tuple[int, Showing], ...]
    """Each with the number of its part."""
    spans: Floats
    """(n, 4), a row for each unbroken stretch of one page or of the video: its start and end on the
    showing's clock, its position in the video at that start, and its page or 0."""
    views: Floats
    """(n, 5), a row for each stretch in which a page lay still: its start and end on the showing's clock,
    the page, and the top and bottom of what was in sight, in heights of the page."""
    samples: GazeSamples
    accuracy: Accuracy | None
    """None without any sample. Of several calibrations, that with the largest error."""
    pictures_px: Mapping[int, tuple[float, float]]
    """How large each page was, or under 0 the video, where there is a sample."""
    absent: str
    """Why there is no sample, if there is none."""

    @property
    def start(self) -> VideoStart:
        return self.pieces[0][1].start

    @property
    def step(self) -> str:
        return self.pieces[0][1].step

    def level(self, factor: str) -> str:
        """Empty if it has none, or if markers changed it on the way."""
        levels = {level for _, shown in self.pieces for *_, level in shown.spans_of(factor) if level}
        return levels.pop() if len(levels) == 1 else ""

    def when_shown(self, from_s: float = 0.0, to_s: float = math.inf, page: int = 0) -> Floats:
        """(n, 2) on the showing's clock: when that page, or that stretch of the video, was on show."""
        starts_s, ends_s, positions_s, pages = self.spans.T
        if page:
            return self.spans[pages == page, :2]
        zeros_s = starts_s - positions_s
        found = np.column_stack([np.maximum(starts_s, zeros_s + from_s), np.minimum(ends_s, zeros_s + to_s)])
        return found[found[:, 1] > found[:, 0]]

    def when_in_sight(self, shape: AreaShape) -> Floats:
        """As :meth:`when_shown`, less the time for which all of the shape was scrolled away."""
        if not len(self.views):
            return self.when_shown(shape.from_s, shape.to_s, shape.page)
        _, top, _, bottom = shape.bounds
        pages, tops, bottoms = self.views[:, 2:].T
        return self.views[((pages == shape.page) | (shape.page == 0)) & (tops < bottom) & (top < bottoms), :2]


@dataclass(frozen=True, slots=True, eq=False)
class SessionGaze:
    info: SessionInfo
    simulated: bool
    dropout: bool
    viewings: tuple[GazeViewing, ...]


def read_gaze(session: SessionFiles) -> SessionGaze:
    return session_gaze(read_parts(session))


def session_gaze(parts: Sequence[Recording]) -> SessionGaze:
    first = next((part for part in parts if part.session_info), parts[0])
    paths = {part.part: path for part, path in zip(parts, gaze_paths(parts), strict=True)}
    pictures = {part.part: timed(part.events, PictureShown) for part in parts}
    by_step: dict[str, list[tuple[int, Showing]]] = {}
    for part in parts:
        earlier = [shown for pieces in by_step.values() for _, shown in pieces]
        for shown in showings_of(part.events, played_until_s(part), earlier) if part.events else ():
            by_step.setdefault(shown.step, []).append((part.part, shown))
    viewings = tuple(
        _viewing(first, pieces[0][1].start.order or number, pieces, paths, pictures)
        for number, pieces in enumerate(by_step.values(), 1)
        if pieces[0][1].start.medium != "activity"
    )
    return SessionGaze(first.info, session_is_simulated(parts), is_dropout(parts), viewings)


def _stretches(shown: Showing) -> Iterator[tuple[float, float, float, int]]:
    """Start and end on the recording's clock, position and page."""
    for playing in shown.playing:
        turns_s = [turned_s for turned_s, _ in shown.pages if playing.start_s < turned_s < playing.end_s]
        for start_s, end_s in pairwise([playing.start_s, *turns_s, playing.end_s]):
            if end_s > start_s:
                yield start_s, end_s, playing.position_at(start_s), shown.page_before(end_s) or 0


def _views(pictures: _Pictures, start_s: float, end_s: float) -> Iterator[tuple[float, float, float, float]]:
    """From and until when, counted from ``start_s``, and the top and bottom of the page's part in sight."""
    times_s = [time_s for time_s, _ in pictures]
    for from_s, to_s in pairwise([start_s, *(at_s for at_s in times_s if start_s < at_s < end_s), end_s]):
        top, bottom = 0.0, 1.0
        picture = pictures[at - 1][1] if (at := bisect_right(times_s, from_s)) else None
        if picture and picture.rect_px and picture.visible_px:
            top = (picture.visible_px[1] - picture.rect_px[1]) / picture.rect_px[3]
            bottom = top + picture.visible_px[3] / picture.rect_px[3]
        yield from_s - start_s, to_s - start_s, top, bottom


def _viewing(
    first: Recording,
    number: int,
    pieces: Sequence[tuple[int, Showing]],
    paths: Mapping[int, GazePath | str],
    pictures: Mapping[int, _Pictures],
) -> GazeViewing:
    spans: list[tuple[float, float, float, int]] = []
    views: list[tuple[float, float, int, float, float]] = []
    taken: list[GazeSamples] = []
    accuracies: list[tuple[int, Accuracy]] = []
    clock_s, count = 0.0, 0
    for part, shown in pieces:
        path = paths[part]
        for start_s, end_s, position_s, page in _stretches(shown):
            if isinstance(path, GazePath) and len((its := _between(path, start_s, end_s)).clock_s):
                accuracies.append((page, path.accuracy_at(float(its.clock_s[-1]))))
                # Numbered afresh, so that a page turn ends a fixation and no two parts share a number.
                begins = np.diff(its.fixation, prepend=its.fixation[0] - 1) != 0
                fixation = np.where(its.fixation < 0, its.fixation, count + np.cumsum(begins))
                taken.append(replace(its, clock_s=its.clock_s - start_s + clock_s, fixation=fixation))
                count += int(begins.sum())
            for from_s, to_s, top, bottom in _views(pictures[part], start_s, end_s) if page else ():
                views.append((clock_s + from_s, clock_s + to_s, page, top, bottom))
            spans.append((clock_s, clock_s + end_s - start_s, position_s, page))
            clock_s = spans[-1][1]
    reasons = [path for part, _ in pieces if isinstance(path := paths[part], str)]
    return GazeViewing(
        first.participant,
        first.session,
        number,
        tuple((part, replace(shown, playing=[], probes=[])) for part, shown in pieces),
        np.array(spans, np.float64).reshape(-1, 4),
        np.array(views, np.float64).reshape(-1, 5),
        _joined(taken),
        max((each for _, each in accuracies), key=lambda each: each.error_px or 0.0, default=None),
        {page: each.picture_px for page, each in accuracies},
        "" if taken else next(iter(reasons), "the eyes were not found in this showing"),
    )


def _between(path: GazePath, start_s: float, end_s: float) -> GazeSamples:
    rows = slice(*np.searchsorted(path.times_s, [start_s, end_s]))
    times_s = path.times_s[rows]
    durations_s = np.minimum(path.durations_s[rows], end_s - times_s)
    return GazeSamples(times_s, durations_s, path.points[rows], path.on_picture[rows], path.fixation[rows])


def _joined(taken: Sequence[GazeSamples]) -> GazeSamples:
    """In small types, since a whole study's are in memory together."""
    return GazeSamples(
        np.concatenate([[], *(each.clock_s for each in taken)]),
        np.concatenate([[], *(each.durations_s for each in taken)]).astype(np.float32),
        np.concatenate([np.empty((0, 2)), *(each.points for each in taken)]).astype(np.float32),
        np.concatenate([[], *(each.on_picture for each in taken)]).astype(bool),
        np.concatenate([[], *(each.fixation for each in taken)]).astype(np.int32),
    )
