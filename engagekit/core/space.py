"""Telling a full disk from other failures, whichever library met it."""

import errno
import re
import shutil
from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import EngagekitError, OutputError

_NO_ROOM = re.compile(
    r"no space left on device|disk quota exceeded|not enough space on the disk|\d+ requested and \d+ written",
    re.IGNORECASE,
)
_AS_GOOD_AS_FULL_BYTES = 2**16


class DiskFullError(OutputError):
    """The disk, or the user's share of it, has no room for an output."""


def says_full(error: BaseException) -> bool:
    """HDF5, Arrow and NumPy give the reason only as text, and others wrap it in an error of their own."""
    cause: BaseException | None = error
    while cause:
        if getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or _NO_ROOM.search(str(cause)):
            return True
        cause = cause.__cause__ or cause.__context__
    return False


def is_full(error: Exception, folder: Path) -> bool:
    """Whether writing in ``folder`` failed for want of room, even if the error gives no reason."""
    gives_a_reason = isinstance(error, EngagekitError) or getattr(error, "errno", None)
    return says_full(error) or (not gives_a_reason and free_bytes(folder) < _AS_GOOD_AS_FULL_BYTES)


def free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free


def size_bytes(path: Path) -> int:
    """Of a file, or of all in a folder."""
    total = 0
    for file in (path, *path.rglob("*")):
        with suppress(OSError):
            total += file.stat().st_size if file.is_file() else 0
    return total


def disk_full(target: Path, written_bytes: int, expected_bytes: int) -> DiskFullError:
    """Call this after clearing up, so that the free space is what the user will see."""
    free = free_bytes(target)
    if expected_bytes > max(written_bytes, free):
        needs = f"about {_size_text(expected_bytes)}"
    else:
        needs = f"more than {_size_text(written_bytes)}"
    quota = "" if free < 2 * written_bytes + _AS_GOOD_AS_FULL_BYTES else ", though perhaps not for you"
    return DiskFullError(
        f"The disk is full, so {target} was not written. It needs {needs}, and {_size_text(free)} is "
        f"free{quota}. Free some space, or write to another disk."
    )


def _size_text(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
