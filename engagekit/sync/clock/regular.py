"""Times for a regular stream that another program stamped, by the mildest treatment that explains its stamps.

1. Stray stamps are replaced, and steps of the clock are undone.
2. Stamps that are evenly spaced between their gaps are right already, and are left alone.
3. Stamps that only jitter are smoothed by least squares.
4. Any others are arrivals. They get the fit of our own devices that have no counter, which is then checked.
"""

import math
from typing import NamedTuple

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.checks import (
    BACKLOG_S,
    BENT,
    backlog_faults,
    misfits,
    pressed_in_order,
    rounded_stamps,
)
from engagekit.sync.clock.envelope import LATENCY_SHIFT_S
from engagekit.sync.clock.faults import STEPS, Kind, TimingFault
from engagekit.sync.clock.hindsight import dejitter, times_from_packets
from engagekit.sync.clock.packets import (
    is_lossy,
    keeps_pace_briefly,
    lost_packets,
    packet_ends,
    packet_size,
    usual_period_s,
)
from engagekit.sync.clock.steps import SET_BACK_S, find_steps, misplaced, without_steps
from engagekit.sync.clock.strays import mend_strays
from engagekit.sync.quality.gaps import EVEN_GAP

FEWEST_SAMPLES = 8
RATE_ERROR = 0.03
"""No sensor is further than this from its nominal rate. One real Athena's motion runs 2% slow."""

_EXACT, _NEARLY_EVEN = 0.01, 0.25  # shares of a period by which steps may differ
_JITTER_S = 0.015  # stamps this near a smooth line are only smoothed
_RARE_S = 5.0  # gaps or steps that are further apart than this, on average, are rare
_SELDOM_S = 300.0  # gaps that are further apart than this hardly ever meet a step
_AROUND_STEP_S = 1.5  # a packet or two on each side of a step may belong on the other
_SURE_S = 10.0  # in less time, arrivals cannot prove a rate other than the declared one
_FEW_GAPS = 3  # nor with many more gaps than this, since smaller losses would then go unseen
_MOSTLY = 0.3  # where this share of a stream is in doubt, the rest fits only by chance
_PARTLY = 0.1  # the same, where packets keep being lost

_SLOWEST_HZ = 7.0  # heart beats, breaths and fixations are all slower
_USUAL_HZ = np.array(
    [7.5, 12.5, 51.2, 52, 62.5, 64, 102.4, 104, 125, 128, 130, 250, 256, 500, 512, 1000, 1024, 2048]
)


class Timed(NamedTuple):
    times_s: Floats
    faults: list[TimingFault]
    rate_hz: float
    """As measured between the gaps."""
    moves: Floats | None = None
    """If steps were undone, (k, 2): the first sample of each stretch, and what was added to its stamps."""


def time_regular(times_s: Floats, declared_hz: float, written: Floats, *, smooth: bool = True) -> Timed:
    """The times of a stream, from its stamps on the recorder's clock.

    Args:
        times_s: At least ``FEWEST_SAMPLES`` stamps.
        declared_hz: The rate in its header, which may be wrong; 0 for none.
        written: As for ``find_steps``.
        smooth: False if the sender vouches for its stamps. They are then refitted only if they bunch.
    """
    faults: list[TimingFault] = []
    steps_s = np.diff(times_s)
    shortest_s, longest_s = float(steps_s.min()), float(steps_s.max())
    period_s = float(times_s[-1] - times_s[0]) / len(steps_s)
    if 0 < longest_s < (1 + _EXACT) * shortest_s:
        return Timed(times_s, faults, 1 / period_s)
    if not smooth and shortest_s > 0 and longest_s < BACKLOG_S and np.median(steps_s) > period_s / 2:
        return Timed(times_s, faults, 1 / float(np.median(steps_s)))
    moves = None
    faults.append(rounded_stamps(steps_s))
    if longest_s - shortest_s > LATENCY_SHIFT_S:  # else there is no stray or step to look for
        times_s, strays = mend_strays(times_s)
        faults.append(strays)
        period_s = usual_period_s(times_s, declared_hz)
        if period_s > 0 and not _in_disorder(times_s, period_s, declared_hz):
            times_s, moves = _undo_steps(times_s, period_s, declared_hz, written, faults)
        else:
            period_s = 0.0
        steps_s = np.diff(times_s)
    if period_s <= 0:
        return _without_any_order(times_s, declared_hz, faults)

    fitted = _fit(times_s, steps_s, period_s, declared_hz, smooth)
    faults = [_after_steps(fault, fitted) for fault in faults]
    ordered_s, overlaps = pressed_in_order(fitted.times_s)
    faults = [_beside_gaps(fault, ordered_s, 1 / fitted.rate_hz) for fault in faults]
    faults = [fault for fault in (*faults, *fitted.faults, overlaps) if len(fault.rows)]
    return Timed(ordered_s, faults, fitted.rate_hz, moves)


def time_if_regular(times_s: Floats, written: Floats) -> Timed | None:
    """The same for a stream that declares no rate, if it has a steady one. That is then given as nominal."""
    if len(times_s) < 2 * _SLOWEST_HZ * BACKLOG_S or not 0 < usual_period_s(times_s, 0) < 1 / _SLOWEST_HZ:
        return None
    timed = time_regular(times_s, 0.0, written)
    steps_s = np.diff(timed.times_s) * timed.rate_hz
    uneven = np.count_nonzero(np.abs(steps_s - 1) > _NEARLY_EVEN)
    if uneven > 1 + len(times_s) / timed.rate_hz / _RARE_S or _doubtful(timed) > _MOSTLY:
        return None
    nearest_hz = float(_USUAL_HZ[np.abs(_USUAL_HZ - timed.rate_hz).argmin()])
    for nominal_hz in (nearest_hz, float(round(timed.rate_hz))):
        if abs(timed.rate_hz / nominal_hz - 1) < BENT / 2:
            return timed._replace(rate_hz=nominal_hz)
    return timed._replace(rate_hz=round(timed.rate_hz, 1))


def _beside_gaps(fault: TimingFault, times_s: Floats, period_s: float) -> TimingFault:
    """A stray next to a gap may belong on either side of it, so it spoils the gap."""
    if fault.kind is not Kind.STRAY:
        return fault
    around = np.clip(fault.rows + np.array([-1, 1]), 0, len(times_s) - 1)
    beside = np.diff(times_s[around])[:, 0] > 2 * period_s + LATENCY_SHIFT_S
    return fault._replace(rows=around, spoils=True) if beside.any() else fault


def _after_steps(fault: TimingFault, fitted: Timed) -> TimingFault:
    """Where packets keep being lost, some may have gone at a step, so all times after it are unsure."""
    if fault.kind not in STEPS:
        return fault
    gaps = np.count_nonzero(np.diff(fitted.times_s) * fitted.rate_hz > EVEN_GAP)
    return fault._replace(spoils_the_rest=bool(gaps > _FEW_GAPS + np.ptp(fitted.times_s) / _SELDOM_S))


def _in_disorder(times_s: Floats, period_s: float, declared_hz: float) -> bool:
    """Whether the packets' stamps go back so often that there is no clock to be found in them."""
    arrival_s = times_s[packet_ends(np.diff(times_s), period_s, declared_hz)]
    return bool(np.count_nonzero(np.diff(arrival_s) < -SET_BACK_S) > FEWEST_SAMPLES + len(arrival_s) / 20)


def _without_any_order(times_s: Floats, declared_hz: float, faults: list[TimingFault]) -> Timed:
    """Even times round the middle stamp, all in doubt: the values can still be looked at and exported."""
    rate_hz, count = declared_hz or 1.0, len(times_s)
    even_s = np.median(times_s) + (np.arange(count) - count // 2) / rate_hz
    return Timed(even_s, [*faults, _unsteady(np.array([[0, count - 1]]), even_s)], rate_hz)


def _undo_steps(
    times_s: Floats, period_s: float, declared_hz: float, written: Floats, faults: list[TimingFault]
) -> tuple[Floats, Floats | None]:
    """The stamps as one unbroken clock would have given them, and ``Timed.moves``."""
    steps_s = np.diff(times_s)
    if exact := _is_even(steps_s, _EXACT, ignoring_steps_back=True):
        lasts, period_s = np.arange(len(times_s)), float(np.median(steps_s))
    else:
        lasts, period_s = packet_ends(steps_s, period_s, declared_hz), 1 / _believed_hz(period_s, declared_hz)
        if keeps_pace_briefly(lasts, times_s[lasts], declared_hz):  # frequent losses make it seem slower
            period_s = 1 / declared_hz
    rows, sizes_s = find_steps(lasts, times_s[lasts], period_s, written, exact=exact)
    if not len(rows):
        return times_s, None
    reach = math.ceil(_AROUND_STEP_S / period_s)
    around = np.column_stack([rows - reach, rows + reach])
    for kind, chosen in ((Kind.STEP_BACK, sizes_s < 0), (Kind.STEP_FORWARD, sizes_s > 0)):
        faults.append(TimingFault(kind, around[chosen], sizes_s[chosen], spoils=True))
    unbroken_s, firsts = without_steps(times_s, rows, sizes_s, written), np.append(0, rows)
    moves = np.column_stack([firsts, unbroken_s[firsts] - times_s[firsts]])
    faults.append(misplaced(lasts, unbroken_s, moves, sizes_s, written))
    return unbroken_s, moves


def _believed_hz(period_s: float, declared_hz: float) -> float:
    return declared_hz if abs(period_s * declared_hz - 1) < RATE_ERROR else 1 / period_s


def _is_even(steps_s: Floats, tolerance: float, *, ignoring_steps_back: bool = False) -> bool:
    """Whether each step is a period or a gap. Gaps that are frequent must be whole periods long.

    Packets that are dated back are even too, but part of them overlap, and the gaps between the rest have
    any length.
    """
    shortest_s = float(
        steps_s[steps_s > -SET_BACK_S].min(initial=np.inf) if ignoring_steps_back else steps_s.min()
    )
    if shortest_s <= 0 or not 0 < (period_s := float(np.median(steps_s))) * (1 - tolerance) <= shortest_s:
        return False
    periods = steps_s[np.abs(steps_s - period_s) > tolerance * period_s] / period_s
    rare = len(periods) < len(steps_s) * period_s / _RARE_S
    return bool(rare or np.sum(np.abs(periods - np.round(periods)) < 0.2) >= 0.8 * len(periods))


def _fit(times_s: Floats, steps_s: Floats, period_s: float, declared_hz: float, smooth: bool) -> Timed:
    if _is_even(steps_s, _EXACT) or (not smooth and np.quantile(steps_s, 0.01) > period_s / 10):
        return Timed(times_s, [], 1 / float(np.median(steps_s)))
    rate_hz = _believed_hz(period_s, declared_hz)
    smooth_s = dejitter(times_s, rate_hz)
    errors_s = smooth_s - times_s
    if max(errors_s.max(), -errors_s.min()) < _JITTER_S:
        return _with_gaps(smooth_s, rate_hz)
    if _is_even(steps_s, _NEARLY_EVEN):  # a program's own loop, whose pace changes
        return Timed(times_s, [], 1 / float(np.median(steps_s)))
    lasts = packet_ends(steps_s, period_s, declared_hz)
    if np.mean(np.diff(times_s[lasts]) < 0) > 0.05:  # arrivals never go back, so these err both ways
        return _with_gaps(smooth_s, rate_hz)
    fitted = _from_arrivals(lasts, times_s[lasts], rate_hz, declared_hz)
    one_by_one = len(lasts) > 0.9 * len(times_s) and steps_s.min() > 0
    if one_by_one and _doubtful(fitted):
        return Timed(times_s, [], 1 / period_s)  # a camera, say, which stamps each frame and keeps no rate
    return fitted


def _with_gaps(times_s: Floats, rate_hz: float) -> Timed:
    """Fitted times, with the losses that they show and the rate between those."""
    steps_s = np.diff(times_s)
    period_s = float(np.median(steps_s[:: len(steps_s) // 1000 + 1]))
    if period_s <= 0:
        period_s = 1 / rate_hz
    before = np.flatnonzero(steps_s > EVEN_GAP * period_s)
    losses = TimingFault(Kind.LOSS, np.column_stack([before, before + 1]), steps_s[before] - period_s)
    return Timed(times_s, [losses], 1 / period_s)


def _from_arrivals(lasts: Array, arrival_s: Floats, rate_hz: float, declared_hz: float) -> Timed:
    """The fit to the arrivals; and again with lost packets counted, if that explains them better."""
    counts = np.diff(lasts, prepend=-1)
    size = packet_size(counts)
    plain = _with_gaps(times_from_packets(lasts, counts, arrival_s, rate_hz), rate_hz)
    delays_s, gaps = arrival_s - plain.times_s[lasts], len(plain.faults[0].rows)
    checked = _checked(plain, lasts, arrival_s, declared_hz, lossy=gaps > 1 + lasts[-1] / rate_hz / _RARE_S)
    if size == 1 or not (gaps or np.quantile(delays_s, 0.95) > size / rate_hz / 3):
        return checked
    for tried_hz in (declared_hz, plain.rate_hz):
        if tried_hz and (lost := lost_packets(lasts, arrival_s, size, tried_hz)).any():
            times_s = times_from_packets(lasts + size * np.cumsum(lost), counts, arrival_s, tried_hz)
            counted = _checked(
                _with_gaps(times_s, tried_hz), lasts, arrival_s, declared_hz, lossy=is_lossy(lost)
            )
            quicker = np.median(arrival_s - times_s[lasts]) < np.median(delays_s) + _JITTER_S / 3
            if _doubtful(counted) < _MOSTLY and (quicker or _doubtful(checked) > _doubtful(counted)):
                return counted
    return checked


def _doubtful(timed: Timed) -> float:
    """The share of the samples that fit no steady rate."""
    rows = [np.diff(fault.rows).sum() for fault in timed.faults if fault.kind is Kind.UNSTEADY]
    return float(sum(rows)) / len(timed.times_s)


def _checked(fitted: Timed, lasts: Array, arrival_s: Floats, declared_hz: float, *, lossy: bool) -> Timed:
    """Add the backlogs, and the stretches that remain in doubt."""
    times_s, (losses,), rate_hz, _ = fitted
    packets = np.column_stack([np.append(0, lasts[:-1] + 1), lasts])
    after_gap = np.isin(packets[:, 0], losses.rows[:, 1])
    misfit = misfits(times_s[lasts], arrival_s, lasts / rate_hz, after_gap)
    sampled_s = len(times_s) / rate_hz  # a silence proves nothing
    off_rate = declared_hz and abs(rate_hz / declared_hz - 1) > BENT
    unproven = sampled_s < _SURE_S or len(losses.rows) > _FEW_GAPS + sampled_s / (4 * _RARE_S)
    unproven |= bool(np.median(arrival_s - times_s[lasts]) > BACKLOG_S)  # any rate fits a backlog
    if declared_hz * (1 - 3 * RATE_ERROR) > rate_hz:  # a slow sensor, or losses that come like clockwork?
        unproven |= keeps_pace_briefly(lasts, arrival_s, declared_hz)
    if misfit.mean() > (_PARTLY if lossy else _MOSTLY) or (off_rate and unproven):
        return Timed(times_s, [_unsteady(np.array([[0, lasts[-1]]]), times_s)], rate_hz)
    starts, ends = runs(misfit).T
    unsteady = _unsteady(np.column_stack([packets[starts, 0], packets[ends - 1, 1]]), times_s)
    held = backlog_faults(times_s, packets, arrival_s, after_gap, rate_hz, lossy=lossy)
    return Timed(times_s, [losses, *held, unsteady], rate_hz)


def _unsteady(rows: Array, times_s: Floats) -> TimingFault:
    return TimingFault(Kind.UNSTEADY, rows, np.diff(times_s[rows])[:, 0], spoils=True)
