"""Where a participant's recordings lie outside the study's own folder, and which of those can be reached."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from engagekit.core.folder import DATA, rescue_folder
from engagekit.core.roster import id_key
from engagekit.probes.data.drives import (
    Drive,
    copies_in,
    drives_with,
    is_bare,
    label_of,
    reach,
    read_backup_list,
)
from engagekit.probes.data.original import original_of
from engagekit.probes.data.pending import Away
from engagekit.probes.data.person import Subject, strays_of
from engagekit.probes.data.search import links_in
from engagekit.probes.data.sessions import id_of, sessions_in, starts_in
from engagekit.probes.study.model import Study


@dataclass(frozen=True, slots=True)
class Elsewhere:
    drives: list[Drive]
    copies: list[Path]
    """The study's folders on those that are connected."""
    strays: list[Path]
    linked: list[Path]
    away: Away
    original: Path | None
    """The study that this one is a copy of. The places that are the original's are not among the above."""


def find_elsewhere(study: Study, subject: Subject, folders: Collection[Path]) -> Elsewhere:
    sessions = [session for folder in folders for session in sessions_in(folder)]
    starts = subject.fingerprint.starts
    drives = drives_with(study, sessions, starts)
    copies, unplugged = reach(study, drives, starts)
    strays = strays_of(study.folder, subject)
    linked = [link.resolve() for folder in folders for link in links_in(folder)]
    places = {*(Path(drive.folder) for drive in drives), *strays, *linked}
    original, shared = (
        original_of(study.folder, starts, places, copies) if starts and places else (None, set())
    )
    if original:
        # A copy under another name has a folder of its own in the backup.
        copies = [c for c in copies if c.parent not in shared or c.name == study.folder.name != original.name]
        drives = [drive for drive in drives if Path(drive.folder) not in shared]
        strays, linked = ([path for path in paths if path not in shared] for paths in (strays, linked))
    away = Away(
        tuple(drive for drive in unplugged if drive in drives),
        tuple(str(stray) for stray in strays if is_unplugged(stray)),
        tuple(str(target) for target in linked if is_link_broken(target)),
    )
    return Elsewhere(
        drives,
        copies,
        [stray for stray in strays if not is_unplugged(stray)],
        [target for target in linked if not is_link_broken(target)],
        away,
        original,
    )


def is_unplugged(stray: Path) -> bool:
    """One that is missing among other files, or from this computer's own folder, was deleted."""
    return not stray.exists() and is_bare(stray.parent) and stray.parent != rescue_folder().resolve()


def is_link_broken(target: Path) -> bool:
    return not target.is_file() and is_bare(target)


def backed_up_sessions(study: Study, name: str) -> list[Path]:
    """For someone with no session left: those under their id in a backup that is surely this study's."""
    if not study.backup_folder:
        return []
    starts, labels = starts_in(study.folder), {drive.id for drive in read_backup_list(study.folder).drives}
    return [
        session
        for copy in copies_in(study.backup_folder.resolve(), study.folder)
        if not starts or starts & starts_in(copy) or label_of(copy) in labels - {""}
        for session in sessions_in(copy / DATA / name)
        if id_key(id_of(session)) == id_key(name)
    ]
