"""Questionnaires and quizzes as they were filled in, and the rows of answers.csv."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from engagekit.analysis.tables import items
from engagekit.analysis.tables.columns import Cells
from engagekit.analysis.tables.places import ShownStimulus, level_cells
from engagekit.core.asked import AskedItem
from engagekit.core.event_kinds import Cover, FormAnswer, QuestionnaireAnswers, QuizAnswers, SessionInfo
from engagekit.core.recording import Recording
from engagekit.core.step_keys import parse_step_key, step_key
from engagekit.sync.wording import quiz_name


@dataclass(frozen=True, slots=True)
class FilledForm:
    """One asking of a questionnaire, a quiz or the rating."""

    asked_in: str
    name: str
    items: Sequence[AskedItem]
    answers: Mapping[str, Any]
    times_s: Mapping[str, float | None] = field(default_factory=dict)
    shown_at: Mapping[str, float] = field(default_factory=dict)
    scores: Mapping[str, float] = field(default_factory=dict)
    right: Mapping[str, bool] = field(default_factory=dict)
    place: Cells = field(default_factory=dict)
    parts: Mapping[str, int] = field(default_factory=dict)
    """By item, since a form that was resumed has answers on two clocks."""
    submitted: bool = True
    rated: bool = False
    """It is the ``[probe]`` question."""
    quiz: QuizAnswers | None = None


_Draft = dict[str, tuple[int, float | None, FormAnswer]]
"""By item, its last answer with the part and the time at which it was shown."""


def forms_in(
    parts: Sequence[Recording], info: SessionInfo, stimuli: Mapping[str, ShownStimulus]
) -> list[FilledForm]:
    """Those that are steps, in order. If one was filled in twice, the later answers count."""
    drafts: dict[str, _Draft] = {}
    forms: dict[str, FilledForm] = {}
    for part in parts:
        covers: list[tuple[float, float]] = []
        covered_at_s = 0.0
        for event in part.events:
            match event.fields:
                case Cover(covered=True):
                    covered_at_s = event.time_s
                case Cover():
                    covers.append((covered_at_s, event.time_s))
                case FormAnswer() as given:
                    shown_s = _shown_s(given, event.time_s, covers)
                    drafts.setdefault(given.step, {})[given.item] = part.part, shown_s, given
                case QuestionnaireAnswers() as done:
                    step = done.step or step_key("questionnaire", done.instrument)
                    forms[step] = _questionnaire(done, part.part, info, stimuli)
                case QuizAnswers() as quiz:
                    forms[quiz.step or f"quiz_{quiz.phase}:{quiz.video}"] = _quiz(
                        quiz, part.part, info, stimuli
                    )
    forms |= {step: _unfinished(step, draft, info) for step, draft in drafts.items() if step not in forms}
    return [_with_times(form, drafts.get(step, {})) for step, form in forms.items()]


def _shown_s(given: FormAnswer, answered_s: float, covers: Sequence[tuple[float, float]]) -> float | None:
    """Counted back from the answer, past the covers, which its response time leaves out."""
    if given.response_time_s is None:
        return None
    shown_s = answered_s - given.response_time_s
    for start_s, end_s in reversed(covers):
        if end_s > shown_s:
            shown_s -= end_s - start_s
    return shown_s


def _with_times(form: FilledForm, draft: _Draft) -> FilledForm:
    times_s = {item: given.response_time_s for item, (_, _, given) in draft.items()}
    shown_at = {item: shown_s for item, (_, shown_s, _) in draft.items() if shown_s is not None}
    return replace(
        form, times_s=times_s, shown_at=shown_at, parts={item: its[0] for item, its in draft.items()}
    )


def _place(
    form: QuestionnaireAnswers | QuizAnswers, part: int, info: SessionInfo, about: ShownStimulus | None
) -> Cells:
    levels = {**(about.levels if about else {}), **(form.levels or {})}
    own: Cells = {"part": part, "block": form.block, "position": form.position}
    return (about.cells() if about else {}) | own | level_cells(info, levels)


def _questionnaire(
    done: QuestionnaireAnswers, part: int, info: SessionInfo, stimuli: Mapping[str, ShownStimulus]
) -> FilledForm:
    return FilledForm(
        "questionnaire",
        done.instrument,
        items.form_items(info, done.instrument, done.answers),
        done.answers,
        scores=done.scores or {},
        right=done.right or {},
        place=_place(done, part, info, _followed(done, info, stimuli)),
    )


def _followed(
    done: QuestionnaireAnswers, info: SessionInfo, stimuli: Mapping[str, ShownStimulus]
) -> ShownStimulus | None:
    """The showing before it, unless it opens another round, or is asked once after all of several."""
    if (before := stimuli.get(done.about or "")) is None:
        return None
    in_round = [
        s for s in stimuli.values() if (s.start.block, s.start.position) == (done.block, done.position)
    ]
    if in_round:
        return before if before in in_round else None
    heading = (info.questionnaire_headings or {}).get(done.instrument)
    return None if heading and heading.when == "after" and len(stimuli) > 1 else before


def _quiz(
    quiz: QuizAnswers, part: int, info: SessionInfo, stimuli: Mapping[str, ShownStimulus]
) -> FilledForm:
    lecture, about = quiz.lecture or quiz.video, stimuli.get(quiz.about or "")
    if quiz.step is None and quiz.phase == "post":  # of the first release
        about = next((each for each in stimuli.values() if each.start.video == lecture), None)
    place = _place(quiz, part, info, about) | {"topic": quiz.topic, "stimulus": lecture, "phase": quiz.phase}
    asked = (item for item in (info.quizzes or {}).get(quiz.video, ()) if item.part == (quiz.quiz_part or ""))
    right = {item: quiz.answers.get(item) == correct for item, correct in (quiz.correct or {}).items()}
    questions = items.items_of(asked, quiz.answers)
    return FilledForm("quiz", quiz_name(quiz), questions, quiz.answers, right=right, place=place, quiz=quiz)


def _unfinished(step: str, draft: _Draft, info: SessionInfo) -> FilledForm:
    """Only the event that ends a form says where it stood."""
    kind, name, _ = parse_step_key(step)
    asked_in = "questionnaire" if kind == QuestionnaireAnswers.kind else "quiz"
    listed = (info.quizzes if asked_in == "quiz" else info.questionnaires) or {}
    asked = items.items_of((item for item in listed.get(name, ()) if item.id in draft), draft)
    answers = {item: given.value for item, (_, _, given) in draft.items()}
    return FilledForm(asked_in, name, asked, answers, place=level_cells(info, {}), submitted=False)


def answer_rows(forms: Iterable[FilledForm]) -> Iterator[Cells]:
    """Of one session."""
    askings = Counter[object]()
    for form in forms:
        askings[which := (form.asked_in, form.name, form.place.get("phase"))] += 1
        shared: Cells = {"asked_in": form.asked_in, "questionnaire": form.name, "asking": askings[which]}
        for item in form.items:
            answer = form.answers.get(item.id)
            given = items.as_given(answer)
            right = None if given is None else form.right.get(item.id)
            own: Cells = {
                "part": form.parts.get(item.id, form.place.get("part")),
                "item": item.id,
                "shown_at": form.shown_at.get(item.id),
                "answer": given,
                "value": items.number_of(item, answer) if right is None else float(right),
                "correct": right,
                "response_time_s": form.times_s.get(item.id),
                "submitted": form.submitted,
            }
            yield form.place | shared | own
