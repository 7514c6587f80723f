"""Telling one video file from another, without making anyone wait for gigabytes to be read."""

import hashlib
from contextlib import suppress
from pathlib import Path

from engagekit.core.event_kinds import StimulusFile
from engagekit.core.folder import cache_folder
from engagekit.core.progress import Progress, no_progress

_SAMPLED_BLOCKS = 32
_BLOCK_BYTES = 2**15
_AT_ONCE_BYTES = 4 * 2**20
_SHA256_DIGITS = 64


def identify(path: Path) -> StimulusFile:
    """Quick for any size. ``sha256`` is there if the file is small or has been read whole before."""
    size = path.stat().st_size
    sampled = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for block in range(_SAMPLED_BLOCKS):
            file.seek(max(size - _BLOCK_BYTES, 0) * block // (_SAMPLED_BLOCKS - 1))
            sampled.update(file.read(_BLOCK_BYTES))
    if size <= _AT_ONCE_BYTES:
        return StimulusFile(size, sampled.hexdigest(), _sha256(path, no_progress))
    remembered = ""
    with suppress(OSError):
        remembered = _memo_path(path, sampled.hexdigest()).read_text(encoding="ascii", errors="ignore")
    return StimulusFile(size, sampled.hexdigest(), remembered if len(remembered) == _SHA256_DIGITS else None)


def identify_whole(path: Path, progress: Progress = no_progress) -> StimulusFile:
    """Reads the whole file, unless that was done since its size or date last changed."""
    if (known := identify(path)).sha256:
        return known
    memo = _memo_path(path, known.sampled_sha256)
    sha256 = _sha256(path, progress)
    with suppress(OSError):  # without a cache it is only slower
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(sha256, encoding="ascii")
    return StimulusFile(known.size_bytes, known.sampled_sha256, sha256)


def _sha256(path: Path, progress: Progress) -> str:
    digest, size = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as file:
        while block := file.read(_AT_ONCE_BYTES):
            digest.update(block)
            progress(file.tell(), size, f"Reading {path.name}")
    return digest.hexdigest()


def _memo_path(path: Path, sampled_sha256: str) -> Path:
    key = repr((str(path.resolve()), path.stat().st_mtime_ns, sampled_sha256))
    return cache_folder("stimuli") / hashlib.sha256(key.encode()).hexdigest()
