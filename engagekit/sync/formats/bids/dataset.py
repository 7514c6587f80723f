"""The files that describe the whole dataset."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from engagekit import __version__
from engagekit.sync.formats.bids.answers import factor_cells, factor_columns
from engagekit.sync.formats.bids.files import write_json, write_tsv
from engagekit.sync.formats.bids.forms import write_phenotypes
from engagekit.sync.formats.bids.session import entities_of, write_session
from engagekit.sync.formats.writer import ExportedSession, Row, rows_of
from engagekit.sync.wording import question_in_words

__all__ = ["finish", "write_session"]

BIDS_VERSION = "1.11.1"
_FIRST_DAY = datetime(1920, 1, 1, tzinfo=UTC)
"""Where each participant's first session is moved to. BIDS takes a year up to 1925 to mean a shifted date."""
_DAY_S = 86_400
_SIMULATED = "THIS DATA IS SIMULATED. No person and no device produced it.\n"
_LECTURES = """\
Each run of the lecture task is one playing of one video. The video stops at intervals and asks for a rating;
those probes are in the events files.
"""
_DESIGN = """\
Each run is one showing of one stimulus: a video (lecture), pages (reading), the resting baseline (rest) or
another activity. The events files have its block, conditions, page turns and probes, with each answer. Each
asking of a questionnaire or a quiz is in the session's beh folder. The sidecars have the study's wording.
"""
_METHOD = """\
All files of a run start at the same instant. Each signal was put on an even grid after its device's clock
had been fitted to the computer's. Where nothing was received, samples are missing (n/a, or NaN in the EEG)
and the events file has a row for the gap.

Each participant's dates were moved by a whole number of days, so that their first session falls on
1 January 1920. Times of day are in UTC. A file that does not tell its date is placed at midnight, or
just after the session's file before it, so its time says nothing about the order of tasks.
"""
_PARTICIPANTS: dict[str, Row] = {
    "simulated": {
        "Description": "Made by a simulator.",
        "Levels": {
            "true": "No person or device produced this data.",
            "false": "The data is not marked as simulated.",
        },
    },
    "dropout": {
        "Description": "Left the study early.",
        "Levels": {
            "true": "Marked as a dropout in the study's roster, or has a session that was not finished.",
            "false": "Not known to have left early.",
        },
    },
}


def finish(sessions: Sequence[ExportedSession], folder: Path) -> list[str]:
    simulated = sessions[0].simulated
    name = next((row["name"] for row in rows_of(sessions, "study") if row["name"]), "engagekit recordings")
    description = {
        "Name": f"{name} (simulated)" if simulated else name,
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "engagekit", "Version": __version__}],
    }
    write_json(folder / "dataset_description.json", description)
    (folder / "README").write_bytes(_readme(sessions).encode(errors="replace"))
    labels = {session.naming.participant: session.naming.label for session in sessions}
    by_person = [[one for one in sessions if one.naming.participant == person] for person in labels]
    write_tsv(folder / "participants.tsv", [_person(its) for its in by_person])
    write_json(folder / "participants.json", _PARTICIPANTS | _person_columns(sessions))
    write_phenotypes(sessions, folder)
    for its in by_person:
        _write_scans(its, folder)
        _write_sessions(its, folder)
    return [
        f"{participant} is sub-{label}: a BIDS label holds only letters and digits."
        for participant, label in labels.items()
        if label != participant.removeprefix("sub-")
    ]


def _person(sessions: Sequence[ExportedSession]) -> Row:
    row: Row = {"participant_id": f"sub-{sessions[0].naming.label}"}
    row["simulated"] = str(sessions[0].simulated).lower()
    row["dropout"] = str(any(session.dropout for session in sessions)).lower()
    for session in sessions:
        row |= factor_cells(session.info.levels)
    for answers in rows_of(sessions, "opt_ins"):
        row |= {f"opt_in_{name}": str(agreed).lower() for name, agreed in answers.items()}
    return row


def _person_columns(sessions: Sequence[ExportedSession]) -> dict[str, Row]:
    """The factors between people, and the opt-ins. Either may have been edited while the study ran."""
    factors: dict[str, list[str]] = {}
    wordings: dict[str, dict[str, None]] = {name: {} for row in rows_of(sessions, "opt_ins") for name in row}
    for info in (session.info for session in sessions):
        for factor, level in (info.levels or {}).items():
            factors.setdefault(factor, []).extend([*(info.factors or {}).get(factor, ()), level])
    for session in sessions:
        for name in (name for row in session.tables["opt_ins"] for name in row):
            wordings[name][(session.info.opt_ins or {}).get(name, name)] = None
    answers = {"true": "Agreed.", "false": "Declined."}
    opt_ins: dict[str, Row] = {
        f"opt_in_{name}": {"Description": " / ".join(texts), "Levels": answers}
        for name, texts in wordings.items()
    }
    return factor_columns(factors) | opt_ins


def _write_sessions(sessions: Sequence[ExportedSession], folder: Path) -> None:
    """Where the study has named its sessions, which of them each of a participant's was."""
    if any(one.info.session_id and one.naming.session_label for one in sessions):
        rows = [
            {"session_id": f"ses-{s.naming.session_label}", "session": s.info.session_id} for s in sessions
        ]
        person = f"sub-{sessions[0].naming.label}"
        write_tsv(path := folder / person / f"{person}_sessions.tsv", rows)
        write_json(path.with_suffix(".json"), {"session": {"Description": "The session's id in the study."}})


def _readme(sessions: Sequence[ExportedSession]) -> str:
    paragraphs = [_SIMULATED] if sessions[0].simulated else []
    paragraphs.append("Recordings exported by engagekit.\n")
    if in_study := [session for session in sessions if session.info.participant]:
        rated = [session for session in in_study if session.tables["study"][0]["rated"]]
        questions = dict.fromkeys(question_in_words(session.info.probe_question) for session in rated)
        designed = any(row["designed"] for row in rows_of(in_study, "study"))
        paragraphs += [_DESIGN if designed else _LECTURES, *(f"{question}\n" for question in questions)]
    return "\n".join([*paragraphs, _METHOD])


def _write_scans(sessions: Sequence[ExportedSession], folder: Path) -> None:
    """One participant's lists of files, with all their dates moved by the same number of days."""
    midnight_s = min(scan["unix_s"] for scan in rows_of(sessions, "scans")) // _DAY_S * _DAY_S
    for session in sessions:
        rows = []
        for scan in session.tables["scans"]:
            moment = _FIRST_DAY + timedelta(seconds=scan["unix_s"] - midnight_s)
            acquired = f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z" if session.info.wall_time else "n/a"
            rows.append({"filename": scan["filename"], "acq_time": acquired})
        entities = entities_of(session.naming)
        write_tsv(folder.joinpath(*entities, f"{'_'.join(entities)}_scans.tsv"), rows)
