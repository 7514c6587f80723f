"""What is said and where sentences end, according to an SRT or VTT file."""

import glob
import html
import re
from pathlib import Path

import pysubs2

from engagekit.core.errors import InputError
from engagekit.core.punctuation import ends_sentence, split_words
from engagekit.probes.plan.transcript import Word

MAX_BYTES = 10 * 2**20


def subtitles_beside(video: Path) -> Path | None:
    """``lecture.srt`` or ``lecture.en.vtt`` for ``lecture.mp4``."""
    beside = video.parent.glob(f"{glob.escape(video.stem)}.*")
    named = re.compile(r"(\.[a-z]{2,3}(-\w+)?)?\.(srt|vtt)", re.IGNORECASE)
    found = [path for path in beside if named.fullmatch(path.name.removeprefix(video.stem))]
    return min(found, key=lambda path: (len(path.name), path.name), default=None)


def sentence_ends(path: Path) -> list[float]:
    """A moment just after each caption that ends a sentence."""
    ends = []
    for caption, following in _captions(path):
        if ends_sentence(caption.plaintext.strip()):
            gap_ms = max(following.start - caption.end, 0) if following else 600
            ends.append((caption.end + min(gap_ms / 2, 300)) / 1000)
    return ends


def caption_words(path: Path) -> list[Word]:
    """In order. Subtitles do not time single words, so each caption's are spread over it by their length."""
    words, shown = [], ""
    for caption, following in _captions(path):
        lines = caption.plaintext.strip().splitlines()
        # Captions that roll upwards begin with the line that the one before ended with.
        new, shown = lines[1:] if lines[0] == shown else lines, lines[-1]
        pieces = split_words(html.unescape(" ".join(new)))
        end_ms = min(caption.end, following.start) if following else caption.end
        letter_ms, letters = max(end_ms - caption.start, 0) / max(sum(map(len, pieces)), 1), 0
        for piece in pieces:
            words.append(Word(piece, (caption.start + letter_ms * (letters + len(piece) / 2)) / 1000))
            letters += len(piece)
    return words


def _only_cues(vtt: str) -> str:
    """Without cues' names and comments, which pysubs2 would add to the text of the caption before."""
    return "\n\n".join(["WEBVTT", *re.findall(r"^.*-->.*(?:\n.+)*", vtt, re.MULTILINE)]) + "\n"


def _captions(path: Path) -> list[tuple[pysubs2.SSAEvent, pysubs2.SSAEvent | None]]:
    """Each with the one that follows it."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES >> 20} MB, the limit for subtitles. Is it the right file?"
        )
    try:
        # The punctuation matters most, so letters in another encoding may be lost.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        captions = list(pysubs2.SSAFile.from_string(_only_cues(text) if text.startswith("WEBVTT") else text))
    except (pysubs2.Pysubs2Error, ValueError):
        captions = []
    if not captions:
        raise InputError(f"{path} has no captions that can be read. Save it as SRT or VTT, in UTF-8.")
    captions = sorted(caption for caption in captions if caption.plaintext.strip())
    return list(zip(captions, [*captions[1:], None], strict=False))
