"""The study as a state machine: a list of steps, and a state that is a fold over the journal.

The app never changes the state itself. It journals an event and applies it, so a session rebuilt after a
crash is in the state it was in before. The app and ``simulate`` both ask it what comes next.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from engagekit.core.event_kinds import (
    Answer,
    Consent,
    FormAnswer,
    ProbeShown,
    QuestionnaireAnswers,
    QuizAnswers,
    SessionEnd,
    SessionInfo,
    StepEnd,
    StepRepeat,
    VideoEnd,
    VideoPlace,
)
from engagekit.core.events import Event, score_quiz
from engagekit.core.journal import JournalEntry
from engagekit.core.sections import Item, Video
from engagekit.probes.study.model import Study

CAMERAS = frozenset({"webcam", "beam"})
_MOTION_DEVICES = frozenset({"muse", "muse-osc", "polar", "esense", "ring"})


class StepKind(StrEnum):
    CONSENT = "consent"
    QUESTIONNAIRE = "questionnaire"
    PRE_QUIZ = "quiz_pre"
    FITTING = "fitting"
    CALIBRATION = "calibration"
    START_CHECK = "start_check"
    SYNC_CHECK = "sync_check"
    BASELINE = "baseline"
    INSTRUCTIONS = "instructions"
    PRACTICE = "practice"
    READY = "ready"
    VIDEO = "video"
    BREAK = "break"
    DEVICES_OFF = "devices_off"
    POST_QUIZ = "quiz_post"
    END = "end"
    WELCOME_BACK = "welcome_back"


_SET_UP = frozenset({StepKind.FITTING, StepKind.CALIBRATION, StepKind.START_CHECK})
"""Steps that hold only while the app runs: after a restart the devices must be checked again."""
WATCHING = frozenset({StepKind.PRACTICE, StepKind.VIDEO})
"""Steps that play a video, and so start by themselves."""


@dataclass(frozen=True, slots=True)
class Step:
    kind: StepKind
    title: str
    subject: str = ""
    """The id of its video or questionnaire."""

    @property
    def key(self) -> str:
        return _key(self.kind, self.subject)


WELCOME_BACK = Step(StepKind.WELCOME_BACK, "Waiting for the participant to carry on")
CONSENT = Step(StepKind.CONSENT, "Consent")


@dataclass(frozen=True, slots=True)
class State:
    part: int = 0
    done: frozenset[str] = frozenset()
    """The keys of the steps that are over."""
    done_in_part: frozenset[str] = frozenset()
    answered: frozenset[tuple[str, int]] = frozenset()
    positions_s: Mapping[str, float] = field(default_factory=dict)
    drafts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The answers given so far in each form, by step."""
    open_probe: tuple[float, ProbeShown] | None = None
    """The probe on show, with its onset."""
    outcome: str = ""


def _key(kind: str, subject: str = "") -> str:
    return f"{kind}:{subject}" if subject else str(kind)


def steps_for(study: Study, playlist: Sequence[str], simulated: bool = False) -> tuple[Step, ...]:
    """Everything a participant goes through. What the study does not use has no step."""
    devices = {settings.device for settings in study.device_settings}
    has_devices = bool(devices or study.lsl_streams)
    quizzed = study.quizzed(playlist)

    def forms(when: str) -> Iterator[Step]:
        chosen = (form for form in study.questionnaires if form.when == when)
        return (Step(StepKind.QUESTIONNAIRE, form.title or form.id, form.id) for form in chosen)

    def quizzes(kind: StepKind, word: str) -> Iterator[Step]:
        return (Step(kind, f"{word}: {video.title or video.id}", video.id) for video in quizzed)

    steps = [CONSENT] if study.consent else []
    steps += [*forms("before"), *quizzes(StepKind.PRE_QUIZ, "Pre-quiz")]
    if "webcam" in devices and not simulated:
        steps += [Step(StepKind.FITTING, "Fit the devices"), Step(StepKind.CALIBRATION, "Gaze calibration")]
    if has_devices:
        steps.append(Step(StepKind.START_CHECK, "Fitting and start check"))
    if study.sync_check and len(devices & _MOTION_DEVICES) > 1:
        steps.append(Step(StepKind.SYNC_CHECK, "Nod-and-tap check"))
    if study.baseline_s:
        steps.append(Step(StepKind.BASELINE, "Resting baseline"))
    if study.instructions or study.practice:
        steps.append(Step(StepKind.INSTRUCTIONS, "Instructions"))
    if study.practice:
        steps.append(Step(StepKind.PRACTICE, "Practice", study.practice.id))
    if study.practice or not study.instructions:
        steps.append(Step(StepKind.READY, "Ready to begin"))
    for number, video in enumerate(map(study.video, playlist), 1):
        if number > 1 and study.breaks:
            steps.append(Step(StepKind.BREAK, "Break", video.id))
        steps.append(Step(StepKind.VIDEO, f"Video {number}: {video.title or video.id}", video.id))
    if has_devices:
        steps.append(Step(StepKind.DEVICES_OFF, "Take the devices off"))
    return (
        *steps,
        *quizzes(StepKind.POST_QUIZ, "Post-quiz"),
        *forms("after"),
        Step(StepKind.END, "End check"),
    )


def apply(state: State, event: Event) -> State:
    def ended(key: str) -> State:
        done, in_part = state.done | {key}, state.done_in_part | {key}
        return replace(state, done=done, done_in_part=in_part, open_probe=None)

    match event.fields:
        case SessionInfo(part=part):
            return replace(state, part=part or 1, done_in_part=frozenset(), open_probe=None, outcome="")
        case SessionEnd(outcome=outcome):
            return replace(state, outcome=outcome, open_probe=None)
        case Consent():
            return ended(CONSENT.key)
        case StepEnd(step=step):
            return ended(step)
        case QuestionnaireAnswers(instrument=instrument):
            return ended(_key(StepKind.QUESTIONNAIRE, instrument))
        case QuizAnswers(video=video, phase=phase):
            return ended(_key(StepKind.PRE_QUIZ if phase == "pre" else StepKind.POST_QUIZ, video))
        case VideoEnd(video=video, practice=practice):
            return ended(_key(StepKind.PRACTICE if practice else StepKind.VIDEO, video))
        case StepRepeat(step=step):
            video = step.partition(":")[2]
            answered = frozenset(probe for probe in state.answered if probe[0] != video)
            positions_s = {**state.positions_s, video: 0.0}
            return replace(state, done=state.done - {step}, answered=answered, positions_s=positions_s)
        case FormAnswer(step=step, item=item, value=value):
            draft = {**state.drafts.get(step, {}), item: value}
            return replace(state, drafts={**state.drafts, step: draft})
        case Answer(video=video, probe_index=index):
            return replace(state, answered=state.answered | {(video, index)}, open_probe=None)
        case VideoPlace() as place:
            return replace(
                state,
                positions_s={**state.positions_s, place.video: place.position_s},
                open_probe=(event.time_s, place) if isinstance(place, ProbeShown) else None,
            )
    return state


def rebuild(entries: Iterable[JournalEntry]) -> State:
    state = State()
    for entry in entries:
        state = apply(state, entry.event)
    return state


def needs_devices(steps: Sequence[Step], state: State) -> bool:
    """Whether anything is left that the devices should record."""
    return any(step.kind == StepKind.VIDEO and step.key not in state.done for step in steps)


def current_step(steps: Sequence[Step], state: State) -> Step:
    recording = needs_devices(steps, state)
    for step in steps:
        if step.kind in _SET_UP:
            if recording and step.key not in state.done_in_part:
                return step
        elif step.key not in state.done:
            # After a restart, no video starts until the participant has pressed something.
            unprompted = state.done_in_part <= {str(kind) for kind in _SET_UP}
            return WELCOME_BACK if step.kind in WATCHING and unprompted else step
    return steps[-1]


def next_probe(video: Video, state: State) -> tuple[int, float] | None:
    """The index and the cue of the first probe that has no answer."""
    waiting = ((i, cue_s) for i, cue_s in enumerate(video.probes_s) if (video.id, i) not in state.answered)
    return next(waiting, None)


def answer_to(state: State, answer: str, now_s: float) -> Answer:
    """The event for an answer to the probe on show."""
    assert state.open_probe
    onset_s, probe = state.open_probe
    return Answer(probe.video, probe.probe_index, answer, now_s - onset_s)


def resume_position_s(video: Video, state: State, window_s: float) -> float:
    """Where it was interrupted, or as much earlier as gives the next probe a whole window of signal."""
    position_s = state.positions_s.get(video.id, 0.0)
    if probe := next_probe(video, state):
        position_s = min(position_s, probe[1] - window_s)
    return max(position_s, 0.0)


@dataclass(frozen=True, slots=True)
class Form:
    """A questionnaire or a quiz: a list of items, and the event that their answers become."""

    step: Step
    title: str
    intro: str
    items: Sequence[Item]
    quizzed: Video | None = None

    def first_unanswered(self, answers: Mapping[str, Any]) -> int:
        """Its index, or the number of items if there is none."""
        return next((i for i, item in enumerate(self.items) if item.id not in answers), len(self.items))

    def result(self, answers: Mapping[str, Any]) -> QuestionnaireAnswers | QuizAnswers:
        """The event that ends the form."""
        if (video := self.quizzed) is None:
            return QuestionnaireAnswers(self.step.subject, dict(answers))
        key = {question.id: question.correct for question in video.quiz}
        return QuizAnswers(
            video=video.id,
            phase="pre" if self.step.kind == StepKind.PRE_QUIZ else "post",
            score=score_quiz(key, answers),
            out_of=len(video.quiz),
            topic=video.topic,
            answers=dict(answers),
            correct=key,
        )


def form_of(study: Study, step: Step) -> Form:
    if step.kind == StepKind.QUESTIONNAIRE:
        form = next(form for form in study.questionnaires if form.id == step.subject)
        return Form(step, form.title, form.intro, form.items)
    video, texts = study.video(step.subject), study.texts
    items = [Item(id=question.id, text=question.text, options=question.options) for question in video.quiz]
    if step.kind == StepKind.PRE_QUIZ:
        return Form(step, texts.pre_quiz_title, texts.pre_quiz, items, video)
    return Form(step, texts.post_quiz_title, texts.post_quiz, items, video)
