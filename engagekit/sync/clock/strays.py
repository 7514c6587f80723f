"""Single stamps, and short runs of them, that have nothing to do with their neighbours."""

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import LATENCY_SHIFT_S
from engagekit.sync.clock.faults import Kind, TimingFault
from engagekit.sync.clock.spans import UNIX_S, UNRELATED_S, is_unix

_SHORT_SHARE = 0.1  # a run on another clock is stray if it has less than this share of the samples
_JITTERS = 3  # a lone stray is this many times further out of order than all but a few stamps
_FEW = 0.02


def strays_among_samples(times_s: Floats) -> Array:
    """Which stamps of a signal are stray: short runs on another clock, and lone ones far out of order."""
    steps_s = np.diff(times_s)
    firsts = np.append(0, np.flatnonzero(np.abs(steps_s) > UNRELATED_S) + 1)
    counts = np.diff(firsts, append=len(times_s))
    # The stream's own clock is that of the run with the middle time. A run that lies before it in time
    # and in the file, or after it in both, may merely be parted from it by a long pause.
    middle = (
        np.searchsorted(firsts, np.argpartition(times_s, len(times_s) // 2)[len(times_s) // 2], "right") - 1
    )
    firsts_s, lasts_s = times_s[firsts], times_s[firsts + counts - 1]
    apart_s = np.maximum(firsts_s - lasts_s[middle], firsts_s[middle] - lasts_s)
    in_order = (np.arange(len(firsts)) > middle) == (firsts_s > firsts_s[middle])
    paused = in_order & (lasts_s - firsts_s > 1) & (apart_s < UNIX_S)
    short = (counts < max(_SHORT_SHARE * len(times_s), 2)) | (firsts_s == lasts_s)
    on_other_clock = short & ~paused & (apart_s > UNRELATED_S)
    stray = np.repeat(on_other_clock, counts)

    out_of_order_s = _out_of_order_s(times_s)
    usual_s = float(np.quantile(out_of_order_s, 1 - _FEW, method="lower"))
    period_s = abs(float(np.median(steps_s)))
    return np.asarray(stray | (out_of_order_s > max(LATENCY_SHIFT_S, 2 * period_s, _JITTERS * usual_s)))


def strays_among_markers(stamps_s: Floats, times_s: Floats) -> Array:
    """Which stamps of markers or heart beats are stray. Any silence is possible, so it takes more to tell."""
    no_time = (stamps_s == 0) & (np.median(stamps_s) > UNRELATED_S)
    other_clock = (times_s > UNIX_S) != is_unix(times_s)
    if 2 * other_clock.sum() >= len(times_s):
        other_clock[:] = False
    return np.asarray(no_time | other_clock | (_out_of_order_s(times_s) > UNRELATED_S))


def _out_of_order_s(times_s: Floats) -> Floats:
    """How far each time lies before both its neighbours, or after both, where those two are in order."""
    before_s, own_s, after_s = times_s[:-2], times_s[1:-1], times_s[2:]
    outside_s = np.maximum(np.minimum(before_s, after_s) - own_s, own_s - np.maximum(before_s, after_s))
    out_of_order_s = np.zeros(len(times_s))
    out_of_order_s[1:-1] = np.where(before_s - after_s < outside_s, np.maximum(outside_s, 0), 0)
    return out_of_order_s


def mend_strays(times_s: Floats) -> tuple[Floats, TimingFault]:
    """Each stray is counted back from the next sound stamp, so that it is never too early for an arrival."""
    stray = strays_among_samples(times_s)
    sound, rows = np.flatnonzero(~stray), np.flatnonzero(stray)
    mended_s = times_s.copy()
    if len(rows) and len(sound) > 1:
        step_s = float(np.median(np.diff(times_s[sound]) / np.diff(sound)))
        anchors = sound[np.minimum(np.searchsorted(sound, rows), len(sound) - 1)]
        mended_s[rows] = times_s[anchors] + (rows - anchors) * step_s
    return mended_s, TimingFault(Kind.STRAY, np.column_stack([rows, rows]), times_s[rows] - mended_s[rows])
