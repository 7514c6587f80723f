"""The one rule for whether streams were stamped by the same clock.

A file does not say which clock stamped a stream. But streams that were recorded together lie together in
time, so two are on one clock if they overlap, lie near each other, or are linked by others that do.
"""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Floats

Span: TypeAlias = tuple[float, float]

UNRELATED_S = 600.0
"""Times that are parted by more than this, with nothing at all in between, are on unrelated clocks.

Ten minutes is longer than it takes to fit a device or start another program, so a slow start is never
moved or left out. And it is short enough to catch a sender that counts from zero, on a computer that was
switched on for the session.
"""
UNIX_S = 1e9
"""A later time counts from 1970, not from when a computer was switched on as LSL's does."""
MOTION_TOLERANCE_S = 0.15
"""Two parts of a body do not move more exactly together than this."""
_ENOUGH_STAMPS = 100
_LONGEST_SILENCE_S = 6 * 3600.0  # of one stream, which may be taken off for much of a day


def is_unix(times_s: Floats) -> bool:
    """Whether most of these times are Unix times."""
    some_s = times_s[:: len(times_s) // _ENOUGH_STAMPS + 1]
    return bool(2 * np.count_nonzero(some_s > UNIX_S) > len(some_s))


def clock_spans(spans: Iterable[Span]) -> list[Span]:
    """The spans joined into one for each clock, in order of time."""
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s - joined[-1][1] <= UNRELATED_S:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_s)
        else:
            joined.append((start_s, end_s))
    return joined


def clock_groups(streams: Iterable[Stream]) -> list[list[Stream]]:
    """The streams that have samples, by clock. Groups and their streams are in order of time."""
    filled = sorted((stream for stream in streams if len(stream.times_s)), key=_span)
    return [
        [stream for stream in filled if start_s <= stream.times_s[0] <= end_s]
        for start_s, end_s in clock_spans(map(_span, filled))
    ]


def on_other_clocks(streams: Iterable[Stream], start_s: float, end_s: float) -> list[Stream]:
    """The streams that nothing links to this stretch of time. Give all streams of the recording."""
    filled = [stream for stream in streams if len(stream.times_s)]
    spans = clock_spans([(start_s, end_s), *map(_span, filled)])
    first_s, last_s = max(span for span in spans if span[0] <= start_s)
    return [stream for stream in filled if not first_s <= stream.times_s[0] <= last_s]


def last_on_clock(times_s: Floats, from_s: float) -> float:
    """How far the times go on after ``from_s``, before they end or leap to another clock."""
    later_s = np.append(from_s, times_s[np.searchsorted(times_s, from_s) :])
    leaps = np.flatnonzero(np.diff(later_s) > UNRELATED_S)
    return float(later_s[leaps[0] if len(leaps) else -1])


def longest_on_one_clock(times_s: Floats) -> slice:
    """The most samples in a row without a leap to another clock."""
    edges = np.flatnonzero(np.abs(np.diff(times_s)) > _LONGEST_SILENCE_S) + 1
    edges = np.concatenate([[0], edges, [len(times_s)]])
    longest = int(np.diff(edges).argmax())
    return slice(int(edges[longest]), int(edges[longest + 1]))


def _span(stream: Stream) -> Span:
    first_s, last_s = float(stream.times_s[0]), float(stream.times_s[-1])
    return min(first_s, last_s), max(first_s, last_s)  # a clock that was set back can end before it began
