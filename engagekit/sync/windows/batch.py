"""From studies and files to ``windows.h5``, one session in memory at a time."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engagekit.core.errors import InputError, OutputError
from engagekit.core.ledger import note_output
from engagekit.core.outputs import staged
from engagekit.core.progress import Progress, no_progress
from engagekit.sync.batches import Paths, given_paths, merged_notes
from engagekit.sync.inputs import Session, find_sessions, map_sessions
from engagekit.sync.windows.cutting import SessionCut, cut_session
from engagekit.sync.windows.joining import Piece, check_alike, join
from engagekit.sync.windows.placing import Options
from engagekit.sync.windows.store import open_windows
from engagekit.sync.windows.windows import Windows


@dataclass(frozen=True)
class Written:
    windows: Windows
    notes: list[str]
    """What was repaired, left out or kept apart."""
    failures: list[str]
    """The sessions that could not be cut. The others are in the file."""


def write_windows(
    inputs: Paths,
    out: Path | str,
    *,
    seconds: float | None = None,
    markers: str | None = None,
    match: str | None = None,
    stride_s: float | None = None,
    unlabelled: bool = False,
    rating_levels: int | None = None,
    high_from: int | None = None,
    alignment: str = "onset",
    jobs: int = 0,
    force: bool = False,
    progress: Progress = no_progress,
) -> Written:
    """Cut every session in ``inputs`` into one file. The options are those of ``cut_windows``."""
    options = Options(seconds, markers, match, stride_s, unlabelled, rating_levels, high_from)
    inputs, out = given_paths(inputs), Path(out)
    if out.is_dir():
        raise OutputError(f"{out} is a folder. Give the name of a file, such as {out / 'windows.h5'}.")
    sessions = find_sessions(inputs)
    pieces: list[Piece] = []
    problems: list[tuple[str, str]] = []
    notes: list[str] = []
    failures: list[str] = []
    with staged(out, force=force) as scratch:
        cut_one = partial(_cut, options=options, alignment=alignment, spool=scratch.parent)
        for session, (cut, found) in map_sessions(cut_one, sessions, failures, jobs, progress):
            pieces += cut.pieces
            problems += [(session.name, problem) for problem in found]
            notes += cut.notes
            for piece in cut.pieces:  # refuse a mixture now rather than after the last session
                check_alike(pieces[0], piece)
        notes[:0] = merged_notes(problems)
        if not pieces:
            raise InputError("\n".join([*notes, *failures]))
        joined = join(pieces, options, alignment=alignment)
        joined.save(scratch)
    note_output(out, "windows", inputs)
    return Written(open_windows(out), notes + joined.notes, failures)


def _cut(session: Session, options: Options, alignment: str, spool: Path) -> tuple[SessionCut, list[str]]:
    parts = session.read(alignment)
    return cut_session(parts, options, spool), [problem for part in parts for problem in part.problems]
