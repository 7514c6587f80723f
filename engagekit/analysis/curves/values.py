"""What a study found, as values. The app, the report and ``curves.csv`` all show these."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engagekit.core.streams import Array, Floats
from engagekit.core.text import clock_text

EVERYONE = ""
"""The factor and the level of a curve that is not split by condition."""
FEWEST_PEOPLE = 3
"""For an interval, and for a comparison."""
CHANCE = 0.05
_HEADINGS = {
    "hard": "Hard moment",
    "unusual": "Answers stand out",
    "tentative": "Hardest-looking, may be chance",
}


@dataclass(frozen=True, slots=True)
class Measure:
    name: str
    """As in a table, such as ``heart_rate``."""
    title: str
    unit: str
    baseline: str
    """What was subtracted from each person's values, or why nothing was, in a sentence."""

    @property
    def unit_of_difference(self) -> str:
        """As it is said after an amount. A scale, such as ``1 to 5``, has none."""
        return {"%": "points", "1/min": "a minute"}.get(self.unit, "" if " to " in self.unit else self.unit)


@dataclass(frozen=True, slots=True)
class ShownFile:
    """One stimulus of a timeline."""

    stimulus: str
    title: str
    path: Path | None
    """Its video or pages. None for an activity, and for a file that is not at hand."""


@dataclass(frozen=True, slots=True)
class Timeline:
    """A stimulus, or the versions of one topic if they keep step with each other."""

    id: str
    title: str
    medium: Literal["video", "pages", "activity"]
    files: tuple[ShownFile, ...]
    length: float
    """Places on it run from 0 to this, in seconds. For pages they are in pages: 0 to 1 is the first."""


@dataclass(frozen=True, slots=True)
class PersonCurve:
    """One showing to one person, at the points of the group's curve."""

    participant: str
    session: str
    showing: str
    """The step's key."""
    recording: Path
    """What replay opens."""
    values: Floats
    """NaN where there is none."""
    stimulus: str = ""
    """Which of the timeline's files it was."""


@dataclass(frozen=True, slots=True)
class Curve:
    """One measure along one timeline, for the people in one condition. Arrays have an entry a point."""

    timeline: str
    measure: Measure
    factor: str
    level: str
    starts: Floats
    ends: Floats
    """The stretch of the timeline that each point stands for."""
    mean: Floats
    low: Floats
    high: Floats
    """The 95% interval over people. NaN where there are too few."""
    people: Array
    individuals: tuple[PersonCurve, ...]


@dataclass(frozen=True, slots=True)
class HardMoment:
    """A stretch in which the group found it harder to attend than in the rest."""

    timeline: str
    factor: str
    level: str
    start: float
    end: float
    peak: float
    """The place whose frame stands for it."""
    people: int
    evidence: str
    """Which measures say so, and by how much, in a sentence."""
    stimulus: str = ""
    """Which of the timeline's files most of these people were shown."""
    kind: Literal["hard", "unusual", "tentative"] = "hard"
    """``unusual``: answers stand out, and which end means hard is not known. ``tentative``: nothing does."""

    @property
    def heading(self) -> str:
        return _HEADINGS[self.kind]


@dataclass(frozen=True, slots=True)
class Contrast:
    """One measure in ``level`` less the same in ``other``, with one value for each person and level."""

    measure: Measure
    factor: str
    level: str
    other: str
    paired: bool
    by_person: Mapping[str, Mapping[str, float]]
    """By level, then by participant."""
    difference: float
    interval: tuple[float, float]
    effect_size: float
    effect_interval: tuple[float, float]
    p: float
    p_adjusted: float
    """For the number of contrasts that were made."""
    finding: str
    """In a sentence. Where there are too few people to tell, it says so, and the figures are NaN."""
    effect_name: str = "g"
    """Hedges' ``g`` between people, and ``g_z`` within them."""

    @property
    def is_clear(self) -> bool:
        return self.p_adjusted < CHANCE

    @property
    def people_text(self) -> str:
        one, other = (len(self.by_person[name]) for name in (self.level, self.other))
        return str(one) if self.paired else f"{one} and {other}"


@dataclass(frozen=True, slots=True)
class Findings:
    timelines: tuple[Timeline, ...]
    curves: tuple[Curve, ...]
    moments: tuple[HardMoment, ...]
    """The hardest first."""
    contrasts: tuple[Contrast, ...]
    absent: Mapping[str, str]
    """By a measure's title, why it has no curve."""
    simulated: bool
    notes: tuple[str, ...]
    failures: tuple[str, ...]
    other_moments: tuple[HardMoment, ...] = ()
    """Stretches to look at that may not be called hard: the ``unusual`` ones, and then the ``tentative``."""

    def moments_on(self, timeline: str) -> list[HardMoment]:
        return [moment for moment in self.moments if moment.timeline == timeline]


def place_text(timeline: Timeline, start: float, end: float) -> str:
    """A stretch of a timeline, as in ``2:00 to 2:40`` or ``page 3``."""
    if timeline.medium != "pages":
        return f"{clock_text(start)} to {clock_text(end)}"
    first, last = math.floor(start) + 1, math.ceil(end)
    return f"pages {first} to {last}" if last > first else f"page {first}"


def amount_text(value: float, signed: bool = True) -> str:
    """With three digits that count, and never in powers of ten."""
    decimals = min(max(2 - math.floor(math.log10(abs(value))), 0), 6) if abs(value) > 1e-9 else 0
    return f"{value:{'+' if signed else ''}.{decimals}f}".replace("-", "−")
