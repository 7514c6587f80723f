"""What another program's stamps reveal about the packets in which its samples came.

Bridges stamp a whole packet alike, or push its samples one by one in a burst, or stamp the last and date
the others back at the declared rate or their own. In each case the last sample's stamp is the arrival.
"""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import LATE_S

_DATED_BACK_S = 2e-6  # how exactly such a step is the declared period; Unix times have few digits to spare
_ENOUGH_STEPS = 10_000
_BURST = 0.5  # a step of less than this share of a period is within a burst
_COUNTING_S, _COUNTING_PACKETS = 2.0, 4  # the least over which a rate is taken
_BRIEF_S, _BRIEF_ERROR = 0.25, 0.04

_AT_ONCE_S = 2e-4
_MOST_BURSTS = 0.6  # for each sample
_SLOWEST_PACE = 2  # times the usual; the rest of a longer wait stays a gap

_RECONNECTION_S = 2.0  # after a longer silence, packets need not keep their earlier beat
_BLOCK = 160  # packets that are judged together
_RATE_ERRORS = np.linspace(-0.004, 0.004, 41)
_CHANCE = 11
"""Among n phases without a beat, the widest opening stays below this / n, at the best of those rates."""
_NEIGHBOURS = 20  # among so many packets, some are quick
_TOO_QUICK, _TOO_LATE = 0.1, 0.75  # shares of a packet
_LOSSY, _LAST_FEW = 0.01, 8
_MOST_LOST = 0.45  # losing every second packet looks just like half the rate


def packet_ends(steps_s: Floats, period_s: float, declared_hz: float) -> Array:
    """The last sample of each packet, given the steps between all stamps."""
    if declared_hz and (inside := np.abs(steps_s - 1 / declared_hz) < _DATED_BACK_S).mean() >= 1 / 3:
        return _ends(inside)
    usual_s = float(np.median(steps_s[:_ENOUGH_STEPS]))
    inside = np.abs(steps_s - usual_s) < _DATED_BACK_S
    # Stamps that are simply right are as exact, but for longer than any packet lasts.
    if usual_s > _BURST * period_s and 1 / 3 <= inside.mean() < 1 - usual_s / _COUNTING_S:
        return _ends(inside)
    return _ends((steps_s >= 0) & (steps_s < _BURST * period_s))


def _ends(inside: Array) -> Array:
    return np.append(np.flatnonzero(~inside), len(inside))


def usual_period_s(times_s: Floats, declared_hz: float) -> float:
    """The time per sample in a typical few seconds of arrivals, where a backlog or a silence counts once."""
    steps_s = np.diff(times_s)
    lasts = packet_ends(steps_s, float(np.clip(steps_s, 0, _COUNTING_S).mean()), declared_hz)
    if len(lasts) <= _COUNTING_PACKETS:
        lasts = np.arange(len(times_s))
    waits_s = np.maximum(np.diff(times_s[lasts]), 0)
    elapsed_s = np.append(0, np.cumsum(waits_s))
    stretch_s = max(_COUNTING_S, _COUNTING_PACKETS * float(np.median(waits_s)))
    marks = np.flatnonzero(np.diff(elapsed_s // stretch_s, append=np.inf))
    if len(marks) <= _COUNTING_PACKETS:
        marks = np.linspace(0, len(lasts) - 1, min(len(lasts), _COUNTING_PACKETS + 2)).astype(int)
    return float(np.median(np.diff(elapsed_s[marks]) / np.diff(lasts[marks])))


def spread_bursts(times_s: Floats) -> tuple[Floats, float] | None:
    """For a stream without a steady rate that comes in quick bursts: times, and the usual wait between those.

    Each burst is spread over the wait before it. None if the samples come one by one, or the waits are long.
    """
    steps_s = np.diff(times_s)
    lasts = _ends(steps_s < _AT_ONCE_S)
    if len(lasts) <= _COUNTING_PACKETS or len(lasts) > _MOST_BURSTS * len(times_s):
        return None
    waits_s = np.diff(times_s[lasts], prepend=-np.inf)
    if (usual_s := float(np.median(waits_s))) > LATE_S:
        return None
    counts = np.diff(lasts, prepend=-1)
    periods_s = np.minimum(waits_s / counts, _SLOWEST_PACE * np.median(waits_s / counts))
    behind = np.repeat(lasts, counts) - np.arange(len(times_s))
    return np.repeat(times_s[lasts], counts) - behind * np.repeat(periods_s, counts), usual_s


def keeps_pace_briefly(lasts: Array, arrival_s: Floats, rate_hz: float) -> bool:
    """Whether packets mostly follow each other at this rate, whatever the rate is over seconds."""
    apart = max(round(_BRIEF_S * rate_hz * len(lasts) / (lasts[-1] + 1)), 1)
    paces = np.diff(arrival_s[::apart]) / np.diff(lasts[::apart]) * rate_hz
    return bool(len(paces) and abs(np.median(paces) - 1) < _BRIEF_ERROR)


def packet_size(counts: Array) -> int:
    """The commonest count of samples, if nearly all are multiples of it; else 1."""
    sizes, how_many = np.unique(counts, return_counts=True)
    size = int(sizes[how_many.argmax()])
    return size if np.mean(counts % size == 0) > 0.9 else 1


def lost_packets(numbers: Array, arrival_s: Floats, size: int, rate_hz: float) -> Array:
    """How many whole packets of ``size`` samples were lost just before each one that arrived.

    Packets leave on a steady beat, whether or not they arrive. So the lag, measured in packets, is a whole
    number of lost ones plus a delay. While most delays are shorter than a packet, the fractions leave an
    opening, and the quickest packets lie just above it. That counts losses which are too frequent for the
    lag to settle between them. Where there is no such opening, none are counted.
    """
    lags = ((arrival_s - arrival_s[0]) * rate_hz - numbers) / size
    waits_s, packet_s = np.diff(arrival_s, append=np.inf), size / rate_hz
    prompt = waits_s > _BURST * packet_s  # a packet that the next one catches up with was held
    silences = np.flatnonzero(waits_s[:-1] > _RECONNECTION_S + 3 * packet_s) + 1
    lost = np.zeros(len(lags), np.int64)
    for first, end in pairwise([0, *silences, len(lags)]):
        for start in range(first, end, _BLOCK // 2):  # each half block is judged in the middle of a whole one
            low = max(min(start - _BLOCK // 4, end - _BLOCK), first)
            block, stop = slice(low, min(low + _BLOCK, end)), min(start + _BLOCK // 2, end)
            lost[start:stop] = _lost_in_block(lags[block], numbers[block] / size, prompt[block])[
                start - low : stop - low
            ]
    lossy = is_lossy(lost)
    for first, end in pairwise([0, *silences, len(lags)]):
        lost[first:end] = _borne_out(lost[first:end], lags[first:end], lossy=lossy)
        if not lossy:  # then the last packets before a silence are more likely late than after a loss
            lost[max(end - _LAST_FEW, 0) : end] = 0
    return lost if lost.sum() < _MOST_LOST * (lost.sum() + numbers[-1] / size) else np.zeros_like(lost)


def _borne_out(lost: Array, lags: Floats, *, lossy: bool) -> Array:
    """The count, put right where the delays that it leaves beside a loss speak against it."""
    lost, delays = lost.copy(), lags - np.cumsum(lost)
    places = np.flatnonzero(lost[1:-1]) + 1
    around = sliding_window_view(np.pad(delays, _NEIGHBOURS, constant_values=np.inf), 2 * _NEIGHBOURS + 1)
    before, after = around[places, :_NEIGHBOURS].min(axis=1), around[places, _NEIGHBOURS + 1 :].min(axis=1)
    # One that seems quicker than any other was late by nearly a packet, and the loss came after it.
    late = delays[places] < np.minimum(before, after) - _TOO_QUICK
    lost[places[late]] -= 1
    lost[places[late] + 1] += 1
    if not lossy:  # a loss that leaves all before it late by a packet comes from an opening made by chance
        lost[places[~late & (before - np.minimum(delays[places], after) > _TOO_LATE)]] -= 1
    return lost


def is_lossy(lost: Array) -> bool:
    """Whether packets are lost all the time, given the result of ``lost_packets``."""
    return bool(np.count_nonzero(lost) > max(_LOSSY * len(lost), 3))


def _lost_in_block(lags: Floats, received: Floats, prompt: Array) -> Array:
    if prompt.sum() <= _CHANCE:
        return np.zeros(len(lags), np.int64)
    elapsed = received + lags
    tried = lags - _RATE_ERRORS[:, None] * (elapsed - elapsed[0])
    phases = np.sort(tried[:, prompt] % 1, axis=1)
    openings = np.diff(phases, axis=1, prepend=phases[:, -1:] - 1)
    rate, quickest = np.unravel_index(openings.argmax(), openings.shape)
    opening = openings[rate, quickest]
    if (1 - opening) ** prompt.sum() > np.exp(-_CHANCE):
        return np.zeros(len(lags), np.int64)
    whole = np.floor(tried[rate] - phases[rate, quickest] + min(opening / 2, 0.1)).astype(np.int64)
    # A packet that is merely late is followed by a quicker one.
    so_far = np.minimum.accumulate(whole[::-1])[::-1]
    return np.asarray(np.diff(so_far, prepend=so_far[0]))
