"""Writing recordings in other people's formats: the one entry for the command, the app and Python."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from engagekit.core.errors import InputError, OutputError
from engagekit.core.ledger import note_output
from engagekit.core.outputs import check_output, scratch_folder, staged
from engagekit.core.progress import Progress, no_progress
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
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
from engagekit.sync.reading import ALIGNMENTS

_WRITERS = {"edugage": "edugage.preprocessed", "edugage-raw": "edugage.raw", "bids": "bids.dataset"}
FORMATS = tuple(_WRITERS)
_SIMULATED = "SIMULATED.txt"
_OURS = re.compile(
    r"preprocessed_data|artifacts|P\d+|participants\.(csv|tsv|json)|SIMULATED\.txt"
    r"|sub-[A-Za-z0-9]+|phenotype|README|dataset_description\.json"
)
"""What an export may put at the top of its folder, and so all that ``force`` replaces."""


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
) -> Exported:
    """Write studies, XDF files or EduGage recordings to the folder ``out``, whole or not at all.

    Args:
        inputs: Studies, folders, XDF files or EduGage recordings.
        out: The folder to write.
        format: ``"edugage"``, ``"edugage-raw"`` or ``"bids"``.
        alignment: With ``"published"``, ``edugage`` follows the authors' timing rule and makes no repairs.
        force: Replace an earlier export in ``out``.
        jobs: How many processes to use. 0 chooses by the size of the inputs.
        progress: Called with ``(done, total, what)``.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
    """
    paths, out = given_paths(inputs), Path(out)
    _check_options(format, alignment)
    sessions = find_sessions(paths, Corrections.given(signal, shift))
    _check_target(out, sessions, force=force)
    failures: list[str] = []
    namings = named_sessions(sessions, failures)
    kept = {path.name for path in out.glob("*") if not _OURS.fullmatch(path.name)}
    written: list[ExportedSession] = []
    with _staged_beside(out, kept, force=force) as folder:
        folder.mkdir()
        write = partial(_write_session, format, alignment, namings, folder.parent)
        for _, (scratch, result) in map_sessions(
            write, list(namings), failures, jobs=jobs, progress=progress
        ):
            written.append(result)
            refuse_mixing(
                [(f"Participant {one.naming.participant}", one.simulated) for one in written],
                "Export simulated and real recordings to separate folders.",
            )
            _move_files(scratch, folder)
        notes = list(merged_notes((one.naming.participant, note) for one in written for note in one.notes))
        notes += _writer(format).finish(written, folder)
        if written[0].simulated and format != "bids":  # a BIDS dataset says so in its own files
            text = "This data is simulated. No person and no device produced it.\n"
            (folder / _SIMULATED).write_text(text, encoding="utf-8")
    made = [path for path in out.iterdir() if path.name not in kept] if kept else [out]
    for path in made:
        note_output(path, "export", paths)
    participants = list(dict.fromkeys(result.naming.participant for result in written))
    return Exported(out, participants, written[0].simulated, notes, failures)


def _check_options(format: str, alignment: str) -> None:
    for what, given, choices in (("format", format, FORMATS), ("alignment", alignment, ALIGNMENTS)):
        if given not in choices:
            raise InputError(f"There is no {what} {given!r}. Choose from {', '.join(choices)}.")
    if alignment != "onset" and format != "edugage":
        raise InputError(
            f"The published alignment is a rule for cutting windows, and the {format} format holds none. "
            "Leave out --alignment, or use --format edugage."
        )


def _check_target(out: Path, sessions: Sequence[SessionFiles], *, force: bool) -> None:
    if out.is_file():
        raise OutputError(f"{out} is a file, and an export is a folder. Choose another name.")
    for session in sessions:
        if session.paths[0].resolve().is_relative_to(out.resolve()):
            raise OutputError(
                f"{out} holds {session.paths[0]}, which is being exported. Choose another folder."
            )
    check_output(out, force=force)


@contextmanager
def _staged_beside(out: Path, kept: set[str], *, force: bool) -> Iterator[Path]:
    """As ``staged``, but the user's own files in the folder, named in ``kept``, stay where they are."""
    if not kept:
        with staged(out, force=force) as folder:
            yield folder
        return
    with scratch_folder(out) as scratch:
        yield (folder := scratch / "new")
        for old in [path for path in out.iterdir() if _OURS.fullmatch(path.name)]:
            old.rename(scratch / old.name)
        for new in list(folder.iterdir()):
            new.rename(out / new.name)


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
