"""The fit with hindsight for a device that tells its own time, over all its runs at once.

A hull rests on two packets in each window, and cannot bend within it. That is too little where quick packets
are rare and the clock wanders, and least of all at a run's ends. So here the hull is only a guide:

1. Of every eight seconds, take the packet that lies lowest above the hull.
2. Where the link was busier than usual, those lie higher too. Allow for that, and trust them less.
3. Lay one smooth curve through them (``curve``), on which the runs share their rate but not their level.
4. Lower the curve to the quickest of them.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.curve import above_curve_s
from engagekit.sync.clock.envelope import (
    CLOCK_LEAP_S,
    LATENCY_SHIFT_S,
    SHORT_RUN_S,
    best_window_s,
    envelope,
    least_per_second,
    second_starts,
)
from engagekit.sync.clock.losses import find_breaks, in_backlog

# The hull that serves as a guide.
_SHORT_RUN_WINDOW_S = 60  # for a run that is too short to choose its own
_CRYSTAL_WINDOW_S = 480
_LONGEST_GAP_S = 60  # after a longer one the level starts afresh, since the rate may have done anything

# The blocks. Their "usual height" is the median change of height from one to the next.
_BLOCK_S = 8  # shorter blocks average more packets, but follow the ordinary delays rather than the least
_FEWEST_BLOCKS = 3
_HIGHEST = 4  # usual heights; a block that lies higher was held up throughout
_ABOVE_FLOOR = 1.3  # usual heights by which a block lies above the least possible lag

# How busy the link was, as a multiple of the usual scatter of the delays.
_BUSY_BLOCKS = 5  # it is a median over this many, so that one stall does not count
_ORDINARY, _BUSIEST = 1.2, 4
_LEAST_SCATTER_S = 1e-4

# The curve.
_FLOOR_PERCENT = 2  # of the blocks lie below the fit; the very lowest would be the curve's own worst error
_CRYSTAL_REACH_S = 90
_PLAINLY_BETTER = 2  # a line that leaves under half the mean delay that another does


class _Stretch(NamedTuple):
    """Packets between which nothing restarted, and nothing was lost without being counted."""

    rows: slice
    start_s: float
    """When it began, counted from the first stretch and never before the last one's end."""
    device_s: Floats
    """From its first packet."""
    lag_s: Floats
    """Likewise."""
    slope: float
    """A rough drift, from its whole run."""


class _Blocks(NamedTuple):
    device_s: Floats
    hull_s: Floats
    height_s: Floats
    """Of the lowest packet above the hull."""
    scatter_s: Floats
    """Of the mean packet above the lowest. That tells about the link, whatever the clock does."""


def fit_times(
    device_s: Floats, arrival_s: Floats, run: Floats | None = None, *, crystal: bool = False
) -> Floats:
    """Host times for device times, given when each arrived. Points are in order of arrival.

    The level starts afresh wherever ``run`` changes, or the device's clock goes back, leaps ahead or stood
    still. A ``crystal`` is known to wander little, so its delays are averaged over many minutes.
    """
    device_s, arrival_s = np.asarray(device_s, np.float64), np.asarray(arrival_s, np.float64)
    if not len(device_s):
        return np.empty(0)
    stretches = _stretches(device_s, arrival_s, run, _CRYSTAL_WINDOW_S if crystal else _LONGEST_GAP_S)
    long, short = [], []
    for stretch in stretches:
        if (blocks := _blocks(stretch, crystal)) is None:
            short.append(stretch)
        else:
            long.append((stretch, blocks))

    times_s = np.empty(len(device_s))  # the lags, at first
    ends_s, end_drifts = [], []
    for (stretch, blocks), floor_s in zip(long, _floors_s(long, crystal), strict=True):
        times_s[stretch.rows], drifts = _through(blocks.device_s, floor_s, stretch.device_s)
        ends_s += (stretch.start_s + blocks.device_s[[0, -1]]).tolist()
        end_drifts += drifts.tolist()
    for stretch in short:
        drift = float(np.interp(stretch.start_s, ends_s, end_drifts)) if long else stretch.slope
        times_s[stretch.rows] = _line_under(stretch, drift)
    for stretch in stretches:
        times_s[stretch.rows] += stretch.device_s
        times_s[stretch.rows] += arrival_s[stretch.rows.start]
    return times_s


def _stretches(device_s: Floats, arrival_s: Floats, run: Floats | None, longest_s: float) -> list[_Stretch]:
    """A gap of more than ``longest_s`` ends one too, unless the packets are always about as far apart."""
    steps_s, waits_s = np.diff(device_s), np.diff(arrival_s)
    restarts = (steps_s < 0) | (steps_s > waits_s + CLOCK_LEAP_S)
    if (gaps := steps_s > longest_s).any():
        restarts |= gaps & (steps_s > _BLOCK_S * np.median(steps_s))
    if run is not None:
        restarts |= run[1:] != run[:-1]
    stretches, elapsed_s = [], 0.0
    for first, end in pairwise([0, *np.flatnonzero(restarts) + 1, len(device_s)]):
        run_s = device_s[first:end] - device_s[first]
        lag_s = arrival_s[first:end] - arrival_s[first]  # Unix times have too few digits left for sums
        lag_s -= run_s
        breaks, slope = find_breaks(run_s, lag_s, LATENCY_SHIFT_S)
        for start, stop in pairwise([0, *breaks, end - first]):
            rows, part = slice(first + start, first + stop), slice(start, stop)
            elapsed_s += max(waits_s[rows.start - 1], 0) if rows.start else 0
            own_s, own_lag_s = run_s[part] - run_s[start], lag_s[part] - lag_s[start]
            stretches.append(_Stretch(rows, elapsed_s, own_s, own_lag_s, slope))
            elapsed_s += own_s[-1]
    return stretches


def _blocks(stretch: _Stretch, crystal: bool) -> _Blocks | None:
    """None if the stretch is too short to show a slope of its own."""
    level_s = stretch.lag_s - stretch.slope * stretch.device_s
    starts = second_starts(stretch.device_s)
    seconds_s, least_s = least_per_second(stretch.device_s, level_s, starts)
    prompt = ~in_backlog(least_s)
    if (count := int(prompt.sum())) < SHORT_RUN_S:
        return None
    mean_s = _means(level_s, starts)
    seconds_s, least_s, mean_s = seconds_s[prompt], least_s[prompt], mean_s[prompt]
    window_s = _CRYSTAL_WINDOW_S if crystal else best_window_s(seconds_s, least_s, _SHORT_RUN_WINDOW_S)
    hull_s = np.interp(seconds_s, *envelope(seconds_s, least_s, window_s))
    edges = np.linspace(0, count, max(count // _BLOCK_S, _FEWEST_BLOCKS) + 1).astype(int)
    firsts, middles = edges[:-1], (edges[:-1] + edges[1:]) // 2
    height_s = np.minimum.reduceat(least_s - hull_s, firsts)
    return _Blocks(
        seconds_s[middles],
        hull_s[middles] + stretch.slope * seconds_s[middles],
        height_s,
        _means(mean_s - hull_s, firsts) - height_s,
    )


def _means(values: Floats, firsts: Array) -> Floats:
    return np.asarray(np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values)))


def _floors_s(long: list[tuple[_Stretch, _Blocks]], crystal: bool) -> list[Floats]:
    """For each stretch, the least possible lag at each of its blocks."""
    if not long:
        return []
    counts = [len(blocks.device_s) for _, blocks in long]
    at_s = np.concatenate([stretch.start_s + blocks.device_s for stretch, blocks in long])
    _, hull_s, height_s, scatter_s = np.hstack([np.array(blocks) for _, blocks in long])
    usual_height_s = np.median(np.abs(np.diff(height_s)))
    height_s = np.minimum(height_s, _HIGHEST * usual_height_s)
    nearby_s = sliding_window_view(np.pad(scatter_s, _BUSY_BLOCKS // 2, "reflect"), _BUSY_BLOCKS)
    scatter_s = np.maximum(np.median(nearby_s, axis=1), _LEAST_SCATTER_S)
    busy = np.minimum(scatter_s / np.median(scatter_s), _BUSIEST)
    # If all delays were twice as long, a block would lie twice as far above the floor.
    lag_s = hull_s + height_s - (busy - 1) * _ABOVE_FLOOR * usual_height_s
    weights = np.minimum(_ORDINARY / busy, 1) ** 2
    stretch = np.repeat(np.arange(len(long)), counts)
    residuals_s = above_curve_s(at_s, lag_s, weights, stretch, _CRYSTAL_REACH_S if crystal else 0)
    floor_s = lag_s - residuals_s + np.percentile(residuals_s, _FLOOR_PERCENT)
    return np.split(floor_s, np.cumsum(counts)[:-1])


def _through(knots_s: Floats, lags_s: Floats, device_s: Floats) -> tuple[Floats, Floats]:
    """The lags at ``device_s``; and the first and last drift, which carry the curve out to the ends."""
    drifts = (np.diff(lags_s) / np.diff(knots_s))[[0, -1]]
    start_s, end_s = edges_s = device_s[[0, -1]] + [-1, 1]
    first_s, last_s = lags_s[[0, -1]] + drifts * (edges_s - knots_s[[0, -1]])
    knots_s, lags_s = np.hstack([start_s, knots_s, end_s]), np.hstack([first_s, lags_s, last_s])
    return np.interp(device_s, knots_s, lags_s), drifts


def _line_under(stretch: _Stretch, drift: float) -> Floats:
    """The lags of a short stretch: at its neighbours' ``drift``, unless its own fits plainly better."""
    shared_s, own_s = (
        slope * stretch.device_s + (stretch.lag_s - slope * stretch.device_s).min()
        for slope in (drift, stretch.slope)
    )
    plainly = _PLAINLY_BETTER * np.mean(stretch.lag_s - own_s) < np.mean(stretch.lag_s - shared_s)
    return np.asarray(own_s if plainly else shared_s)
