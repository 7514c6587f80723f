"""Cutting a clip for Whisper, and keeping only what can be trusted of its answer. No I/O.

Whisper closes any clip with a full stop, so a clip runs on past the times that it is to judge, and its
last seconds are dropped. It invents words for silence and sometimes skips speech, so its words are checked
against the pauses. And its times are loose, so a sentence's end is put in the pause between its two words.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engagekit.analysis.speech.heard import HeardWord
from engagekit.core.punctuation import ends_sentence, is_abbreviation
from engagekit.core.streams import Floats
from engagekit.probes.plan.audio import STEP_S
from engagekit.probes.plan.choose import LIKELY
from engagekit.probes.plan.transcript import LEAD_S, Passage, Word, sounding_s

_TAIL_S = 3.0  # of a clip, in which a full stop may be due to the cut
_LOOK_BACK_S = 3.0  # for a pause to start in
_BETWEEN_WORDS_S = 2.0  # of sound from one word's middle to the next; more means that words were skipped
_HALF_A_WORD_S = 0.8
_FEWEST_WORDS_PER_S = 0.25  # of sound; a speaker says ten times as many


def clip_start_s(time_s: float, pauses_s: Floats) -> float:
    """Late in a pause if there is one, since half a word can throw Whisper off the whole clip."""
    latest_s = time_s - LEAD_S
    starts_s = pauses_s[:, 1] - 0.2
    starts_s = starts_s[(latest_s - _LOOK_BACK_S <= starts_s) & (starts_s <= latest_s)]
    return max(float(np.floor(100 * (starts_s[-1] if len(starts_s) else latest_s))) / 100, 0.0)


def passage_of(
    heard: Sequence[HeardWord], start_s: float, end_s: float, pauses_s: Floats, change: Floats
) -> Passage:
    """From what was heard in a clip. ``change`` is the whole lecture's, as in ``Sound``."""
    trusted_s = end_s if end_s >= len(change) * STEP_S else end_s - _TAIL_S
    timed = [word._replace(middle_s=round(start_s + word.middle_s, 2)) for word in heard]
    words = [word for word in timed if sounding_s(word.middle_s - 1, word.middle_s + 1, pauses_s) > 0.01]
    ends = []
    for word, following in zip(words, [*words[1:], None], strict=False):
        next_s = following.middle_s if following else end_s
        if sounding_s(word.middle_s, next_s, pauses_s) > (_BETWEEN_WORDS_S if following else _HALF_A_WORD_S):
            continue
        chance = _chance(word, following)
        if (time_s := _in_pause(word.middle_s, next_s, pauses_s)) is None:
            if chance < LIKELY or following is None:
                continue
            time_s = _quietest_s(word.middle_s, next_s, change)
        if (start_s == 0 or start_s + LEAD_S / 2 <= time_s) and time_s <= trusted_s:
            ends.append((round(time_s, 2), round(chance, 2)))
    kept = tuple(Word(word.text, word.middle_s) for word in words if word.middle_s <= trusted_s)
    return Passage(start_s, trusted_s, kept, tuple(ends))


def believable(heard: Sequence[HeardWord], sound_s: float) -> bool:
    """A few words for a long stretch of sound are what Whisper makes of music."""
    return len(heard) >= _FEWEST_WORDS_PER_S * sound_s


def unwritten_s(passage: Passage, pauses_s: Floats) -> float:
    """The longest run of sound for which it has no word."""
    times_s = [passage.start_s, *(word.middle_s for word in passage.words), passage.end_s]
    return max(sounding_s(start_s, end_s, pauses_s) for start_s, end_s in pairwise(times_s))


def _chance(word: HeardWord, following: HeardWord | None) -> float:
    written = ends_sentence(word.text)
    if is_abbreviation(word.text) or (written and following and following.text.strip()[:1].islower()):
        return 0.0
    # In some scripts the mark takes several tokens, and so has no chance of its own.
    return 0.8 if written and word.full_stop < 0.1 else word.full_stop


def _in_pause(after_s: float, before_s: float, pauses_s: Floats) -> float | None:
    """Early in the longest pause that lies mostly between two times."""
    inside_s = np.diff(pauses_s.clip(after_s, before_s))[:, 0]
    inside_s[inside_s <= np.minimum(np.diff(pauses_s)[:, 0] / 2, 1)] = 0
    if not inside_s.any():
        return None
    start_s, end_s = pauses_s[inside_s.argmax()]
    return float(start_s + min((end_s - start_s) / 2, 0.4))


def _quietest_s(after_s: float, before_s: float, change: Floats) -> float:
    first = min(round(after_s / STEP_S), len(change) - 1)
    between = np.pad(change[first : max(round(before_s / STEP_S), first + 1)], 4, "edge")
    return float(first + np.convolve(between, np.ones(9), "valid").argmin()) * STEP_S
