"""Whose values are pooled for a measure, and what is subtracted from them. Everyone is corrected alike."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from engagekit.analysis.curves.measures import HEART_RATE, MeasureRule
from engagekit.analysis.curves.timelines import StudyLayout
from engagekit.analysis.curves.tracks import SessionKey, SourceTracks, mean_of_tracks
from engagekit.analysis.curves.values import EVERYONE, Measure
from engagekit.core.text import in_natural_order

_REST = "Less each person's median over the resting baseline of that session."
_OWN_MEAN = "Less each person's mean over the session's stimuli, as there is no resting baseline."
_NOTHING = "Nothing is subtracted: there is no resting baseline, and own means would hide the condition."


@dataclass(frozen=True, slots=True)
class BaselineOffsets:
    measure: Measure
    by_session: Mapping[SessionKey, float]
    """What is subtracted. A session that is not here is left out."""


@dataclass(frozen=True, slots=True)
class PooledMeasure:
    rule: MeasureRule
    by_session: Mapping[SessionKey, SourceTracks]
    notes: tuple[str, ...] = ()

    @property
    def has_rest(self) -> bool:
        """At least half of the sessions have a resting value."""
        resting = sum(math.isfinite(its.resting) for its in self.by_session.values())
        return resting > 0 and 2 * resting >= len(self.by_session)

    def offsets(self, layout: StudyLayout, factor: str) -> BaselineOffsets:
        """For the curves that are split by ``factor``."""
        if not self.rule.sensed or self.has_rest:
            return self.offsets_between_people()
        sessions = list(self.by_session)
        if factor != EVERYONE:
            met = {who: len(layout.levels_in(factor, layout.sessions[who])) for who in sessions}
            sessions = [who for who, count in met.items() if count > 1]
            if 2 * len(sessions) <= sum(count > 0 for count in met.values()):
                return self.offsets_between_people()
        means = {who: mean_of_tracks(self.by_session[who].tracks) for who in sessions}
        return BaselineOffsets(replace(self.rule.measure, baseline=_OWN_MEAN), means)

    def offsets_between_people(self) -> BaselineOffsets:
        """Those that keep a difference between people."""
        measure = self.rule.measure
        if self.has_rest:
            rests = {who: its.resting for who, its in self.by_session.items() if math.isfinite(its.resting)}
            return BaselineOffsets(replace(measure, baseline=_REST), rests)
        words = _NOTHING if self.rule.sensed else measure.baseline
        return BaselineOffsets(replace(measure, baseline=words), dict.fromkeys(self.by_session, 0.0))


def pooled_measure(rule: MeasureRule, layout: StudyLayout) -> PooledMeasure:
    """From the sensor that most sessions have. Only a heart rate means the same from any sensor."""
    name = rule.measure.name
    offered = {
        who: [its for its in session.measures.get(name, ()) if its.tracks]
        for who, session in layout.sessions.items()
    }
    sources = Counter(its.source for own in offered.values() for its in own)
    if not sources:
        return PooledMeasure(rule, {})
    [(source, _)] = sources.most_common(1)
    chosen = {
        who: its for who, own in offered.items() for its in own if its.source == source or name == HEART_RATE
    }
    others = [who for who, own in offered.items() if own and who not in chosen]
    pooled = PooledMeasure(rule, chosen)
    return replace(pooled, notes=tuple(_left_out(pooled, source, others)))


def _left_out(pooled: PooledMeasure, source: str, others: list[SessionKey]) -> Iterator[str]:
    title = pooled.rule.measure.title
    if others:
        yield f"{title} leaves out {_names(others)}, measured by another sensor than {source}."
    restless = [who for who, its in pooled.by_session.items() if math.isnan(its.resting)]
    if pooled.has_rest and restless:
        yield f"{title} leaves out {_names(restless)}, without a usable resting baseline."


def _names(sessions: list[SessionKey]) -> str:
    return ", ".join(in_natural_order("/".join(who) for who in sessions))
