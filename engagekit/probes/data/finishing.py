"""Finishing a study's pending erasures and corrections, as far as their drives are back."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from filelock import FileLock

from engagekit.core.errors import EngagekitError
from engagekit.core.text import listed
from engagekit.probes.data.drives import drives_with, reach
from engagekit.probes.data.elsewhere import backed_up_sessions, is_link_broken, is_unplugged
from engagekit.probes.data.fingerprints import Fingerprint
from engagekit.probes.data.pending import Away, PendingErasure, pending_files, remove_pending
from engagekit.probes.data.person import Subject, is_their_stray, subject_in
from engagekit.probes.data.rename import PendingRename, correct_backups, finish_renaming
from engagekit.probes.data.search import Search, search_study
from engagekit.probes.data.sessions import ids_of, sessions_in
from engagekit.probes.data.stored import load, store
from engagekit.probes.session.store import study_lock
from engagekit.probes.study.file import load_study, study_file
from engagekit.probes.study.model import Study

_PATIENCE_S = 20


@dataclass(slots=True)
class Backlog:
    """In sentences for the user."""

    done: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    withdrawn: dict[str, bool] = field(default_factory=dict)
    """Who had a pending erasure, and whether it is now finished."""
    renamed: list[str] = field(default_factory=list)
    """The new ids, of corrections that had been interrupted."""


def finish_pending(study_path: Path) -> Backlog:
    """What cannot be done, for whatever reason, is ``waiting``."""
    backlog, folder = Backlog(), study_file(study_path).parent.resolve()
    if not pending_files(folder):
        return backlog
    try:
        study = load_study(study_file(study_path), draft=True)
        # Not the study's lock, which would turn away a session that starts during a mere look for a drive.
        with FileLock(folder / ".pending.lock", timeout=_PATIENCE_S):
            for path in pending_files(folder, "rename"):
                moves = load(path, PendingRename).moves
                with study_lock(folder):
                    finish_renaming(study, path)
                backlog.renamed += [move.row.participant for move in moves]
                changes = " and ".join(f"{move.old} is now {move.row.participant}" for move in moves)
                backlog.done.append(f"An interrupted correction was finished: {changes}.")
            for path in pending_files(folder, "erase"):
                _finish_erasure(study, path, backlog)
            for path in pending_files(folder, "backup"):
                if away := correct_backups(study, path).folders:
                    backlog.waiting.append(_waiting("An id is still to be corrected in", away, path))
                else:
                    backlog.done.append("The backup now has the corrected id.")
    except (EngagekitError, OSError) as error:
        backlog.waiting.append(f"An erasure or a correction of an id is pending. {error}")
    return backlog


def _waiting(what: str, folders: list[Path], path: Path) -> str:
    places = " and ".join(map(str, folders))
    return f"{what} {places}. Connect the drive; or if it is gone for good, delete {path}."


def _finish_erasure(study: Study, path: Path, backlog: Backlog) -> None:
    """The id may be someone else's by now, so only recordings are looked for, by their fingerprints."""
    task = load(path, PendingErasure)
    known = Fingerprint(task.starts, frozenset(task.marks))
    subject = replace(
        subject_in(study.folder, task.participant, []), fingerprint=known, ids=frozenset(task.ids)
    )
    linked = [Path(target) for target in task.away.linked if not is_link_broken(Path(target))]
    theirs = [target for target in linked if _is_theirs(target, subject)]
    subject = subject.with_sessions([session for target in theirs for session in _sessions_at(target)])
    copies, drives = reach(study, task.away.drives, subject.fingerprint.starts)
    if not subject.fingerprint:
        subject = subject.with_sessions(backed_up_sessions(study, task.participant))
    strays = [Path(stray) for stray in task.away.strays if not is_unplugged(Path(stray))]

    search = Search(subject)
    for place in (*theirs, *(stray for stray in strays if stray.exists() and is_their_stray(stray, subject))):
        search.own(place)
    if subject.fingerprint != known:  # only now can copies of what was out of reach be recognised
        copies += reach(
            study, drives_with(study, [], subject.fingerprint.starts), subject.fingerprint.starts
        )[0]
        search_study(search, study)
    for copy in copies:
        search.anywhere(copy, backup=True)
    away = Away(
        tuple(drives),
        tuple(stray for stray in task.away.strays if Path(stray) not in strays),
        tuple(target for target in task.away.linked if Path(target) not in linked),
    )
    erased = search.found.names()
    learnt = {"starts": subject.fingerprint.starts, "marks": tuple(sorted(subject.fingerprint.marks))}
    if subject.fingerprint != known:
        store(path, task := msgspec.structs.replace(task, **learnt))
    search.found.erase()
    backlog.withdrawn[task.participant] = not away.folders
    if erased or not away.folders:
        title = f"The erasure of {task.participant} {'went on' if away.folders else 'is now finished'}."
        kept = listed("Files of your own were kept:", sorted(search.found.enclosed))
        backlog.done.append("\n".join(filter(None, [listed(f"{title} Erased:", erased) or title, kept])))
    if not away.folders:
        remove_pending(path)
        return
    if away != task.away:
        store(path, msgspec.structs.replace(task, away=away))
    backlog.waiting.append(
        _waiting(f"{task.participant} is withdrawn, but is still to be erased from", away.folders, path)
    )


def _sessions_at(target: Path) -> list[Path]:
    """A link led to a participant's folder, to one session, or to one file."""
    return [] if target.is_file() else [target, *sessions_in(target)]


def _is_theirs(target: Path, subject: Subject) -> bool:
    """Another drive may have come in its place."""
    ids = {name for session in _sessions_at(target) for name in ids_of(session)}
    return not ids or not ids.isdisjoint(subject.ids)
