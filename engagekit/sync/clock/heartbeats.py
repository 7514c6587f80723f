"""Which heartbeats of two devices are the same ones.

A heart never keeps time exactly, so the time that a run of beats takes is a signature. At the right lag two
devices agree on it to a few milliseconds. One beat to either side they agree less well, and two hearts do not
stay in step at all. A match must be both: in step, and clearly better than at any other lag.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engagekit.core.arrays import nearest_rows, runs
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.lags import REACH_S, best_path

FEWEST_BEATS = 32
_BLOCK = 24  # beats that are scored together
_LAG_STEP_S, _STRIDE = 0.1, 4  # beats are looked up on a grid that is so many times finer
_PAIRED_S = 0.11  # from where the lag puts it
_RUNS = (1, 4, 12)  # the lengths, in beats, of the runs whose durations are compared
_CLOSE_S, _FAR_S = 0.012, 0.08  # a difference within the first is noise, and past the second no evidence
_JUMP_COST = 20.0
_RIVAL_STEPS = 4  # a lag this far off pairs other beats
_LEAST_LEAD, _LEAST_LEAD_EACH = 14.0, 0.65  # over the best rival: in all, and per square root of the beats
_PER_CHOICE, _PER_FAR_CHOICE = 20.0, 6.0
_SHORT_RUN, _SHORT_RUN_STRENGTH = 100, 1.5
_IN_STEP_S, _LEAST_IN_STEP = 0.04, 0.6
_LEAST_FITTING, _NEARLY_ALL = 0.85, 0.95
_LONGEST_INTERVAL_S = 2.0
_FASTEST_DRIFT = 2e-3
_ANCHORS, _ANCHOR_BEATS, _FAR_TRIES = 8, 64, 3
_LAGS_AT_ONCE = 2**14


class PairedBeats(NamedTuple):
    times_s: Floats
    """Of the first device's beats that the second has too. Empty if nothing matches."""
    lags_s: Floats
    astray_s: float
    """For how long both had beats that were in step at no lag."""
    longest_astray_s: float
    """The same, without a beat in step between."""
    in_step_s: float
    """For how long they were in step, even if the rhythm was too even to tell which beat is which."""


class _PairedRun(NamedTuple):
    rows: Array
    lags_s: Floats
    """For each row; NaN where the second device has no such beat."""
    in_step: bool
    strength: float
    """Its lead over any other lag, where 1 is just enough."""


class _Lookup:
    """For any time, how much later the nearest beat is; NaN if there is none near."""

    def __init__(self, beats_s: Floats) -> None:
        self.beats_s, self.step_s = beats_s, _LAG_STEP_S / _STRIDE
        self.start_s = float(beats_s[0]) - 1
        grid_s = self.start_s + self.step_s * np.arange((beats_s[-1] + 1 - self.start_s) / self.step_s)
        rows, near = nearest_rows(beats_s, grid_s, _PAIRED_S)
        self.offsets_s = np.where(near, beats_s[rows] - grid_s, np.nan).astype(np.float32)

    def gains(self, beats_s: Floats, scored: int, first_lag_s: float, count: int) -> Array:
        """For each of ``count`` lags, the evidence from the runs that begin at the first ``scored`` beats."""
        places = (beats_s + first_lag_s - self.start_s) / self.step_s
        cells = np.rint(places).astype(np.int64)
        late_s = self.offsets_s.take(cells[:, None] + _STRIDE * np.arange(count), mode="clip")
        late_s -= ((places - cells) * self.step_s).astype(np.float32)[:, None]
        total = np.zeros(count, np.float32)
        for length in _RUNS:
            ends_s = late_s[length : length + scored]
            squares = np.fmin(np.square(ends_s - late_s[: len(ends_s)]), _FAR_S**2)
            total -= np.log((squares + _CLOSE_S**2) / (_FAR_S**2 + _CLOSE_S**2)).sum(axis=0)
        return total / len(_RUNS)


def pair_beats(first_s: Floats, second_s: Floats) -> PairedBeats:
    """From the times of two devices' clean beats, in order. The clocks may be any distance apart."""
    if min(len(first_s), len(second_s)) < FEWEST_BEATS:
        return PairedBeats(np.empty(0), np.empty(0), 0.0, 0.0, 0.0)
    lookup = _Lookup(second_s)
    lags_s = np.full(len(first_s), np.nan)
    settled, in_step = np.zeros((2, len(first_s)), bool)
    for centre_s in _centres_s(first_s, lookup, settled):
        found = _runs_around(first_s, np.flatnonzero(~settled), lookup, centre_s)
        for run in sorted(found, key=lambda run: -run.strength):
            in_step[run.rows] |= run.in_step
            is_sure = run.strength >= 1 and _fits_in(run, first_s, lags_s)
            if run.in_step and (is_sure or _continues(run, first_s, lags_s)):
                settled[run.rows], lags_s[run.rows] = True, run.lags_s
    paired = np.isfinite(lags_s)
    expected_s = first_s
    if paired.any():  # where the rhythm was too even to tell, the beats must at least fit the lag beside them
        usual_s = ndimage.median_filter(lags_s[paired], _BLOCK + 1, mode="mirror")
        expected_s = first_s + np.interp(first_s, first_s[paired], usual_s)
        fits = nearest_rows(second_s, expected_s, _PAIRED_S)[1] | ~_among(expected_s, second_s)
        in_step = settled | (ndimage.uniform_filter1d(fits.astype(float), 2 * _BLOCK) > _LEAST_FITTING)
    both = _among(expected_s, second_s)
    astray_s = [clean_s(first_s[start:stop][both[start:stop]]) for start, stop in runs(~in_step)]
    return PairedBeats(
        first_s[paired], lags_s[paired], sum(astray_s), max(astray_s, default=0.0), clean_s(first_s[in_step])
    )


def _fits_in(run: _PairedRun, first_s: Floats, lags_s: Floats) -> bool:
    """Whether a run goes with the stronger ones before it. Both devices have the beats in one order."""
    if np.isnan(lags_s).all():
        return True
    if len(run.rows) < _SHORT_RUN and run.strength < _SHORT_RUN_STRENGTH:
        return False
    taken_s, own_s = first_s + lags_s, first_s[run.rows] + run.lags_s
    earlier = np.count_nonzero(taken_s[: run.rows[0]] > np.nanmin(own_s))
    later = np.count_nonzero(taken_s[run.rows[-1] :] < np.nanmax(own_s))
    return bool(earlier + later <= _BLOCK)  # the block that holds a step is partly mispaired


def _continues(run: _PairedRun, first_s: Floats, lags_s: Floats) -> bool:
    """Whether a run has the lag of the nearest paired beats. That settles one whose rhythm is too even."""
    if not len(paired := np.flatnonzero(np.isfinite(lags_s))):
        return False
    own = np.flatnonzero(np.isfinite(run.lags_s))
    places, _ = nearest_rows(first_s[paired], first_s[run.rows[own]])
    nearest = np.argsort(np.abs(first_s[paired[places]] - first_s[run.rows[own]]))[:_BLOCK]
    beside = paired[max(0, places[nearest[0]] - _BLOCK) : places[nearest[0]] + _BLOCK]
    return bool(abs(np.median(run.lags_s[own[nearest]]) - np.median(lags_s[beside])) < _FAR_S)


def clean_s(beats_s: Floats) -> float:
    """The time that these beats cover."""
    intervals_s = np.diff(beats_s)
    return float(intervals_s[intervals_s <= _LONGEST_INTERVAL_S].sum())


def _among(times_s: Floats, beats_s: Floats) -> Array:
    """Which times lie between two beats that have none missing between them."""
    intervals_s = np.diff(beats_s)
    longest_s = min(1.5 * float(np.median(intervals_s)), _LONGEST_INTERVAL_S)
    whole = np.concatenate([[False], intervals_s <= longest_s, [False]])
    return np.asarray(whole[np.searchsorted(beats_s, times_s)])


def _centres_s(first_s: Floats, lookup: _Lookup, settled: Array) -> Iterator[float]:
    """No lag; then, while ``settled`` leaves beats over, where a few runs of those fit best of all."""
    yield 0.0
    left_s, tried_s = first_s[~settled], [0.0]
    if len(left_s) < max(FEWEST_BEATS, len(first_s) // 20):
        return
    count = min(_ANCHORS, 1 + len(left_s) // _ANCHOR_BEATS)
    starts = np.linspace(0, max(0, len(left_s) - _ANCHOR_BEATS), count).astype(int)
    fits = [_best_anywhere(left_s[start : start + _ANCHOR_BEATS], lookup) for start in starts]
    for _, lag_s in sorted(fits, reverse=True):
        is_new = min(abs(lag_s - each_s) for each_s in tried_s) > REACH_S * 0.9
        if is_new and len(tried_s) <= _FAR_TRIES and np.count_nonzero(~settled) >= FEWEST_BEATS:
            tried_s.append(lag_s)
            yield lag_s


def _best_anywhere(beats_s: Floats, lookup: _Lookup) -> tuple[float, float]:
    """The most evidence at any lag, and that lag."""
    lowest_s = lookup.beats_s[0] - beats_s[len(beats_s) // 2]
    count, best = int((lookup.beats_s[-1] - lookup.beats_s[0]) / _LAG_STEP_S) + 1, (0.0, 0.0)
    for first in range(0, count, _LAGS_AT_ONCE):
        first_s = float(lowest_s + first * _LAG_STEP_S)
        gains = lookup.gains(beats_s, len(beats_s), first_s, min(_LAGS_AT_ONCE, count - first))
        best = max(best, (float(gains.max()), first_s + _LAG_STEP_S * int(gains.argmax())))
    return best


def _runs_around(first_s: Floats, rows: Array, lookup: _Lookup, centre_s: float) -> Iterator[_PairedRun]:
    """The best lag for these beats within reach of ``centre_s``, from one jump to the next."""
    lowest_s, count = centre_s - REACH_S, round(2 * REACH_S / _LAG_STEP_S) + 1
    meets = (first_s[rows] + centre_s + REACH_S > lookup.beats_s[0]) & (
        first_s[rows] + lowest_s < lookup.beats_s[-1]
    )
    if len(rows := rows[meets]) < FEWEST_BEATS:
        return
    beats_s, starts = first_s[rows], range(0, len(rows), _BLOCK)
    gains = np.array(
        [lookup.gains(beats_s[i : i + _BLOCK + _RUNS[-1]], _BLOCK, lowest_s, count) for i in starts]
    )
    reaches = np.ceil(np.diff(beats_s[::_BLOCK], prepend=beats_s[0]) * _FASTEST_DRIFT / _LAG_STEP_S)
    for blocks, path in _between_slips(best_path(gains, _JUMP_COST, reaches.astype(int)), reaches):
        own = slice(blocks.start * _BLOCK, blocks.stop * _BLOCK)
        own_s = beats_s[own]
        expected_s = own_s + np.repeat(lowest_s + _LAG_STEP_S * path, _BLOCK)[: len(own_s)]
        nearest, near = nearest_rows(lookup.beats_s, expected_s, _PAIRED_S + lookup.step_s)
        lags_s = np.where(near, lookup.beats_s[nearest] - own_s, np.nan)
        counted = near | _among(expected_s, lookup.beats_s)
        if np.count_nonzero(counted) < FEWEST_BEATS:
            continue
        needed = _needed_lead(int(counted.sum()), len(first_s), len(lookup.beats_s), bool(centre_s))
        strength = _lead(gains[blocks], path) / needed
        yield _PairedRun(rows[own], lags_s, _is_in_step(lags_s[counted], strength), strength)


def _between_slips(paths: list[tuple[slice, Array]], reaches: Array) -> Iterator[tuple[slice, Array]]:
    """Cut where the lag moves faster than a drift. That may be a step of some beats and a little more."""
    for blocks, path in paths:
        slips = (np.abs(path[2:] - path[:-2]) > 1) & (reaches[blocks][2:] + reaches[blocks][1:-1] <= 2)
        for start, stop in pairwise([0, *(np.flatnonzero(slips) + 1).tolist(), len(path)]):
            yield slice(blocks.start + start, blocks.start + stop), path[start:stop]


def _needed_lead(beats: int, first: int, second: int, is_far: bool) -> float:
    """Two hearts at one rate keep step for half a minute somewhere, so a wide choice takes more."""
    choice = _PER_CHOICE * math.log(max(1.0, min(first, second) / beats))
    far = _PER_FAR_CHOICE * math.log1p(max(first, second) / beats) if is_far else 0.0
    return max(_LEAST_LEAD + choice + far, _LEAST_LEAD_EACH * math.sqrt(beats))


def _lead(gains: Array, path: Array) -> float:
    """How much more evidence there is for this path than for any that runs beside it."""
    width = gains.shape[1]
    rivals = np.zeros(2 * width)
    for row, column in zip(gains, path.tolist(), strict=True):
        rivals[width - column : 2 * width - column] += ndimage.maximum_filter1d(row, 3)
    rivals[width - _RIVAL_STEPS + 1 : width + _RIVAL_STEPS] = 0
    return float(gains[np.arange(len(path)), path].sum() - rivals.max())


def _is_in_step(lags_s: Floats, strength: float) -> bool:
    """Mostly to a few hundredths of a second. Or loosely, as with a watch's uneven stamps, if nearly every
    beat has a partner and no other lag comes close."""
    closely = np.mean(np.abs(lags_s[_RUNS[-1] :] - lags_s[: -_RUNS[-1]]) < _IN_STEP_S) >= _LEAST_IN_STEP
    return bool(closely or (strength >= 1 and np.isfinite(lags_s).mean() >= _NEARLY_ALL))
