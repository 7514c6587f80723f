"""Writing recordings in other people's formats: the one entry for the command, the app and Python."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from engagekit.core.errors import InputError, OutputError
from engagekit.core.progress import Progress, no_progress
from engagekit.core.register import output
from engagekit.core.space import size_bytes
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.formats.additions import keep_additions
from engagekit.sync.formats.naming import named_sessions
from engagekit.sync.formats.writer import ExportedSession, Naming, Writer
from engagekit.sync.inputs import (
    Paths,
    SessionFiles,
    find_sessions,
    given_paths,
    map_sessions,
    merged_notes,
    refuse_mixing,
)
from engagekit.sync.meaning import refuse_unlike
from engagekit.sync.reading import ALIGNMENTS

_WRITERS = {"edugage": "edugage.preprocessed", "edugage-raw": "edugage.raw", "bids": "bids.dataset"}
FORMATS = tuple(_WRITERS)
_SIZE_TO_XDF = {"edugage": 1.4, "edugage-raw": 1.4, "bids": 0.7}
"""Roughly, for a disk that fills up before the first session is written and can be measured."""
_SIMULATED = "SIMULATED.txt"


@dataclass(frozen=True, slots=True)
class Exported:
    out: Path
    participants: list[str]
    simulated: bool
    notes: list[str]
    """What was repaired, renamed or left out, a sentence each."""
    failures: list[str]
    """The recordings that could not be used. All others were exported."""


def export(
    inputs: Paths,
    out: Path | str,
    format: str,
    alignment: str = "onset",
    force: bool = False,
    jobs: int = 0,
    progress: Progress = no_progress,
    *,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    participant: str | None = None,
) -> Exported:
    """Write studies, XDF files or EduGage recordings to the folder ``out``, whole or not at all.

    Args:
        inputs: Studies, folders, XDF files or EduGage recordings.
        out: The folder to write.
        format: ``"edugage"``, ``"edugage-raw"`` or ``"bids"``.
        alignment: With ``"published"``, ``edugage`` follows the authors' timing rule and makes no repairs.
        force: Replace the files of an earlier export in ``out``. Your own files and additions are kept.
        jobs: How many processes to use. 0 chooses by the size of the inputs.
        progress: Called with ``(done, total, what)``.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        participant: A regular expression that finds the participant in the path of another recorder's file.
    """
    paths, out = given_paths(inputs), Path(out)
    _check_options(format, alignment)
    sessions = find_sessions(
        paths, Corrections.given(signal, shift), participant, or_journals=format == "bids"
    )
    _check_target(out, sessions)
    failures: list[str] = []
    written: list[ExportedSession] = []
    written_bytes = 0
    with output(out, "export", paths, force=force) as draft:
        recorded = (path for session in sessions for path in session.paths if path.suffix == ".xdf")
        draft.expect(round(sum(map(size_bytes, recorded)) * _SIZE_TO_XDF[format]))
        namings = named_sessions(sessions, failures)
        (folder := draft.path).mkdir()
        write = partial(_write_session, format, alignment, namings, folder.parent)
        for _, (scratch, result) in map_sessions(
            write, list(namings), failures, jobs=jobs, progress=progress
        ):
            written.append(result)
            refuse_mixing(
                [(f"Participant {one.naming.participant}", one.simulated) for one in written],
                "Export simulated and real recordings to separate folders.",
            )
            written_bytes += size_bytes(scratch)
            draft.expect(written_bytes * len(namings) // len(written))
            _move_files(scratch, folder)
        refuse_unlike(
            [(f"{one.naming.participant}/{one.naming.session}", one.info) for one in written],
            forms=format == "bids",
        )
        notes = list(sessions.notes)
        notes += merged_notes((one.naming.participant, note) for one in written for note in one.notes)
        notes += _writer(format).finish(written, folder)
        if written[0].simulated and format != "bids":  # a BIDS dataset says so in its own files
            text = "This data is simulated. No person and no device produced it.\n"
            (folder / _SIMULATED).write_text(text, encoding="utf-8")
        keep_additions(draft, out)
        participants = list(dict.fromkeys(result.naming.participant for result in written))
        draft.participants = set(participants)
    return Exported(out, participants, written[0].simulated, notes + draft.notes, failures)


def _check_options(format: str, alignment: str) -> None:
    for what, given, choices in (("format", format, FORMATS), ("alignment", alignment, ALIGNMENTS)):
        if given not in choices:
            raise InputError(f"There is no {what} {given!r}. Choose from {', '.join(choices)}.")
    if alignment != "onset" and format != "edugage":
        raise InputError(
            f"The published alignment is a rule for cutting windows, and the {format} format holds none. "
            "Leave out --alignment, or use --format edugage."
        )


def _check_target(out: Path, sessions: Sequence[SessionFiles]) -> None:
    if out.is_file():
        raise OutputError(f"{out} is a file, and an export is a folder. Choose another name.")
    for session in sessions:
        if session.paths[0].resolve().is_relative_to(out.resolve()):
            raise OutputError(
                f"{out} holds {session.paths[0]}, which is being exported. Choose another folder."
            )


def _writer(format: str) -> Writer:
    """Imported when asked for, so that one format does not pay for another's libraries."""
    writer: Writer = import_module(f"{__package__}.{_WRITERS[format]}")
    return writer


def _write_session(
    format: str, alignment: str, namings: dict[SessionFiles, Naming], within: Path, session: SessionFiles
) -> tuple[Path, ExportedSession]:
    """Each session is written apart from the rest, so that a failed one leaves nothing behind."""
    (scratch := within / f".{namings[session].prefix}").mkdir()
    return scratch, _writer(format).write_session(session, namings[session], scratch, alignment)


def _move_files(source: Path, target: Path) -> None:
    for path in [path for path in source.rglob("*") if path.is_file()]:
        moved = target / path.relative_to(source)
        moved.parent.mkdir(parents=True, exist_ok=True)
        path.replace(moved)
    shutil.rmtree(source)
