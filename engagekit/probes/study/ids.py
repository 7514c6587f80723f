"""The ids that the designer writes, so that editing a study never gives an old name a new meaning."""

from collections.abc import Collection, Iterator
from itertools import count

from engagekit.core.folder import DATA
from engagekit.core.sections import Item, Question, question_id
from engagekit.probes.study.arrangement import STEP_WORDS
from engagekit.probes.study.document import StudyDocument
from engagekit.probes.study.lines import Place
from engagekit.probes.study.model import Study
from engagekit.sync.meaning.sessions import sessions_in


def questions_at(study: Study, place: Place) -> list[Item | Question]:
    """Those of the quiz or the questionnaire at a place; none if it is gone."""
    table, position, key = place
    holders = getattr(study, str(table))[position : int(position) + 1]
    return [question for holder in holders for question in getattr(holder, str(key))]


def write_question_ids(document: StudyDocument, study: Study, place: Place) -> None:
    """Questions that go by their position get that id in writing, before any of them moves."""
    for position, question in enumerate(questions_at(study, place)):
        if not document.get((*place, position, "id")):
            document.set((*place, position, "id"), question.id)


def new_question_ids(study: Study, place: Place) -> Iterator[str]:
    """Those that no question of this form has, or had when anyone was run."""
    holder = getattr(study, str(place[0]))[place[1]].id
    taken = {question.id for question in questions_at(study, place)}
    for session in sessions_in(study.folder / DATA):
        forms = session.info.quizzes if place[0] == "stimuli" else session.info.questionnaires
        taken |= {asked.id for asked in (forms or {}).get(holder, ())}
    return _free(map(question_id, count(1)), taken)


def new_questionnaire_id(study: Study) -> str:
    asked = (
        form for session in sessions_in(study.folder / DATA) for form in session.info.questionnaires or ()
    )
    return numbered_name("questionnaire", {*asked, *step_names(study)})


def step_names(study: Study) -> set[str]:
    """Everything that a step can name or could be taken for."""
    topics = (name for stimulus in study.stimuli for name in (stimulus.id, stimulus.topic))
    return {*STEP_WORDS, *topics, *(form.id for form in study.questionnaires)}


def numbered_name(stem: str, taken: Collection[str]) -> str:
    return next(_free((f"{stem}{number}" for number in count(1)), taken))


def free_name(wanted: str, taken: Collection[str]) -> str:
    """``wanted`` itself if it is free, or else with -2, -3 and so on."""
    return next(_free((wanted if number == 1 else f"{wanted}-{number}" for number in count(1)), taken))


def _free(names: Iterator[str], taken: Collection[str]) -> Iterator[str]:
    folded = {name.casefold() for name in taken}
    return (name for name in names if name.casefold() not in folded)
