"""Which stimuli share a timeline, where their files are, and which conditions there are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engagekit.analysis.curves.stretches import step_of
from engagekit.analysis.curves.tracks import PersonTrack, SessionKey, SessionTracks, ShowingFacts
from engagekit.analysis.curves.values import ShownFile, Timeline
from engagekit.analysis.stimulus_files import StimulusFinder
from engagekit.core.text import in_natural_order

_IN_STEP_S = 1.0
"""Videos of one topic keep step if their lengths differ by no more."""


@dataclass
class StudyLayout:
    """What was shown to whom, and under what conditions."""

    sessions: Mapping[SessionKey, SessionTracks]
    recordings: Mapping[SessionKey, Path]
    """The first of each session."""
    study: Path | None

    def facts(self, track: PersonTrack) -> ShowingFacts:
        return self.sessions[track.who].showings[track.showing]

    @cached_property
    def shown(self) -> dict[str, list[ShowingFacts]]:
        """By stimulus."""
        found: dict[str, list[ShowingFacts]] = {}
        for session in self.sessions.values():
            for facts in session.showings.values():
                found.setdefault(facts.start.video, []).append(facts)
        listed = {stimulus: place for place, stimulus in enumerate(self._finder.listed)}
        names = sorted(
            in_natural_order(found), key=lambda name: listed.get(self._id_in_file(name), len(listed))
        )
        return {name: found[name] for name in names}

    @cached_property
    def timelines(self) -> list[Timeline]:
        groups: list[list[str]] = []
        for name in self.shown:
            if group := next((group for group in groups if self._keep_step(group[0], name)), None):
                group.append(name)
            else:
                groups.append([name])
        timelines: dict[str, Timeline] = {}
        for group in groups:
            files, topic = tuple(map(self._file, group)), self._topic(group[0])
            own = topic if len(group) > 1 and (topic in group or topic not in self.shown) else group[0]
            own = group[0] if own in timelines else own
            title = files[0].title if len({file.title for file in files}) == 1 else own
            medium, length = self.shown[group[0]][0].start.medium, max(map(self._length, group))
            if length > 0:
                timelines[own] = Timeline(own, title, medium, files, length)
        return list(timelines.values())

    def step_s(self, timeline: Timeline) -> float:
        return max(step_of(facts.start) for file in timeline.files for facts in self.shown[file.stimulus])

    @cached_property
    def factors(self) -> dict[str, tuple[str, ...]]:
        """Each with its levels. A level that a marker sent, and the study does not list, is none."""
        found: dict[str, tuple[str, ...]] = {}
        for session in self.sessions.values():
            for factor, levels in (session.info.factors or {}).items():
                found[factor] = tuple(dict.fromkeys((*found.get(factor, ()), *levels)))
        return found | self._variants

    def level(self, factor: str, stimulus: str, levels: Mapping[str, str]) -> str:
        if factor in self._variants:
            return stimulus if stimulus in self._variants[factor] else ""
        return levels.get(factor, "")

    def level_of(self, factor: str, track: PersonTrack) -> str:
        return self.level(factor, self.facts(track).start.video, track.levels)

    def levels_in(self, factor: str, session: SessionTracks) -> set[str]:
        return {
            self.level(factor, facts.start.video, levels)
            for facts in session.showings.values()
            for levels in facts.conditions
        } & set(self.factors[factor])

    @cached_property
    def _variants(self) -> dict[str, tuple[str, ...]]:
        """The variants of a topic are a condition of their own, unless a factor tells them apart."""
        by_topic: dict[str, list[str]] = {}
        for name in self.shown:
            if name not in self._replaced:
                by_topic.setdefault(self._topic(name), []).append(name)
        return {
            f"{topic} variant": tuple(names)
            for topic, names in by_topic.items()
            if len(names) > 1 and not self._told_apart(names)
        }

    def _told_apart(self, names: Sequence[str]) -> bool:
        conditions = [
            {tuple(levels.items()) for facts in self.shown[name] for levels in facts.conditions}
            for name in names
        ]
        always = [set.intersection(*map(set, its)) if its else set() for its in conditions]
        ever = [{pair for levels in its for pair in levels} for its in conditions]
        return any(own - other for own in always for other in ever if other)

    def _topic(self, name: str) -> str:
        """Sessions of the first release do not say it."""
        listed = self._finder.listed.get(self._id_in_file(name))
        return self.shown[name][0].start.topic or (listed.topic if listed else name)

    def _length(self, name: str) -> float:
        return max(facts.length for facts in self.shown[name])

    def _keep_step(self, name: str, other: str) -> bool:
        """A file that was replaced during the study is kept apart, as it is everywhere."""
        medium = self.shown[name][0].start.medium
        return (
            (self._topic(name), medium) == (self._topic(other), self.shown[other][0].start.medium)
            and self._replaced.keys().isdisjoint((name, other))
            and abs(self._length(name) - self._length(other)) <= (0 if medium == "pages" else _IN_STEP_S)
        )

    @cached_property
    def _replaced(self) -> dict[str, str]:
        renamed = (session.info.recorded_as or {} for session in self.sessions.values())
        return {name: written for its in renamed for name, written in its.items() if name != written}

    def _id_in_file(self, name: str) -> str:
        return self._replaced.get(name, name)

    @cached_property
    def _finder(self) -> StimulusFinder:
        return StimulusFinder(self.study)

    def _file(self, name: str) -> ShownFile:
        sessions = (
            (self.recordings[who], session.info)
            for who, session in self.sessions.items()
            if any(facts.start.video == name for facts in session.showings.values())
        )
        return ShownFile(name, *self._finder.find(name, sessions))
