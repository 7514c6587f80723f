"""A study as tidy tables for a statistics program, with a codebook.

``sessions`` turns each session into rows, from its ``probes``, ``forms`` and ``signals``. ``people`` adds
what takes all of a person's sessions, and ``columns`` lays the rows out and describes them.
``pooled`` gathers the tables of curves and of gaze.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from engagekit.analysis.session_cache import map_cached, work_ahead
from engagekit.analysis.tables import items, people
from engagekit.analysis.tables.columns import Cells, Column, LaidOut, codebook, laid_out, merged
from engagekit.analysis.tables.forms import FilledForm, answer_rows
from engagekit.analysis.tables.sessions import SessionRows, read_rows
from engagekit.analysis.tables.signals import SignalColumns, signal_cells, usable_column
from engagekit.core.errors import InputError, OutputError
from engagekit.core.events import DISTRACTED
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import check_target, output
from engagekit.core.tables import write_table
from engagekit.core.text import in_natural_order
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.inputs import Paths, find_sessions, given_paths, merged_notes, refuse_mixing
from engagekit.sync.meaning import refuse_unlike
from engagekit.sync.windows import Modality
from engagekit.sync.windows.modalities import settle_names


@dataclass(frozen=True)
class WrittenTables:
    tables: dict[str, pd.DataFrame]
    """By the name of each file, without ``.csv``."""
    simulated: bool
    notes: list[str]
    """What was repaired, left out or kept apart."""
    failures: list[str]
    """The people, sessions and parts that are missing or could not be read. The others are in the tables."""


def write_tables(
    inputs: Paths,
    out: Path | str,
    *,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    force: bool = False,
    jobs: int = 0,
    progress: Progress = no_progress,
) -> WrittenTables:
    """Write probes.csv, answers.csv, trials.csv, participants.csv and codebook.csv into a folder.

    The group's curves.csv, moments.csv and contrasts.csv go with them, and areas.csv if the study has areas
    of interest. The result has them as data frames under ``tables``, and also ``notes`` and ``failures``.

    Args:
        inputs: A study, or some of its participants' folders.
        out: The folder to write.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        force: Replace the tables that were written there before.
        jobs: How many processes read the sessions; 0 chooses.
        progress: Called with ``(done, total, what)``.
    """
    from engagekit.analysis.tables import pooled  # its modules build on those of this package

    paths, out = given_paths(inputs), Path(out)
    if out.is_file() or (out.suffix.lower() in {".csv", ".parquet", ".xlsx"} and not out.is_dir()):
        raise OutputError(f"{out} names a file, but there are several tables. Give the name of a folder.")
    check_target(out, force=force)
    found = find_sessions(paths, Corrections.given(signal, shift), or_journals=True)
    failures = list(found.failures)
    work_ahead([read_rows, *pooled.work_on(found)], found, jobs, progress)
    read = list(map_cached(read_rows, found, failures, jobs, progress))
    sessions = [rows for _, rows in read]
    refuse_mixing([(s.name, s.cells["simulated"]) for s in sessions], "Make tables of one kind at a time.")
    by_person = _by_person(sessions)
    _refuse_unlike(sessions)
    more, more_notes = pooled.pooled_tables([files for files, _ in read], jobs, progress)
    tables = _tables(by_person, more)
    with output(out, "tables", paths, force=force) as draft:
        draft.participants = set(tables["participants"]["participant"])
        draft.path.mkdir()
        for name, table in tables.items():
            write_table(table, draft.path / f"{name}.csv")
    problems = merged_notes((session.name, note) for session in sessions for note in session.notes)
    notes = [*found.notes, *problems, *more_notes, *_typed_text(sessions), *draft.notes]
    return WrittenTables(tables, sessions[0].cells["simulated"], notes, failures)


def _by_person(sessions: Sequence[SessionRows]) -> list[list[SessionRows]]:
    found: dict[str, dict[str, SessionRows]] = {}
    for session in sessions:
        who, number = session.cells["participant"], session.cells["session"]
        if found.setdefault(who, {}).setdefault(number, session) is not session:
            raise InputError(
                f"Two recordings are participant {who}, session {number}, and their rows could not be told "
                "apart. Name one study at a time, and leave out any copy."
            )
    return [
        [found[who][number] for number in in_natural_order(found[who])] for who in in_natural_order(found)
    ]


def _refuse_unlike(sessions: Sequence[SessionRows]) -> None:
    refuse_unlike([(session.name, session.info) for session in sessions])
    labels = {(s.target.meaning, s.target.high_from): s.name for s in sessions if s.target}
    if len(labels) > 1:
        raise InputError(
            f"The label does not mean the same in {' and '.join(labels.values())}. Choose a `label` in the "
            "study file that all sessions have, or name one group's folders at a time."
        )


def _forms(session: SessionRows) -> list[FilledForm]:
    return [*(form for row in session.probes if not row.probe.practice for form in row.forms), *session.forms]


def _tables(by_person: Sequence[Sequence[SessionRows]], more: dict[str, LaidOut]) -> dict[str, pd.DataFrame]:
    sessions = [session for its in by_person for session in its]
    for its in by_person:
        people.add_scores(its)
    named, once = settle_names(_modalities(sessions)), people.forms_asked_once(by_person)
    corrected = any(session.rest is not None for session in sessions)
    signals = {wanted: SignalColumns(modality, corrected) for wanted, modality in named.items()}
    rows: dict[str, list[Cells]] = {
        "probes": [
            s.cells | row.cells | signal_cells(signals, row.window, s.rest)
            for s in sessions
            for row in s.probes
        ],
        "answers": [s.cells | cells for s in sessions for cells in answer_rows(_forms(s))],
        "trials": [cells for session in sessions for cells in _trials(session, named)],
        "participants": [people.participant_row(its, once) for its in by_person],
    }
    label = next((items.label_columns(session.target) for session in sessions if session.target), [])
    laid = {name: laid_out(name, its_rows, label) for name, its_rows in rows.items()} | more
    asked = merged(column for session in sessions for column in _asked(session))
    book = codebook({name: columns for name, (_, columns) in laid.items()}, asked)
    return {name: table for name, (table, _) in laid.items()} | {"codebook": book}


def _modalities(sessions: Sequence[SessionRows]) -> Iterator[Modality]:
    for session in sessions:
        for row in session.probes:
            yield from () if isinstance(row.window, str) else row.window
        for trial in session.trials:
            yield from trial.usable or ()


def _trials(session: SessionRows, named: dict[Modality, Modality]) -> Iterator[Cells]:
    for trial in session.trials:
        shares: Cells = {
            usable_column(modality): None if trial.usable is None else trial.usable.get(wanted, 0.0)
            for wanted, modality in named.items()
        }
        yield session.cells | trial.cells | shares


def _asked(session: SessionRows) -> Iterator[Column]:
    """What ``answer`` holds for each item."""
    for form in _forms(session):
        for item in form.items:
            column = items.item_column(form.name, item)
            if form.rated and session.info.distracted_label:
                levels = *column.levels, f"{DISTRACTED} = {session.info.distracted_label}"
                column = replace(column, type="category", levels=levels)
            yield replace(column, source=(form.name, "quiz" if form.asked_in == "quiz" else ""))


def _typed_text(sessions: Sequence[SessionRows]) -> list[str]:
    typed = {
        f"{form.name}.{item.id}": None
        for session in sessions
        for form in (*(form for row in session.probes for form in row.forms), *session.forms)
        for item in form.items
        if item.kind == "text" and form.answers.get(item.id)
    }
    said = f"The tables hold what participants typed for {', '.join(typed)}. Read it before you share them."
    return [said] if typed else []
