"""Finding losses in a stream that does not number its samples.

After a loss, every later sample seems late by the time that was lost. After a stall, a backlog arrives
in a burst and the lag returns to where it was. So a loss is a step in the least lag still to come.
"""

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import LATE_S, second_starts, typical_slope

_LONGEST_STALL_S = 15.0  # a lag that is not back within this time is a loss
_SETTLED_S = 2.0  # how long the lag is watched on each side of a step
_NOISE_TO_STEP = 4  # a step must be this many times the usual change from one second to the next
_SET_BACK_S = 1.0  # an arrival this much before the one before it: the host's clock was set back
_FEWEST_SECONDS = 4  # for a slope
_SURE_SECONDS, _PLAIN_SLOPE = 30, 0.01  # in fewer seconds, a smaller slope may be only the delays


def find_losses(device_s: Floats, lag_s: Floats, least_s: float) -> tuple[Array, float]:
    """The points that follow an uncounted loss of ``least_s`` or more, and the lag's slope elsewhere."""
    starts = second_starts(device_s)
    seconds_s, least_lags_s = device_s[starts], np.minimum.reduceat(lag_s, starts)
    slope = _drift(seconds_s, least_lags_s)
    if len(lag_s) < 2:
        return np.empty(0, np.int64), slope
    level_s = least_lags_s - slope * seconds_s
    noise_s = float(np.median(np.abs(np.diff(level_s)))) if len(level_s) > 1 else 0.0
    least_s = max(least_s, _NOISE_TO_STEP * noise_s)
    if _is_level(level_s, least_s):  # the usual case, and far cheaper
        return np.empty(0, np.int64), slope

    arrival_s = device_s + lag_s
    set_back = np.flatnonzero(np.diff(arrival_s) < -_SET_BACK_S) + 1
    without_drift_s = lag_s - slope * (device_s - device_s[0])
    steps = _lasting_steps(device_s, arrival_s, without_drift_s, least_s, len(lag_s) / len(starts))
    return np.union1d(set_back, np.array(steps, np.int64)), slope


def _drift(seconds_s: Floats, least_lags_s: Floats) -> float:
    if len(seconds_s) < _FEWEST_SECONDS:
        return 0.0
    slope = typical_slope(seconds_s, least_lags_s)
    return 0.0 if len(seconds_s) < _SURE_SECONDS and abs(slope) < _PLAIN_SLOPE else slope


def _is_level(level_s: Floats, least_s: float) -> bool:
    """Whether per-second minima show no lasting step, and no clock that was set back."""
    if len(level_s) <= _FEWEST_SECONDS:
        return False
    ahead_s = _least_ahead(level_s, round(_LONGEST_STALL_S))
    rise_s = (ahead_s[2:] - ahead_s[:-2]).max()  # one step can be shared between two seconds
    return bool(rise_s < least_s and np.diff(level_s).min() > -_SET_BACK_S / 2)


def _lasting_steps(
    device_s: Floats, arrival_s: Floats, lag_s: Floats, least_s: float, per_second: float
) -> list[int]:
    """The points at which a lag without drift steps up and stays up, from the last to the first."""
    steps_s = np.diff(_least_ahead(lag_s, max(round(_LONGEST_STALL_S * per_second), 4)))
    near = max(round(_SETTLED_S * per_second), 2)
    found, end = [], len(lag_s)
    for first in np.flatnonzero(steps_s > least_s)[::-1] + 1:
        step_s = steps_s[first - 1]
        # The last few packets before a loss have nothing quicker after them, so they only seem late.
        # What follows a real step arrives at about its own pace, not in a burst.
        sampled_s, arrived_s = device_s[end - 1] - device_s[first], arrival_s[end - 1] - arrival_s[first]
        keeps_pace = 0 < sampled_s < 2 * arrived_s and (sampled_s >= _SETTLED_S or step_s > LATE_S)
        after, before = lag_s[first : min(first + near, end)], lag_s[max(first - near, 0) : first]
        if (keeps_pace or step_s > _SETTLED_S) and np.median(after) - np.median(before) > step_s / 2:
            found.append(first)
            end = first
    return found


def _least_ahead(values: Floats, count: int) -> Floats:
    """The minimum of each value and the ``count - 1`` after it."""
    from scipy.ndimage import minimum_filter1d

    return np.asarray(minimum_filter1d(values, count, mode="nearest", origin=-(count // 2)))
