"""``edugage-raw``: a session as the authors' recorders would have left it, so that their code can read it."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.events import probes_of
from engagekit.core.recording import Recording
from engagekit.sync.formats.delimited import CSV, RECORDER_CSV, Dialect, Fixed
from engagekit.sync.formats.edugage import layout
from engagekit.sync.formats.edugage.designs import condition_rows, lectures_of
from engagekit.sync.formats.edugage.layout import Sheet
from engagekit.sync.formats.edugage.log import log_of_events
from engagekit.sync.formats.edugage.ring_file import packets_of, write_packets
from engagekit.sync.formats.edugage.sheets import sheets_of
from engagekit.sync.formats.wallclock import on_unix_time
from engagekit.sync.formats.writer import ExportedSession, Naming, is_dropout, problems_of, rows_of
from engagekit.sync.inputs import SessionFiles, session_is_simulated
from engagekit.sync.reading import read_parts

_SECONDS = {"t": 6, "dev_time": 6, "beam_time": 6, "t_sec": 7}
"""Decimals of the columns in seconds. Seven give back the very number that decided a row's window."""


def write_session(session: SessionFiles, naming: Naming, folder: Path, alignment: str) -> ExportedSession:
    parts = lectures_of(on_unix_time(read_parts(session)))
    sheets, sources, notes = session_sheets(parts)
    folder /= f"P{naming.number}"
    folder.mkdir()
    _write_log(parts, naming, folder / (naming.prefix + layout.LOG.suffix))
    for sheet in sheets:
        path = folder / (naming.prefix + sheet.name)
        if sheet.kind is layout.RING:
            write_packets(path, *packets_of(sheet))
        else:
            write_sheet(sheet, path, RECORDER_CSV)
    simulated = session_is_simulated(parts)
    details = {key: value for key, value in parts[0].session_info.items() if key in layout.DETAILS_KEPT}
    details |= {"version": layout.DETAILS_VERSION, "simulated": simulated, "sources": sources}
    (folder / (naming.prefix + layout.DETAILS)).write_text(json.dumps(details, indent=2), encoding="utf-8")
    if len(parts) > 1:
        notes.append(
            "This session was resumed. The authors' pipeline places windows by one offset per video, so it "
            "will misplace those of an interrupted video. The edugage format does not."
        )
    return ExportedSession(
        naming,
        simulated,
        problems_of(parts) + notes,
        {"sources": [sources], "conditions": condition_rows(parts, naming)},
        parts[0].info,
        is_dropout(parts),
    )


def session_sheets(parts: Sequence[Recording]) -> tuple[list[Sheet], dict[str, str], list[str]]:
    """A session's sheets, the stream behind each modality, and notes on what the layout cannot hold."""
    probes = [probe for part in parts for probe in probes_of(part.events)]
    if not probes:
        raise InputError(
            f"{parts[0].path} holds no probes, and the EduGage formats are built on them. Export it with "
            "--format bids, or cut it with: engagekit windows --markers STREAM"
        )
    sheets, sources, left_out = sheets_of(parts)
    notes = [f"The EduGage layout has no file for {', '.join(left_out)}."] if left_out else []
    if any(probe.rating > 5 for probe in probes):
        notes.append("Some ratings are above 5. They are written, but the authors' code will ignore them.")
    return sheets, sources, notes


def write_sheet(sheet: Sheet, path: Path, dialect: Dialect = CSV) -> None:
    """Times are written out in full, where other numbers may take an exponent."""
    columns: dict[str, np.ndarray | Fixed] = dict(sheet.columns)
    for name, column in sheet.columns.items():
        if name in _SECONDS and column.min() >= 1:
            columns[name] = Fixed(column, _SECONDS[name])
        elif name in {sheet.kind.time, sheet.kind.clock} and column.dtype.kind == "f" and column.min() >= 1:
            columns[name] = column.astype(np.int64) if np.all(column % 1 == 0) else Fixed(column, 4)
    with path.open("wb") as file:
        dialect.write(file, columns)


def _write_log(parts: Sequence[Recording], naming: Naming, path: Path) -> None:
    log = log_of_events([event for part in parts for event in part.events])
    columns = {
        "video_uid": log.videos,
        "participant_id": np.full(len(log.keys), naming.number),
        "session_id": np.full(len(log.keys), naming.session_number),
        "video_timestamp_sec": np.round(log.positions_s, 6),
        "system_time_sec": np.rint(log.times_s * 1000).astype(np.int64),
        "is_paused": log.paused,
        "flash_on": log.flash,
        "engagement_report": np.where(log.keys == "", "N/A", log.keys),
    }
    with path.open("wb") as file:
        RECORDER_CSV.write(file, columns)


def finish(sessions: Sequence[ExportedSession], folder: Path) -> list[str]:
    """List whose files are whose, and warn where one kind of file holds two kinds of device."""
    notes = []
    rows = [
        (
            s.naming.participant,
            s.naming.session,
            s.naming.number,
            s.naming.session_number,
            s.simulated,
            s.dropout,
        )
        for s in sessions
    ]
    header = ("participant", "session", "participant_id", "session_id", "simulated", "dropout")
    (folder / "participants.csv").write_bytes(CSV.lines([header, *rows]))
    if conditions := rows_of(sessions, "conditions"):
        names = list(dict.fromkeys(name for row in conditions for name in row))
        (folder / "conditions.csv").write_bytes(
            CSV.lines([names, *(map(row.get, names) for row in conditions)])
        )
        notes.append("The authors' code knows no conditions, and pools them. They are in conditions.csv.")
    if any(not s.naming.participant.endswith(str(s.naming.number)) for s in sessions):
        notes.append(
            "The EduGage layout numbers its participants. participants.csv says who got which number."
        )
    used = rows_of(sessions, "sources")
    for modality in dict.fromkeys(modality for sources in used for modality in sources):
        if len(streams := sorted({sources[modality] for sources in used if modality in sources})) > 1:
            notes.append(
                f"The {modality} files come from {' for some participants and '.join(streams)} for others. "
                "These are different measurements: do not pool them without checking."
            )
    return notes
