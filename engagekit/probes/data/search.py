"""Walking through folders for one participant's recordings, and erasing what was found."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from engagekit.core.folder import DATA, JOURNAL
from engagekit.core.ledger import LEDGER, STRAYS
from engagekit.core.outputs import remove_file
from engagekit.core.roster import ROSTER
from engagekit.probes.data.backup import read_checksums
from engagekit.probes.data.drives import BACKUPS
from engagekit.probes.data.fingerprints import Fingerprint, fingerprint_of
from engagekit.probes.data.pending import pending_files
from engagekit.probes.data.person import Subject
from engagekit.probes.data.sessions import is_session_file, starts_of
from engagekit.probes.study.file import study_file
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli

_NOT_SEARCHED = {".git", ".venv"}
_FOLDER_VIEWS = {".DS_Store", "Thumbs.db", "desktop.ini"}
"""File managers leave these in any folder that was looked at."""


@dataclass(slots=True)
class FoundFiles:
    files: set[Path] = field(default_factory=set)
    """Ours, and to be erased. Links count as files."""
    folders: set[Path] = field(default_factory=set)
    """That we made. Each goes if nothing is left in it."""
    enclosed: set[Path] = field(default_factory=set)
    """Not theirs to erase, but in a folder of theirs or a recording of them by another program."""
    namesakes: set[Path] = field(default_factory=set)
    """Recordings that carry the id, but are of a session that is not known to be theirs."""
    other_files: set[Path] = field(default_factory=set)
    """All that is neither a recording nor in a session of anyone else's."""
    unreadable: set[Path] = field(default_factory=set)
    searched: set[Path] = field(default_factory=set)
    """Every folder that was looked into."""

    def add_output(self, path: Path, files: Collection[Path]) -> None:
        self.files.update(files)
        self.folders.update(above for file in files for above in file.parents if above.is_relative_to(path))

    def names(self, leaving: Iterable[Path] = ()) -> list[Path]:
        """All that will be erased. A folder stands for its files if each is erased or ``leaving``."""
        whole: set[Path] = set()
        gone = self.files.union(leaving)
        for folder in sorted(self.folders, reverse=True):
            if folder.is_dir() and all(p in gone or p in whole or _is_view(p) for p in folder.iterdir()):
                whole.add(folder)
        return sorted(path for path in self.files | whole if path.parent not in whole)

    def erase(self, last: Iterable[Path] = ()) -> None:
        """What is under ``last`` tells whose the rest is. So after a failure, the rest is found again."""
        folders = list(last)
        telling = {file for file in self.files if any(map(file.is_relative_to, folders))}
        for files in (self.files - telling, telling):
            for file in sorted(files, key=lambda file: file.name == JOURNAL):
                remove_file(file)
            self._remove_emptied()

    def _remove_emptied(self) -> None:
        for folder in sorted(self.folders, reverse=True):
            if folder.is_dir() and all(map(_is_view, views := list(folder.iterdir()))):
                for view in views:
                    remove_file(view)
                with suppress(OSError):  # a mount point, or on Windows a folder that is being looked at
                    folder.rmdir()


def is_link(path: Path) -> bool:
    """A junction counts too. It is how folders are linked on Windows, and ``is_symlink`` misses it."""
    return path.is_symlink() or path.resolve() != path.parent.resolve() / path.name


def links_in(folder: Path) -> list[Path]:
    """By which a participant's folder, a session or one of its files was moved to another disk."""
    if is_link(folder):
        return [folder]
    inside = sorted(folder.glob("*"))
    linked = [path for path in inside if not path.is_file() and is_link(path)]
    files = (path for session in inside if session not in linked for path in sorted(session.glob("*")))
    return linked + [path for path in files if is_session_file(path) and is_link(path)]


def _is_view(path: Path) -> bool:
    return path.name in _FOLDER_VIEWS or path.name.startswith("._")


@dataclass(slots=True)
class Search:
    subject: Subject
    found: FoundFiles = field(default_factory=FoundFiles)

    def own(self, path: Path) -> None:
        """Search their own folder, or a place that holds nothing but a session of theirs."""
        if is_link(path):
            self.found.files.add(path)
        elif path.is_dir():
            self._folder(path, own=True, enclosing=True, backup=False)
        elif path.exists():
            self._file(path, own=True, enclosing=True, in_session=True, foreign=False)

    def anywhere(self, folder: Path, *, backup: bool = False) -> None:
        """In a ``backup``, our copies of the lab's files are ours as well."""
        self._folder(folder, own=False, enclosing=False, backup=backup)

    def _folder(self, folder: Path, *, own: bool, enclosing: bool, backup: bool) -> None:
        try:
            paths = sorted(folder.iterdir())
            starts = starts_of(folder) if (folder / JOURNAL).is_file() else ()
        except OSError:
            self.found.unreadable.add(folder)
            return
        self.found.searched.add(folder)
        # A journal alone does not make a session: it may have been dropped among the lab's own files.
        is_session = folder.name.isdecimal() or any(path.name.startswith("part-") for path in paths)
        theirs = is_session and Fingerprint(starts).is_among(self.subject.fingerprint)
        if own or theirs:
            self.found.folders.add(folder)
        if theirs and folder.name.isdecimal():
            enclosing = True
            if folder.parent.name != DATA:
                self.found.folders.add(folder.parent)
        copied = read_checksums(folder) if backup and theirs else {}
        for path in paths:
            if path in self.found.files or path.name in _NOT_SEARCHED or _is_view(path):
                continue
            if path.is_file() and path.name not in copied:
                foreign = bool(starts) and is_session and not theirs
                self._file(path, own=own, enclosing=enclosing, in_session=own or theirs, foreign=foreign)
            elif path.is_file() or (own and is_link(path)):
                self.found.files.add(path)
            elif os.path.isdir(path) and not is_link(path):  # noqa: PTH112 (Path.is_dir may raise)
                self._folder(path, own=own, enclosing=enclosing, backup=backup)
            elif not os.path.lexists(path):  # on Windows, a path that is too long
                self.found.unreadable.add(path)

    def _file(self, path: Path, *, own: bool, enclosing: bool, in_session: bool, foreign: bool) -> None:
        try:
            fingerprint = fingerprint_of(path)
        except OSError:
            self.found.unreadable.add(path)
            return
        found, subject, named = self.found, self.subject, is_session_file(path)
        if fingerprint is None or not fingerprint:
            if in_session and named:
                found.files.add(path)
            elif enclosing:
                found.enclosed.add(path)
            elif not (named and (foreign or fingerprint is not None)):
                found.other_files.add(path)
        elif fingerprint.is_among(subject.fingerprint) and not (foreign and named and not fingerprint.starts):
            (found.files if fingerprint.ours else found.enclosed).add(path)
        elif own and named and subject.others_starts.isdisjoint(fingerprint.starts):
            found.files.add(path)
        elif enclosing:
            found.enclosed.add(path)
        elif any(s.participant in subject.ids and s not in subject.others_starts for s in fingerprint.starts):
            found.namesakes.add(path)


def search_study(search: Search, study: Study) -> None:
    """Links are followed only under ``data/``, where what they lead to is read as the study's own."""
    found, data = search.found, study.folder / DATA
    search.anywhere(study.folder)
    if is_link(data):
        search.anywhere(data)
    for link in [*data.glob("*"), *data.glob("*/*")]:
        if link.is_dir() and is_link(link) and found.files.isdisjoint([link, link.parent]):
            search.anywhere(link.resolve())
            found.files.update([link] if link.resolve() in found.names() else [])
    videos = [file for _, video in placed_stimuli(study) for file in (video.file, video.subtitles) if file]
    lists = [study.folder / name for name in (ROSTER, LEDGER, STRAYS, BACKUPS, ".next-id.json")]
    # A lecture is never erased, whatever it is called.
    found.other_files -= {
        study_file(study.folder),
        *map(study.path, videos),
        *lists,
        *pending_files(study.folder),
    }
    found.searched.discard(study.folder)
    found.folders.discard(study.folder)
