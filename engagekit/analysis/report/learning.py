"""What learners' answers say: ratings along a video, and what they learnt from it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import fmean, median, stdev

from engagekit.core.event_kinds import QuizAnswers
from engagekit.core.events import Event, Probe, all_of
from engagekit.sync.wording import quiz_name

_SAME_PROBE_S = 2.0  # a player stops a little after a probe's time, and differently for each person


def normalised_gain(pre: float, post: float, out_of: float) -> float | None:
    """The share of what was left to learn that was learnt; None if nothing was left."""
    return (post - pre) / (out_of - pre) if pre < out_of else None


def quiz_pairs(events: Iterable[Event]) -> dict[str, tuple[QuizAnswers, QuizAnswers]]:
    return paired_quizzes(all_of(events, QuizAnswers))


def paired_quizzes(quizzes: Iterable[QuizAnswers]) -> dict[str, tuple[QuizAnswers, QuizAnswers]]:
    """By the name of each quiz that was asked before and after: the first time after, and the last before."""
    before: dict[str, QuizAnswers] = {}
    after: dict[str, QuizAnswers] = {}
    for quiz in quizzes:
        if quiz.phase == "pre":
            before[quiz_name(quiz)] = quiz
        elif quiz.phase == "post":
            after.setdefault(quiz_name(quiz), quiz)
    return {name: (before[name], post) for name, post in after.items() if name in before}


def quiz_gains(events: Iterable[Event]) -> dict[str, float]:
    """By name, for those with something left to learn."""
    pairs = quiz_pairs(events).items()
    gains = {name: normalised_gain(pre.score, post.score, post.out_of) for name, (pre, post) in pairs}
    return {name: gain for name, gain in gains.items() if gain is not None}


@dataclass(frozen=True, slots=True)
class ProbeRatings:
    """Everyone's ratings at one probe of a video."""

    video: str
    position_s: float
    ratings: list[int]

    @property
    def mean(self) -> float:
        return fmean(self.ratings)

    @property
    def standard_error(self) -> float:
        return stdev(self.ratings) / math.sqrt(len(self.ratings)) if len(self.ratings) > 1 else 0.0


def ratings_by_video(probes: Iterable[Probe]) -> Mapping[str, list[ProbeRatings]]:
    """Grouped by place in the video, not by number, since a study's probes may be edited midway."""
    groups: dict[str, list[list[Probe]]] = {}
    for probe in sorted((p for p in probes if p.rating), key=lambda p: (p.video, p.video_position_s)):
        video = groups.setdefault(probe.video, [])
        if not video or probe.video_position_s - video[-1][0].video_position_s > _SAME_PROBE_S:
            video.append([])
        video[-1].append(probe)
    return {
        video: [
            ProbeRatings(video, median(p.video_position_s for p in group), [p.rating for p in group])
            for group in found
        ]
        for video, found in groups.items()
    }
