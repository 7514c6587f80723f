"""Which stimuli share a timeline, where their files are, and which conditions there are."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from engagekit.analysis.curves.stretches import step_of
from engagekit.analysis.curves.tracks import PersonTrack, SessionKey, SessionTracks, ShowingFacts
from engagekit.analysis.curves.values import ShownFile, Timeline
from engagekit.core.errors import InputError
from engagekit.core.folder import STUDY_FILE
from engagekit.core.sections import Stimulus
from engagekit.core.stimuli import identify_stimulus
from engagekit.core.study_data import path_in, read_source, stimuli_key_in
from engagekit.core.text import in_natural_order
from engagekit.core.toml import parse_toml

_IN_STEP_S = 1.0
"""Videos of one topic keep step if their lengths differ by no more."""
_NAMING = "file", "pages", "id", "title", "topic"


@dataclass
class StudyLayout:
    """What was shown to whom, and under what conditions."""

    sessions: Mapping[SessionKey, SessionTracks]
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
        listed = {stimulus: place for place, stimulus in enumerate(self._listed)}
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
        listed = self._listed.get(self._id_in_file(name))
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
    def _listed(self) -> dict[str, Stimulus]:
        return {stimulus.id: stimulus for stimulus in _stimuli_of(self.study)} if self.study else {}

    def _file(self, name: str) -> ShownFile:
        listed = self._listed.get(self._id_in_file(name))
        title = listed.title if listed and listed.title and name not in self._replaced else name
        return ShownFile(name, title, self._path(name, listed) if listed else None)

    def _path(self, name: str, listed: Stimulus) -> Path | None:
        """Only if it is still what was shown: a frame of another cut would be of the wrong moment."""
        if self.study is None or listed.medium == "activity":
            return None
        known = ((session.info.stimuli or {}).get(name) for session in self.sessions.values())
        digests = {file.sampled_sha256 for file in known if file}
        with suppress(OSError, InputError):
            if identify_stimulus(listed, self.study).sampled_sha256 in digests or not digests:
                return path_in(self.study, listed.file or listed.pages)
        return None


def _stimuli_of(study: Path) -> Iterator[Stimulus]:
    """A study file that is damaged costs only the titles and the pictures."""
    with suppress(OSError, ValueError, TypeError, InputError):
        data = parse_toml(read_source(study / STUDY_FILE))
        for entry in data.get(stimuli_key_in(data), ()):
            yield Stimulus.model_validate({key: entry[key] for key in _NAMING if key in entry})
