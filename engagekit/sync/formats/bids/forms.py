"""Quizzes and questionnaires."""

from collections.abc import Sequence
from pathlib import Path

from engagekit.core.event_kinds import AskedItem, QuestionnaireAnswers, QuizAnswers, SessionInfo
from engagekit.core.events import Event, all_of, timed
from engagekit.core.tables import as_text
from engagekit.sync.formats.bids.files import distinct, scale_levels, write_json, write_tsv
from engagekit.sync.formats.writer import ExportedSession, Row, labels_for, rows_of

_OLDEST = 89
"""BIDS caps ages, because a higher one can single a person out."""
_QUIZ = {
    "TaskName": "quiz",
    "video": {"Description": "The video that the quiz is about, with a suffix if the quiz was changed."},
    "topic": {"Description": "That video's topic."},
    "item": {"Description": "The question's id."},
    "question": {"Description": "The question, as it was asked."},
    "options": {"Description": "The options that were offered, with | between them."},
    "response": {"Description": "The option that was chosen."},
    "quiz_score": {"Description": "How many of this video's questions were answered correctly."},
    "out_of": {"Description": "How many questions this video's quiz has."},
}


def write_quizzes(events: Sequence[Event], folder: Path, name: str) -> list[tuple[Path, float]]:
    """A table before the lectures and one after, each given back with the time of its first quiz."""
    asked = {
        (video, item.id): {"question": item.text, "options": " | ".join(item.options)}
        for info in all_of(events, SessionInfo)
        for video, items in (info.quizzes or {}).items()
        for item in items
    }
    written = []
    for phase in ("pre", "post"):
        taken = {quiz.video: (at_s, quiz) for at_s, quiz in timed(events, QuizAnswers) if quiz.phase == phase}
        rows = [
            {"video": quiz.video, "topic": quiz.topic, "item": item, "response": answer}
            | {"quiz_score": quiz.score, "out_of": quiz.out_of}
            | asked.get((quiz.video, item), {"question": None, "options": None})
            for _, quiz in taken.values()
            for item, answer in (quiz.answers or {"": None}).items()
        ]
        if rows:
            write_tsv(path := folder / "beh" / f"{name}_task-quiz_acq-{phase}_beh.tsv", rows)
            write_json(path.with_suffix(".json"), _QUIZ)
            written.append((path, min(at_s for at_s, _ in taken.values())))
    return written


def questionnaires_of(events: Sequence[Event]) -> dict[str, Row]:
    """The answers to each instrument. If one was filled in twice, the later answers count."""
    forms = {form.instrument: form.answers for form in all_of(events, QuestionnaireAnswers)}
    return {
        name: {item: _capped(item, value) for item, value in form.items()} for name, form in forms.items()
    }


def _capped(item: str, value: object) -> object:
    is_age = "age" in item.lower().replace("-", "_").split("_")
    is_number = str(value).replace(".", "", 1).isdecimal()
    return _OLDEST if is_age and is_number and float(str(value)) > _OLDEST else value


def write_phenotypes(sessions: Sequence[ExportedSession], folder: Path) -> None:
    """A table for each instrument. BIDS allows a participant one row, so each visit has tables of its own."""
    labels = labels_for(form["instrument"] for form in rows_of(sessions, "forms"))
    tables: dict[tuple[str, str], dict[str, Row]] = {}
    for session in sessions:
        for form in session.tables["forms"]:
            table = tables.setdefault((form["instrument"], session.naming.session_label), {})
            table[f"sub-{session.naming.label}"] = form["answers"]
    for (instrument, visit), table in tables.items():
        items = list(dict.fromkeys(item for answers in table.values() for item in answers))
        columns = dict(zip(items, distinct(["participant_id", *items])[1:], strict=True))
        rows = [
            {"participant_id": who} | {columns[item]: value for item, value in answers.items()}
            for who, answers in table.items()
        ]
        path = folder / "phenotype" / f"{labels[instrument]}{f'_ses-{visit}' if visit else ''}.tsv"
        write_tsv(path, rows)
        forms = [(session.info.questionnaires or {}).get(instrument, ()) for session in sessions]
        described = {
            name: _described(item, [one for form in forms for one in form if one.id == item])
            for item, name in columns.items()
        }
        tool = {"MeasurementToolMetadata": {"Description": f"The study's questionnaire {instrument}."}}
        write_json(path.with_suffix(".json"), described | tool)


def _described(item: str, asked: Sequence[AskedItem]) -> Row:
    """An item that the study declares the same may have been worded in several ways. Each is given."""
    if not asked:
        return {"Description": f"The answer to the item {item}. The recordings do not say what was asked."}
    levels: dict[str, str] = {}
    for one in reversed(asked):
        if one.kind == "scale":
            levels |= scale_levels(one)
        elif one.kind == "choice":  # a key must be the very text of its cell
            levels |= {as_text(" ".join(option.split())): option for option in one.options}
    return {"Description": " / ".join(dict.fromkeys(one.text for one in asked))} | (
        {"Levels": levels} if levels else {}
    )
