"""A file's bytes, a block at a time, so that reading needs little more memory than its result.

The file is not mapped: a mapped file that shrinks, or whose disk is pulled out, ends the whole process.
"""

import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from engagekit.core.errors import InputError

BLOCK_BYTES = 2**22
_SEARCHED_AT_ONCE = 2**16  # bytes, which stay in the processor's cache
MAX_DECOMPRESSED_BYTES = 4 * 2**30
MAX_COMPRESSION_RATIO = 200
GZIP_MAGIC = b"\x1f\x8b"


class FileBytes:
    """What a file held when it was opened. A recorder may go on adding to it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, os.SEEK_END)
        self._start, self._block = 0, b""

    def read(self, start: int, end: int) -> bytes:
        end = min(end, self.size)
        if self._start <= start and end <= self._start + len(self._block):
            return self._block[start - self._start : end - self._start]
        if end <= start:
            return b""
        self._file.seek(start)
        if len(data := self._file.read(end - start)) < end - start:
            raise OSError(f"{self._file.name} became shorter while it was read. Try again.")
        return data

    def block_at(self, position: int, ahead: int) -> tuple[int, bytes]:
        """Where a block starts, and its bytes. It has ``ahead`` bytes from ``position``, if the file does."""
        if position < self._start or min(position + ahead, self.size) > self._start + len(self._block):
            self._start, self._block = position, self.read(position, position + max(BLOCK_BYTES, ahead))
        return self._start, self._block

    def find(self, text: bytes) -> int | None:
        """Where ``text`` first occurs."""
        for start in range(0, self.size, _SEARCHED_AT_ONCE):
            if (at := self.read(start, start + _SEARCHED_AT_ONCE + len(text)).find(text)) >= 0:
                return start + at
        return None

    def start_of_zeros(self, end: int, floor: int) -> int:
        """Where the zeros that run up to ``end`` begin, but not before ``floor``."""
        while end > floor:
            start = max(floor, end - BLOCK_BYTES)
            if rest := self.read(start, end).rstrip(b"\0"):
                return start + len(rest)
            end = start
        return floor


@contextmanager
def opened(path: Path) -> Iterator[FileBytes]:
    """A gzipped file is unpacked into memory, as a copy on disk would escape a withdrawal."""
    with path.open("rb") as file:
        source = FileBytes(file)
        yield FileBytes(_unpacked(source, path)) if source.read(0, len(GZIP_MAGIC)) == GZIP_MAGIC else source


def _unpacked(packed: FileBytes, path: Path) -> io.BytesIO:
    """Unlike ``gzip.open``, this gives what there is of a file that was cut short."""
    limit = min(MAX_DECOMPRESSED_BYTES, max(MAX_COMPRESSION_RATIO * packed.size, 2**26))
    unpacker, result = zlib.decompressobj(wbits=31), io.BytesIO()
    for start in range(0, packed.size, BLOCK_BYTES):
        try:
            result.write(unpacker.decompress(packed.read(start, start + BLOCK_BYTES), limit - result.tell()))
        except zlib.error as error:
            raise InputError(f"{path} is a damaged gzip file ({error}). Use another copy of it.") from None
        if result.tell() == limit:
            raise InputError(
                f"{path} unpacks to over {limit >> 20:,} MB, the limit for its size. Unpack it first."
            )
        if unpacker.eof:
            break
    return result
