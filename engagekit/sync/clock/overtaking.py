"""Samples that were stamped at their source, and overtook each other on the way.

A watch that sends each sample as a message of its own does this. Its stamps go back and forth, but are right.
Unlike jitter, a stray or a step of the clock, they fall into place when sorted: each leaves a hole that
another fills exactly.
"""

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.faults import Kind, TimingFault

_FURTHEST_S = 5.0  # no sample overtakes across a larger jump, which is a gap, a stray or a step
_OFF_BEAT = 0.25  # of a period
_MOSTLY = 0.75  # by chance, half of the steps back are whole periods, and two of an overlap's three seams
_ENOUGH_STEPS = 10_000


def order_of_sampling(times_s: Floats) -> tuple[Array, TimingFault] | None:
    """The rows in the order in which they were sampled, and where that differs. None if it nowhere does."""
    back = np.flatnonzero(times_s[1:] < times_s[:-1])
    if not len(back):
        return None
    with np.errstate(invalid="ignore", over="ignore"):  # strays can be anything
        first_steps_s = np.diff(times_s[:_ENOUGH_STEPS])
        period_s = float(np.median(np.nan_to_num(first_steps_s)))
        back_s = times_s[back] - times_s[back + 1]
        if period_s <= 0 or not _whole_periods(back_s[back_s < _FURTHEST_S] / period_s):
            return None
        jumps = ~(np.abs(np.diff(times_s)) < _FURTHEST_S)
        order = np.lexsort((times_s, np.append(0, np.cumsum(jumps))))
        on_beat = np.abs(np.diff(times_s[order]) / period_s - 1) < _OFF_BEAT
    seams = np.diff(order) != 1  # the steps between rows that sorting brought together
    if not seams.any() or min(on_beat.mean(), on_beat[seams].mean()) < _MOSTLY:
        return None

    # A tangle is a stretch of rows that change places only among themselves. One may yet be a stray's.
    rows, places, sizes_s = np.arange(len(times_s)), [], []
    for first, last in runs(np.maximum.accumulate(order) > rows):
        tangle, steps = slice(first, last + 1), slice(max(first - 1, 0), last + 1)
        if on_beat[steps][seams[steps]].mean() > 1 / 2:
            rows[tangle] = order[tangle]
            places.append((first, last))
            sizes_s.append(np.abs(times_s[order[tangle]] - times_s[tangle]).max())
    return (rows, TimingFault(Kind.OVERTAKEN, np.array(places), np.array(sizes_s))) if places else None


def _whole_periods(periods: Floats) -> bool:
    whole = np.abs(periods - np.maximum(np.round(periods), 1)) < _OFF_BEAT
    return bool(whole.sum() > _MOSTLY * len(whole))
