"""The one rule for telling a gap from the ordinary spacing of samples.

What ``inspect``, the live view, the replay, the report and the exports call a gap is what a window leaves
as NaN. The limit follows from the stream's own steps, because no fixed time suits both EEG and heartbeats.
"""

from typing import NamedTuple

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Floats
from engagekit.sync.quality.kinds import is_signal

_FEWEST_STEPS = 8
"""Fewer steps than this say too little about a stream, so its declared rate is believed."""
_SLOWEST_PERIOD_S = 1.5
"""An irregular stream that is slower than this, as a heartbeat never is, is taken to have gaps."""
_EVEN = 1.1
"""A stream is even if its long steps are less than this many times its short ones."""
_THINNED = 1.05
"""A mean step of this many times the median one means that many single samples are missing."""

# How many periods make a gap.
EVEN_GAP = 1.5  # one lost sample
_UNMEASURED_GAP = 1.75  # the same, with room for a declared rate that is a little off
_JITTERY_GAP = 2.5  # at the least: there, one lost sample looks like one late stamp
_IRREGULAR_GAP = 3.5  # a camera skips a frame or two, and a strap a beat, without any fault


class Spacing(NamedTuple):
    period_s: float
    gap_s: float
    """A longer step between two samples is a gap."""


def spacing_of(times_s: Floats, nominal_hz: float) -> Spacing:
    """The measured period, since declared rates can be wrong tenfold; the nominal one for a few samples.

    On an even stream one lost sample is a gap. Stamps that jitter get the room that most of them need.
    """
    steps = times_s[1:] - times_s[:-1]
    declared_s = 1 / nominal_hz if nominal_hz > 0 else _SLOWEST_PERIOD_S
    if len(steps) < _FEWEST_STEPS:
        period_s = min(float(np.median(steps)), declared_s) if len(steps) else declared_s
        return Spacing(period_s if period_s > 0 else declared_s, _UNMEASURED_GAP * declared_s)
    longest = float(steps.max())
    if nominal_hz > 0 and longest < _EVEN * steps.min():  # the usual case, which needs no sorting
        return Spacing(float(steps.sum() / len(steps)), EVEN_GAP * longest)
    short, median, long = np.sort(steps)[[len(steps) // 10, len(steps) // 2, len(steps) * 9 // 10]]
    if nominal_hz <= 0:
        period_s = min(float(median), declared_s) if median > 0 else declared_s
        return Spacing(period_s, _IRREGULAR_GAP * period_s)
    if long < _EVEN * short:
        return Spacing(float(median), EVEN_GAP * float(median))
    jitter_s = min(2 * float(long), 5 * float(median))  # the median caps it where gaps are themselves common
    gap_s = max(jitter_s, _JITTERY_GAP * declared_s)
    ordinary = steps[steps <= gap_s]
    return Spacing(float(ordinary.mean()) or declared_s, gap_s)


def gaps_of(stream: Stream) -> Floats:
    """(n, 2): the last sample before each gap, and the first after it.

    Markers and battery levels come when there is something to tell, so their silences are no gaps.
    """
    if not stream.rate_hz and not is_signal(stream):
        return np.empty((0, 2))
    times_s = stream.times_s
    before = np.flatnonzero(np.diff(times_s) > spacing_of(times_s, stream.rate_hz).gap_s)
    return np.column_stack([times_s[before], times_s[before + 1]])


def lost_share(times_s: Floats, nominal_hz: float) -> float:
    """The share of a regular stream's samples that are missing. One that only runs slow has lost none."""
    if not nominal_hz or len(times_s) < 2 or times_s[-1] <= times_s[0]:
        return 0.0
    steps_s, span_s = np.diff(times_s), float(times_s[-1] - times_s[0])
    shortfall = max(0.0, 1 - len(steps_s) / span_s / nominal_hz)
    period_s, gap_s = spacing_of(times_s, nominal_hz)
    if period_s > _THINNED * np.median(steps_s):  # so many short losses that they pass for jitter
        return shortfall
    in_gaps_s = float((steps_s[steps_s > gap_s] - period_s).sum())
    return min(in_gaps_s / span_s, shortfall)  # bunched stamps leave gaps without any loss
