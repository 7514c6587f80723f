"""From the time that a stimulus played to places on its own timeline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engagekit.analysis.curves.tracks import TimelineSpan
from engagekit.core.event_kinds import VideoStart
from engagekit.core.events import Playing
from engagekit.sync.windows.places import Place
from engagekit.sync.windows.showings import Showing

SHORTEST_S = 4.9
"""A signal is not measured in less. It is just under 5, so that half of a step of 10 s counts."""
_STEPS_S = ((310.0, 10.0), (1210.0, 20.0), (math.inf, 40.0))
"""Up to each length, the seconds that a point stands for. Each divides the next, so any two can be pooled."""
_UNTIMED_STEP_S = 20.0


@dataclass(frozen=True, slots=True)
class PlayedStretch:
    """Played without a break, under one set of conditions, and within one point of the timeline."""

    part: int
    start_s: float
    end_s: float
    span: TimelineSpan


def step_of(start: VideoStart) -> float:
    if start.medium == "pages" or not start.duration_s:
        return _UNTIMED_STEP_S
    return next(step_s for longest_s, step_s in _STEPS_S if start.duration_s <= longest_s)


def stretches_of(pieces: Sequence[tuple[int, Showing]]) -> Iterator[PlayedStretch]:
    """Of one showing, given with the number of each part that it ran in.

    What a video played again counts only the first time. All the time on a page counts.
    """
    reached_s = 0.0
    for part, shown in pieces:
        for playing in shown.playing:
            if not playing.start_s < playing.end_s < math.inf:
                continue
            if shown.start.medium == "pages":
                yield from _on_pages(part, shown, playing)
            else:
                yield from _in_steps(part, shown, playing, reached_s)
                reached_s = max(reached_s, playing.position_at(playing.end_s))


def _between(start_s: float, end_s: float, cuts_s: Sequence[float]) -> Iterator[tuple[float, float]]:
    inner = sorted({cut_s for cut_s in cuts_s if start_s < cut_s < end_s})
    return pairwise([start_s, *inner, end_s] if start_s < end_s else [])


def _changes_s(shown: Showing) -> list[float]:
    """A marker that repeats the level cuts nothing."""
    factors = {factor for _, changed in shown.changes for factor in changed}
    return [since_s for factor in factors for since_s, _, _ in shown.spans_of(factor)]


def _in_steps(part: int, shown: Showing, playing: Playing, reached_s: float) -> Iterator[PlayedStretch]:
    zero_s, step_s = playing.start_s - playing.position_s, step_of(shown.start)
    first_s = max(playing.start_s, zero_s + reached_s)
    steps = range(math.ceil((first_s - zero_s) / step_s), math.ceil((playing.end_s - zero_s) / step_s))
    cuts_s = [*(zero_s + step * step_s for step in steps), *_changes_s(shown)]
    for start_s, end_s in _between(first_s, playing.end_s, cuts_s):
        levels = shown.levels_at((start_s + end_s) / 2)
        span = TimelineSpan(shown.step, levels, start_s - zero_s, end_s - zero_s, end_s - start_s)
        yield PlayedStretch(part, start_s, end_s, span)


def _on_pages(part: int, shown: Showing, playing: Playing) -> Iterator[PlayedStretch]:
    cuts_s = [*(turned_s for turned_s, _ in shown.pages), *_changes_s(shown)]
    for from_s, until_s in _between(playing.start_s, playing.end_s, cuts_s):
        middle_s = (from_s + until_s) / 2
        if page := shown.page_before(middle_s):
            count = math.ceil((until_s - from_s) / _UNTIMED_STEP_S)
            span = TimelineSpan(
                shown.step, shown.levels_at(middle_s), page - 1, page, (until_s - from_s) / count
            )
            for start_s, end_s in pairwise(np.linspace(from_s, until_s, count + 1).tolist()):
                yield PlayedStretch(part, start_s, end_s, span)


def long_enough(stretches: Sequence[PlayedStretch], medium: str) -> list[list[PlayedStretch]]:
    """Those of one showing, as the windows in which signals are measured.

    A page that was read quickly shares a window with its neighbours. Leaving it out would keep only the slow
    readers and the hard pages.
    """
    windows: list[list[PlayedStretch]] = []
    for one in stretches:
        if medium == "pages" and windows and _is_short(windows[-1]) and _follows(one, windows[-1][-1]):
            windows[-1].append(one)
        else:
            windows.append([one])
    kept: list[list[PlayedStretch]] = []
    for window in windows:
        if not _is_short(window):
            kept.append(window)
        elif medium == "pages" and kept and _follows(window[0], kept[-1][-1]):
            kept[-1] += window
    return kept


def _is_short(window: Sequence[PlayedStretch]) -> bool:
    return window[-1].end_s - window[0].start_s < SHORTEST_S


def _follows(one: PlayedStretch, before: PlayedStretch) -> bool:
    return (one.part, one.start_s, one.span.levels) == (before.part, before.end_s, before.span.levels)


def span_of_window(place: Place, seconds: float) -> TimelineSpan | None:
    """Of a probe's window or a labelled one. None if it has no place."""
    if (shown := place.shown) is None:
        return None
    if shown.start.medium == "pages":
        return TimelineSpan(shown.step, place.levels, place.page - 1, place.page) if place.page > 0 else None
    if math.isnan(end := place.video_position_s):
        return None
    return TimelineSpan(shown.step, place.levels, max(end - seconds, 0.0), end)
