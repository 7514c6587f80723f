"""From studies and files to ``windows.h5``, one session in memory at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.ledger import note_output
from engagekit.core.outputs import staged
from engagekit.core.progress import Progress, no_progress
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
    inputs: Iterable[Path | str],
    out: Path | str,
    *,
    seconds: float | None = None,
    markers: str | None = None,
    match: str | None = None,
    stride_s: float | None = None,
    unlabelled: bool = False,
    alignment: str = "onset",
    jobs: int = 0,
    force: bool = False,
    progress: Progress = no_progress,
) -> Written:
    """Cut every session in ``inputs`` into one file. The options are those of ``cut_windows``."""
    options = Options(seconds, markers, match, stride_s, unlabelled)
    inputs = list(inputs)
    sessions = find_sessions(inputs)
    pieces: list[Piece] = []
    notes: list[str] = []
    failures: list[str] = []
    with staged(Path(out), force=force) as scratch:
        cut_one = partial(_cut, options=options, alignment=alignment, spool=scratch.parent)
        for _, cut in map_sessions(cut_one, sessions, failures, jobs, progress):
            pieces += cut.pieces
            notes += cut.notes
            for piece in cut.pieces:  # refuse a mixture now rather than after the last session
                check_alike(pieces[0], piece)
        if not pieces:
            raise InputError("\n".join([*notes, *failures]) or "Name at least one recording.")
        joined = join(pieces, options, alignment=alignment)
        joined.save(scratch)
    note_output(out, "windows", inputs)
    return Written(open_windows(out), notes + joined.notes, failures)


def _cut(session: Session, options: Options, alignment: str, spool: Path) -> SessionCut:
    parts = session.read(alignment)
    cut = cut_session(parts, options, spool)
    cut.notes[:0] = [f"{session.name}: {problem}" for part in parts for problem in part.problems]
    return cut
