"""The study as a state machine: a state that is a fold over the journal, and the step that it leads to.

The app never changes the state itself. It journals an event and applies it, so a session rebuilt after a
crash is in the state it was in before. The app and ``simulate`` both ask it what comes next.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from engagekit.core.event_kinds import (
    Answer,
    Consent,
    Cover,
    FormAnswer,
    PageTurn,
    ProbeBegun,
    ProbePlan,
    ProbeShown,
    ProbeStamp,
    QuestionnaireAnswers,
    QuizAnswers,
    SessionEnd,
    SessionInfo,
    StepEnd,
    StepRepeat,
    VideoEnd,
    VideoPlace,
    VideoStart,
)
from engagekit.core.events import RATING_PROBE, Event
from engagekit.core.journal import JournalEntry
from engagekit.core.sections import Stimulus
from engagekit.core.step_keys import parse_step_key, step_key
from engagekit.probes.session.steps import CONSENT, WATCHING, WELCOME_BACK, Step, StepKind

_SET_UP = frozenset({StepKind.FITTING, StepKind.CALIBRATION, StepKind.START_CHECK})
"""Steps that hold only while the app runs: after a restart the devices must be checked again."""


@dataclass(frozen=True, slots=True)
class Reached:
    """How far the present showing of a stimulus has come."""

    position_s: float = 0.0
    page: int = 1
    cues: frozenset[tuple[str, int]] = frozenset()
    """The planned probes that are behind it: each rule's id, and the cue's number."""


@dataclass(frozen=True, slots=True)
class State:
    part: int = 0
    done: frozenset[str] = frozenset()
    """The keys of the steps that are over."""
    done_in_part: frozenset[str] = frozenset()
    answered: frozenset[tuple[str, int]] = frozenset()
    """The stimulus and the index of each probe that was answered, or that asked nothing."""
    asked: Mapping[tuple[str, int], ProbeShown] = field(default_factory=dict)
    """The same for each probe that was put to the participant and has no answer."""
    reached: Mapping[str, Reached] = field(default_factory=dict)
    """By stimulus, until it ends."""
    plans: Mapping[str, Mapping[str, Sequence[float]]] = field(default_factory=dict)
    """By step and rule, the probe times that were drawn."""
    fired_s: Mapping[str, float] = field(default_factory=dict)
    """By rule, when its last probe of this part was answered, or else began."""
    drafts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The answers given so far in each form, by step."""
    open_probe: tuple[float, ProbeShown] | None = None
    """The probe on show, with its onset."""
    covers: tuple[tuple[float, float], ...] = ()
    """From when until when the participant's page was covered in this part. The last may have no end yet."""
    outcome: str = ""

    @property
    def covered(self) -> bool:
        return bool(self.covers) and self.covers[-1][1] == math.inf

    def covered_s(self, from_s: float, until_s: float) -> float:
        return sum(max(0.0, min(end_s, until_s) - max(start_s, from_s)) for start_s, end_s in self.covers)

    def probe_times_s(self, now_s: float) -> tuple[float, float]:
        """For how long the open probe has been in sight, and for how long covered."""
        assert self.open_probe
        onset_s, _ = self.open_probe
        covered_s = self.covered_s(onset_s, now_s)
        return now_s - onset_s - covered_s, covered_s

    def place_in(self, stimulus: str) -> Reached:
        return self.reached.get(stimulus, Reached())


def apply(state: State, event: Event) -> State:
    match event.fields:
        case SessionInfo(part=part):
            fresh = replace(state, part=part or 1, done_in_part=frozenset(), fired_s={})
            return replace(fresh, open_probe=None, covers=(), outcome="")
        case SessionEnd(outcome=outcome):
            return replace(state, outcome=outcome, open_probe=None)
        case Consent():
            return _ended(state, CONSENT.key)
        case StepEnd(step=step):
            return _ended(state, step)
        case QuestionnaireAnswers(instrument=instrument, step=step):
            return _ended(state, step or step_key(StepKind.QUESTIONNAIRE, instrument))
        case QuizAnswers(video=video, phase=phase, step=step):
            kind = StepKind.PRE_QUIZ if phase == "pre" else StepKind.POST_QUIZ
            return _ended(state, step or step_key(kind, video))
        case VideoEnd(video=video, practice=practice, step=step):
            kind = StepKind.PRACTICE if practice else StepKind.STIMULUS
            rewound = replace(state, reached={**state.reached, video: Reached()})
            return _ended(rewound, step or step_key(kind, video))
        case StepRepeat(step=step):
            video = parse_step_key(step).subject
            answered = frozenset(probe for probe in state.answered if probe[0] != video)
            return replace(state, done=state.done - {step}, answered=answered)
        case FormAnswer(step=step, item=item, value=value):
            draft = {**state.drafts.get(step, {}), item: value}
            return replace(state, drafts={**state.drafts, step: draft})
        case Cover(covered=True):
            return replace(state, covers=(*state.covers, (event.time_s, math.inf)))
        case Cover() if state.covered:
            *earlier, (start_s, _) = state.covers
            return replace(state, covers=(*earlier, (start_s, event.time_s)))
        case ProbePlan(step=step, times_s=times_s):
            return replace(state, plans={**state.plans, step: times_s})
        case ProbeBegun() as probe:
            return _begun(state, probe, event.time_s)
        case Answer(video=video, probe_index=index):
            asked = state.open_probe[1] if state.open_probe else ProbeShown(video, 0.0, index)
            fired_s = {**state.fired_s, asked.probe or RATING_PROBE: event.time_s}
            return replace(_gone_back(_passed(state, asked), asked), fired_s=fired_s, open_probe=None)
        case PageTurn(video=video, position_s=position_s, page=page):
            return _moved(state, video, position_s=position_s, page=page)
        case VideoPlace(video=video, position_s=position_s):
            return replace(_moved(state, video, position_s=position_s), open_probe=None)
    return state


def _ended(state: State, key: str) -> State:
    return replace(state, done=state.done | {key}, done_in_part=state.done_in_part | {key}, open_probe=None)


def _moved(state: State, stimulus: str, **place: Any) -> State:
    return replace(state, reached={**state.reached, stimulus: replace(state.place_in(stimulus), **place)})


def _begun(state: State, probe: ProbeBegun, onset_s: float) -> State:
    state = replace(state, fired_s={**state.fired_s, probe.probe or RATING_PROBE: onset_s})
    state = _moved(state, probe.video, position_s=probe.position_s)
    if isinstance(probe, ProbeStamp):
        return _passed(state, probe)
    assert isinstance(probe, ProbeShown)
    asked = {**state.asked, (probe.video, probe.probe_index): probe}
    return replace(state, asked=asked, open_probe=(onset_s, probe))


def _passed(state: State, probe: ProbeBegun) -> State:
    if cue := cue_of(probe):
        state = _moved(state, probe.video, cues=state.place_in(probe.video).cues | {cue})
    name = probe.video, probe.probe_index
    asked = {other: shown for other, shown in state.asked.items() if other != name}
    return replace(state, answered=state.answered | {name}, asked=asked)


def cue_of(probe: ProbeBegun) -> tuple[str, int] | None:
    """Its rule and its number there, if it was planned.

    Sessions of the first release have one rule and one showing, so a probe's index is its cue.
    """
    cue = probe.probe_index if probe.cue is None and probe.trigger is None else probe.cue
    return None if cue is None else (probe.probe or RATING_PROBE, cue)


def _gone_back(state: State, probe: ProbeShown) -> State:
    if not probe.back:
        return state
    if probe.page:
        return _moved(state, probe.video, page=max(1, probe.page - probe.back))
    return _moved(state, probe.video, position_s=max(0.0, probe.position_s - probe.back))


def rebuild(entries: Iterable[JournalEntry]) -> State:
    state = State()
    for entry in entries:
        state = apply(state, entry.event)
    return state


def needs_devices(steps: Sequence[Step], state: State) -> bool:
    """Whether anything is left that the devices should record."""
    return any(step.kind == StepKind.STIMULUS and step.key not in state.done for step in steps)


def current_step(steps: Sequence[Step], state: State) -> Step:
    recording = needs_devices(steps, state)
    for step in steps:
        if step.kind in _SET_UP:
            if recording and step.key not in state.done_in_part:
                return step
        elif step.key not in state.done:
            # After a restart, no stimulus starts until the participant has pressed something.
            unprompted = state.part > 1 and state.done_in_part <= {str(kind) for kind in _SET_UP}
            return WELCOME_BACK if step.kind in WATCHING and unprompted else step
    return steps[-1]


def start_of(
    step: Step,
    stimulus: Stimulus,
    state: State,
    position_s: float,
    duration_s: float | None,
    pages: int | None = None,
) -> VideoStart:
    """The event with which a stimulus begins, or begins again. ``pages`` is how many it has, if any."""
    return VideoStart(
        stimulus.id,
        position_s,
        duration_s,
        practice=step.kind == StepKind.PRACTICE,
        order=step.order,
        step=step.key,
        medium=stimulus.medium,
        block=step.block or None,
        position=step.position or None,
        topic=stimulus.topic,
        levels=dict(step.levels) or None,
        baseline=stimulus.baseline,
        page=min(state.place_in(stimulus.id).page, pages) if pages else None,
        pages=pages,
        probes=tuple(rule.id for rule in step.rules),
    )


def end_of(step: Step, position_s: float, skipped: bool = False) -> VideoEnd:
    return VideoEnd(step.subject, position_s, step.kind == StepKind.PRACTICE, skipped, step.key)
