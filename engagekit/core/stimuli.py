"""Telling one stimulus from another, without making anyone wait for gigabytes to be read."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from engagekit.core.asked import StimulusFile
from engagekit.core.folder import cache_folder
from engagekit.core.pages import SourcePage, read_pages
from engagekit.core.progress import Progress, no_progress
from engagekit.core.sections import Stimulus
from engagekit.core.study_data import path_in

_SAMPLED_BLOCKS = 32
_BLOCK_BYTES = 2**15
_AT_ONCE_BYTES = 4 * 2**20
_SHA256_DIGITS = 64
_PICTURE_LINK = re.compile(r"!\[[^\]]*\]\(\s*(?:<([^>]+)>|([^)\s]+))")


def identify_stimulus(stimulus: Stimulus, folder: Path) -> StimulusFile:
    """Any kind, in the study at ``folder``. Raises ``OSError`` or ``InputError`` if it cannot be read."""
    if stimulus.file:
        return identify(path_in(folder, stimulus.file))
    if stimulus.pages:
        return identify_pages(path_in(folder, stimulus.pages))
    digest = digest_of(stimulus.text.split(), stimulus.duration_s, stimulus.external)
    return StimulusFile(
        0, digest, digest, None, stimulus.text, stimulus.duration_s or None, stimulus.external
    )


def identify_pages(path: Path) -> StimulusFile:
    """By what each page shows. White space in Markdown and the names of a folder's files do not count."""
    pages = read_pages(path)
    if pages[0].kind == "pdf":
        digest = digest_of(identify_whole(path).sha256)
    else:
        digest = digest_of([(page.text.split(), list(_pictures_on(page))) for page in pages])
    size = sum(file.stat().st_size for file in {page.path for page in pages})
    return StimulusFile(size, digest, digest, len(pages))


def _pictures_on(page: SourcePage) -> Iterator[str]:
    if page.kind == "picture":
        yield _sampled_sha256(page.path)
    for link in _PICTURE_LINK.finditer(page.text):
        if (path := page.path.parent / unquote(link[1] or link[2])).is_file():
            yield _sampled_sha256(path)


def digest_of(*content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def identify(path: Path) -> StimulusFile:
    """Quick for any size. ``sha256`` is there if the file is small or has been read whole before."""
    size, sampled = path.stat().st_size, _sampled_sha256(path)
    if size <= _AT_ONCE_BYTES:
        return StimulusFile(size, sampled, _sha256(path, no_progress))
    remembered = ""
    with suppress(OSError):
        remembered = _memo_path(path, sampled).read_text(encoding="ascii", errors="ignore")
    return StimulusFile(size, sampled, remembered if len(remembered) == _SHA256_DIGITS else None)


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


def _sampled_sha256(path: Path) -> str:
    size = path.stat().st_size
    sampled = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for block in range(_SAMPLED_BLOCKS):
            file.seek(max(size - _BLOCK_BYTES, 0) * block // (_SAMPLED_BLOCKS - 1))
            sampled.update(file.read(_BLOCK_BYTES))
    return sampled.hexdigest()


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
