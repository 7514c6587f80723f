"""Wording for a session that kept none: that of its study's file, unless something shows that it differed."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec import to_builtins

from engagekit.core.asked import AskedItem
from engagekit.core.event_kinds import QuestionnaireAnswers, QuizAnswers, SessionInfo
from engagekit.core.events import Event, all_of, score_quiz, session_info_of, with_session_info
from engagekit.sync.meaning.asking import asked_in, asking_in, keys_of
from engagekit.sync.meaning.history import StudyHistory
from engagekit.sync.meaning.sessions import Presented
from engagekit.sync.meaning.versions import asked_versions


def next_session(source: str, folder: Path) -> Presented:
    """What this study file asks. Raises ``ValueError``."""
    asking = asking_in(source, folder)
    info = SessionInfo(**asked_in(asking, asking.stimuli, asking.stimuli))
    return Presented("", info, keys=keys_of(asking.stimuli))


def with_todays_wording(events: list[Event], today: Presented, history: StudyHistory) -> list[Event]:
    """A difference shows in another session that was asked otherwise, or in answers that do not fit."""
    info, changed = session_info_of(events), _ever_changed(today, history)
    if not set(info.videos or ()) & set(today.info.probes_s or ()):  # it may be from another study
        return events
    forms, quizzes = dict(today.info.questionnaires or {}), dict(today.info.quizzes or {})
    for form in all_of(events, QuestionnaireAnswers):
        if ("item", form.instrument) in changed or not _fit(form.answers, forms.get(form.instrument, ())):
            forms.pop(form.instrument, None)
    for quiz in all_of(events, QuizAnswers):
        scored_alike = quiz.score == score_quiz(today.keys.get(quiz.video, {}), quiz.answers)
        fits = scored_alike and _fit(quiz.answers, quizzes.get(quiz.video, ()))
        if ("question", quiz.video) in changed or not fits:
            quizzes.pop(quiz.video, None)
    wording: dict[str, Any] = {"questionnaires": forms, "quizzes": quizzes}
    same_scale = (info.rating_levels, info.high_from) == (today.info.rating_levels, today.info.high_from)
    if same_scale and ("rating", "") not in changed:
        wording["probe_question"] = today.info.probe_question
    added = {name: to_builtins(value) for name, value in wording.items() if value and not getattr(info, name)}
    return with_session_info(events, **added)


@lru_cache(maxsize=4)
def _ever_changed(today: Presented, history: StudyHistory) -> set[tuple[str, str]]:
    """The subject and holder of all that some session had in another version than today's."""
    todays = {version.mark for version in asked_versions(today)}
    return {
        (named.version.subject, named.version.holder)
        for named in history.entries
        if todays.isdisjoint(named.marks)
    }


def _fit(answers: Mapping[str, Any], items: Sequence[AskedItem]) -> bool:
    """Whether these items could have got these answers."""
    return set(answers) == {item.id for item in items} and all(
        _could_answer(answers[item.id], item) for item in items
    )


def _could_answer(answer: object, item: AskedItem) -> bool:
    if answer is None or item.kind == "text":
        return True
    if item.kind == "choice":
        return answer in item.options
    if item.kind == "scale":
        return answer in item.values
    return isinstance(answer, int | float)
