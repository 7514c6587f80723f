"""Checksums of a session's files, and a verified copy of them in a second folder."""

import hashlib
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import OutputError
from engagekit.core.folder import JOURNAL, session_folders
from engagekit.core.journal import read_journal
from engagekit.core.outputs import rewritten, sync_to_disk
from engagekit.core.renames import RENAMES
from engagekit.core.scratch import explain_long_path
from engagekit.core.space import disk_full, says_full, size_bytes
from engagekit.probes.data.drives import backup_of
from engagekit.probes.data.sessions import is_in_place, starts_of
from engagekit.probes.session.store import CHECKSUMS

_BLOCK = 2**20


def files_of(session: Path) -> dict[str, Path]:
    """What a backup of the session holds, by name."""
    files = (path for path in sorted(session.glob("[!.]*")) if path.is_file())
    return {path.name: path for path in files if path.name != CHECKSUMS}


def checksums_of(files: Mapping[str, Path]) -> dict[str, str]:
    return {name: _digest(path) for name, path in files.items()}


def read_checksums(folder: Path) -> dict[str, str]:
    if not (folder / CHECKSUMS).is_file():
        return {}
    lines = (folder / CHECKSUMS).read_text(encoding="utf-8", errors="replace").splitlines()
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines) if name}


def write_checksums(folder: Path, checksums: Mapping[str, str]) -> None:
    """In the format that ``sha256sum --check`` reads."""
    with rewritten(folder / CHECKSUMS) as unfinished:
        unfinished.write_bytes("".join(f"{digest}  {name}\n" for name, digest in checksums.items()).encode())


def copy_session(files: Mapping[str, Path], target: Path) -> dict[str, str]:
    """Gives the checksums. An earlier copy is replaced only by a continuation of itself."""
    for name, path in files.items():
        if (target / name).exists() and not continues(path, target / name):
            raise OutputError(
                f"{target / name} holds something other than this session's {name}, and was left alone. "
                "Has another study or computer used this participant ID? Move that folder aside."
            )
    try:
        target.mkdir(parents=True, exist_ok=True)
        checksums = {name: copy_file(path, target / name) for name, path in files.items()}
        write_checksums(target, checksums)
    except OSError as error:
        explain_long_path(error, target)
        if not says_full(error):
            raise
        raise disk_full(target, error, 0, sum(map(size_bytes, files.values()))) from error
    return checksums


def copy_file(path: Path, target: Path) -> str:
    """The copy is read back before it takes its name. Gives its checksum."""
    digest = _digest(path)
    with rewritten(target) as unfinished:
        with path.open("rb") as source, unfinished.open("wb") as copy:
            shutil.copyfileobj(source, copy, _BLOCK)
            sync_to_disk(copy)  # before reading it back
        if _digest(unfinished) != digest:
            raise OutputError(
                f"The copy of {target.name} in {target.parent} reads back wrong. Try another drive."
            )
    return digest


def continues(longer: Path, start: Path) -> bool:
    """Whether ``longer`` holds all that ``start`` does."""
    if start.name.endswith(JOURNAL) and (entries := read_journal(start)):
        return read_journal(longer)[: len(entries)] == entries  # a full disk may have torn a line in one
    with longer.open("rb") as first, start.open("rb") as second:
        return all(first.read(len(block)) == block for block in iter(lambda: second.read(_BLOCK), b""))


def checksum_corrections(session: Path) -> None:
    """Keep a session's checksums true after its id was corrected. The other files' are not computed again."""
    if checksums := read_checksums(session):
        write_checksums(session, checksums | {RENAMES: _digest(session / RENAMES)})


def follow_corrections(study: Path, copies: Iterable[Path]) -> None:
    """Move the backups of renamed sessions to their present ids. It can be repeated after a crash."""
    renamed = (each for each in session_folders(study) if (each / RENAMES).exists() and is_in_place(each))
    homes = {start: session for session in renamed for start in starts_of(session)}
    for copy in copies:
        waiting = {}
        for backup in session_folders(copy):
            if not (home := next((homes[start] for start in starts_of(backup) if start in homes), None)):
                continue
            copy_file(home / RENAMES, backup / RENAMES)
            checksum_corrections(backup)
            if backup != (target := backup_of(copy, home)) and not _is_spare(backup, target):
                # In two steps, because the place may be held by another who is about to leave it.
                target.parent.mkdir(exist_ok=True)
                waiting[backup.rename(target.with_name(f"{target.name} (renaming)"))] = target
                with suppress(OSError):  # it stays unless it is empty
                    backup.parent.rmdir()
        for backup, target in waiting.items():
            if target.exists():
                raise OutputError(f"{target} holds another session than {backup}. Move that folder aside.")
            backup.rename(target)


def _is_spare(backup: Path, target: Path) -> bool:
    """Whether it is a second copy, of a session that is in its right place already."""
    return not set(starts_of(backup)).isdisjoint(starts_of(target)) and not backup.samefile(target)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
