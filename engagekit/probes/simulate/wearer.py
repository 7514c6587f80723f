"""A made-up participant, who goes through the real state machine: how they feel, and what they answer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from engagekit.core.event_kinds import (
    Answer,
    BaselineStart,
    Fields,
    SessionEnd,
    SessionInfo,
    StepEnd,
    StepStart,
    VideoResume,
)
from engagekit.core.events import DISTRACTED, Event
from engagekit.core.sections import Stimulus
from engagekit.probes.session import flow, triggers
from engagekit.probes.session.flow import State
from engagekit.probes.session.forms import form_of
from engagekit.probes.session.steps import Step, StepKind, steps_for
from engagekit.probes.study.allocation import Assignment
from engagekit.probes.study.model import Study

SETTLE_S = 12.0
"""From switching the devices on to the first lecture."""
_TAKES_S = {StepKind.START_CHECK: SETTLE_S, StepKind.BREAK: 10.0, StepKind.DEVICES_OFF: 2.0}
"""Steps that only take time. Reading and filling in forms take none."""
_NEXT_FRAME_S = 0.05
_DISTRACTED_SHARE = 0.03
_AT_REST = 0.0
"""The difficulty during a baseline."""


@dataclass(frozen=True, slots=True)
class Response:
    difficulty: float
    """How hard it was to pay attention before the probe, from 0 to 1."""
    answer: str
    took_s: float


@dataclass(frozen=True, slots=True)
class Responses:
    probes: Mapping[tuple[str, int], Response]
    """By video and probe index."""
    quizzes: Mapping[tuple[StepKind, str], dict[str, str]]
    """By phase and video."""


def draw_responses(
    study: Study, assignment: Assignment, duration_s: float, rng: np.random.Generator
) -> Responses:
    """People differ in how hard they find it overall, attention fades as a lecture goes on, and the easier a
    lecture was to follow, the more of it is learnt.
    """
    probes, levels = {}, study.probe.levels
    disposition, mood = rng.normal(0.3, 0.1), 0.0
    for video in map(study.stimulus, assignment.playlist):
        for index, cue_s in enumerate(video.probes_s):
            mood = 0.4 * mood + rng.normal(0, 0.26)
            difficulty = float(np.clip(disposition + 0.2 * (cue_s / duration_s - 0.5) + mood, 0, 1))
            rating = int(np.clip(round(1 + (levels - 1) * difficulty + rng.normal(0, 0.35)), 1, levels))
            answer = DISTRACTED if rng.random() < _DISTRACTED_SHARE else str(rating)
            probes[video.id, index] = Response(difficulty, answer, round(float(rng.lognormal(0.8, 0.35)), 3))
    quizzes = {}
    for phase in (StepKind.PRE_QUIZ, StepKind.POST_QUIZ):
        for video in (study.stimulus(s.subject) for s in steps_for(study, assignment) if s.kind == phase):
            hard = np.mean([probes[video.id, index].difficulty for index in range(len(video.probes_s))])
            knows = 0.1 if phase == StepKind.PRE_QUIZ else 0.9 - 0.8 * hard
            quizzes[phase, video.id] = {
                q.id: q.correct if rng.random() < knows else str(rng.choice(q.options)) for q in video.quiz
            }
    return Responses(probes, quizzes)


class Sitting:
    """One part of a session, from opening the app until the end or a crash. It stands in for the app."""

    def __init__(
        self, study: Study, responses: Responses, duration_s: float, state: State, start_s: float
    ) -> None:
        self._study, self._responses, self._duration_s = study, responses, duration_s
        self.state, self.start_s, self.now_s = state, start_s, start_s
        self.events: list[Event] = []
        self.difficulty: list[tuple[float, float]] = []
        """From each time on, how hard it is to pay attention."""

    def sit_through(self, opening: SessionInfo, assignment: Assignment, crash_after: int | None) -> None:
        """``crash_after`` is a number of answers, after which the app dies."""
        self._record(opening)
        steps = steps_for(self._study, assignment, simulated=True)
        while not self.state.outcome:
            step = flow.current_step(steps, self.state)
            self._record(StepStart(step.key, step.title))
            for fields in self._act_out(step):
                self._record(fields)
                if isinstance(fields, Answer) and len(self.state.answered) == crash_after:
                    self.now_s += _NEXT_FRAME_S
                    return

    def _record(self, fields: Fields) -> None:
        self.events.append(event := Event.of(self.now_s, fields))
        self.state = flow.apply(self.state, event)

    def _act_out(self, step: Step) -> Iterator[Fields]:
        match step.kind:
            case StepKind.STIMULUS:
                yield from self._watch(step, self._study.stimulus(step.subject))
            case StepKind.PRE_QUIZ | StepKind.POST_QUIZ:
                yield form_of(self._study, step).result(self._responses.quizzes[step.kind, step.subject])
            case StepKind.BASELINE:
                self.difficulty.append((self.now_s, _AT_REST))
                yield BaselineStart(self._study.baseline_s)
                self.now_s += self._study.baseline_s
                yield StepEnd(step.key)
            case StepKind.END:
                yield SessionEnd("finished")
            case _:
                self.now_s += _TAKES_S.get(step.kind, 0.0)
                yield StepEnd(step.key)

    def _watch(self, step: Step, video: Stimulus) -> Iterator[Fields]:
        position_s = triggers.resume_position_s(step, video, self.state, self._study.window_s)
        yield flow.start_of(step, video, self.state, position_s, self._duration_s)
        while trigger := triggers.next_timed(step, video, self.state):
            index, cue_s = trigger.cue or 0, trigger.cue_s or 0.0
            response = self._responses.probes[video.id, index]
            self.difficulty.append((self.now_s, response.difficulty))
            self.now_s += cue_s - position_s
            position_s = cue_s
            yield triggers.probe_event(step, video, self.state, trigger, position_s)
            self.now_s += response.took_s
            yield triggers.answer_to(self.state, response.answer, self.now_s)
            self.now_s += _NEXT_FRAME_S
            yield VideoResume(video.id, position_s)
        self.now_s += self._duration_s - position_s
        yield flow.end_of(step, self._duration_s)
