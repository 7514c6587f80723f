"""The lower envelope of the lags, and the few limits that the live fit and the refit share."""

import math

import numpy as np

from engagekit.core.streams import Array, Floats

CLOCK_LEAP_S = 5.0
"""A device clock that gains this much on the host between two packets was set, or is garbled."""
LATE_S = 0.25
"""More than a radio's ordinary delays: a packet that is this late follows a stall, a loss or a pause."""
LATENCY_SHIFT_S = 0.06
"""A radio link's latency itself can shift by less than this, which is no loss and no fault of the fit."""
STEP_ERROR = 0.005
"""The share by which two clocks of one device may disagree about the step between two packets."""
SHORT_RUN_S = 12
"""Too short for a hull to show a slope of its own."""

_WINDOWS_S = (15, 30, 60, 120, 240, 480)
_FEWEST_WINDOWS = 4  # to choose among
_DEFAULT_WINDOW_S = 120
_OVERLAP = 6  # how many windows cover each point
_PAST_THE_ENDS_S = 10
_MOST_APART = 5  # the points between which a slope is taken: further is less noisy, but spans more gaps


def second_starts(device_s: Floats) -> Array:
    """The first point in each second of ``device_s``, which must not decrease."""
    if (span_s := device_s[-1] - device_s[0]) < len(device_s):
        starts = np.searchsorted(device_s, device_s[0] + np.arange(int(span_s) + 1))
        return np.asarray(starts[starts < np.append(starts[1:], len(device_s))])  # not the empty seconds
    return np.unique(np.floor(device_s - device_s[0]), return_index=True)[1]  # far more seconds than points


def least_per_second(device_s: Floats, lag_s: Floats, starts: Array) -> tuple[Floats, Floats]:
    """The point with the least lag in each second, given the ``second_starts``."""
    least = np.minimum.reduceat(lag_s, starts)
    hits = np.flatnonzero(lag_s == np.repeat(least, np.diff(starts, append=len(lag_s))))
    return device_s[hits[np.searchsorted(hits, starts)]], least


def typical_slope(device_s: Floats, lag_s: Floats) -> float:
    """How fast the lag grows between per-second minima. A median, so that gaps do not count."""
    apart = min(max(len(lag_s) // 16, 1), _MOST_APART)
    spans_s = device_s[apart:] - device_s[:-apart]
    return float(np.median((lag_s[apart:] - lag_s[:-apart]) / spans_s)) if len(spans_s) else 0.0


def hull_edges(device_s: Floats, lag_s: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row of points, the edge of their lower convex hull that spans the middle of the row.

    Gives a point on each edge and its slope. The edge joins the left half to the right half, and is
    found by drawing the tangent from one to the other and back until it stops moving.
    """
    half = device_s.shape[1] // 2
    left_x, left_y = device_s[:, :half], lag_s[:, :half]
    right_x, right_y = device_s[:, half:], lag_s[:, half:]
    rows, left = np.arange(len(device_s)), np.full(len(device_s), half // 2)
    for _ in range(half):
        slopes = (right_y - left_y[rows, left, None]) / (right_x - left_x[rows, left, None])
        right = slopes.argmin(axis=1)
        x, y = right_x[rows, right], right_y[rows, right]
        slopes = (y[:, None] - left_y) / (x[:, None] - left_x)
        left, before = slopes.argmax(axis=1), left
        if (left == before).all():
            break
    return x, y, slopes[rows, left]


def envelope(device_s: Floats, lag_s: Floats, window_s: int) -> tuple[Floats, Floats]:
    """Knots of the envelope under per-second minima, from overlapping centred windows."""
    size = min(window_s, len(device_s))
    spare = len(device_s) - size
    starts = np.linspace(0, spare, math.ceil(spare * _OVERLAP / size) + 1).astype(int)
    points: Array = starts[:, None] + np.arange(size)
    x, y, slope = hull_edges(device_s[points], lag_s[points])
    middles = (device_s[points[:, size // 2 - 1]] + device_s[points[:, size // 2]]) / 2
    # The first and last windows also carry the envelope out past the ends.
    knots_s = np.concatenate([[device_s[0] - _PAST_THE_ENDS_S], middles, [device_s[-1] + _PAST_THE_ENDS_S]])
    # Each knot blends the lines of its own window and the nearest others.
    edge = np.clip(np.arange(-1, len(middles) + 1) + np.arange(-1, 2)[:, None], 0, len(middles) - 1)
    return knots_s, np.mean(y[edge] + slope[edge] * (knots_s - x[edge]), axis=0)


def best_window_s(device_s: Floats, lag_s: Floats, default_s: int = _DEFAULT_WINDOW_S) -> int:
    """The window that suits this clock, or ``default_s`` if the points are too few to tell.

    Doubling a window moves the envelope less and less while that averages out delays, and then more and
    more once it cuts across the clock's own bends. The best window is where the change is least.
    """
    windows_s = [window_s for window_s in _WINDOWS_S if 2 * window_s <= len(device_s)]
    if len(windows_s) < _FEWEST_WINDOWS:
        return default_s
    curves = [np.interp(device_s, *envelope(device_s, lag_s, window_s)) for window_s in windows_s]
    changes_s = np.std(np.diff(curves, axis=0), axis=1)
    return windows_s[int(np.argmin(changes_s)) + 1]
