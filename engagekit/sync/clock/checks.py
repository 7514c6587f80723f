"""Judging a finished fit by the delays that it leaves: backlogs, and stretches that it does not explain."""

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import LATE_S, LATENCY_SHIFT_S
from engagekit.sync.clock.faults import Kind, TimingFault
from engagekit.sync.clock.hindsight import in_order

BACKLOG_S = 2.0
"""A shorter stall is part of any radio link, and is not worth telling."""
BENT = 0.01
"""A sensor's rate does not change by this share."""
_LONG_S, _LONG_PACKETS = 5.0, 16  # chance does not keep so many packets late
_DRAINING = 0.1  # a backlog's delay falls by more than this with each second of samples
_OVERLAP_S = 0.02  # less is smoothed over
_FEW_PACKETS = 4.5  # so short a gap is a radio's loss, rather than a full buffer's
_STALLED = 8  # times the median delay, which a radio's ordinary delays hardly ever reach
_NEARLY = 0.9
_CLOCK_ERROR = 1e-3  # clock offsets stretch a second by less than this share
_EXACT_S = 2e-6  # no arrivals are this even, not even those of a loop that runs once a second
_ENOUGH_STEPS = 10_000
_PILE = 4  # samples of an irregular stream that come together, where one or two would be usual


def backlogs(delays_s: Floats, least_s: float = BACKLOG_S) -> tuple[Array, Floats]:
    """(n, 2) first and last points of each backlog that was ``least_s`` late, and how late it was."""
    late = runs(delays_s > min(LATE_S, least_s))
    if not len(late):
        return late, np.empty(0)
    most_s = np.maximum.reduceat(delays_s, late[:, 0])
    return late[most_s > least_s] - [0, 1], most_s[most_s > least_s]


def unexplained(last_s: Floats, delays_s: Floats, tolerance_s: float) -> Array:
    """(n, 2): the first and last packet of each long stretch that is late, and is no backlog.

    Where the fit is right, some packets always arrive with hardly any delay.
    """
    late, most_s = backlogs(delays_s, tolerance_s)
    firsts, lasts = late.T
    sampled_s = last_s[lasts] - last_s[firsts]
    drains = most_s - delays_s[lasts] > _DRAINING * sampled_s
    long = (sampled_s > _LONG_S) & (lasts - firsts >= _LONG_PACKETS)
    return np.asarray(late[long & ~drains])


def misfits(last_s: Floats, arrival_s: Floats, device_s: Floats, after_gap: Array) -> Array:
    """Which packets the fit does not explain: they stay late, or it had to change the rate to reach them."""
    delays_s = arrival_s - last_s
    scatter_s = min(np.median(np.abs(np.diff(delays_s, prepend=0))), np.median(delays_s))
    misfit = np.zeros(len(last_s), bool)
    for first, last in unexplained(last_s, delays_s, max(LATENCY_SHIFT_S, 2 * float(scatter_s))):
        misfit[first : last + 1] = True
    misfit[1:] |= (np.abs(np.diff(last_s) / np.diff(device_s) - 1) > BENT) & ~after_gap[1:]
    return misfit


def backlog_faults(
    times_s: Floats, packets: Array, arrival_s: Floats, after_gap: Array, rate_hz: float, *, lossy: bool
) -> list[TimingFault]:
    """The backlogs that were put back, and those that a loss may lie inside.

    A lone loss is taken to precede its backlog, since a full buffer gives up its oldest samples. But where
    the radio loses packets, or the backlog never catches up, nothing tells where.
    ``packets`` is (n, 2): the first and last sample of each.
    """
    packet_s = float(np.median(np.diff(packets) + 1)) / rate_hz
    late_s = max(packet_s, LATE_S)
    delays_s = arrival_s - times_s[packets[:, 0]] - packet_s
    held, held_s = backlogs(delays_s, late_s)
    firsts, lasts = held.T
    gaps_so_far = np.cumsum(np.append(after_gap, True))  # the end of the stream counts as one
    cut_off = (gaps_so_far[lasts + 1] > gaps_so_far[lasts]) & (
        arrival_s[lasts] - times_s[packets[lasts, 1]] > 2 * late_s
    )
    has_gap = gaps_so_far[lasts + 1] > gaps_so_far[firsts] - after_gap[firsts]
    never_through = (arrival_s[-1] - arrival_s[lasts] < late_s) & after_gap[firsts]
    silence_s = times_s[packets[:, 0]] - times_s[packets[:, 0] - 1]
    dropped = after_gap & (silence_s < _FEW_PACKETS * packet_s)
    drops = lossy or dropped.any()
    around = np.clip([packets[firsts, 0] - 1, packets[lasts, 1] + 1], 0, len(times_s) - 1)
    extra_s = np.diff(times_s[around] - around / rate_hz, axis=0)[0]
    stretched = ~has_gap & (extra_s > LATENCY_SHIFT_S)  # the fit spread a small loss over the backlog
    unsure = cut_off | never_through | stretched | (has_gap & drops)
    rows, told = np.column_stack([packets[firsts, 0], packets[lasts, 1]]), ~unsure & (held_s > BACKLOG_S)
    # The last of a backlog are hardly late, but are as unsure as the others.
    reach = np.round(np.array([-packet_s, packet_s + LATE_S]) * rate_hz).astype(np.int64) + np.array([-1, 1])
    stalls, stalled_s = _stalls_beside_losses(delays_s + 1 / rate_hz, dropped, firsts[unsure], packet_s)
    unsure_rows = np.concatenate([rows[unsure] + reach, packets[stalls, [0, 1]] + [-1, 1]])
    order = np.argsort(unsure_rows[:, 0])
    return [
        TimingFault(Kind.BACKLOG, rows[told], held_s[told]),
        TimingFault(Kind.HELD, unsure_rows[order], np.append(held_s[unsure], stalled_s)[order], spoils=True),
    ]


def _stalls_beside_losses(
    delays_s: Floats, dropped: Array, known: Array, packet_s: float
) -> tuple[Array, Floats]:
    """As ``backlogs``, for stalls of any length that touch a lost packet's gap.

    A packet that was held up may belong on the gap's other side, and was then held up for longer.
    Those that hold one of the ``known`` packets are left out.
    """
    unusual_s = max(_STALLED * float(np.median(delays_s)), _OVERLAP_S)
    fills_gap_s = max(_NEARLY * packet_s, 2 * LATENCY_SHIFT_S)
    stalls, most_s = backlogs(delays_s, min(unusual_s, fills_gap_s))
    firsts, lasts = stalls.T
    gaps = np.flatnonzero(np.append(dropped, dropped.any()))  # the end of the stream can hide one too
    beside = np.searchsorted(gaps, lasts + 1, "right") > np.searchsorted(gaps, firsts)
    new = np.searchsorted(known, lasts, "right") == np.searchsorted(known, firsts)
    return stalls[beside & new], most_s[beside & new]


def rounded_stamps(steps_s: Floats) -> TimingFault:
    """All samples, if those of each second share one stamp. Nothing tells which way that was rounded."""
    rows = np.array([[0, len(steps_s)]] if _in_whole_seconds(steps_s[:_ENOUGH_STEPS]) else [], np.int64)
    return TimingFault(Kind.ROUNDED, rows.reshape(-1, 2), np.ones(len(rows)), spoils=True)


def _in_whole_seconds(steps_s: Floats) -> bool:
    ticks_s = np.abs(steps_s[steps_s != 0])
    if not 0 < len(ticks_s) < 2 / 3 * len(steps_s):
        return False
    seconds_s = ticks_s / np.maximum(np.round(ticks_s), 1)
    second_s = float(np.median(seconds_s))
    return bool(abs(second_s - 1) < _CLOCK_ERROR and np.mean(np.abs(seconds_s - second_s) < _EXACT_S) > 3 / 4)


def pressed_in_order(times_s: Floats) -> tuple[Floats, TimingFault]:
    """Times that keep rising, and the places where samples had to be pressed together for that."""
    ordered_s = in_order(times_s)
    if ordered_s is times_s:
        return times_s, TimingFault(Kind.OVERLAP, np.empty((0, 2), np.int64), np.empty(0))
    rows, sizes_s = backlogs(times_s - ordered_s, _OVERLAP_S)
    # Both readings of the overlap are in doubt: what was pressed back, and what now stands in its place.
    ends = np.searchsorted(ordered_s, ordered_s[rows[:, 1]] + sizes_s)
    return ordered_s, TimingFault(Kind.OVERLAP, np.column_stack([rows[:, 0] - 1, ends]), sizes_s, spoils=True)


def held_up(times_s: Floats) -> TimingFault:
    """Where samples without a steady rate were held up and then came together. Nothing can place those."""
    if len(times_s) > _PILE and times_s[0] == times_s[-1]:
        return TimingFault(Kind.UNSTEADY, np.array([[0, len(times_s) - 1]]), np.zeros(1), spoils=True)
    steps_s = np.diff(times_s)
    silent = steps_s > BACKLOG_S
    period_s = (times_s[-1] - times_s[0]) / len(times_s)
    piles = runs(steps_s < period_s / 10)
    firsts, ends = piles[piles[:, 0] > 0].T
    silence_s = steps_s[firsts - 1]
    held = silent[firsts - 1] & (silence_s > _PILE * period_s) & (ends - firsts >= _PILE)
    if 2 * (ends - firsts)[held].sum() > len(times_s) and held.sum() > _PILE:  # it always comes in batches
        held[:] = False
    return TimingFault(Kind.HELD, np.column_stack([firsts - 1, ends])[held], silence_s[held], spoils=True)
