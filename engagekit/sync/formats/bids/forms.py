"""Quizzes and questionnaires."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from engagekit.core.event_kinds import FormAnswer, QuestionnaireAnswers, QuizAnswers, SessionInfo, VideoStart
from engagekit.core.events import Event, all_of, session_info_of, timed
from engagekit.sync.formats.bids.answers import (
    PLACE_COLUMNS,
    answer_cells,
    factor_cells,
    factor_columns,
    form_columns,
    item_column,
    right_columns,
    score_columns,
    with_suffix,
)
from engagekit.sync.formats.bids.files import distinct, write_json, write_tsv
from engagekit.sync.formats.writer import ExportedSession, Row, labels_for, rows_of

_QUIZ: dict[str, Row] = {
    "video": {"Description": "The video that the quiz is about, with a suffix if the quiz was changed."},
    "topic": {"Description": "That video's topic."},
    "item": {"Description": "The question's id."},
    "question": {"Description": "The question, as it was asked."},
    "options": {"Description": "The options that were offered, with | between them."},
    "response": {"Description": "The option that was chosen."},
    "quiz_score": {"Description": "How many of this video's questions were answered correctly."},
    "out_of": {"Description": "How many questions this video's quiz has."},
}
_ASKING: dict[str, Row] = {
    "asking": {"Description": "Counts the times that this was asked in the session, from 1."},
    "after_step": {"Description": "The showing that it followed, as under step in the events files."},
    **PLACE_COLUMNS,
}
_QUIZ_IN_DESIGN: dict[str, Row] = {
    "video": {"Description": "The stimulus that the quiz is about, with a suffix if the quiz was changed."},
    "topic": {"Description": "That stimulus's topic."},
    "quiz_score": {"Description": "How many questions of this asking were answered correctly."},
    "out_of": {"Description": "How many questions it had."},
    "quiz_part": {"Description": "The part of the quiz, or n/a for its questions that name none."},
    "correct": {"Description": "1 if the response was the right one, else 0."},
    "response_time": {"Description": "From the showing of the question to its answer.", "Units": "s"},
    **_ASKING,
}
_FOLLOWED: Row = {"Description": "The id of the stimulus that was last shown before it."}


def write_quizzes(
    events: Sequence[Event], folder: Path, name: str, designed: bool
) -> list[tuple[Path, float]]:
    """A table for each phase, given back with the time of its first quiz."""
    asked = {
        (video, item.part, item.id): {"question": item.text, "options": " | ".join(item.options)}
        for info in all_of(events, SessionInfo)
        for video, items in (info.quizzes or {}).items()
        for item in items
    }
    columns = _QUIZ | _QUIZ_IN_DESIGN | factor_columns(session_info_of(events).factors) if designed else _QUIZ
    written, times_s = [], _response_times_s(events)
    for phase in ("pre", "post", "delayed"):
        taken = {q.step or q.video: (at_s, q) for at_s, q in timed(events, QuizAnswers) if q.phase == phase}
        rows, askings = [], Counter[object]()
        for _, quiz in taken.values():
            askings[quiz.video, quiz.quiz_part] += 1
            for item, answer in (quiz.answers or {"": None}).items():
                row = {"video": quiz.video, "topic": quiz.topic, "item": item, "response": answer}
                row |= {"quiz_score": quiz.score, "out_of": quiz.out_of}
                row |= asked.get(
                    (quiz.video, quiz.quiz_part or "", item), {"question": None, "options": None}
                )
                if designed:
                    right = (
                        int(answer == quiz.correct[item])
                        if item in (quiz.correct or {}) and quiz.correct
                        else None
                    )
                    row |= {"quiz_part": quiz.quiz_part, "correct": right}
                    row["response_time"] = times_s.get(quiz.step, {}).get(item)
                    row |= _place(quiz, askings[quiz.video, quiz.quiz_part])
                rows.append(row)
        if rows:
            write_tsv(path := folder / "beh" / f"{name}_task-quiz_acq-{phase}_beh.tsv", rows)
            write_json(path.with_suffix(".json"), {"TaskName": "quiz", **columns})
            written.append((path, min(at_s for at_s, _ in taken.values())))
    return written


def _response_times_s(events: Sequence[Event]) -> dict[str | None, dict[str, float | None]]:
    """By step and item. Of an answer that was corrected, the last counts."""
    times_s: dict[str | None, dict[str, float | None]] = {}
    for answer in all_of(events, FormAnswer):
        times_s.setdefault(answer.step, {})[answer.item] = answer.response_time_s
    return times_s


def _place(form: QuizAnswers | QuestionnaireAnswers, asking: int) -> Row:
    place = {"asking": asking, "after_step": form.about, "block": form.block, "block_position": form.position}
    return place | factor_cells(form.levels)


def _askings(events: Sequence[Event]) -> dict[str, list[tuple[float, QuestionnaireAnswers]]]:
    """By instrument. If one step was filled in twice, the later answers count."""
    by_step = {
        form.step or form.instrument: (at_s, form) for at_s, form in timed(events, QuestionnaireAnswers)
    }
    askings: dict[str, list[tuple[float, QuestionnaireAnswers]]] = {}
    for at_s, form in by_step.values():
        askings.setdefault(form.instrument, []).append((at_s, form))
    return askings


def write_questionnaires(events: Sequence[Event], folder: Path, name: str) -> list[tuple[Path, float]]:
    """A table for each instrument with a row for each asking, given back with the time of the first."""
    info, askings, times_s = session_info_of(events), _askings(events), _response_times_s(events)
    shown = {start.step: start.video for start in all_of(events, VideoStart) if start.step}
    labels = labels_for([*askings, *(info.questionnaires or ())])
    place = _ASKING | {"video": _FOLLOWED} | factor_columns(info.factors)
    written = []
    for instrument, its in askings.items():
        described = form_columns(info, instrument) | right_columns(info, instrument)
        cells = [_cells(form) | with_suffix(times_s.get(form.step), "response_time") for _, form in its]
        keys = list(dict.fromkeys([*described, *(key for row in cells for key in row)]))
        names = dict(zip(keys, distinct([*place, "onset", "duration", *keys])[len(place) + 2 :], strict=True))
        rows = [
            _place(form, asking)
            | {"video": shown.get(form.about or "")}
            | {names[k]: v for k, v in row.items()}
            for asking, ((_, form), row) in enumerate(zip(its, cells, strict=True), 1)
        ]
        path = folder / "beh" / f"{name}_task-questionnaire_acq-{labels[instrument]}_beh.tsv"
        write_tsv(path, rows, [*place, *names.values()])
        heading = (info.questionnaire_headings or {}).get(instrument)
        task = {"TaskName": "questionnaire", "Instructions": (heading and heading.intro) or None}
        write_json(path.with_suffix(".json"), task | place | {names[k]: v for k, v in described.items()})
        written.append((path, its[0][0]))
    return written


def _cells(form: QuestionnaireAnswers) -> Row:
    right = {item: int(is_right) for item, is_right in (form.right or {}).items()}
    return answer_cells(form.answers) | with_suffix(right, "correct") | with_suffix(form.scores, "score")


def phenotype_rows(events: Sequence[Event]) -> list[Row]:
    return [
        {"instrument": instrument, "answers": _cells(its[0][1]), "repeated": len(its) > 1}
        for instrument, its in _askings(events).items()
    ]


def write_phenotypes(sessions: Sequence[ExportedSession], folder: Path) -> None:
    """A table for each instrument that nobody filled in twice in a session.

    BIDS allows a participant one row, so each visit has tables of its own.
    """
    labels = labels_for(form["instrument"] for form in rows_of(sessions, "forms"))
    tables: dict[tuple[str, str], dict[str, Row]] = {}
    repeated = set()
    for session in sessions:
        for form in session.tables["forms"]:
            key = form["instrument"], session.naming.session_label
            tables.setdefault(key, {})[f"sub-{session.naming.label}"] = form["answers"]
            if form["repeated"]:
                repeated.add(key)
    for (instrument, visit), table in tables.items():
        if (instrument, visit) not in repeated:
            path = folder / "phenotype" / f"{labels[instrument]}{f'_ses-{visit}' if visit else ''}.tsv"
            _write_phenotype(path, instrument, table, [session.info for session in sessions])


def _write_phenotype(
    path: Path, instrument: str, table: dict[str, Row], infos: Sequence[SessionInfo]
) -> None:
    items = list(dict.fromkeys(item for answers in table.values() for item in answers))
    columns = dict(zip(items, distinct(["participant_id", *items])[1:], strict=True))
    rows = [
        {"participant_id": who} | {columns[item]: value for item, value in answers.items()}
        for who, answers in table.items()
    ]
    write_tsv(path, rows)
    asking = [info for info in infos if info.asks is None or instrument in info.asks]
    asked = [item for info in asking for item in (info.questionnaires or {}).get(instrument, ())]
    derived: dict[str, Row] = {}
    for info in asking:
        derived |= right_columns(info, instrument) | score_columns(info, instrument)
    described = {
        name: derived.get(item) or item_column(item, [one for one in asked if one.id == item])
        for item, name in columns.items()
    }
    tool = {"MeasurementToolMetadata": {"Description": f"The study's questionnaire {instrument}."}}
    write_json(path.with_suffix(".json"), described | tool)
