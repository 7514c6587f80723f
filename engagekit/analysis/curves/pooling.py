"""From people's tracks to the group's curves. At each point a person counts once."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from engagekit.analysis.curves.baselines import BaselineOffsets, PooledMeasure
from engagekit.analysis.curves.measures import MeasureRule
from engagekit.analysis.curves.stretches import SHORTEST_S
from engagekit.analysis.curves.timelines import StudyLayout
from engagekit.analysis.curves.tracks import PersonTrack, SessionKey
from engagekit.analysis.curves.values import EVERYONE, FEWEST_PEOPLE, Curve, PersonCurve, Timeline
from engagekit.core.streams import Array, Floats

_SAME_PROBE_S = 2.0  # a player stops a little after a probe's time, and differently for each person
_SHARED_BY = 0.4
"""Probes have shared places if, on average, this share of the showings has one at each."""
_ROUND_S = 10.0
_NO_SPREAD = 1e-9


@dataclass(frozen=True, slots=True)
class _Points:
    starts: Floats
    ends: Floats
    borders: Floats
    """Between neighbouring points."""
    by_end: bool = False
    """A value belongs where its stretch ends, and not where its middle is."""

    def sums(self, track: PersonTrack) -> Floats:
        """(2, points): the weighted values, and the weights."""
        places = track.ends if self.by_end else (track.starts + track.ends) / 2
        point, count = np.searchsorted(self.borders, places, side="right"), len(self.starts)
        weighted = track.values * track.weights
        return np.array([np.bincount(point, weighted, count), np.bincount(point, track.weights, count)])


def _evenly(length: float, step: float, least: float) -> _Points:
    """What is left at the end joins the last point, if it is under ``least``."""
    starts = np.arange(max(math.ceil((length - least) / step), 1)) * float(step)
    return _Points(starts, np.append(starts[1:], length), starts[1:])


def _at_probes(timeline: Timeline, tracks: Sequence[PersonTrack], own_times: bool) -> _Points:
    """A point for each probe that people share, and otherwise even steps that hold about one each."""
    ends = np.sort(np.concatenate([track.ends for track in tracks]))
    if timeline.medium == "pages":
        pages = np.unique(ends)
        return _Points(pages - 1, pages, pages[:-1])
    showings = len({(track.who, track.showing) for track in tracks})
    window = max(float((track.ends - track.starts).max()) for track in tracks)
    firsts = [0]
    while (after := int(np.searchsorted(ends, ends[firsts[-1]] + _SAME_PROBE_S, side="right"))) < len(ends):
        firsts.append(after)
    if own_times or len(ends) / len(firsts) < max(_SHARED_BY * showings, min(showings, 1.5)):
        step = _ROUND_S * math.ceil(max(window, timeline.length * showings / len(ends)) / _ROUND_S)
        return _evenly(timeline.length, step, step / 2)
    places = np.array([np.median(group) for group in np.split(ends, firsts[1:])]).round(3)
    starts = np.maximum(places - window, np.append(0.0, places[:-1])).round(3)
    return _Points(starts, places, ends[firsts[1:]], by_end=True)


def _points(
    layout: StudyLayout, timeline: Timeline, rule: MeasureRule, tracks: Sequence[PersonTrack]
) -> _Points:
    if rule.at_probes:
        return _at_probes(timeline, tracks, any(layout.facts(track).own_probes for track in tracks))
    if timeline.medium == "pages":
        return _evenly(timeline.length, 1.0, 0.0)
    return _evenly(timeline.length, layout.step_s(timeline), SHORTEST_S)


def curves_of(layout: StudyLayout, pooled: PooledMeasure) -> Iterator[Curve]:
    """One measure along each timeline: for everyone, and then for each level of each factor."""
    offsets = {factor: pooled.offsets(layout, factor) for factor in (EVERYONE, *layout.factors)}
    by_stimulus: dict[str, list[PersonTrack]] = {}
    for track in (track for its in pooled.by_session.values() for track in its.tracks):
        by_stimulus.setdefault(layout.facts(track).start.video, []).append(track)
    for timeline in layout.timelines:
        if not (tracks := [track for file in timeline.files for track in by_stimulus.get(file.stimulus, ())]):
            continue
        points = _points(layout, timeline, pooled.rule, tracks)
        sums = {track: points.sums(track) for track in tracks}
        for factor, level, its in _splits(layout, tracks):
            if individuals := _individuals(layout, {track: sums[track] for track in its}, offsets[factor]):
                summary = summarise(by_person(individuals), pooled.rule)
                about = timeline.id, offsets[factor].measure, factor, level
                yield Curve(*about, points.starts, points.ends, *summary, individuals)


def _splits(layout: StudyLayout, tracks: list[PersonTrack]) -> Iterator[tuple[str, str, list[PersonTrack]]]:
    yield EVERYONE, EVERYONE, tracks
    for factor, levels in layout.factors.items():
        own = [layout.level_of(factor, track) for track in tracks]
        for level in levels:
            yield factor, level, [track for track, its in zip(tracks, own, strict=True) if its == level]


def _individuals(
    layout: StudyLayout, sums: Mapping[PersonTrack, Floats], offsets: BaselineOffsets
) -> tuple[PersonCurve, ...]:
    by_showing: dict[tuple[SessionKey, str], Floats] = {}
    for track, its in sums.items():
        if track.who in offsets.by_session:
            key = track.who, track.showing
            by_showing[key] = by_showing[key] + its if key in by_showing else its
    if not by_showing:
        return ()
    totals, weights = np.stack(list(by_showing.values()), axis=1)
    values = _ratio(totals, weights) - np.array([[offsets.by_session[who]] for who, _ in by_showing])
    return tuple(
        PersonCurve(
            *who, showing, layout.recordings[who], row, layout.sessions[who].showings[showing].start.video
        )
        for (who, showing), row in zip(by_showing, values, strict=True)
    )


def _ratio(totals: Floats, counts: Array) -> Floats:
    """NaN where the count is not positive."""
    return np.asarray(totals / np.where(counts > 0, counts, math.nan))


def mean_where_known(values: Floats, axis: int) -> Floats:
    return _ratio(np.nansum(values, axis), np.isfinite(values).sum(axis))


def by_person(individuals: Sequence[PersonCurve]) -> Floats:
    """(people, points). Someone who was shown it more than once has the mean of those showings."""
    values, names = np.array([one.values for one in individuals]), [one.participant for one in individuals]
    if len(people := Counter(names)) == len(names):
        return values
    owns = (np.array(list(people))[:, None] == np.array(names)).astype(np.float64)
    return _ratio(owns @ np.nan_to_num(values), owns @ np.isfinite(values))


def standard_errors(values: Floats) -> tuple[Floats, Floats, Array]:
    """Of (people, points): the mean, its standard error, and the number of people."""
    people, mean = np.isfinite(values).sum(0), mean_where_known(values, 0)
    return mean, np.sqrt(_ratio(np.nansum((values - mean) ** 2, 0), people * (people - 1))), people


def summarise(values: Floats, rule: MeasureRule) -> tuple[Floats, Floats, Floats, Array]:
    """The mean, the ends of its 95% interval, and the number of people.

    The interval is Student's, and Wilson's for a share, which has one even where everyone agrees.
    """
    mean, error, people = standard_errors(values)
    enough = np.where(people >= FEWEST_PEOPLE, people, math.nan)
    if rule.is_share:
        share, added = mean / 100, ndtri(0.975) ** 2 / enough
        middle = 100 * (share + added / 2) / (1 + added)
        reach = 100 * np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
    else:
        middle, reach = mean, stdtrit(enough - 1, 0.975) * np.where(error > _NO_SPREAD, error, math.nan)
    return mean, np.clip(middle - reach, *rule.bounds), np.clip(middle + reach, *rule.bounds), people
