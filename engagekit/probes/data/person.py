"""One participant's sessions, known by what they hold and not by where they lie."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.folder import DATA, JOURNAL, session_folders
from engagekit.core.ledger import find_strays
from engagekit.core.roster import RosterEntry, find, id_key, listed_in_roster
from engagekit.probes.data.fingerprints import Fingerprint, Start, fingerprint_of
from engagekit.probes.data.sessions import (
    id_of,
    ids_of,
    is_in_place,
    session_fingerprint,
    sessions_in,
    starts_of,
)


@dataclass(frozen=True, slots=True)
class Subject:
    """Whom a withdrawal or a correction is about."""

    name: str
    fingerprint: Fingerprint
    ids: frozenset[str]
    """The present one, and all that they had before."""
    others_starts: frozenset[Start]
    others_ids: frozenset[str]
    """That other people have or had, as ``id_key`` gives them."""

    @property
    def unshared_ids(self) -> set[str]:
        """Those that can only mean this person."""
        return {self.name} | {name for name in self.ids if id_key(name) not in self.others_ids}

    def with_sessions(self, sessions: Collection[Path], *, read: bool = True) -> "Subject":
        """A copy of someone else's session does not become theirs by lying in their folder.

        Unless their files are ``read``, which takes seconds, only the sessions' starts are known.
        """
        fingerprint, ids = self.fingerprint, set(self.ids)
        for session in sessions:
            if self.others_starts.isdisjoint(starts_of(session)):
                fingerprint |= session_fingerprint(session) if read else Fingerprint(starts_of(session))
                ids |= ids_of(session)
        starts = tuple(start for start in fingerprint.starts if start not in self.others_starts)
        return replace(self, fingerprint=replace(fingerprint, starts=starts), ids=frozenset(ids))


def subject_in(study: Path, name: str, folders: Collection[Path], *, read: bool = True) -> Subject:
    """The person whose sessions are in these folders, as against everyone else in the study."""
    rest = [each for each in session_folders(study) if each.parent not in folders and is_in_place(each)]
    listed = [entry.participant for entry in listed_in_roster(study) if entry.participant != name]
    renamed_by_hand = {id_of(session) for folder in folders for session in sessions_in(folder)}
    others = {*(set(listed) - renamed_by_hand), *(each for session in rest for each in ids_of(session))}
    starts = frozenset(start for session in rest for start in starts_of(session))
    nobody_yet = Subject(name, Fingerprint(), frozenset([name]), starts, frozenset(map(id_key, others)))
    return nobody_yet.with_sessions(
        [session for folder in folders for session in sessions_in(folder)], read=read
    )


def folders_of(study: Path, entry: RosterEntry) -> list[Path]:
    """Their folder; or if they have started and it is gone, what it was renamed to by hand."""
    name, folder = entry.participant, study / DATA / entry.participant
    if folder.is_symlink() or sessions_in(folder) or not entry.videos:
        return [folder]
    renamed = sorted({each.parent for each in session_folders(study) if id_key(id_of(each)) == id_key(name)})
    for other in renamed:
        if find(listed_in_roster(study), other.name):
            raise InputError(
                f"{other} was recorded as {name}, so it is not clear whose it is. If it is {other.name}’s, "
                f"run: engagekit rename STUDY {name} {other.name}. If not, rename the folder to {name}."
            )
    return [folder, *renamed]


def strays_of(study: Path, subject: Subject) -> list[Path]:
    """Where their session was moved or rescued to. Each is listed under the id of the day."""
    began = {start.wall_time for start in subject.fingerprint.starts}
    listed = {stray for name in subject.ids for stray in find_strays(study, name, began)}
    return sorted(stray for stray in listed if not stray.exists() or is_their_stray(stray, subject))


def stray_starts(stray: Path) -> set[Start]:
    files = [stray] if stray.is_file() else [*stray.glob(f"*{JOURNAL}"), *stray.glob("part-*.xdf")]
    return {start for file in files for start in (fingerprint_of(file) or Fingerprint()).starts}


def is_their_stray(stray: Path, subject: Subject) -> bool:
    """One that lacks its beginning says nothing of itself, and is theirs unless the id is shared."""
    starts = stray_starts(stray)
    if starts and subject.fingerprint.starts:
        return not starts.isdisjoint(subject.fingerprint.starts)
    if starts:
        return starts.isdisjoint(subject.others_starts)
    return all(id_key(name) not in subject.others_ids for name in subject.ids)
