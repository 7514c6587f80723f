"""Telling whether a file is still the one that was written."""

from pathlib import Path

from isal import isal_zlib

_BLOCK_BYTES = 2**20


def checksum(path: Path) -> str:
    """``SIZE:CRC``. It guards against accidents only, and a CRC keeps up with the disk where SHA does not."""
    size, crc = 0, 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            size, crc = size + len(block), isal_zlib.crc32(block, crc)
    return f"{size}:{crc:08x}"


def matching(path: Path, checksums: list[str]) -> str | None:
    """The one that fits the file. A file of another size is not read, since it may be a long video."""
    try:
        size = f"{path.stat().st_size}:"
        if path.is_file() and any(known.startswith(size) for known in checksums):
            return found if (found := checksum(path)) in checksums else None
    except OSError:
        pass
    return None
