"""Finding losses in a stream that does not number its samples.

After a loss, every later sample seems late by the time that was lost. After a stall, a backlog arrives
in a burst and the lag returns to where it was. So a loss is a step in the least lag still to come.
"""

from itertools import pairwise

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import LATE_S, second_starts, typical_slope

_AHEAD_S = 15  # a lag that neither comes back nor falls within this time is a loss
_HELD_S = 1.0  # a point this much above the least lag ahead is part of a backlog
_BURST_PACE = 0.2  # samples that arrive in less than this share of the time they cover came in a burst
_SETTLED_S = 2.0  # how long the lag is watched on each side of a step
_LEVEL_POINTS = 5  # so many that are equally late show a step in less time
_NOISE_TO_STEP = 4  # a step must be this many times the usual change from one second to the next
_SET_BACK_S = 1.0  # an arrival this much before the one before it: the host's clock was set back
_FEWEST_SECONDS = 4  # for a slope
_SURE_SECONDS, _PLAIN_SLOPE = 30, 0.01  # in fewer seconds, a smaller slope may be only the delays


def find_breaks(device_s: Floats, lag_s: Floats, least_s: float) -> tuple[Array, float]:
    """The points at which the fit must start again, and the lag's slope elsewhere.

    They follow an uncounted loss of ``least_s`` or more, or a step of either clock that lowers the lag.
    """
    starts = second_starts(device_s)
    seconds_s, least_lags_s = device_s[starts], np.minimum.reduceat(lag_s, starts)
    paced = np.diff(seconds_s + lag_s[starts]) > _BURST_PACE * np.diff(seconds_s)
    slope = _drift(seconds_s, least_lags_s, paced)
    level_s = least_lags_s - slope * seconds_s
    noise_s = float(np.median(np.abs(np.diff(level_s)[paced]))) if paced.any() else 0.0
    least_s = max(least_s, _NOISE_TO_STEP * noise_s)
    if len(lag_s) < 2 or _is_level(level_s, least_s):  # the usual case, and far cheaper
        return np.empty(0, np.int64), slope

    arrival_s, without_drift_s = device_s + lag_s, lag_s - slope * device_s
    set_back = np.flatnonzero(np.diff(arrival_s) < -_SET_BACK_S) + 1
    falls = np.union1d(set_back, lasting_falls(without_drift_s, starts, max(least_s, LATE_S)))
    breaks, per_second = falls.tolist(), len(lag_s) / len(starts)
    for first, end in pairwise([0, *falls, len(lag_s)]):
        part = device_s[first:end], arrival_s[first:end], without_drift_s[first:end]
        breaks += [first + step for step in _lasting_steps(*part, least_s, per_second)]
    return np.array(sorted(breaks), np.int64), slope


def in_backlog(level_s: Floats) -> Array:
    """Which per-second minima were held up, and so say nothing about the clock."""
    return np.asarray(level_s - _least_ahead(level_s, _AHEAD_S) > _HELD_S)


def _drift(seconds_s: Floats, least_lags_s: Floats, paced: Array) -> float:
    """The slope over the seconds that arrived at their own pace. After a freeze, most may not have."""
    count = int(paced.sum()) + 1
    if count < _FEWEST_SECONDS:
        return 0.0
    if not paced.all():
        seconds_s, least_lags_s = (
            np.append(0, np.diff(x)[paced].cumsum()) for x in (seconds_s, least_lags_s)
        )
    slope = typical_slope(seconds_s, least_lags_s)
    if count >= _SURE_SECONDS:
        return slope
    scatter_s = min(float(np.ptp(least_lags_s - slope * seconds_s)), LATE_S)
    return slope if abs(slope) > max(_PLAIN_SLOPE, 2 * scatter_s / count) else 0.0


def _is_level(level_s: Floats, least_s: float) -> bool:
    """Whether per-second minima show no lasting step, up or down."""
    if len(level_s) <= _FEWEST_SECONDS:
        return False
    ahead_s = _least_ahead(level_s, _AHEAD_S)
    rise_s = (ahead_s[2:] - ahead_s[:-2]).max()  # one step can be shared between two seconds
    return bool(rise_s < least_s and np.diff(level_s).min() > -LATE_S)


def lasting_falls(lag_s: Floats, starts: Array, least_s: float) -> Array:
    """Where a steady lag falls below all that came before. No packet is early, so a clock stepped."""
    level_s = np.minimum.reduceat(lag_s, starts)
    behind_s = _least_ahead(level_s[::-1], _AHEAD_S)[::-1]
    seconds = np.arange(_FEWEST_SECONDS, len(starts))
    steady = level_s[seconds - _FEWEST_SECONDS] - level_s[seconds - 1] < least_s  # not a backlog that drains
    ends = np.append(starts[1:], len(lag_s))
    falls = [
        starts[second] + np.argmax(lag_s[starts[second] : ends[second]] < behind_s[second - 1] - least_s)
        for second in seconds[steady & (level_s[seconds] < behind_s[seconds - 1] - least_s)]
    ]
    return np.array(falls, np.int64)


def _lasting_steps(
    device_s: Floats, arrival_s: Floats, lag_s: Floats, least_s: float, per_second: float
) -> list[int]:
    """The points at which a lag without drift steps up and stays up, from the last to the first."""
    steps_s = np.diff(_least_to_come(lag_s, max(round(_AHEAD_S * per_second), 4)))
    near = max(round(_SETTLED_S * per_second), 2)
    found, end = [], len(lag_s)
    for first in np.flatnonzero(steps_s > least_s)[::-1] + 1:
        step_s = steps_s[first - 1]
        # The last few packets before a loss have nothing quicker after them, so they only seem late.
        # What follows a real step arrives at about its own pace, at least once any backlog is through.
        sampled_s = device_s[end - 1] - device_s[first]
        caught_up = any(
            0 < device_s[end - 1] - device_s[since] < 2 * (arrival_s[end - 1] - arrival_s[since])
            for since in (first, max(end - near, first))
        )
        if end == len(lag_s) and sampled_s > _SETTLED_S and not caught_up:
            continue  # a backlog that was cut off
        after, before = lag_s[first : min(first + near, end)], lag_s[max(first - near, 0) : first]
        level = len(after) >= _LEVEL_POINTS and sampled_s > LATE_S and np.ptp(after) < step_s / 2
        keeps_pace = caught_up and (sampled_s >= _SETTLED_S or step_s > LATE_S or level)
        # One quick packet makes no level, unless it ends a backlog: the others there could not be quick.
        before_s = before[-1] if np.median(before) - before[-1] > LATE_S else np.median(before)
        if (keeps_pace or step_s > _SETTLED_S) and np.median(after) - before_s > step_s / 2:
            found.append(first)
            end = first
    return found


def _least_to_come(lag_s: Floats, count: int) -> Floats:
    """The least lag among the next ``count`` points, or at the end of a backlog that is longer than that."""
    least_s = _least_ahead(lag_s, count)
    caught_up = np.flatnonzero(lag_s - least_s <= _HELD_S)
    return np.minimum(least_s, np.repeat(least_s[caught_up], np.diff(caught_up, prepend=-1)))


def _least_ahead(values: Floats, count: int) -> Floats:
    """The minimum of each value and the ``count - 1`` after it.

    This is SciPy's ``minimum_filter1d``, but importing ``scipy.ndimage`` would cost a read its memory target.
    """
    least, span = values.copy(), 1
    while span < count:  # each round doubles the stretch that a minimum covers
        step = min(span, count - span)
        least[:-step] = np.minimum(least[:-step], least[step:])
        span += step
    return least
