"""The areas' figures for groups of people, with intervals, and what to know before believing them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.group import GazeStimulus, StudyGaze
from engagekit.analysis.gaze.metrics import (
    BEST_WEBCAM_ERROR_DEG,
    LEAST_FOR_COUNTS,
    AreaMetrics,
    is_too_small,
    measure_area,
)
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.analysis.uncertainty import jackknife
from engagekit.core.text import counted

MEASURES = {
    "looked": "Looked, %",
    "dwell_s": "Dwell, s",
    "dwell_share": "Dwell, %",
    "first_fixation_s": "First fixation, s",
    "visits": "Visits",
    "revisits": "Revisits",
}
"""Fields of ``AreaMetrics``, with their headings."""
HEADINGS = "Area", "Group", "People", *MEASURES.values()
HOW_TO_READ = (
    "Means over people, with 95% intervals. People counts those whose eyes were tracked for "
    f"{LEAST_FOR_COUNTS:.0%} of the time that the area was on show; the others are left out, and not taken "
    "for people who did not look. First fixation and revisits are of those who looked."
)
_SHARES = "looked", "dwell_share"
_Z = 1.959964


@dataclass(frozen=True, slots=True)
class GroupMean:
    """Over people, each of whom counts once. The 95% interval is NaN where there are too few."""

    mean: float
    low: float
    high: float
    people: int


@dataclass(frozen=True, slots=True, eq=False)
class AreaResult:
    """One area over all versions of its topic that have an area of that name."""

    name: str
    by_viewing: Mapping[GazeViewing, AreaMetrics]
    caution: str
    """Empty unless it is too small for the tracker."""


@dataclass(frozen=True, slots=True)
class AreaSummary:
    area: str
    level: str
    people: int
    """Who were shown the stimulus, with usable gaze or without."""
    means: Mapping[str, GroupMean]

    def cells(self) -> list[str]:
        """For each of ``MEASURES``, the mean and its interval. One from other people says how many."""
        counted_people = self.means["looked"].people
        cells = [f"{counted_people} of {self.people}" if counted_people < self.people else str(self.people)]
        for name, its in self.means.items():
            scale, style = (100, ".0f") if name in _SHARES else (1, ".1f")
            mean, low, high = (format(scale * value, style) for value in (its.mean, its.low, its.high))
            text = mean if math.isnan(its.low) else f"{mean} [{low}, {high}]"
            if its.people != counted_people:
                text += f" n={its.people}"
            cells.append(text if its.people else "–")
        return cells


def measure_topic(versions: Sequence[GazeStimulus], shapes: Sequence[AreaShape]) -> list[AreaResult]:
    shapes_by_name: dict[str, dict[GazeViewing, list[AreaShape]]] = {}
    for stimulus in versions:
        for name, its in stimulus.areas_of(shapes).items():
            shapes_by_name.setdefault(name, {}).update(dict.fromkeys(stimulus.viewings, its))
    return [
        AreaResult(
            name,
            {viewing: measure_area(viewing, its) for viewing, its in found.items()},
            _caution(name, found),
        )
        for name, found in shapes_by_name.items()
    ]


def summarise(gaze: StudyGaze, result: AreaResult, factor: str) -> Iterator[AreaSummary]:
    """For each level of the factor, or with an empty one for everyone."""
    for level, viewings in gaze.by_level(list(result.by_viewing), factor).items():
        by_person: dict[str, list[AreaMetrics]] = {}
        for viewing in viewings:
            by_person.setdefault(viewing.participant, []).append(result.by_viewing[viewing])
        means = {}
        for name in MEASURES:
            values = ([getattr(each, name) for each in its] for its in by_person.values())
            known = ([value for value in its if not math.isnan(value)] for its in values)
            means[name] = group_mean(name, [sum(its) / len(its) for its in known if its])
        yield AreaSummary(result.name, level, len(by_person), means)


def summary_rows(gaze: StudyGaze, results: Sequence[AreaResult]) -> Iterator[list[str]]:
    """Under ``HEADINGS``: each area for everyone, and then by each factor that varies."""
    for result in results:
        for factor in ["", *gaze.factors_in(list(result.by_viewing))]:
            for each in summarise(gaze, result, factor):
                yield [each.area, f"{factor}: {each.level}" if factor else each.level, *each.cells()]


def group_mean(measure: str, by_person: Sequence[float]) -> GroupMean:
    """Student's interval, but Wilson's for the share who looked, which stays honest when all or none did."""
    values, people = np.array(by_person), len(by_person)
    if people < 2:
        return GroupMean(by_person[0] if people else math.nan, math.nan, math.nan, people)
    mean = float(values.mean())
    if measure == "looked":
        pull = _Z**2 / people
        middle, reach = mean + pull / 2, math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
        return GroupMean(mean, max((middle - reach) / (1 + pull), 0), (middle + reach) / (1 + pull), people)
    found = jackknife(np.arange(people), lambda rows: {"mean": float(values[rows].mean())})["mean"]
    return GroupMean(mean, *found.interval(found.variance, 0, 1 if measure in _SHARES else math.inf), people)


def _caution(name: str, shapes: Mapping[GazeViewing, Sequence[AreaShape]]) -> str:
    tracked = {viewing.participant for viewing in shapes if viewing.accuracy}
    small = [viewing for viewing, its in shapes.items() if is_too_small(viewing, its)]
    if not small:
        return ""
    if all(viewing.accuracy and viewing.accuracy.error_px is None for viewing in small):
        limit = f"{2 * BEST_WEBCAM_ERROR_DEG:g}°, twice the error of a good webcam tracker"
    else:
        limit = "twice the tracker's error"
    whom = f"{len({viewing.participant for viewing in small})} of {len(tracked)} people"
    return f"“{name}” is narrower than {limit}, for {whom}. Looks at it and beside it will be mixed up."


def accuracy_text(viewings: Sequence[GazeViewing]) -> str:
    """The measured error over these people, or that none was measured."""
    by_person = {viewing.participant: viewing.accuracy for viewing in viewings if viewing.accuracy}
    errors = [(its.error_px, its) for its in by_person.values() if its.error_px is not None]
    sentences = []
    if errors:
        pixels = [error_px for error_px, _ in errors]
        share = median(error_px / its.picture_px[0] for error_px, its in errors)
        degrees = [its.error_deg for _, its in errors if its.error_deg is not None]
        angle = f"{median(degrees):.1f}°, " if len(degrees) == len(errors) else ""
        spread = f" at the median of {len(errors)} people, and {max(pixels):.0f} px at most" * (
            len(errors) > 1
        )
        sentences.append(
            f"The tracker's measured error is {median(pixels):.0f} px ({angle}{share:.0%} of the picture's "
            f"width){spread}."
        )
    if unmeasured := [its.tracker for its in by_person.values() if its.error_px is None]:
        whom = f" for {len(unmeasured)} of {len(by_person)} people" * bool(errors)
        why = " Beam calibrates itself, and reports none." * ("Beam" in unmeasured)
        sentences.append(f"The tracker's error was not measured{whom}.{why}")
    return " ".join(sentences)


def absence_text(viewings: Sequence[GazeViewing]) -> str:
    """Who has no gaze at all in a showing, and why."""
    by_reason: dict[str, int] = {}
    for viewing in viewings:
        if viewing.absent:
            by_reason[viewing.absent] = by_reason.get(viewing.absent, 0) + 1
    return " ".join(f"No gaze in {counted(count, 'showing')}: {why}." for why, count in by_reason.items())
