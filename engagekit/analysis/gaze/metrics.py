"""What one person did with one area in one showing.

Whether a figure is given depends on how much of the time the eyes were tracked, and never on where they
looked. Keeping those who were seen to look, and dropping only the others, would inflate the share who looked.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engagekit.analysis.features.fixations import SHORTEST_FIXATION_S
from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.path import UNKNOWN
from engagekit.analysis.gaze.viewings import GazeViewing
from engagekit.core.arrays import runs, within
from engagekit.core.streams import Array, Floats

LEAST_FOR_SHARE, LEAST_FOR_COUNTS = 0.5, 0.75
"""Of the time that the area was on show, so much must be tracked. Blinks alone cost about a tenth."""
BEST_WEBCAM_ERROR_DEG = 2.0
_LONGEST_BLIND_S = 1.0
"""With more gaze missing before a first fixation, and more than blinks explain, one may have been missed."""
_SAME_MOMENT_S = 1e-6


@dataclass(frozen=True, slots=True)
class AreaMetrics:
    """NaN is a figure that cannot be given. ``withheld`` says why, unless the person just never looked."""

    shown_s: float
    tracked_share: float = math.nan
    dwell_share: float = math.nan
    dwell_s: float = math.nan
    looked: float = math.nan
    first_fixation_s: float = math.nan
    fixations: float = math.nan
    fixation_s: float = math.nan
    visits: float = math.nan
    visit_s: float = math.nan
    revisits: float = math.nan
    withheld: str = ""


def measure_area(viewing: GazeViewing, shapes: Sequence[AreaShape]) -> AreaMetrics:
    """``shapes`` are those of one area."""
    each_shown = [viewing.when_in_sight(shape) for shape in shapes]
    shown = _union(np.concatenate(each_shown))
    shown_s, samples = float(np.diff(shown).sum()), viewing.samples
    if not shown_s:
        return AreaMetrics(0.0, withheld="the area was never on show")
    if viewing.absent:
        return AreaMetrics(shown_s, 0.0, withheld=viewing.absent)
    rows = np.flatnonzero(within(samples.clock_s, shown))
    clock_s, points, on_picture = samples.clock_s[rows], samples.points[rows], samples.on_picture[rows]
    period = np.searchsorted(shown[:, 0], clock_s, side="right") - 1
    durations_s = np.minimum(samples.durations_s[rows], shown[period, 1] - clock_s)
    tracked_s = float(durations_s.sum())
    found = AreaMetrics(shown_s, min(tracked_s / shown_s, 1.0))
    too_little = f"the eyes were tracked for only {math.floor(100 * found.tracked_share)}% of the time"
    if found.tracked_share < LEAST_FOR_SHARE:
        return replace(found, withheld=too_little)

    def inside(times_s: Floats, places: Array) -> Array:
        hits = (
            within(times_s, its) & shape.contains(places)
            for shape, its in zip(shapes, each_shown, strict=True)
        )
        return np.asarray(np.logical_or.reduce(list(hits)))

    dwell_s = float(durations_s[inside(clock_s, points) & on_picture].sum())
    found = replace(found, dwell_share=dwell_s / tracked_s)
    if found.tracked_share < LEAST_FOR_COUNTS:
        return replace(found, withheld=too_little)
    if shown_s < LEAST_FOR_COUNTS * (planned_s := _planned_s(viewing, shapes)):
        return replace(found, withheld=f"only {shown_s:.0f} s of the area's {planned_s:.0f} s were shown")
    found, numbers = replace(found, dwell_s=dwell_s), samples.fixation[rows]
    if durations_s[numbers != UNKNOWN].sum() < LEAST_FOR_COUNTS * shown_s:
        return replace(found, withheld="the gaze is too noisy or too slow for fixations")

    first, last = _fixation_rows(numbers, period).T
    starts_s, ends_s = clock_s[first], clock_s[last] + durations_s[last]
    # What is left of a fixation that the area's coming or going cut through may be too short to be one.
    is_cut = (first == np.searchsorted(period, period[first])) | (
        last == np.searchsorted(period, period[last], side="right") - 1
    )
    kept = ~is_cut | (ends_s - starts_s >= SHORTEST_FIXATION_S - _SAME_MOMENT_S)
    first, last, starts_s, ends_s = first[kept], last[kept], starts_s[kept], ends_s[kept]
    is_inside = inside(clock_s[(first + last) // 2], _means(points, first, last))
    is_inside &= _means(on_picture[:, None], first, last)[:, 0] >= 0.5
    found = _with_visits(found, starts_s, ends_s, is_inside, period[first])
    if not is_inside.any():
        return found
    earliest = first[is_inside][0]
    waited_s = float(np.diff(np.minimum(shown, clock_s[earliest])).sum())
    watched_s = float(durations_s[:earliest][numbers[:earliest] != UNKNOWN].sum())
    if waited_s - watched_s > max(_LONGEST_BLIND_S, (1 - LEAST_FOR_COUNTS) * waited_s):
        return replace(found, withheld="gaze is missing before the first fixation that was seen")
    return replace(found, first_fixation_s=waited_s)


def _union(spans: Floats) -> Floats:
    joined: list[list[float]] = []
    for start, end in sorted(spans.tolist()):
        if joined and start <= joined[-1][1] + _SAME_MOMENT_S:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return np.array(joined, np.float64).reshape(-1, 2)


def _planned_s(viewing: GazeViewing, shapes: Sequence[AreaShape]) -> float:
    """How long the area is on show if nothing is skipped. A page has no such length."""
    start = viewing.start
    if start.medium != "video":
        return 0.0
    planned = np.minimum([[shape.from_s, shape.to_s] for shape in shapes], start.duration_s or math.inf)
    planned_s = float(np.diff(_union(planned)).sum())
    return planned_s if math.isfinite(planned_s) else 0.0


def _fixation_rows(numbers: Array, period: Array) -> Array:
    """(n, 2): the first and the last sample of each fixation, within one period of the area's showing."""
    firsts = np.flatnonzero((np.diff(numbers, prepend=UNKNOWN - 1) != 0) | (np.diff(period, prepend=-1) != 0))
    lasts = np.append(firsts[1:], len(numbers)) - 1
    return np.column_stack([firsts, lasts])[numbers[firsts] >= 0]


def _means(values: Array, first: Array, last: Array) -> Floats:
    sums = np.pad(np.cumsum(values, axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    return np.asarray((sums[last + 1] - sums[first]) / (last + 1 - first)[:, None])


def _with_visits(
    found: AreaMetrics, starts_s: Floats, ends_s: Floats, is_inside: Array, period: Array
) -> AreaMetrics:
    """A visit is a run of fixations inside. One outside ends it, and so does the area's going off show."""
    lengths_s = []
    for number in np.unique(period[is_inside]):
        first, stop = runs(is_inside & (period == number)).T
        lengths_s += (ends_s[stop - 1] - starts_s[first]).tolist()
    return replace(
        found,
        looked=float(is_inside.any()),
        fixations=float(is_inside.sum()),
        fixation_s=float((ends_s - starts_s)[is_inside].sum()),
        visits=float(len(lengths_s)),
        visit_s=float(sum(lengths_s)),
        revisits=len(lengths_s) - 1.0 if lengths_s else math.nan,
    )


def is_too_small(viewing: GazeViewing, shapes: Sequence[AreaShape]) -> bool | None:
    """Whether a look at its very middle would often be placed outside it.

    Where the error was not measured, only an area too small for even a good webcam tracker is known to be.
    """
    sizes = viewing.pictures_px.items()
    widths_px = [
        shape.narrowest(*size) for shape in shapes for page, size in sizes if shape.page in (0, page)
    ]
    if not (accuracy := viewing.accuracy) or not widths_px:
        return None
    narrowest_px = min(widths_px)
    if accuracy.error_px is not None:
        return narrowest_px < 2 * accuracy.error_px
    return narrowest_px < 2 * BEST_WEBCAM_ERROR_DEG * accuracy.degree_px or None
