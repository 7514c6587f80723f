"""The stretches in which a group found it harder to attend than in the rest of the stimulus.

A point stands out if people's ``ranks`` there are higher than chance. Three neighbouring points are also
tested together, which finds a long and shallow stretch.

The 5% of chance is shared evenly among all curves, and then among each curve's tests. So the chance that
anything is listed where nothing happened is at most about 5% for the whole study. A limit on the share of
false points would not do: each would be a moment of its own, beside the one true moment with many points.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engagekit.analysis.curves.contrasts import between_people
from engagekit.analysis.curves.pooling import by_person, mean_where_known
from engagekit.analysis.curves.ranks import FEWEST_POINTS, p_of_points
from engagekit.analysis.curves.values import (
    CHANCE,
    EVERYONE,
    FEWEST_PEOPLE,
    Curve,
    HardMoment,
    amount_text,
)
from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats

_EDGE_P = 0.01
"""A stretch reaches from the points that stand out through their neighbours with a p under this."""
_FEWEST_TO_SMOOTH = 9


@dataclass(frozen=True, slots=True)
class _Run:
    """Neighbouring points of one curve that stand out."""

    curve: Curve
    points: slice
    p: float
    peak: float

    @property
    def start(self) -> float:
        return float(self.curve.starts[self.points][0])

    @property
    def end(self) -> float:
        return float(self.curve.ends[self.points][-1])


def _smoothed(values: Floats) -> Floats:
    padded = np.pad(values, ((0, 0), (1, 1)), constant_values=math.nan)
    return mean_where_known(np.array([padded[:, :-2], values, padded[:, 2:]]), 0)


def _runs_in(curve: Curve, harder: int, chance: float) -> Iterator[_Run]:
    values = harder * by_person(curve.individuals)
    alone = least = p_of_points(values)
    tests = len(alone)
    if tests >= _FEWEST_TO_SMOOTH:
        least, tests = np.minimum(alone, p_of_points(_smoothed(values))), 2 * tests
    for first, stop in runs(alone < max(_EDGE_P, chance / tests)).tolist():
        if (p := float(least[first:stop].min())) < chance / tests:
            peak = first + int(alone[first:stop].argmin())
            yield _Run(curve, slice(first, stop), p, float(curve.starts[peak] + curve.ends[peak]) / 2)


def testable(curves: Sequence[Curve]) -> list[Curve]:
    """Those with enough people and points. A factor's only level would be everyone again."""
    levels = Counter((curve.timeline, curve.measure.name, curve.factor) for curve in curves)
    return [
        curve
        for curve in curves
        if (curve.people >= FEWEST_PEOPLE).sum() >= FEWEST_POINTS
        and (curve.factor == EVERYONE or levels[curve.timeline, curve.measure.name, curve.factor] > 1)
    ]


def hardest_moments(
    tested: Sequence[Curve],
    harder: Mapping[str, int],
    chance: float = CHANCE,
) -> list[HardMoment]:
    """``harder`` gives each measure's direction, by name. The more measures agree, the earlier it comes."""
    by_split: dict[tuple[str, str, str], list[_Run]] = {}
    for curve in tested:
        found = _runs_in(curve, harder[curve.measure.name], chance / len(tested))
        by_split.setdefault((curve.timeline, curve.factor, curve.level), []).extend(found)
    stretches = [group for its in by_split.values() for group in _overlapping(its)]
    stretches = _each_once(stretches, tested, harder)
    stretches.sort(key=lambda its: (-len({run.curve.measure.name for run in its}), min(run.p for run in its)))
    return [_moment(its) for its in stretches]


def _overlapping(found: Sequence[_Run]) -> list[list[_Run]]:
    groups: list[list[_Run]] = []
    for run in sorted(found, key=lambda run: run.start):
        if groups and run.start <= max(other.end for other in groups[-1]):
            groups[-1].append(run)
        else:
            groups.append([run])
    return groups


def _meet(one: Sequence[_Run], other: Sequence[_Run]) -> bool:
    same = one[0].curve.timeline == other[0].curve.timeline
    return same and any(a.start < b.end and b.start < a.end for a in one for b in other)


def _each_once(
    stretches: list[list[_Run]], curves: Sequence[Curve], harder: Mapping[str, int]
) -> list[list[_Run]]:
    """What was found both for everyone and in a condition is that condition's only if the others differ."""
    shared = [its for its in stretches if its[0].curve.factor == EVERYONE]
    split = [its for its in stretches if its[0].curve.factor != EVERYONE]
    own = [its for its in split if _differs(its, curves, harder) and not _in_every_level(its, split, curves)]
    shared = [its for its in shared if not any(_meet(its, other) for other in own)]
    listed = [*own, *shared]
    return [*listed, *(its for its in split if not any(_meet(its, other) for other in listed))]


def _other_levels(curve: Curve, curves: Sequence[Curve]) -> list[Curve]:
    key = curve.timeline, curve.measure.name, curve.factor
    return [one for one in curves if (one.timeline, one.measure.name, one.factor) == key and one is not curve]


def _in_every_level(
    stretch: Sequence[_Run], split: Sequence[Sequence[_Run]], curves: Sequence[Curve]
) -> bool:
    curve = stretch[0].curve
    found = {
        its[0].curve.level for its in split if its[0].curve.factor == curve.factor and _meet(its, stretch)
    }
    return all(other.level in found for other in _other_levels(curve, curves))


def _differs(stretch: Sequence[_Run], curves: Sequence[Curve], harder: Mapping[str, int]) -> bool:
    """The stretch was chosen for standing out in this condition, so the test is a strict one."""
    for run in stretch:
        if others := [rises_at(other, run.points) for other in _other_levels(run.curve, curves)]:
            test = between_people(rises_at(run.curve, run.points), np.concatenate(others))
            if test.difference * harder[run.curve.measure.name] > 0 and test.p < _EDGE_P / len(stretch):
                return True
    return False


def rises_at(curve: Curve, points: slice | Array) -> Floats:
    """For each person who has both, their mean at these points less that at all others."""
    values, inside = by_person(curve.individuals), np.zeros(len(curve.starts), bool)
    inside[points] = True
    rises = mean_where_known(values[:, inside], 1) - mean_where_known(values[:, ~inside], 1)
    return np.asarray(rises[np.isfinite(rises)])


def rise_text(curve: Curve, rises: Floats) -> str:
    measure = curve.measure
    return f"{measure.title} {amount_text(float(rises.mean()))} {measure.unit_of_difference}".strip()


def commonest_stimulus(curve: Curve) -> str:
    return Counter(one.stimulus for one in curve.individuals).most_common(1)[0][0]


def _moment(stretch: Sequence[_Run]) -> HardMoment:
    clearest = min(stretch, key=lambda run: run.p)
    by_measure: dict[str, list[_Run]] = {}
    for run in sorted(stretch, key=lambda run: run.p):
        by_measure.setdefault(run.curve.measure.name, []).append(run)
    said, people = [], 0
    for its in by_measure.values():
        rises = rises_at(its[0].curve, np.r_[tuple(run.points for run in its)])
        people = max(people, len(rises))
        said.append(rise_text(its[0].curve, rises))
    curve = clearest.curve
    stimulus = commonest_stimulus(curve)
    start, end = min(run.start for run in stretch), max(run.end for run in stretch)
    evidence = f"Against the rest of it: {'; '.join(said)}."
    return HardMoment(
        curve.timeline, curve.factor, curve.level, start, end, clearest.peak, people, evidence, stimulus
    )
