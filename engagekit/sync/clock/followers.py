"""Markers and other irregular streams, beside a signal whose clock stepped.

If that clock stamped them too, they must move as the signal's samples did. With no rate of their own, they do
not show it. But the recorder wrote each of them between two of the signal's chunks, which dates it to about a
second: enough to choose between its stamp as it is and as moved, if the step was larger than that.
"""

from typing import NamedTuple

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.core.xdf import XdfStream
from engagekit.sync.clock.faults import Kind, TimingFault
from engagekit.sync.clock.file_order import chunk_marks
from engagekit.sync.clock.spans import is_unix
from engagekit.sync.clock.steps import SET_BACK_S, WRITTEN_WITHIN_S


class Stepped(NamedTuple):
    """A signal whose steps were undone."""

    stored: XdfStream
    times_s: Floats
    moves: Floats
    """(k, 2): the first sample of each stretch between steps, and what was added to its stamps."""

    def may_share_clock(self, other: XdfStream) -> bool:
        hosts = {self.stored.info.meta.get("hostname"), other.info.meta.get("hostname")} - {None, ""}
        return len(hosts) < 2 and is_unix(self.stored.stamps_s) == is_unix(other.stamps_s)

    def moved_stretches(self) -> tuple[Array, Floats]:
        """The first and last sample of each stretch that did not stay where it was, and its move."""
        firsts, moves_s = self.moves[:, 0].astype(np.int64), self.moves[:, 1]
        rows = np.column_stack([firsts, np.append(firsts[1:], len(self.times_s)) - 1])
        return rows[np.abs(moves_s) > SET_BACK_S], moves_s[np.abs(moves_s) > SET_BACK_S]


def moves_with(signal: Stepped, stored: XdfStream, times_s: Floats) -> Floats | None:
    """What to add to each of an irregular stream's times. None if the file does not tell."""
    rows, moves_s = signal.moved_stretches()
    choices_s = np.append(0.0, moves_s)
    tried_s = times_s[:, None] + choices_s
    firsts_s, lasts_s = signal.times_s[rows].T
    possible = np.ones(tried_s.shape, bool)
    possible[:, 1:] = _between(tried_s[:, 1:], firsts_s, lasts_s)
    if not possible[:, 1:].any():
        return np.zeros(len(times_s))
    among_moved = _between(times_s[:, None], firsts_s + 2 * WRITTEN_WITHIN_S, lasts_s).any(axis=1)
    in_question = possible[:, 1:].any(axis=1) | among_moved

    earliest_s, latest_s = _written_between(signal, stored)
    fits = possible & _between(tried_s, earliest_s[:, None], latest_s[:, None])
    settled = in_question & (fits.sum(axis=1) == 1)
    found_s = np.where(settled, choices_s[fits.argmax(axis=1)], 0.0)
    # One that lies rightly among the moved samples as it is shows that another clock stamped them all.
    on_other_clock = not found_s.any() and (settled & among_moved).any()
    return found_s if on_other_clock or settled[in_question].all() else None


def doubt_about_markers(signal: Stepped, markers_s: Floats) -> TimingFault:
    """Each moved stretch up to the last marker, widened to where the stamps would put a marker in it."""
    rows, moves_s = signal.moved_stretches()
    firsts_s, lasts_s = signal.times_s[rows].T
    lasts_s = np.minimum(lasts_s, markers_s.max() + WRITTEN_WITHIN_S)
    spans_s = np.column_stack([firsts_s - np.maximum(moves_s, 0), lasts_s + np.abs(moves_s)])
    reached = spans_s[:, 0] < spans_s[:, 1]
    rows = np.searchsorted(signal.times_s, spans_s[reached])
    return TimingFault(Kind.ADRIFT, rows, moves_s[reached], spoils=True)


def _between(times_s: Floats, firsts_s: Floats, lasts_s: Floats) -> Array:
    return np.asarray((times_s > firsts_s - WRITTEN_WITHIN_S) & (times_s < lasts_s + WRITTEN_WITHIN_S))


def _written_between(signal: Stepped, stored: XdfStream) -> tuple[Floats, Floats]:
    """For each sample, the signal's times in the chunks on either side of it; NaN if those lie far apart."""
    marks = chunk_marks(signal.stored, signal.times_s)
    chunks = np.searchsorted(stored.chunk_ends[:, 1], np.arange(len(stored.stamps_s)), "right")
    ends = np.append(stored.chunk_ends[:, 0], np.inf)  # samples from a rescued file lie in no chunk
    following = np.searchsorted(marks[:, 0], ends[chunks])
    marked_s = np.concatenate([[np.nan], marks[:, 1], [np.nan]])
    before_s, after_s = marked_s[following], marked_s[following + 1]
    return np.where(after_s - before_s < 2 * WRITTEN_WITHIN_S, before_s, np.nan), after_s
