"""Where sentences end, according to an SRT or VTT file."""

import glob
import re
from pathlib import Path

import pysubs2

from engagekit.core.errors import InputError

MAX_BYTES = 10 * 2**20
_ENDS = re.compile(
    r"""(?<!\.)[.?!\u3002\uff1f\uff01\u061f\u0964][\s"')\]\u00bb\u2019\u201c\u201d\u300d\ufffd]*$"""
)
_TITLE = re.compile(r"\b(?:Dr|Prof|Mrs?|Ms|St|Fig|Eq|vs|e\.g|i\.e)\.$")


def subtitles_beside(video: Path) -> Path | None:
    """``lecture.srt`` or ``lecture.en.vtt`` for ``lecture.mp4``."""
    beside = video.parent.glob(f"{glob.escape(video.stem)}.*")
    named = re.compile(r"(\.[a-z]{2,3}(-\w+)?)?\.(srt|vtt)", re.IGNORECASE)
    found = [path for path in beside if named.fullmatch(path.name.removeprefix(video.stem))]
    return min(found, key=lambda path: (len(path.name), path.name), default=None)


def sentence_ends(path: Path) -> list[float]:
    """A moment just after each caption that ends a sentence."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES >> 20} MB, the limit for subtitles. Is it the right file?"
        )
    try:
        # Only the punctuation matters, so letters in another encoding may be lost.
        captions = list(pysubs2.load(str(path), encoding="utf-8-sig", errors="replace"))
    except (pysubs2.Pysubs2Error, ValueError):
        captions = []
    if not captions:
        raise InputError(f"{path} has no captions that can be read. Save it as SRT or VTT, in UTF-8.")
    captions = sorted(caption for caption in captions if caption.plaintext.strip())
    ends = []
    for caption, following in zip(captions, [*captions[1:], None], strict=False):
        text = caption.plaintext.strip()
        if _ENDS.search(text) and not _TITLE.search(text):
            gap_ms = max(following.start - caption.end, 0) if following else 600
            ends.append((caption.end + min(gap_ms / 2, 300)) / 1000)
    return ends
