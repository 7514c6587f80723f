"""Placing streams that are stamped in Unix time, by the order in which the recorder wrote its chunks.

A recorder writes what it has received about twice a second. So a chunk's last sample is about as old as
whatever lies next to it in the file: another stream's samples, or a clock offset.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.core.xdf import XdfStream
from engagekit.sync.clock.spans import UNIX_S, UNRELATED_S

_WAITS_S = 0.25  # a sample waits up to twice this long to be written
_LEAST_SURE_S = 3.0  # a file whose order says less than this was not written as the samples came
_QUANTILE = 0.2  # rather than the extreme, which one stall would set


class Shift(NamedTuple):
    seconds: float
    """To add to the Unix times."""
    within_s: float


def offset_times(stored: XdfStream) -> tuple[Array, Floats]:
    """Which of a stream's clock offsets tell the time on the recorder's clock, and those times."""
    times_s = stored.offsets[:, 1] + stored.offsets[:, 2]
    sound = stored.offsets[:, 1] != 0  # else it was never measured
    if sound.any():  # a query that timed out leaves any value
        middle_s = np.median(times_s[sound])
        sound &= np.abs(times_s - middle_s) < UNRELATED_S + 10 * len(times_s)
    return sound, times_s[sound]


def written_by(stored: XdfStream) -> Floats:
    """(n, 2): a count of the stream's samples, and a time at which the file held that many."""
    sound, times_s = offset_times(stored)
    counts = stored.offsets[sound, 0]
    midway = (counts > 0) & (counts < len(stored.stamps_s))
    return np.column_stack([counts[midway], times_s[midway]])


def recorder_marks(streams: Sequence[tuple[XdfStream, Floats]]) -> Floats:
    """(n, 2): bytes of the file, and the time that the recorder's clock is known to have reached there.

    Each stream comes with the times of all its stored samples.
    """
    marks = [np.empty((0, 2))]
    for stored, times_s in streams:
        sound, measured_s = offset_times(stored)
        marks.append(np.column_stack([stored.offset_bytes[sound], measured_s]))
        chunks = chunk_marks(stored, times_s)
        if len(chunks) and (
            not len(measured_s) or abs(np.median(chunks[:, 1]) - np.median(measured_s)) < UNRELATED_S
        ):
            marks.append(chunks)
    joined = np.concatenate(marks)
    joined = joined[joined[:, 1] < UNIX_S]
    joined = joined[np.argsort(joined[:, 0])]
    # A slow stream's chunk tells an old time, and is passed over.
    return joined[joined[:, 1] >= np.maximum.accumulate(joined[:, 1])]


def shift_by_order(stored: XdfStream, times_s: Floats, marks: Floats) -> Shift | None:
    """What brings a stream's times to the recorder's clock, if the file's order tells."""
    own = chunk_marks(stored, times_s)
    following = np.searchsorted(marks[:, 0], own[:, 0])
    after_mark = (np.diff(following, prepend=0) > 0) & (following > 0)
    before_mark = np.diff(following, append=len(marks)) > 0
    if min(after_mark.sum(), before_mark.sum()) < 2:
        return None
    least_s = np.quantile(marks[following[after_mark] - 1, 1] - own[after_mark, 1], 1 - _QUANTILE)
    most_s = np.quantile(marks[following[before_mark], 1] - own[before_mark, 1], _QUANTILE)
    within_s = float(abs(most_s - least_s)) / 2 + _WAITS_S
    return Shift(float(least_s + most_s) / 2, within_s) if within_s < _LEAST_SURE_S else None


def shared_shifts(shifts: Sequence[Shift | None]) -> list[Shift | None]:
    """Streams that may share a wall clock get the surest of their shifts, so that they stay in line."""
    best = min((shift for shift in shifts if shift), key=lambda shift: shift.within_s, default=None)
    return [
        shift
        if shift and best and abs(shift.seconds - best.seconds) > shift.within_s + best.within_s
        else best
        for shift in shifts
    ]


def chunk_marks(stored: XdfStream, times_s: Floats) -> Floats:
    """(k, 2): the byte at which each chunk ends, and the time of its last sample."""
    ends, counts = stored.chunk_ends[stored.chunk_ends[:, 1] > 0].T
    marks = np.column_stack([ends, times_s[counts - 1]])
    return np.asarray(marks[np.isfinite(marks[:, 1])])
