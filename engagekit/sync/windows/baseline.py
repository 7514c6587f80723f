"""A session's resting baseline: which rest counts, and where its windows end.

Of the step ``baseline`` it is the last before the first lecture, and of activities that are a baseline, the
first. No later event changes either, so a live estimate finds the same windows.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from engagekit.core.event_kinds import BaselineStart, SessionEnd, StepEnd, StepStart, VideoEnd, VideoStart
from engagekit.core.events import Event, Playing, all_of, playing_of
from engagekit.core.recording import Recording
from engagekit.sync.windows.places import ROUNDING_S, Place

_EARLY_S = 0.1
"""A rest that ends no sooner than this before its time has run its course."""
_LONGEST_S = 3600.0
"""Of a rest without a fixed length, no more than this is used."""


@dataclass(frozen=True, slots=True)
class Rest:
    start_s: float
    planned_s: float
    """Infinite for an activity that someone ends."""
    end_s: float = math.inf
    """Infinite while it goes on, and if it was broken off."""
    playing: tuple[Playing, ...] = ()
    """Of an activity, which can be paused."""

    @property
    def ended(self) -> bool:
        return self.end_s < math.inf

    def places(self, seconds: float) -> list[Place]:
        """Windows side by side up to the planned end, so that what is left over is the unsettled start.

        A rest shorter than a window gives one, with a gap before the rest began. A rest that was skipped part
        way gives those that were complete by then. Without a planned end they are counted from the start.
        """
        until_s = min(self.start_s + self.planned_s, self.end_s)
        resting = list(self.playing) or [Playing(self.start_s, until_s, "", 0.0, practice=False)]
        length_s = self.planned_s
        if length_s == math.inf:
            rested_s = min(sum(stretch.end_s - stretch.start_s for stretch in resting), _LONGEST_S)
            length_s = seconds * math.floor(rested_s / seconds + ROUNDING_S) or (self.ended and rested_s)
        count = max(1, math.floor(length_s / seconds + ROUNDING_S)) if length_s else 0
        ends_s = [_time_after(resting, length_s - seconds * before) for before in reversed(range(count))]
        return [Place(f"baseline:{n}", end_s, resting) for n, end_s in enumerate(ends_s) if end_s is not None]


def _time_after(resting: Sequence[Playing], rested_s: float) -> float | None:
    """When so much time had been spent at rest. None if it has not."""
    for stretch in resting:
        if stretch.start_s + rested_s <= stretch.end_s + _EARLY_S:
            return stretch.start_s + rested_s
        rested_s -= stretch.end_s - stretch.start_s
    return None


def rests_in(events: Iterable[Event]) -> list[Rest]:
    """Those of one part that could count, in order."""
    events = list(events)
    return [*_rest_steps(events), *_rest_activities(events)]


def _rest_steps(events: Sequence[Event]) -> list[Rest]:
    rests: list[Rest] = []
    resting = False
    for event in events:
        match event.fields:
            case BaselineStart(duration_s=planned_s) if 0 < planned_s < math.inf:
                rests.append(Rest(event.time_s, planned_s))
                resting = True
            case StepEnd() if resting:
                rests[-1] = replace(rests[-1], end_s=event.time_s)
                resting = False
            case StepStart() | SessionEnd():
                resting = False
            case VideoStart():
                break
    return rests


def _rest_activities(events: Sequence[Event]) -> list[Rest]:
    rests = []
    starts = [(n, event.fields) for n, event in enumerate(events) if isinstance(event.fields, VideoStart)]
    for (first, start), stop in zip(starts, [*(n for n, _ in starts[1:]), len(events)], strict=False):
        if start.baseline and not start.practice:
            own = events[first:stop]
            end_s = next((event.time_s for event in own if isinstance(event.fields, VideoEnd)), math.inf)
            rests.append(Rest(own[0].time_s, start.duration_s or math.inf, end_s, tuple(playing_of(own))))
    return rests


def rest_that_counts(events: Iterable[Event], seconds: float, earlier: Rest | None = None) -> Rest | None:
    """Of those that ended and give a window of this length. ``earlier`` counted in the parts before."""
    whole = [rest for rest in rests_in(events) if rest.ended and rest.places(seconds)]
    whole = [earlier, *whole] if earlier else whole
    return next((rest for rest in whole if rest.playing), whole[-1] if whole else None)


def baseline_of(parts: Iterable[Recording], seconds: float) -> tuple[Recording, Rest] | None:
    """The same over one session's parts, in order. No part is asked for once the choice is made."""
    found = None
    lectured = False
    for part in parts:
        if (rest := rest_that_counts(part.events, seconds)) and (rest.playing or not lectured):
            found = part, rest
        lectured = lectured or bool(all_of(part.events, VideoStart))
        if found and lectured:
            break
    return found
