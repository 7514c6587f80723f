"""What takes all of a person's sessions: their row of participants.csv, and their trials' scores."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from engagekit.analysis.report.learning import normalised_gain, paired_quizzes
from engagekit.analysis.tables import items
from engagekit.analysis.tables.columns import Cells, Column, Group, factor_of
from engagekit.analysis.tables.forms import FilledForm
from engagekit.analysis.tables.probes import summary_cells
from engagekit.analysis.tables.sessions import SessionRows
from engagekit.core.event_kinds import QuizAnswers
from engagekit.sync.wording import quiz_name


def _questionnaires(sessions: Iterable[SessionRows]) -> Iterator[tuple[SessionRows, FilledForm]]:
    for session in sessions:
        yield from ((session, f) for f in session.forms if f.asked_in == "questionnaire" and f.submitted)


def forms_asked_once(people: Iterable[Sequence[SessionRows]]) -> set[str]:
    """The questionnaires that nobody filled in twice."""
    counts = [Counter(form.name for _, form in _questionnaires(sessions)) for sessions in people]
    return {name for its in counts for name in its if all(other[name] < 2 for other in counts)}


def participant_row(sessions: Sequence[SessionRows], once: Collection[str]) -> Cells:
    """``sessions`` are in order."""
    info, trials = sessions[0].info, [trial.cells for session in sessions for trial in session.trials]
    order = info.playlist or info.videos or [trial["stimulus"] for trial in trials]
    cells = sessions[0].cells | {
        "slot": info.slot,
        "order": " | ".join(order) or None,
        "dropout": any(session.cells["dropout"] for session in sessions),
        "sessions_done": sum(session.finished for session in sessions),
    }
    for factor, level in (info.levels or {}).items():
        cells[factor_of(factor, (info.factors or {}).get(factor, ()))] = level
    cells |= dict(_days_between(sessions))
    for session in sessions:
        for name, words in (session.info.opt_ins or {}).items():
            column = Column(f"opt_in.{name}", "0 or 1", words, group=Group.ITEMS, source=("consent",))
            cells[column] = session.opt_ins.get(name, cells.get(column))
    for session, form in _questionnaires(sessions):
        if form.name in once:
            cells |= _form_cells(session, form)
    quizzes = [form.quiz for session in sessions for form in session.forms if form.quiz]
    probes = [row for session in sessions for row in session.probes]
    cells |= summary_cells(probes, listened=any(trial["presses"] is not None for trial in trials))
    return cells | _totals(quizzes) | _gain(_pairs(quizzes))


def _days_between(sessions: Sequence[SessionRows]) -> Iterator[tuple[Column, int]]:
    for before, after in pairwise(sessions):
        last, number = str(before.cells["session"]), str(after.cells["session"])
        follows = last.isdecimal() and number == str(int(last) + 1)
        if follows and before.info.wall_time and after.info.wall_time:
            days = [datetime.fromisoformat(at).date() for at in (before.info.wall_time, after.info.wall_time)]
            about = f"Calendar days from the start of session {last} to that of session {number}."
            column = Column(f"days_before_session_{number}", "integer", about, (), "days", Group.DAYS)
            yield column, (days[1] - days[0]).days


def _form_cells(session: SessionRows, form: FilledForm) -> Cells:
    answers: Cells = {
        items.item_column(form.name, item): items.cell_of(item, form.answers.get(item.id))
        for item in form.items
    }
    return answers | items.score_cells(session.info, form.name, form.scores)


def add_scores(sessions: Sequence[SessionRows]) -> None:
    """Give each of a person's trials the scores of its questionnaires and quizzes."""
    for session, form in reversed(list(_questionnaires(sessions))):  # so that the first after it counts
        for trial in session.trials:
            if trial.cells["showing"] == form.place.get("showing"):
                trial.cells |= items.score_cells(session.info, form.name, form.scores)
    quizzed = [
        (form.quiz, _trial_of(form, number, sessions))
        for number, session in enumerate(sessions)
        for form in session.forms
        if form.quiz
    ]
    pairs = _pairs([quiz for quiz, _ in quizzed])
    for trial in (trial for session in sessions for trial in session.trials):
        own = [quiz for quiz, cells in quizzed if cells is trial.cells]
        posts = [(pre, post) for pre, post in pairs if any(post is quiz for quiz in own)]
        trial.cells |= _totals(own) | _gain(posts)


def _trial_of(form: FilledForm, number: int, sessions: Sequence[SessionRows]) -> Cells | None:
    """A pre-quiz goes with its stimulus's first showing, and a delayed one with the last before it."""
    place = form.place
    if place["phase"] == "post":
        trials = [t.cells for t in sessions[number].trials if t.cells["showing"] == place.get("showing")]
    else:
        among = sessions[number:] if place["phase"] == "pre" else sessions[:number]
        trials = [t.cells for each in among for t in each.trials if t.cells["stimulus"] == place["stimulus"]]
    return trials[-1 if place["phase"] == "delayed" else 0] if trials else None


def _totals(quizzes: Sequence[QuizAnswers]) -> Cells:
    """A quiz that was asked again counts once: the last time before, and the first time after."""
    cells: Cells = {}
    for phase in ("pre", "post", "delayed"):
        ordered = quizzes if phase == "pre" else reversed(quizzes)
        if counting := {quiz_name(quiz): quiz for quiz in ordered if quiz.phase == phase}.values():
            cells[f"{phase}_right"] = sum(quiz.score for quiz in counting)
            cells[f"{phase}_asked"] = sum(quiz.out_of for quiz in counting)
    return cells


def _pairs(quizzes: Sequence[QuizAnswers]) -> list[tuple[QuizAnswers, QuizAnswers]]:
    return list(paired_quizzes(quizzes).values())


def _gain(pairs: Sequence[tuple[QuizAnswers, QuizAnswers]]) -> Cells:
    before, after = sum(pre.score for pre, _ in pairs), sum(post.score for _, post in pairs)
    return {"gain": normalised_gain(before, after, sum(post.out_of for _, post in pairs))}
