"""The ids that the designer writes, so that editing a study never gives an old name a new meaning."""

from collections.abc import Collection, Iterator
from itertools import count

from engagekit.core.folder import DATA
from engagekit.core.sections import Item, Question, question_id
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.sync.meaning.sessions import sessions_in


def questions_at(study: Study, place: Place) -> list[Item | Question]:
    """Those of the quiz or the questionnaire at a place; none if it is gone."""
    table, position, key = place
    holders = getattr(study, "stimuli" if table == "videos" else str(table))[position : int(position) + 1]
    return [question for holder in holders for question in getattr(holder, str(key))]


def write_question_ids(document: StudyDocument, study: Study, place: Place) -> None:
    """Questions that go by their position get that id in writing, before any of them moves."""
    for position, question in enumerate(questions_at(study, place)):
        if not document.get((*place, position, "id")):
            document.set((*place, position, "id"), question.id)


def new_question_id(study: Study, place: Place) -> str:
    """One that no question of this form has, or had when anyone was run."""
    holder = getattr(study, "stimuli" if place[0] == "videos" else str(place[0]))[place[1]].id
    taken = {question.id for question in questions_at(study, place)}
    for session in sessions_in(study.folder / DATA):
        forms = session.info.quizzes if place[0] == "videos" else session.info.questionnaires
        taken |= {asked.id for asked in (forms or {}).get(holder, ())}
    return _first_free(map(question_id, count(1)), taken)


def new_questionnaire_id(study: Study) -> str:
    asked = (
        form for session in sessions_in(study.folder / DATA) for form in session.info.questionnaires or ()
    )
    taken = {*asked, *(form.id for form in study.questionnaires)}
    return _first_free((f"questionnaire{number}" for number in count(1)), taken)


def _first_free(names: Iterator[str], taken: Collection[str]) -> str:
    folded = {name.casefold() for name in taken}
    return next(name for name in names if name not in folded)
