"""Choosing probe times from pauses, slide changes and sentence ends. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Floats

_END_MARGIN_S = 0.5  # a player cannot be relied on to pause on the very last frames
_LONGEST_PAUSE_S = 1.2  # a longer pause is no surer a sentence's end
# Each is worth as much as a pause of this length. A sure sentence end outweighs any hesitation.
_SENTENCE_BONUS_S, _SLIDE_BONUS_S = 1.6, 0.4
_PROBE_WORTH_S = 2.0  # likewise, for any probe at all: none is given up to place another better
_OFF_TARGET_COST_S = 0.2  # likewise, for the stop that is furthest from its target
_SENTENCE_SLACK_S, _SLIDE_SLACK_S = 0.4, 0.6  # captions and slides are never timed exactly
_HEARD_SLACK_S = 0.1
LIKELY = 0.5
"""The chance from which a place is called a sentence's end."""


@dataclass(frozen=True, slots=True)
class Hints:
    duration_s: float
    pauses_s: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """(n, 2): start and end, in order."""
    slides_s: Sequence[float] = ()
    sentence_ends_s: Sequence[float] = ()
    """According to subtitles."""
    heard_ends: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """(n, 2), in order: a time between two transcribed words, and the chance that a sentence ends there."""

    @property
    def likely_ends_s(self) -> list[float]:
        return [*self.sentence_ends_s, *self.heard_ends[self.heard_ends[:, 1] >= LIKELY, 0].tolist()]


@dataclass(frozen=True, slots=True)
class Stop:
    time_s: float
    pause_s: float
    """The length of the pause it lies in; 0 if in none."""
    sentence_end: bool
    slide_change: bool
    sentence_chance: float = 0.0
    """That a sentence ends here: 1 by subtitles, 0 to 1 by a transcript, and 0 without either."""
    sentence: str = ""
    """What is said last before it, with "…" where that is only part of a sentence. Empty if not known."""

    @property
    def merit(self) -> float:
        pause_s = min(self.pause_s, _LONGEST_PAUSE_S)
        return pause_s + _SENTENCE_BONUS_S * self.sentence_chance + _SLIDE_BONUS_S * self.slide_change

    @property
    def reason(self) -> str:
        found = [
            f"{self.pause_s:.1f} s pause" if self.pause_s else "",
            "sentence end" if self.sentence_end else "",
            "slide change" if self.slide_change else "",
        ]
        return ", ".join(filter(None, found)) or "no natural stop here"


class _Chain(NamedTuple):
    """Probes for the start of a lecture, and their total merit."""

    worth: float
    stops: tuple[Stop, ...]

    @property
    def end_s(self) -> float:
        return self.stops[-1].time_s if self.stops else 0.0


def describe(times_s: Sequence[float], hints: Hints) -> list[Stop]:
    """What speaks for stopping at each of these times."""
    times = np.asarray(times_s, dtype=float)
    pauses = np.vstack([[-1.0, -1.0], hints.pauses_s])  # so that every time has a pause that starts before it
    start, end = pauses[np.searchsorted(pauses[:, 0], times, "right") - 1].T
    length = np.where(times <= end, end - start, 0.0)
    # A hint just outside a pause belongs to it, unless the pause is long and the hint far off.
    low = np.where(length > 0, np.maximum(start, times - 1.5), times)
    high = np.where(length > 0, np.minimum(end, times + 1.5), times)

    def near(marks_s: Sequence[float], slack_s: float) -> list[bool]:
        marks = np.sort(marks_s)
        return list(map(bool, np.searchsorted(marks, high + slack_s) > np.searchsorted(marks, low - slack_s)))

    # Transcribed ends were put in their pauses already, so they need next to no slack.
    heard_s, heard = hints.heard_ends.T
    firsts, lasts = np.searchsorted(heard_s, [low - _HEARD_SLACK_S, high + _HEARD_SLACK_S])
    captioned = near(hints.sentence_ends_s, _SENTENCE_SLACK_S)
    chances = [
        float(heard[first:last].max(initial=sure))
        for first, last, sure in zip(firsts, lasts, captioned, strict=True)
    ]
    sentence_ends = [chance >= LIKELY for chance in chances]
    slides = near(hints.slides_s, _SLIDE_SLACK_S)
    return list(map(Stop, times.tolist(), length.tolist(), sentence_ends, slides, chances))


def natural_stops(hints: Hints) -> list[float]:
    """Early in each pause, and at each sentence end and slide change that no pause accounts for."""
    start, end = hints.pauses_s.T
    in_pauses = start + np.minimum((end - start) / 2, 0.4)
    marks_s = [*hints.sentence_ends_s, *hints.slides_s]
    others = [mark_s for mark_s in marks_s if not np.any((start - 0.6 < mark_s) & (mark_s < end + 0.6))]
    heard_s = hints.heard_ends[hints.heard_ends[:, 1] >= LIKELY, 0]
    others += [stop.time_s for stop in describe(heard_s.tolist(), hints) if not stop.pause_s]
    return sorted({round(float(time_s), 2) for time_s in [*in_pauses, *others]})


def targets(duration_s: float, every_s: float) -> tuple[Floats, float]:
    """The times to aim for, and how far from its own a probe may lie."""
    reach_s = min(every_s / 4, 15.0)
    return np.arange(every_s, duration_s - _END_MARGIN_S + reach_s, every_s, dtype=float), reach_s


def choose_probes(hints: Hints, every_s: float, window_s: float) -> list[Stop]:
    """One probe near each multiple of ``every_s``, a window or more from the start and from each other.

    The best set is found as a whole, since the best pause for one target may crowd out the next target's.
    Target by target, each stop in reach extends the best chain of earlier probes that leaves it a window.
    """
    targets_s, reach_s = targets(hints.duration_s, every_s)
    last_s = hints.duration_s - _END_MARGIN_S
    natural = np.array(natural_stops(hints))
    chains = [_Chain(0.0, ())]
    for target_s in targets_s:
        times = {float(t) for t in natural[np.abs(natural - target_s) <= reach_s]}
        # Inside a pause a natural stop is better placed than the plain target, unless the pause is long.
        plain = describe([round(float(t), 2) for t in (target_s, max(target_s, window_s))], hints)
        times |= {s.time_s for s in plain if not 0 < s.pause_s < 3}
        extended = []
        for stop in describe(sorted(t for t in times if t <= last_s), hints):
            fits = [chain for chain in chains if stop.time_s - chain.end_s >= window_s]
            if fits:
                worth, stops = _best(fits)
                off_target = (stop.time_s - target_s) / reach_s
                worth += _PROBE_WORTH_S + stop.merit - _OFF_TARGET_COST_S * off_target**2
                extended.append(_Chain(worth, (*stops, stop)))
        chains = _pruned(chains + extended, target_s - window_s)
    return list(_best(chains).stops)


def _best(chains: list[_Chain]) -> _Chain:
    return max(chains, key=lambda chain: chain.worth)


def _pruned(chains: list[_Chain], free_before_s: float) -> list[_Chain]:
    """Of the chains that end too early to constrain any later probe, only the best is worth keeping."""
    old = [chain for chain in chains if not chain.stops or chain.end_s < free_before_s]
    recent = [chain for chain in chains if chain.stops and chain.end_s >= free_before_s]
    return [_best(old), *recent]
