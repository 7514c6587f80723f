"""Telling a gap from the ordinary spacing of samples."""

from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Floats

_FEWEST_STEPS = 8
_SLOWEST_PERIOD_S = 1.5
"""An irregular stream that is slower than this, as a heartbeat never is, is taken to have gaps."""


class Spacing(NamedTuple):
    period_s: float
    gap_s: float
    """A longer step between two samples is a gap."""


def spacing_of(times_s: Floats, nominal_hz: float) -> Spacing:
    """The measured period, since declared rates can be wrong tenfold; the nominal one for a few samples.

    On an even stream one lost sample is a gap. Stamps that jitter get the room that most of them need.
    """
    steps = np.diff(times_s)
    declared_s = 1 / nominal_hz if nominal_hz > 0 else _SLOWEST_PERIOD_S
    if len(steps) < _FEWEST_STEPS:
        period_s = min(float(np.median(steps)), declared_s) if len(steps) else declared_s
        return Spacing(period_s if period_s > 0 else declared_s, 1.75 * declared_s)
    if (longest := float(steps.max())) < 1.1 * steps.min() and nominal_hz > 0:
        return Spacing(float(steps.mean()), 1.5 * longest)
    low, median, high = np.sort(steps)[[len(steps) // 10, len(steps) // 2, len(steps) * 9 // 10]]
    if nominal_hz <= 0:
        period_s = min(float(median), declared_s) if median > 0 else declared_s
        return Spacing(period_s, 3.5 * period_s)
    if high < 1.1 * low:
        return Spacing(float(median), 1.5 * float(median))
    gap_s = max(min(2 * float(high), 5 * float(median)), 2.5 * declared_s)
    ordinary = steps[steps <= gap_s]
    return Spacing(float(ordinary.mean()) or declared_s, gap_s)


def gaps_in(times_s: Floats, nominal_hz: float) -> Floats:
    """(n, 2): the last sample before each gap, and the first after it."""
    before = np.flatnonzero(np.diff(times_s) > spacing_of(times_s, nominal_hz).gap_s)
    return np.column_stack([times_s[before], times_s[before + 1]])
