"""Everything that a participant goes through in one session, in order."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

from engagekit.core.design import RATING_RULE, ProbeRule
from engagekit.core.step_keys import step_key
from engagekit.probes.study.allocation import Allocator, Assignment, Scheduled, rules_in
from engagekit.probes.study.model import Study, topic_key

CAMERAS = frozenset({"webcam", "beam"})
_MOTION_DEVICES = frozenset({"muse", "muse-osc", "polar", "verity", "esense", "ring"})
MEDIUM_WORDS = {"video": "Video", "pages": "Reading", "activity": "Activity"}
PHASE_WORDS = {"pre": "Pre-quiz", "post": "Post-quiz", "delayed": "Delayed quiz"}


class StepKind(StrEnum):
    """The values are stored in journals."""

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
    STIMULUS = "video"
    BREAK = "break"
    DEVICES_OFF = "devices_off"
    POST_QUIZ = "quiz_post"
    END = "end"
    WELCOME_BACK = "welcome_back"


WATCHING = frozenset({StepKind.PRACTICE, StepKind.STIMULUS})
"""Steps that show a stimulus, and so start by themselves."""
FORMS = frozenset({StepKind.QUESTIONNAIRE, StepKind.PRE_QUIZ, StepKind.POST_QUIZ})


@dataclass(frozen=True, slots=True)
class Step:
    kind: StepKind
    title: str
    """For the operator. In a study with conditions it names no stimulus, since that could give one away."""
    subject: str = ""
    """The id of its stimulus or questionnaire. A break has that of the stimulus which follows."""
    count: int = 1
    """How often this kind and subject have come in the session, this time included."""
    block: str = ""
    position: int = 0
    """The round of its block, from 1."""
    levels: Mapping[str, str] = field(default_factory=dict, hash=False)
    order: int = 0
    """A stimulus's place among those of the session, from 1."""
    rules: Sequence[ProbeRule] = field(default=(), hash=False)
    """The probes that run during a stimulus."""
    about: str = ""
    """For a form: the key of the step that showed the stimulus which it is about."""
    quiz_part: str = ""
    phase: Literal["pre", "post", "delayed"] = "pre"
    shuffle: bool = False
    seed: tuple[object, ...] = ()
    """For whatever is drawn by chance in this step."""

    @property
    def key(self) -> str:
        """Its name in the journal, which no other step of the session has."""
        return step_key(self.kind, self.subject, self.count)


WELCOME_BACK = Step(StepKind.WELCOME_BACK, "Waiting for the participant to carry on")
CONSENT = Step(StepKind.CONSENT, "Consent")
_READY = Step(StepKind.READY, "Ready to begin")


def steps_for(
    study: Study, assignment: Assignment, session: int = 1, simulated: bool = False
) -> tuple[Step, ...]:
    """``session`` counts from 1. What the study does not use has no step."""
    steps = list(_block_steps(study, assignment, session))
    worn = [n for n, step in enumerate(steps) if step.kind in (StepKind.STIMULUS, StepKind.BASELINE)]
    active = [n for n in worn if steps[n].subject and not study.stimulus(steps[n].subject).baseline]
    has_devices = bool(worn and (study.devices or study.lsl_streams))
    # From the end backwards, so that each place still holds.
    if has_devices:
        steps.insert(_end_of_wearing(steps, worn[-1]), Step(StepKind.DEVICES_OFF, "Take the devices off"))
    if active:
        steps[active[0] : active[0]] = _introduction(study, steps[active[0]]) if session == 1 else [_READY]
    if has_devices:
        steps[worn[0] : worn[0]] = _set_up(study, simulated)
    consent = [CONSENT] if study.consent and session == 1 else []
    return (*consent, *steps, Step(StepKind.END, "End check"))


def _end_of_wearing(steps: Sequence[Step], last_stimulus: int) -> int:
    """The last of several rounds is finished first. Otherwise its forms alone would come minutes late."""
    shown, end = steps[last_stimulus], last_stimulus + 1
    if shown.position > 1:
        while end < len(steps) and (steps[end].block, steps[end].position) == (shown.block, shown.position):
            end += 1
    return end


def _set_up(study: Study, simulated: bool) -> Iterator[Step]:
    devices = {settings.device for settings in study.device_settings}
    if "webcam" in devices and not simulated:
        yield Step(StepKind.FITTING, "Fit the devices")
        yield Step(StepKind.CALIBRATION, "Gaze calibration")
    yield Step(StepKind.START_CHECK, "Fitting and start check")
    if study.sync_check and len(devices & _MOTION_DEVICES) > 1:
        yield Step(StepKind.SYNC_CHECK, "Nod-and-tap check")


def _introduction(study: Study, first: Step) -> Iterator[Step]:
    """The practice has the probes of the first stimulus that a participant can try out."""
    if study.instructions or study.practice:
        yield Step(StepKind.INSTRUCTIONS, "Instructions")
    if study.practice:
        at_cues = [rule for rule in first.rules if rule.on == "cues" or (rule.on == "interval" and rule.ask)]
        cued = at_cues[0].model_copy(update={"on": "cues"}) if at_cues else RATING_RULE
        keys = [rule for rule in first.rules if rule.on == "key"]
        yield Step(StepKind.PRACTICE, "Practice", study.practice.id, rules=[cued, *keys])
    if study.practice or not study.instructions:
        yield _READY


def _block_steps(study: Study, assignment: Assignment, session: int) -> Iterator[Step]:
    allocator, visits = Allocator(study), study.visits
    earlier = {
        topic_key(study.stimulus(each.subject).topic)
        for name in {visit.id for visit in visits[: session - 1]}
        for each in allocator.schedule(assignment, name)
        if each.action == "show"
    }
    schedule = allocator.schedule(assignment, visits[session - 1].id)
    counts: Counter[str] = Counter()
    step_of_topic: dict[str, str] = {}
    by_medium: Counter[str] = Counter()
    last_shown, order = "", 0
    for each, following in zip(schedule, _following_stimuli(schedule), strict=True):
        if each.action == "break" and each.ends_rounds and not following:
            continue
        if each.action == "show":
            order += 1
            stimulus = study.stimulus(each.subject)
            if not stimulus.baseline:
                by_medium[stimulus.medium] += 1
            step = replace(_stimulus_step(study, each, by_medium[stimulus.medium]), order=order)
        elif each.action == "quiz":
            topic = topic_key(study.stimulus(each.subject).topic)
            step = _quiz_step(study, each, step_of_topic.get(topic, ""), topic in earlier)
        elif each.action == "ask":
            step = Step(StepKind.QUESTIONNAIRE, _form_title(study, each), each.subject, about=last_shown)
        elif each.action == "break":
            step = Step(StepKind.BREAK, "Break", following)
        else:
            step = Step(StepKind.BASELINE, "Resting baseline")
        counts[step.key] += 1
        step = replace(
            step,
            count=counts[step.key],
            block=each.block.id,
            position=each.position,
            levels=each.levels,
            shuffle=each.block.shuffle,
            seed=(study.seed, assignment.slot, session, each.block.id, each.position),
        )
        if each.action == "show":
            last_shown = step_of_topic[topic_key(study.stimulus(each.subject).topic)] = step.key
        yield step


def _following_stimuli(schedule: Sequence[Scheduled]) -> list[str]:
    following, ahead = [], ""
    for each in reversed(schedule):
        following.append(ahead)
        ahead = each.subject if each.action == "show" else ahead
    return following[::-1]


def _titled(study: Study, words: str, stimulus_id: str) -> str:
    return words if study.factors else f"{words}: {study.stimulus(stimulus_id).title or stimulus_id}"


def _form_title(study: Study, each: Scheduled) -> str:
    form = study.questionnaire(each.subject)
    return (form and form.title) or ("Questionnaire" if study.factors else each.subject)


def _stimulus_step(study: Study, each: Scheduled, number: int) -> Step:
    stimulus, rules = study.stimulus(each.subject), rules_in(study, each)
    words = "Resting baseline" if stimulus.baseline else f"{MEDIUM_WORDS[stimulus.medium]} {number}"
    return Step(StepKind.STIMULUS, _titled(study, words, stimulus.id), stimulus.id, rules=rules)


def _quiz_step(study: Study, each: Scheduled, about: str, in_earlier_session: bool) -> Step:
    phase: Literal["pre", "post", "delayed"] = "post" if about else "delayed" if in_earlier_session else "pre"
    kind = StepKind.PRE_QUIZ if phase == "pre" else StepKind.POST_QUIZ
    title = _titled(study, PHASE_WORDS[phase], each.subject)
    return Step(kind, title, each.subject, about=about, quiz_part=each.part, phase=phase)


def shown_in(steps: Sequence[Step]) -> tuple[str, ...]:
    """The ids of the stimuli, in the order in which each first comes, and without the practice."""
    return tuple(dict.fromkeys(step.subject for step in steps if step.kind == StepKind.STIMULUS))
