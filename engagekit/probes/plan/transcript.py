"""What was said in the transcribed stretches of a lecture, and the sentence before a time. No I/O."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from engagekit.analysis.speech.heard import CLIP_S
from engagekit.core.punctuation import ends_sentence
from engagekit.core.streams import Floats

LEAD_S = 6.0
"""Of speech before a time, without which Whisper cannot tell whether a sentence ends there."""
_LONGEST_WORD_S = 3.0  # more sound than this after a word is something that was not written down
_MOST_WORDS = 60
_START, _MIDDLE = attrgetter("start_s"), attrgetter("middle_s")


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    """With the space before it and the punctuation after it."""
    middle_s: float


@dataclass(frozen=True, slots=True)
class Passage:
    """The part of one clip that can be trusted. It may have no words."""

    start_s: float
    end_s: float
    words: tuple[Word, ...]
    ends: tuple[tuple[float, float], ...]
    """Times between words, each with the chance that a sentence ends there."""

    def knows(self, time_s: float) -> bool:
        return (self.start_s == 0 or self.start_s + LEAD_S <= time_s + 1e-6) and time_s <= self.end_s


@dataclass(frozen=True, slots=True)
class Transcript:
    model: str = ""
    language: str | None = None
    passages: tuple[Passage, ...] = ()
    """In order of their starts. They overlap."""

    def knows(self, time_s: float) -> bool:
        return any(passage.knows(time_s) for passage in self._around(time_s))

    def ends(self) -> Floats:
        """(n, 2), in order: times and chances. Where two clips heard one pause, the mean counts."""
        chances = defaultdict(list)
        for passage in self.passages:
            for time_s, chance in passage.ends:
                chances[time_s].append(chance)
        return np.array([(time_s, np.mean(chances[time_s])) for time_s in sorted(chances)]).reshape(-1, 2)

    def sentence_before(self, time_s: float, pauses_s: Floats) -> str:
        """Empty where nothing was transcribed."""
        if not (around := self._around(time_s := last_sound_s(time_s, pauses_s))):
            return ""
        start_s, words = around[0].start_s, around[0].words
        if earlier := [passage for passage in self._around(start_s) if passage.start_s < start_s]:
            words = (*(word for word in earlier[0].words if word.middle_s < start_s), *words)
            start_s = earlier[0].start_s
        return last_sentence(words, time_s, pauses_s, from_the_start=start_s == 0)

    def _around(self, time_s: float) -> list[Passage]:
        first = bisect_left(self.passages, time_s - CLIP_S, key=_START)
        last = bisect_right(self.passages, time_s, key=_START)
        return [passage for passage in self.passages[first:last] if time_s <= passage.end_s]


def last_sound_s(time_s: float, pauses_s: Floats) -> float:
    """The time itself, or if it lies deep in a pause, a moment after that began."""
    before = int(np.searchsorted(pauses_s[:, 0], time_s, "right")) - 1
    if before >= 0 and time_s <= pauses_s[before, 1]:
        return min(time_s, float(pauses_s[before, 0]) + 0.5)
    return time_s


def sounding_s(start_s: float, end_s: float, pauses_s: Floats) -> float:
    """How much of a stretch is not pause."""
    return end_s - start_s - float(np.diff(pauses_s.clip(start_s, end_s)).sum())


def last_sentence(words: Sequence[Word], time_s: float, pauses_s: Floats, from_the_start: bool = True) -> str:
    """As far as it has got by this time, with "…" for what is missing at either end."""
    last = bisect_right(words, time_s, key=_MIDDLE) - 1
    if last < 0 or sounding_s(words[last].middle_s, time_s, pauses_s) > _LONGEST_WORD_S:
        return ""
    first, whole = last, from_the_start
    while first > 0:
        before = words[first - 1]
        if ends_sentence(before.text) and not words[first].text.strip()[:1].islower():
            whole = True
            break
        if last - first >= _MOST_WORDS or words[first].middle_s - before.middle_s > 2 * _LONGEST_WORD_S:
            whole = False
            break
        first -= 1
    text = "".join(word.text for word in words[first : last + 1]).strip()
    return ("" if whole else "… ") + text + ("" if ends_sentence(text) else " …")
