"""A design as its author wants to see it: what one slot goes through, and how N people fill the cells."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

from engagekit.core.errors import EngagekitError
from engagekit.core.pages import read_pages, reading_s
from engagekit.core.video import video_info
from engagekit.probes.session.steps import FORMS, WATCHING, Step, StepKind, steps_for
from engagekit.probes.study.allocation import Allocator, Assignment
from engagekit.probes.study.arrangement import blocks_of
from engagekit.probes.study.model import Study, topic_key

# Guesses, for planning a booking: nothing was measured.
_QUESTION_S = 10.0
_RATING_S = 5.0
_BREAK_S = 60.0
_FIXED_S = {
    StepKind.CONSENT: 120.0,
    StepKind.FITTING: 120.0,
    StepKind.CALIBRATION: 60.0,
    StepKind.START_CHECK: 300.0,
    StepKind.SYNC_CHECK: 20.0,
    StepKind.INSTRUCTIONS: 45.0,
    StepKind.DEVICES_OFF: 120.0,
}
_MOST_CELLS = 200


@dataclass(frozen=True, slots=True)
class TimedStep:
    step: Step
    title: str
    """Unlike the operator's, it names the stimulus."""
    duration_s: float | None
    """Rough. None if someone decides when it ends, or its file is missing."""


@dataclass(frozen=True, slots=True)
class TimedSession:
    number: int
    id: str
    times: int
    """How often it takes place in a row."""
    after_days: Sequence[int]
    steps: Sequence[TimedStep]
    levels: Mapping[str, str]
    """The person's own, by between factor."""

    @property
    def duration_s(self) -> float:
        """Of the steps whose length is known."""
        return sum(each.duration_s or 0.0 for each in self.steps)

    @property
    def is_open_ended(self) -> bool:
        return any(each.duration_s is None for each in self.steps)

    @property
    def title(self) -> str:
        """With a second line for the days since the session before."""
        last = self.number + self.times - 1
        title = f"Sessions {self.number} to {last}" if self.times > 1 else f"Session {self.number}"
        days = " to ".join(map(str, dict.fromkeys(self.after_days)))
        return title + (f": {self.id}" if self.id else "") + (f"\nafter {days} days" if days else "")


@dataclass(frozen=True, slots=True)
class CellCounts:
    title: str
    people: Mapping[str, int]
    """By cell."""


def rough_time(seconds: float | None) -> str:
    if seconds is None:
        return "?"
    return "" if not seconds else f"{seconds:.0f} s" if seconds < 59.5 else f"{seconds / 60:.0f} min"


def stimulus_lengths_s(study: Study) -> dict[str, float]:
    """By id, for those that have a length. This opens their files."""
    lengths_s = {}
    for stimulus in filter(None, [study.practice, *study.stimuli]):
        with suppress(EngagekitError, OSError):  # the check reports it
            if stimulus.file:
                lengths_s[stimulus.id] = video_info(study.path(stimulus.file)).duration_s
            elif stimulus.pages:
                pages = read_pages(study.path(stimulus.pages))
                lengths_s[stimulus.id] = sum(map(reading_s, pages))
            elif stimulus.duration_s:
                lengths_s[stimulus.id] = stimulus.duration_s
    return lengths_s


def timeline(study: Study, slot: int, lengths_s: Mapping[str, float]) -> list[TimedSession]:
    """A session that repeats is listed once, but for the very first, which has the consent."""
    assignment = Allocator(study).assignment(slot)
    sessions, visits, number = [], study.visits, 1
    while number <= len(visits):
        visit = visits[number - 1]
        times = 1 if number == 1 else sum(each is visit for each in visits[number - 1 :])
        steps = [
            TimedStep(step, _title(study, step), _duration_s(study, step, lengths_s))
            for step in steps_for(study, assignment, number)
        ]
        after_days = visit.after_days if number > 1 else ()
        sessions.append(TimedSession(number, visit.id, times, after_days, steps, assignment.levels))
        number += times
    return sessions


def _title(study: Study, step: Step) -> str:
    if step.kind == StepKind.STIMULUS:
        return step.subject
    if step.kind in (StepKind.PRE_QUIZ, StepKind.POST_QUIZ):
        return f"{step.title.partition(':')[0]}: {step.subject}"
    form = study.questionnaire(step.subject) if step.kind == StepKind.QUESTIONNAIRE else None
    return (form.title or form.id) if form else step.title


def _form_s(study: Study, name: str) -> float:
    form = study.questionnaire(name)
    return _QUESTION_S * len(form.items) if form else _RATING_S if name else 0.0


def _duration_s(study: Study, step: Step, lengths_s: Mapping[str, float]) -> float | None:
    if step.kind in WATCHING:
        length_s = lengths_s.get(step.subject)
        return None if length_s is None else length_s + _answering_s(study, step, length_s)
    if step.kind == StepKind.QUESTIONNAIRE:
        return _form_s(study, step.subject)
    if step.kind in FORMS:
        return _QUESTION_S * len(study.stimulus(step.subject).questions(step.quiz_part))
    if step.kind == StepKind.BREAK:
        return max(study.break_s, _BREAK_S)
    return study.baseline_s if step.kind == StepKind.BASELINE else _FIXED_S.get(step.kind, 0.0)


def _answering_s(study: Study, step: Step, length_s: float) -> float:
    """For the probes that are planned. How many others there will be cannot be known."""
    stimulus, total_s = study.stimulus(step.subject), 0.0
    for rule in step.rules:
        if rule.on == "cues":
            cues = stimulus.probe_pages if stimulus.medium == "pages" else stimulus.probes_s
            total_s += len(cues) * _form_s(study, rule.ask)
        elif rule.on == "interval" and rule.every_s:
            total_s += length_s // (sum(rule.every_s) / 2) * _form_s(study, rule.ask)
    return total_s


def cell_counts(study: Study, people: int) -> list[CellCounts]:
    """How many of the first slots are in each group, get each variant, and begin with each topic."""
    allocator = Allocator(study)
    between = [factor for factor in study.factors if factor.assign == "between" and factor.levels]
    groups: Counter[str] = Counter()
    if between and math.prod(len(factor.levels) for factor in between) <= _MOST_CELLS:
        groups.update({" + ".join(cell): 0 for cell in product(*(factor.levels for factor in between))})
    shown: Counter[str] = Counter()
    first: dict[str, Counter[str]] = {
        block.id: Counter(dict.fromkeys(block.over, 0))
        for block in blocks_of(study)
        if len(set(block.over)) > 1 and "play" in block.steps and (block.order or study.order) != "fixed"
    }
    for slot in range(1, people + 1):
        assignment = allocator.assignment(slot)
        if between:
            groups[" + ".join(assignment.levels[factor.id] for factor in between)] += 1
        shown.update(assignment.playlist)
        for block, topic in _first_topics(allocator, assignment).items():
            if block in first:
                first[block][topic] += 1
    counts = [CellCounts(" + ".join(factor.id for factor in between), dict(groups))] if between else []
    for topic, variants in study.topics.items():
        if variants[1:] or variants[0].only:
            cells = {_with_levels(variant.id, variant.only): shown[variant.id] for variant in variants}
            counts.append(CellCounts(f"Variants of {topic}", cells))
    return counts + [CellCounts(f"First in {block}", dict(topics)) for block, topics in first.items()]


def _first_topics(allocator: Allocator, assignment: Assignment) -> dict[str, str]:
    """By block, spelled as it spells them."""
    study = allocator.study
    found: dict[str, str] = {}
    for session in dict.fromkeys(visit.id for visit in study.visits):
        for each in allocator.schedule(assignment, session):
            if each.action == "show" and each.position == 1:
                topic = topic_key(study.stimulus(each.subject).topic)
                for name in each.block.over:
                    if topic_key(name) == topic:
                        found[each.block.id] = name
    return found


def _with_levels(name: str, only: Mapping[str, Sequence[str]]) -> str:
    levels = ", ".join(" or ".join(wanted) for wanted in only.values())
    return f"{name} ({levels})" if levels else name
