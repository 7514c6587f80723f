"""A session's resting baseline: which rest counts, and where its windows end.

Everything follows from events that precede the first lecture, so a live estimate finds the same windows.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from engagekit.core.event_kinds import BaselineStart, SessionEnd, StepEnd, StepStart, VideoStart
from engagekit.core.events import Event, Playing, all_of
from engagekit.core.recording import Recording
from engagekit.sync.windows.placing import Place

_EARLY_S = 0.1
"""A rest that ends no sooner than this before its time has run its course."""


@dataclass(frozen=True, slots=True)
class Rest:
    start_s: float
    planned_s: float
    end_s: float = math.inf
    """Infinite while it goes on, and if it was broken off."""

    @property
    def ended(self) -> bool:
        return self.end_s < math.inf

    def places(self, seconds: float) -> list[Place]:
        """Windows side by side up to the planned end, so that what is left over is the unsettled start.

        A rest shorter than a window gives one, with a gap before the rest began. A rest that was skipped part
        way gives those that were complete by then.
        """
        last_s = self.start_s + self.planned_s
        resting = [Playing(self.start_s, min(last_s, self.end_s), "", 0.0, practice=False)]
        count = max(1, math.floor(self.planned_s / seconds + 1e-6))
        ends_s = [last_s - seconds * before for before in reversed(range(count))]
        return [
            Place(f"baseline:{number}", end_s, resting)
            for number, end_s in enumerate(ends_s)
            if end_s <= self.end_s + _EARLY_S
        ]


def rests_in(events: Iterable[Event]) -> list[Rest]:
    """Those of one part that began before its first lecture, in order."""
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


def rest_that_counts(events: Iterable[Event], seconds: float) -> Rest | None:
    """The last of one part that ended, and that gives a window of this length."""
    return next((rest for rest in reversed(rests_in(events)) if rest.ended and rest.places(seconds)), None)


def baseline_of(parts: Iterable[Recording], seconds: float) -> tuple[Recording, Rest] | None:
    """The same over one session's parts, in order. No part after that of the first lecture is asked for."""
    found = None
    for part in parts:
        if rest := rest_that_counts(part.events, seconds):
            found = part, rest
        if all_of(part.events, VideoStart):
            break
    return found
