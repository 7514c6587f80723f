"""Work that was agreed to and is not done: a file for each task in the study's ``pending/`` folder."""

import secrets
from collections.abc import Iterable
from pathlib import Path

import msgspec

from engagekit.core.errors import InputError
from engagekit.probes.data.drives import Drive
from engagekit.probes.data.fingerprints import Start
from engagekit.probes.data.stored import Versioned, load, store

PENDING = "pending"


class Away(msgspec.Struct, frozen=True):
    """The places that may hold someone's data and cannot be reached."""

    drives: tuple[Drive, ...] = ()
    strays: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    """What their folder, or something in it, was a link to."""

    @property
    def folders(self) -> list[Path]:
        around = (Path(stray).parent for stray in self.strays)
        return list(dict.fromkeys([*(Path(d.folder) for d in self.drives), *around, *map(Path, self.linked)]))


class PendingErasure(Versioned, frozen=True):
    """It keeps what their files are known by, since the study no longer has any."""

    participant: str
    away: Away
    ids: tuple[str, ...]
    starts: tuple[Start, ...]
    marks: tuple[str, ...]


class PendingCorrection(Versioned, frozen=True):
    """Backups that still have a session under its old id."""

    away: Away


def add_pending(study: Path, kind: str, task: Versioned) -> Path:
    (study / PENDING).mkdir(exist_ok=True)
    store(path := study / PENDING / f"{kind}-{secrets.token_hex(4)}.json", task)
    return path


def add_pending_backups(study: Path, drives: Iterable[Drive]) -> Path:
    """One task serves any number of corrections."""
    for path in pending_files(study, "backup"):
        earlier = load(path, PendingCorrection).away.drives
        store(path, PendingCorrection(Away(tuple(dict.fromkeys([*earlier, *drives])))))
        return path
    return add_pending(study, "backup", PendingCorrection(Away(tuple(drives))))


def pending_files(study: Path, kind: str = "*") -> list[Path]:
    """``kind`` is ``erase``, ``rename`` or ``backup``."""
    return sorted((study / PENDING).glob(f"{kind}-{'[0-9a-f]' * 8}.json"))


def refuse_half_renamed(study: Path) -> None:
    if pending_files(study, "rename"):
        raise InputError(
            f"The correction of an id was interrupted. To finish it, run: engagekit check {study}"
        )


def remove_pending(path: Path) -> None:
    path.unlink(missing_ok=True)
    if not any(path.parent.iterdir()):
        path.parent.rmdir()
