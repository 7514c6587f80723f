"""Checksums of a session's files, and a verified copy of them in a second folder."""

import hashlib
import shutil
from pathlib import Path

from engagekit.core.errors import OutputError
from engagekit.core.folder import DATA
from engagekit.core.outputs import sync_folder, sync_to_disk
from engagekit.probes.session.store import CHECKSUMS

_BLOCK = 2**20


def backup_folder(study_folder: Path, backup: Path, participant: str) -> Path:
    return backup.resolve() / study_folder.resolve().name / DATA / participant


def checksums_of(session: Path) -> dict[str, str]:
    files = (path for path in sorted(session.iterdir()) if path.is_file() and not path.name.startswith("."))
    return {path.name: _digest(path) for path in files if path.name != CHECKSUMS}


def write_checksums(folder: Path, checksums: dict[str, str]) -> None:
    """In the format that ``sha256sum --check`` reads."""
    partial = folder / f".{CHECKSUMS}.partial"
    with partial.open("wb") as file:
        file.write("".join(f"{digest}  {name}\n" for name, digest in checksums.items()).encode())
        sync_to_disk(file)
    partial.replace(folder / CHECKSUMS)


def copy_session(session: Path, target: Path, checksums: dict[str, str]) -> None:
    """Copy each file and read it back. An earlier copy is replaced only by a continuation of itself."""
    for name in checksums:
        if (target / name).exists() and not _continues(session / name, target / name):
            raise OutputError(
                f"{target / name} holds something other than this session's {name}, and was left alone. "
                "Has another study or computer used this participant ID? Move that folder aside."
            )
    target.mkdir(parents=True, exist_ok=True)
    for name, digest in checksums.items():
        partial = target / f".{name}.partial"
        try:
            with (session / name).open("rb") as source, partial.open("wb") as copy:
                shutil.copyfileobj(source, copy, _BLOCK)
                sync_to_disk(copy)
            if _digest(partial) != digest:
                raise OutputError(f"The copy of {name} in {target} reads back wrong. Try another drive.")
            partial.replace(target / name)
        finally:
            partial.unlink(missing_ok=True)
    write_checksums(target, checksums)
    sync_folder(target)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _continues(longer: Path, start: Path) -> bool:
    with longer.open("rb") as first, start.open("rb") as second:
        return all(first.read(len(block)) == block for block in iter(lambda: second.read(_BLOCK), b""))
