"""Writing results: whole or not at all, and never over something by accident."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from engagekit.core.errors import OutputError
from engagekit.core.folder import JOURNAL, STUDY_FILE

_IRREPLACEABLE = (".xdf", ".xdfz", ".xdf.gz", ".packets.txt", JOURNAL, STUDY_FILE)
_EDUGAGE_LOG = "_engagement_log.csv"


def _is_recording(path: Path) -> bool:
    if (name := path.name.lower()).endswith(_EDUGAGE_LOG):  # unless it is our own export
        return not path.with_name(name.replace(_EDUGAGE_LOG, "_engagekit.json")).exists()
    return name.endswith(_IRREPLACEABLE)


def check_output(target: Path, *, force: bool = False) -> None:
    """Refuse a target that exists unless ``force``, and one that is or holds a recording always."""
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if any(map(_is_recording, chain([target], target.rglob("*")))):
        raise OutputError(f"{target} is or holds a recording, which is never replaced. Choose another name.")
    if not force:
        raise OutputError(f"{target} already exists. Choose another name, or replace it with --force.")


@contextmanager
def staged(target: Path, *, force: bool = False) -> Iterator[Path]:
    """Give an unused path to write a file or a folder at; it becomes ``target`` only on success."""
    check_output(target, force=force)
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".engagekit-", dir=target.parent))
    try:
        yield (written := scratch / target.name)
        check_output(target, force=force)
        if target.is_dir():
            if not written.is_dir():
                raise OutputError(f"{target} is a folder. Give the name of a file to write.")
            target.rename(scratch / f"{target.name}.replaced")
        written.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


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
