"""Telling a full disk from other failures, whichever library met it."""

import errno
import io
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from engagekit.core.errors import EngagekitError, OutputError

_OVER_QUOTA = "disk quota exceeded"
_NO_ROOM = re.compile(
    rf"no space left on device|{_OVER_QUOTA}|not enough space on the disk|\d+ requested and \d+ written",
    re.IGNORECASE,
)
_AS_GOOD_AS_FULL_BYTES = 2**16


class DiskFullError(OutputError):
    """The disk, or the user's share of it, has no room for a file."""

    strerror = os.strerror(errno.ENOSPC)


class NoRoomError(OSError):
    """Raised by a writer that knows how much it needs. The output around it names the path."""

    def __init__(self, needed_bytes: int, number: int = errno.ENOSPC) -> None:
        super().__init__(number, os.strerror(number))
        self.needed_bytes = needed_bytes

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return NoRoomError, (self.needed_bytes, self.errno)


class FailsOnClosing(io.FileIO):
    """A new file for HDF5, which answers a failed write with tracebacks and a crash at exit.

    Once the disk is full, writes are dropped, and closing raises the error with the size that was needed.
    """

    def __init__(self, path: Path) -> None:
        self._errno, self._size = 0, 0
        super().__init__(path, "x+")

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        count, end = len(rest), self.tell() + len(rest)
        self._size = max(self._size, end)
        try:
            while rest and not self._errno:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._errno = error.errno or errno.EIO
        if self._errno:
            self.seek(end)
        return count

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._errno = error.errno or errno.EIO
            return size or 0

    def close(self) -> None:
        super().close()
        number, self._errno = self._errno, 0
        if number in (errno.ENOSPC, errno.EDQUOT):
            raise NoRoomError(self._size, number)
        if number:
            raise OSError(number, os.strerror(number), self.name)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def says_full(error: BaseException) -> bool:
    """Arrow and NumPy give the reason only as text, and other libraries wrap it in an error of their own."""
    return any(
        isinstance(cause, DiskFullError)
        or getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or _NO_ROOM.search(str(cause))
        for cause in _causes(error)
    )


def is_full(error: Exception, folder: Path) -> bool:
    """Whether writing in ``folder`` failed for want of room, even if the error gives no reason."""
    gives_a_reason = isinstance(error, EngagekitError) or getattr(error, "errno", None)
    return says_full(error) or (not gives_a_reason and _free_bytes(folder) < _AS_GOOD_AS_FULL_BYTES)


def _free_bytes(path: Path) -> int:
    return shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free


def size_bytes(path: Path) -> int:
    """Of a file, or of all in a folder."""
    total = 0
    for file in (path, *path.rglob("*")):
        with suppress(OSError):
            total += file.stat().st_size if file.is_file() else 0
    return total


def disk_full(target: Path, error: Exception, written_bytes: int, expected_bytes: int) -> DiskFullError:
    """Call this after clearing up, so that the free space is what the user will see."""
    free = _free_bytes(target.absolute())
    by_quota = any(_OVER_QUOTA in str(cause).lower() for cause in _causes(error))
    too_little = written_bytes if by_quota else max(written_bytes, free)
    least = max([0, *(c.needed_bytes for c in _causes(error) if isinstance(c, NoRoomError))])
    known = max(expected_bytes, least)
    if known > too_little:
        needs = f"{'at least' if least > expected_bytes else 'about'} {_size_text(known)}"
    else:
        needs = f"more than {_size_text(too_little)}"
    room = "which is over your quota" if by_quota else f"and {_size_text(free)} is free"
    sizes = f"It needs {needs}, {room}" if known or too_little else "No space at all is free"
    return DiskFullError(
        f"The disk is full, so {target} was not written. {sizes}. Free some space, or write to another disk."
    )


def _size_text(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{max(size / 1e3, size > 0):.0f} kB"
