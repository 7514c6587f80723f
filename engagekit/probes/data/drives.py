"""Whether a study's backup is really there.

An unplugged drive leaves no folder, or an empty one, and another drive may take its place. So a backup gets
a random id, and the study keeps a list of the backups that it has used and of the sessions in each.
"""

import os
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from engagekit.core.errors import EngagekitError, OutputError
from engagekit.core.folder import DATA, STUDY_AS_RUN, session_folders
from engagekit.probes.data.fingerprints import Start
from engagekit.probes.data.sessions import starts_in
from engagekit.probes.data.stored import Versioned, load, store
from engagekit.probes.session.store import CHECKSUMS, read_kept
from engagekit.probes.study.file import examine
from engagekit.probes.study.model import Study

BACKUPS = ".backups.json"
_LABEL = ".backup-id.json"


class Drive(msgspec.Struct, frozen=True):
    """A backup folder, on whichever drive was there at the time."""

    folder: str
    id: str = ""
    """Empty if it may be any drive with a backup of the study."""
    began: tuple[str, ...] = ()
    """The wall times at which the sessions in it began."""


class BackupList(Versioned, frozen=True):
    home: str = ""
    """Where the study lay when it made them. By this a copy of the study knows its original."""
    drives: tuple[Drive, ...] = ()


class DriveLabel(Versioned, frozen=True):
    id: str = ""


def read_backup_list(study: Path) -> BackupList:
    return load(study / BACKUPS, BackupList) if (study / BACKUPS).is_file() else BackupList()


def label_of(copy: Path) -> str:
    return load(copy / _LABEL, DriveLabel).id if (copy / _LABEL).is_file() else ""


def copies_in(backup: Path, study: Path, erased: Collection[Start] = ()) -> list[Path]:
    """The study's folders in a backup. It has several if it was renamed, and other studies have theirs."""
    if is_bare(backup):
        return []
    ids = {drive.id for drive in read_backup_list(study).drives if drive.id}
    starts = starts_in(study) | set(erased)
    copies = []
    for copy in sorted(backup.glob("*")):
        with suppress(PermissionError):  # such as a drive's System Volume Information
            if copy.is_dir() and (
                copy.name == study.name or label_of(copy) in ids or starts & starts_in(copy)
            ):
                copies.append(copy)
    return [copy for copy in copies if copy.resolve() != study.resolve()]


def is_bare(folder: Path) -> bool:
    """Missing, closed to us, or as empty as a mount point."""
    try:
        return all(path.name.startswith(".") for path in folder.iterdir())
    except OSError:
        return True


def why_no_backup(study: Study) -> str:
    """Empty if the study names no backup, or if one can be made now. Nothing is written."""
    if study.backup_folder is None:
        return ""
    backup = _resolved(study.backup_folder)
    copy = backup / study.folder.name
    if copy == study.folder.resolve():
        return f"A copy in {backup} would land on the study itself. Choose another backup folder."
    try:
        if not backup.is_dir():
            on_a_drive = os.path.ismount(backup.parent) or not is_bare(backup.parent)
            if on_a_drive and not backup.exists() and os.access(backup.parent, os.W_OK) and not _used(study):
                return ""
            return f"{backup} is not there. Connect its drive; or if it is new, make that folder."
        if not (copy.is_dir() or copies_in(backup, study.folder)) and backup in _used(study):
            return (
                f"{backup} lacks this study's earlier backups, so its drive seems not to be connected. If it "
                f"is a new drive, make the folder {copy}."
            )
        if not os.access(copy if copy.is_dir() else backup, os.W_OK):
            return f"{backup} cannot be written to. Connect its drive, or check its permissions."
    except (EngagekitError, OSError) as error:
        return str(error)
    return ""


def open_backup(study: Study, backup: Path) -> Path:
    """The study's folder in its backup, which is made only if this is the first time."""
    if why := why_no_backup(study):
        raise OutputError(why)
    (copy := backup.resolve() / study.folder.name).mkdir(parents=True, exist_ok=True)
    if not label_of(copy):
        store(copy / _LABEL, DriveLabel(id=secrets.token_hex(8)))
    return copy


def note_backup(study: Path, copy: Path, starts: Iterable[Start]) -> None:
    listed, label = read_backup_list(study), label_of(copy)
    began = {time for drive in listed.drives if drive.id == label for time in drive.began}
    drive = Drive(str(copy.parent), label, tuple(sorted(began | {start.wall_time for start in starts})))
    home = str(study.resolve())
    if listed.home not in ("", home) and starts_in(Path(listed.home)) & starts_in(study):  # it is still there
        home = listed.home
    others = (other for other in listed.drives if other.id != label)
    store(study / BACKUPS, BackupList(home=home, drives=(*others, drive)))


def forget_sessions(study: Study, starts: Iterable[Start]) -> None:
    """Before sessions are erased, and with them perhaps the only sign that a backup was ever used."""
    listed, gone = read_backup_list(study.folder), {start.wall_time for start in starts}
    drives = [replace(d, began=tuple(time for time in d.began if time not in gone)) for d in listed.drives]
    drives += [Drive(str(folder)) for folder in sorted(_used(study) - {Path(d.folder) for d in drives})]
    if drives:
        store(study.folder / BACKUPS, replace(listed, drives=tuple(drives)))


def drives_with(study: Study, sessions: Iterable[Path], starts: Iterable[Start]) -> list[Drive]:
    """Today's backup, those that the sessions were copied to, and any that was named at the time."""
    began = {start.wall_time for start in starts}
    noted = [Drive(d.folder, d.id) for d in read_backup_list(study.folder).drives if began & set(d.began)]
    named = {folder for session in sessions for folder in _named_by(study, session)}
    if study.backup_folder:
        named.add(_resolved(study.backup_folder))
    return noted + [Drive(str(folder)) for folder in sorted(named - {Path(drive.folder) for drive in noted})]


def reach(
    study: Study, drives: Collection[Drive], erased: Collection[Start] = ()
) -> tuple[list[Path], list[Drive]]:
    """The study's folders on the drives that are connected, and the drives that are not."""
    folders = sorted({Path(drive.folder) for drive in drives})
    found = {folder: copies_in(folder, study.folder, erased) for folder in folders}
    copies = [copy for each in found.values() for copy in each]
    if study.backup_folder and (today := _resolved(study.backup_folder)) not in found:
        ids = {drive.id for drive in drives if drive.id}  # a drive may come back under another letter
        copies += [copy for copy in copies_in(today, study.folder, erased) if label_of(copy) in ids]
    labels = set(map(label_of, copies))

    def is_connected(drive: Drive) -> bool:
        folder = Path(drive.folder)
        if drive.id:
            return drive.id in labels
        return bool(found[folder]) or not (is_bare(folder) or folder in _used(study))

    return copies, [drive for drive in drives if not is_connected(drive)]


def backup_of(copy: Path, session: Path) -> Path:
    return copy / DATA / session.parent.name / session.name


def _used(study: Study) -> set[Path]:
    """A session gets its checksums only once it is backed up, which tells of backups that no list names."""
    checked = (each for each in session_folders(study.folder) if (each / CHECKSUMS).exists())
    listed = {Path(drive.folder) for drive in read_backup_list(study.folder).drives}
    return listed | {folder for session in checked for folder in _named_by(study, session)}


def _named_by(study: Study, session: Path) -> set[Path]:
    stored = [*session.glob(STUDY_AS_RUN), *session.glob("part-*.study.toml")]
    versions = (examine(read_kept(path), study.folder)[0] for path in stored)
    return {_resolved(version.backup_folder) for version in versions if version and version.backup_folder}


def _resolved(backup: Path) -> Path:
    try:
        return backup.resolve()
    except OSError:  # on Windows, an encrypted drive that is locked or a share that wants a password
        return backup.absolute()
