"""A study's gaze, stimulus by stimulus."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Literal

from engagekit.analysis.gaze.areas import AreaShape
from engagekit.analysis.gaze.viewings import GazeViewing, SessionGaze, read_gaze
from engagekit.analysis.session_cache import map_cached
from engagekit.analysis.stimulus_files import StimulusFinder
from engagekit.core.folder import AREAS
from engagekit.core.progress import Progress, no_progress
from engagekit.core.text import did_you_mean, in_natural_order
from engagekit.sync.inputs import SessionFiles, refuse_mixing
from engagekit.sync.meaning import refuse_unlike

EVERYONE = "Everyone"
_USUAL_ASPECT = 16 / 9


@dataclass(frozen=True, slots=True, eq=False)
class GazeStimulus:
    """A video or pages, with all of its showings."""

    id: str
    title: str
    topic: str
    medium: Literal["video", "pages"]
    length: float
    """In seconds, or in pages."""
    path: Path | None
    """None if the file that people saw is not at hand."""
    viewings: tuple[GazeViewing, ...]

    @property
    def has_gaze(self) -> bool:
        return any(viewing.accuracy for viewing in self.viewings)

    def aspect(self, page: int = 0) -> float:
        """The picture's width over its height, as people saw it."""
        sizes = [size for viewing in self.viewings if (size := viewing.pictures_px.get(page))]
        return median(width / height for width, height in sizes) if sizes else _USUAL_ASPECT

    def shapes_of(self, shapes: Sequence[AreaShape]) -> list[AreaShape]:
        return [shape for shape in shapes if shape.lies_on(self.id, self.topic)]

    def areas_of(self, shapes: Sequence[AreaShape]) -> dict[str, list[AreaShape]]:
        """By name, the shapes of each area on it."""
        areas: dict[str, list[AreaShape]] = {}
        for shape in self.shapes_of(shapes):
            if not self.misfit(shape):
                areas.setdefault(shape.name, []).append(shape)
        return areas

    def misfit(self, shape: AreaShape) -> str:
        """Why a shape cannot lie on it; empty if it can."""
        if self.medium == "video":
            if shape.page:
                return f"{self.id} is a video, so give `from_s` and `to_s` in place of `page`."
            return f"{self.id} ends at {self.length:g} s." if shape.from_s >= self.length else ""
        if shape.from_s or math.isfinite(shape.to_s):
            return f"{self.id} has pages, so give `page` in place of times."
        return f"{self.id} has no page {shape.page}." if shape.page > self.length else ""


@dataclass(frozen=True, slots=True, eq=False)
class StudyGaze:
    stimuli: tuple[GazeStimulus, ...]
    factors: Mapping[str, tuple[str, ...]]
    sessions: Mapping[tuple[str, str], tuple[SessionFiles, SessionGaze]]
    """By participant and session."""
    simulated: bool

    def versions_of(self, stimulus: GazeStimulus) -> list[GazeStimulus]:
        """All that share its topic, itself among them."""
        return [each for each in self.stimuli if each.topic == stimulus.topic]

    def factors_in(self, viewings: Sequence[GazeViewing]) -> list[str]:
        """Those that part these showings into two groups or more."""
        return [factor for factor in self.factors if len(self.by_level(viewings, factor)) > 1]

    def by_level(self, viewings: Sequence[GazeViewing], factor: str) -> dict[str, list[GazeViewing]]:
        """In the study's order of levels. An empty factor gives everyone."""
        if not factor:
            return {EVERYONE: list(viewings)}
        groups: dict[str, list[GazeViewing]] = {level: [] for level in self.factors[factor]}
        for viewing in viewings:
            groups.setdefault(viewing.level(factor), []).append(viewing)
        return {level: its for level, its in groups.items() if level and its}

    def recording_of(self, viewing: GazeViewing) -> Path:
        return self.sessions[viewing.participant, viewing.session][0].paths[0]

    def unmeasured(self, shapes: Sequence[AreaShape]) -> Iterator[str]:
        """A sentence for each shape that gives no figure."""
        for shape in shapes:
            hosts = [each for each in self.stimuli if shape.lies_on(each.id, each.topic)]
            reasons = [reason for each in hosts if (reason := each.misfit(shape))]
            if not hosts:
                name, known = shape.topic or shape.stimulus, self.stimuli
                choices = did_you_mean(name, [each.topic if shape.topic else each.id for each in known])
                reasons = [f"Nobody here saw a video or pages called {name!r}. {choices}"]
            yield from (f"{AREAS}: {shape.name!r} is not measured. {reason}" for reason in reasons)


def study_gaze(
    sessions: Sequence[SessionFiles], failures: list[str], jobs: int = 0, progress: Progress = no_progress
) -> StudyGaze:
    """A session that cannot be read is named in ``failures``."""
    read = list(map_cached(read_gaze, sessions, failures, jobs, progress))
    refuse_mixing([(files.name, gaze.simulated) for files, gaze in read], "Look at one kind at a time.")
    read = [(files, gaze) for files, gaze in read if gaze.viewings]
    refuse_unlike([(files.name, gaze.info) for files, gaze in read], forms=False)
    by_stimulus: dict[str, list[tuple[SessionFiles, SessionGaze, GazeViewing]]] = {}
    factors: dict[str, tuple[str, ...]] = {}
    for files, gaze in read:
        for factor, levels in (gaze.info.factors or {}).items():
            factors[factor] = tuple(dict.fromkeys((*factors.get(factor, ()), *levels)))
        for viewing in gaze.viewings:
            by_stimulus.setdefault(viewing.start.video, []).append((files, gaze, viewing))
    finders = {study: StimulusFinder(study) for study in {files.study for files, _ in read}}
    return StudyGaze(
        tuple(_stimulus(name, by_stimulus[name], finders) for name in in_natural_order(by_stimulus)),
        factors,
        {(gaze.viewings[0].participant, gaze.viewings[0].session): (files, gaze) for files, gaze in read},
        any(gaze.simulated for _, gaze in read),
    )


def _stimulus(
    name: str,
    shown: Sequence[tuple[SessionFiles, SessionGaze, GazeViewing]],
    finders: Mapping[Path | None, StimulusFinder],
) -> GazeStimulus:
    files, _, first = shown[0]
    viewings = tuple(viewing for *_, viewing in shown)
    title, path = finders[files.study].find(name, ((its.paths[0], gaze.info) for its, gaze, _ in shown))
    return GazeStimulus(
        name,
        title,
        first.start.topic or name,
        "pages" if first.start.medium == "pages" else "video",
        max(map(_length, viewings)),
        path,
        viewings,
    )


def _length(viewing: GazeViewing) -> float:
    start, (starts_s, ends_s, positions_s, pages) = viewing.start, viewing.spans.T
    if start.medium == "pages":
        return float(start.pages or pages.max(initial=1))
    return start.duration_s or float((positions_s + ends_s - starts_s).max(initial=0))
