"""Telling a copy of a study from one that was moved: a copy's original is still there.

A copy names the same backup as its original, and the same rescued recordings and linked folders. They are not
the copy's to erase or rename.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.folder import DATA, STUDY_FILE, session_folders
from engagekit.core.ledger import find_strays
from engagekit.probes.data.drives import drives_with, read_backup_list
from engagekit.probes.data.fingerprints import Start
from engagekit.probes.data.sessions import starts_of
from engagekit.probes.study.file import load_study

_LEVELS_UP = 3


def original_of(
    study: Path, starts: Collection[Start], places: set[Path], backups: Collection[Path]
) -> tuple[Path | None, set[Path]]:
    """The study that this one is a copy of, and which of these sessions' ``places`` are that one's.

    ``backups`` are the study's folders in its backups, each named after the study that made it.
    """
    home = Path(listed).resolve() if (listed := read_backup_list(study).home) else None
    if home == study:
        return None, set()
    if home and (shared := places & _places_of(home, starts)):
        return home, shared
    names = {backup.name for backup in backups}
    twins = {}
    for other in set(_nearby(study, names)) - {study, *backups}:
        if not other.is_relative_to(study) and (shared := places & _places_of(other, starts)):
            twins[other] = shared
    first = min([study, *sorted(twins)], key=lambda each: (each.name not in names, _made_ns(each)))
    return (None, set()) if first == study else (first, twins[first])


def former_home(study: Path) -> Path | None:
    """Where the study made its last backup, if not here. Another computer may still have it there."""
    home = read_backup_list(study).home
    return Path(home) if home and Path(home) != study.resolve() else None


def _places_of(folder: Path, starts: Collection[Start]) -> set[Path]:
    """Where another study keeps these sessions. Empty if it is no study, or does not have them."""
    with suppress(EngagekitError, OSError):
        sessions = session_folders(folder) if (folder / STUDY_FILE).is_file() else []
        if sessions := [each for each in sessions if not set(starts_of(each)).isdisjoint(starts)]:
            drives = drives_with(load_study(folder, draft=True), sessions, starts)
            strays = (stray for start in starts for stray in find_strays(folder, start.participant, ()))
            own = (path for each in sessions for path in (each.parent, each, *each.iterdir()))
            return {*(Path(drive.folder) for drive in drives), *strays, *map(Path.resolve, own)}
    return set()


def _nearby(study: Path, names: Collection[str]) -> Iterator[Path]:
    """Where to look if the study has no list of backups, which says where its home is."""
    for level, around in enumerate(study.parents[:_LEVELS_UP]):
        with suppress(OSError):
            beside = list(around.iterdir())
            named = [folder / name for folder in (around, *beside) for name in {study.name, *names}]
            for path in beside + named if level == 0 else named:
                if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir may raise)
                    yield path.resolve()


def _made_ns(study: Path) -> int:
    """Copying a file gives it a new ctime, on every system. Moving the folder above it does not."""
    return min((path.lstat().st_ctime_ns for path in (study / DATA).glob("*")), default=0)
