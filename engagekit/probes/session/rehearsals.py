"""Keeping sessions on simulated devices apart from real ones. A study's ``data/`` holds one kind only."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import all_of
from engagekit.core.folder import DATA, JOURNAL, session_folders
from engagekit.core.journal import journal_events
from engagekit.core.outputs import replace_file
from engagekit.probes.data.drives import copies_in
from engagekit.probes.data.original import original_of
from engagekit.probes.data.sessions import sessions_in, starts_of
from engagekit.probes.session.store import study_lock
from engagekit.probes.study.roster import remove
from engagekit.sync.inputs import simulated_and_real

REHEARSALS = "rehearsals"


class RehearsalsInTheWayError(InputError):
    """A real session cannot start until the simulated ones have been set aside."""


def _simulated_and_real(study_folder: Path) -> tuple[list[str], list[str]]:
    """Who has a simulated session, and who has a real one, going by how each was started."""
    return simulated_and_real(
        sorted(
            (folder.parent.name, info.simulated)
            for folder in session_folders(study_folder)
            for info in all_of(journal_events(folder / JOURNAL), SessionInfo)
        )
    )


def refuse_to_mix(study_folder: Path, simulate: bool) -> None:
    simulated, real = _simulated_and_real(study_folder)
    if not (others := ", ".join(real if simulate else simulated)):
        return
    if simulate:
        raise InputError(
            f"{study_folder} holds real recordings ({others}), and simulated ones are never put beside "
            f"them. To rehearse, copy the study to a new folder without {DATA}/ and roster.csv."
        )
    raise RehearsalsInTheWayError(
        f"This study holds sessions on simulated devices ({others}). To record real people, move them to "
        f"{study_folder / REHEARSALS}, which also frees their IDs and playlists."
    )


def set_aside(study_folder: Path, backup: Path | None = None) -> list[str]:
    """Move the simulated participants, and their backups, to ``rehearsals/<number>/``. Gives their ids."""
    with study_lock(study_folder):
        simulated, real = _simulated_and_real(study_folder)
        people = [name for name in simulated if name not in real]
        if backup:
            sessions = [each for name in people for each in sessions_in(study_folder / DATA / name)]
            _set_backups_aside(study_folder, sessions, backup)
        _move_aside(study_folder, [study_folder / DATA / name for name in people])
        for name in people:
            remove(study_folder, name)
    return people


def follow_rehearsals(study_folder: Path, backup: Path) -> None:
    """For a drive that was away when they were set aside, and on which they hold a real person's place."""
    _set_backups_aside(study_folder, (study_folder / REHEARSALS).glob("*/*/*/"), backup)


def _set_backups_aside(study_folder: Path, sessions: Iterable[Path], backup: Path) -> None:
    """They are known by their content, since a copy of a study has the same backup and the same ids.

    A failure stops nothing. If one is then in the way of a backup, the end check says so.
    """
    with suppress(EngagekitError, OSError):
        study, backup = study_folder.resolve(), backup.resolve()
        starts = {start for session in sessions for start in starts_of(session)}
        copies = copies_in(backup, study, starts) if starts else []
        for copy in copies:
            found = {each.parent for each in session_folders(copy) if not starts.isdisjoint(starts_of(each))}
            original = original_of(study, starts, {backup}, copies)[0] if found else None
            if not original or copy.name == study.name != original.name:
                _move_aside(copy, sorted(found))


def _move_aside(root: Path, folders: Iterable[Path]) -> None:
    numbered = (root / REHEARSALS / str(number) for number in count(1))
    target = next(path for path in numbered if not path.exists())
    for folder in folders:
        target.mkdir(parents=True, exist_ok=True)
        replace_file(folder, target / folder.name)
