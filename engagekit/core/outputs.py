"""Writing to disk: whole or not at all, and never over a recording. Outputs go through ``register``."""

import os
import re
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any

from engagekit.core.errors import OutputError
from engagekit.core.folder import AREAS, EDUGAGE_LOG, JOURNAL, STUDY_FILE
from engagekit.core.space import disk_full, says_full, size_bytes

SCRATCH_PREFIX = ".engagekit-"
_IRREPLACEABLE = (".xdf", ".xdfz", ".xdf.gz", ".packets.txt", JOURNAL, STUDY_FILE, AREAS)
_WAITS_FOR_READERS_S = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()
"""Windows cannot replace a file while it is open, as it is for a moment in a virus scanner or in a thread."""


def _is_recording(path: Path) -> bool:
    """A file of ours that cannot be made again, or any file of an EduGage session that we did not export."""
    if session := re.match(r"\d+_\d+_", path.name):
        log, export_note = (
            path.with_name(session[0] + name) for name in ("engagement_log.csv", "engagekit.json")
        )
        if (log.exists() or EDUGAGE_LOG.fullmatch(path.name)) and not export_note.exists():
            return True
    return path.name.lower().endswith(_IRREPLACEABLE)


def check_output(target: Path, *, force: bool = False) -> None:
    """Refuse a target that exists unless ``force``, and one that is or holds a recording always."""
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if any(map(_is_recording, chain([target], target.rglob("*")))):
        raise OutputError(f"{target} is or holds a recording, which is never replaced. Choose another name.")
    if not force:
        raise already_exists(target)


def already_exists(target: Path) -> OutputError:
    return OutputError(f"{target} already exists. Choose another name, or replace it with --force.")


@contextmanager
def rewritten(path: Path) -> Iterator[Path]:
    """For a study's own files: give a path to write at, which replaces ``path`` once it is on disk."""
    unfinished = path.with_name(f".new-{path.name}")
    try:
        yield unfinished
        with unfinished.open("r+b") as file:
            sync_to_disk(file)
        replace_file(unfinished, path)
    except OSError as error:
        if not says_full(error):
            raise
        written_bytes = size_bytes(unfinished)
        unfinished.unlink(missing_ok=True)
        raise disk_full(path, error, written_bytes, size_bytes(path)) from error
    finally:
        unfinished.unlink(missing_ok=True)
    sync_folder(path.parent)


def replace_file(source: Path, target: Path) -> None:
    """Or a folder, onto a name that is free."""
    _patiently(lambda: source.replace(target), f"{target} cannot be replaced")


def remove_file(path: Path) -> None:
    def remove() -> None:
        if sys.platform == "win32" and path.is_file() and not path.is_symlink():
            path.chmod(stat.S_IWRITE)  # labs mark raw data read-only, and Windows will not delete that
        path.unlink(missing_ok=True)

    _patiently(remove, f"{path} cannot be erased")


def _patiently(change: Callable[[], object], failure: str) -> None:
    for wait_s in _WAITS_FOR_READERS_S:
        with suppress(PermissionError):
            change()
            return
        time.sleep(wait_s)
    try:
        change()
    except PermissionError as error:
        raise OutputError(
            f"{failure}. If another program has it open, close it; or check its permissions. Then try again."
        ) from error


def sync_to_disk(file: IO[Any]) -> None:
    """Make what was written survive a power cut."""
    file.flush()
    if sys.platform == "darwin":
        import fcntl

        try:  # fsync on macOS stops at the drive's cache
            fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)
        except OSError:  # network and FAT volumes refuse it
            os.fsync(file.fileno())
    else:
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power cut. Windows has no such call, and needs none."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError:  # some network file systems cannot sync a folder
            pass
        finally:
            os.close(descriptor)
