"""Finding the sessions in whatever a user names, and working through them in a batch.

A batch holds simulated sessions or real ones, never both. The rule for that is at the end.
"""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.folder import DATA, DERIVED, EDUGAGE_LOG, STUDY_FILE, part_number
from engagekit.core.jobs import choose_jobs, in_parallel
from engagekit.core.progress import Progress, no_progress
from engagekit.core.recording import Recording
from engagekit.core.text import natural_key
from engagekit.sync.channels.corrections import NO_CORRECTIONS, Corrections

_XDF = re.compile(r".*\.(xdf|xdfz|xdf\.gz)", re.IGNORECASE)
_WORTH_A_PROCESS_BYTES = 40 * 2**20  # less is read before another process has started
_MOST_IN_MEMORY = 4  # sessions at once, unless more jobs are asked for

Paths: TypeAlias = Path | str | Iterable[Path | str]
Outcome = TypeVar("Outcome")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SessionFiles:
    """One sitting of one participant: its XDF parts in order, or its EduGage engagement log."""

    name: str
    kind: Literal["xdf", "edugage"]
    paths: tuple[Path, ...]
    study: Path | None = None
    """The study folder it lies in, if any."""
    corrections: Corrections = NO_CORRECTIONS


def given_paths(inputs: Paths) -> list[Path]:
    """One path or several, as a list."""
    paths = [Path(inputs)] if isinstance(inputs, Path | str) else [Path(one) for one in inputs]
    if not paths:
        raise InputError("Name at least one recording.")
    return paths


def _files_under(folder: Path) -> list[Path]:
    """Recordings anywhere below, but not what a study derived from its own, nor hidden files."""
    found = []
    for parent, folders, names in os.walk(folder):
        is_study = STUDY_FILE in names
        folders[:] = [name for name in folders if name[0] != "." and not (is_study and name == DERIVED)]
        if is_study and DATA in folders:
            folders[:] = [DATA]
        if Path(parent) != folder and "preprocessed_data" in Path(parent).relative_to(folder).parts:
            continue
        wanted = (name for name in names if _XDF.fullmatch(name) or EDUGAGE_LOG.fullmatch(name))
        found += [Path(parent, name) for name in wanted if name[0] != "."]
    return sorted(found, key=lambda path: [natural_key(part.casefold()) for part in path.parts])


def find_sessions(
    inputs: Iterable[Path | str], corrections: Corrections = NO_CORRECTIONS
) -> list[SessionFiles]:
    """The sessions in studies, folders, XDF files and EduGage raw folders; each once, in order."""
    groups: dict[Path, dict[Path, Path]] = {}
    for path in map(Path, inputs):
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a recording (.xdf), a study or an EduGage folder.")
        if path.name == STUDY_FILE:
            path = path.parent  # noqa: PLW2901
        files = _files_under(path) if path.is_dir() else [path]
        if not files and (path / STUDY_FILE).exists():
            raise InputError(f"The study {path} has no recordings yet. Run a participant first.")
        if not files:
            raise InputError(f"{path} holds no .xdf file and no EduGage log (1_1_engagement_log.csv).")
        for file in files:
            real = file.resolve()
            groups.setdefault(real if part_number(file) is None else real.parent, {}).setdefault(real, file)
    found = (_session(place, sorted(files.values(), key=lambda f: f.name)) for place, files in groups.items())
    return [replace(session, corrections=corrections) for session in found]


def _session(place: Path, files: list[Path]) -> SessionFiles:
    if log := EDUGAGE_LOG.fullmatch(files[0].name):
        return SessionFiles(f"P{int(log[1])}/{int(log[2])}", "edugage", tuple(files))
    if part_number(files[0]) is None:
        return SessionFiles(files[0].name, "xdf", tuple(files))
    study = place.parents[2] if len(place.parents) > 2 and (place.parents[2] / STUDY_FILE).exists() else None
    return SessionFiles(f"{place.parent.name}/{place.name}", "xdf", tuple(files), study)


def _attempt(function: Callable[[SessionFiles], Outcome], session: SessionFiles) -> tuple[list[Outcome], str]:
    try:
        return [function(session)], ""
    except (EngagekitError, OSError) as error:
        _log.debug("%s could not be used", session.name, exc_info=True)
        return [], str(error)
    except Exception as error:
        error.add_note(f"It happened while working on {session.paths[0]}.")
        raise


def _size_bytes(session: SessionFiles) -> int:
    files = session.paths if session.kind == "xdf" else session.paths[0].parent.glob("*.*")
    return sum(file.stat().st_size for file in files)


def map_sessions(
    function: Callable[[SessionFiles], Outcome],
    sessions: Sequence[SessionFiles],
    failures: list[str],
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Iterator[tuple[SessionFiles, Outcome]]:
    """Yield each session with ``function(session)``, in order. ``jobs=0`` chooses how many processes.

    A session that fails is named in ``failures`` and the rest go on. If all fail, that is an error.
    """
    worthwhile = 0 if jobs else sum(map(_size_bytes, sessions)) // _WORTH_A_PROCESS_BYTES
    jobs = choose_jobs(jobs, len(sessions), min(worthwhile, _MOST_IN_MEMORY))
    if jobs > 1:
        attempts = _attempt_in_parallel(function, sessions, jobs)
    else:
        attempts = (_attempt(function, session) for session in sessions)
    failed = []
    for done, session in enumerate(sessions):
        progress(done, len(sessions), session.name)
        results, error = next(attempts)
        if results:
            yield session, results.pop()
        else:
            failed.append(error)
            failures.append(f"{session.name}: {error}")
    if failed and len(failed) == len(sessions):
        raise InputError("\n".join(dict.fromkeys(failed)))
    progress(len(sessions), len(sessions), "Done")


def _attempt_in_parallel(
    function: Callable[[SessionFiles], Outcome], sessions: Sequence[SessionFiles], jobs: int
) -> Iterator[tuple[list[Outcome], str]]:
    from joblib import delayed

    # A few at a time: joblib would otherwise run ahead of a slow consumer and hold every result.
    for start in range(0, len(sessions), 2 * jobs):
        batch = sessions[start : start + 2 * jobs]
        results = list(in_parallel((delayed(_attempt)(function, one) for one in batch), jobs))
        while results:
            yield results.pop(0)


def merged_notes(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each (who, what) as a sentence, said once for all whom it concerns so that rare ones stand out."""
    concerned: dict[str, dict[str, None]] = {}
    for who, what in notes:
        concerned.setdefault(what, {})[who] = None
    return (f"{', '.join(names)}: {what}" for what, names in concerned.items())


def simulated_and_real(sources: Iterable[tuple[str, bool]]) -> tuple[list[str], list[str]]:
    """From (name, whether it is simulated): the simulated names and the real ones, each once."""
    unique = dict.fromkeys(sources)
    simulated = [name for name, is_simulated in unique if is_simulated]
    real = [name for name, is_simulated in unique if not is_simulated]
    return simulated, real


def refuse_mixing(sources: Iterable[tuple[str, bool]], advice: str) -> None:
    """Simulated and real data never share an output: once pooled, invented numbers pass for measured ones.

    Calling the whole output simulated would be no way out, since that hides a real participant.
    """
    simulated, real = simulated_and_real(sources)
    if simulated and real:
        raise InputError(f"{simulated[0]} is simulated and {real[0]} is real. {advice}")


def session_is_simulated(parts: Sequence[Recording]) -> bool:
    """A part is simulated if its session or any one stream says so. All parts of a session must agree."""
    refuse_mixing(
        [(str(part.path), part.simulated) for part in parts],
        "They cannot be one session: move the simulated part out of the folder.",
    )
    return parts[0].simulated
