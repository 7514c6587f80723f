"""Beat-to-beat intervals in a window, and back out of it.

The intervals are laid end to end, and each sample holds the one that was running at its time. Plotted, that
is a staircase whose steps are as long as they are high, so a longer step is several equal intervals.

A strap sends its intervals late and in bunches, so the stamps only place a stretch of intervals as a whole,
and show where some were lost. There the staircase has NaN. Our own straps' intervals have the times of their
beats once a recording is read, and those are used as they are.
"""

import itertools

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.beats import SHORTEST_S, are_beats, has_beat_times

RATE_HZ = 16.0
"""The rate of every ``rr`` modality."""
_FEWEST_SAMPLES = 2  # in an interval; with fewer, the length of a step no longer tells how many it holds
_BUNCH_S = 0.1  # stamps closer than this came in one notification
_SILENCE = 1.4  # times the usual step between notifications
_LOSS = 0.4  # of the median interval: the stamps gain at least this on the intervals when one is lost
_SURPLUS, _SURPLUS_S = 1.1, 3.0  # how much longer than their stamps' span the intervals may last in all


def intervals_to_grid(
    times_s: Floats, intervals_ms: Array, start_s: float, count: int, rate_hz: float
) -> Array:
    """float32 (1, count) from (n,) and (n, 1). Sample k is at ``start_s + k / rate_hz``; gaps are NaN."""
    staircase = np.full((1, count), np.nan, np.float32)
    lengths_s = intervals_ms[:, 0].astype(np.float64) / 1000
    possible = np.isfinite(lengths_s) & (lengths_s >= _FEWEST_SAMPLES / rate_hz)
    if at_beats := has_beat_times(times_s, intervals_ms[:, 0]):
        possible = are_beats(times_s, intervals_ms[:, 0])
    stamps_s, lengths_s = times_s[possible] - start_s, lengths_s[possible]
    if not len(stamps_s) or _repeats_itself(stamps_s, lengths_s):
        return staircase
    if at_beats:
        firsts = np.flatnonzero(np.diff(stamps_s) > lengths_s[1:] + SHORTEST_S / 2) + 1
    else:
        disowned = np.cumsum(_disowned(times_s, intervals_ms[:, 0]))[possible]
        firsts = np.union1d(_after_losses(stamps_s, lengths_s), np.flatnonzero(np.diff(disowned)) + 1)
    stretches = itertools.starmap(slice, itertools.pairwise([0, *firsts.tolist(), len(stamps_s)]))
    grid_s, latest_s = np.arange(count) / rate_hz, np.inf
    for stretch in reversed(list(stretches)):
        beats_s = np.append(0, np.cumsum(lengths_s[stretch]))
        # As late as can be, if no beat comes after its own stamp and a gap stays visible.
        beats_s += min((stamps_s[stretch] - beats_s[1:]).min(), latest_s - beats_s[-1])
        firsts = np.searchsorted(grid_s, beats_s)
        staircase[0, firsts[0] : firsts[-1]] = np.repeat(1000 * lengths_s[stretch], np.diff(firsts))
        latest_s = beats_s[0] - _FEWEST_SAMPLES / rate_hz
    return staircase


def intervals_from_grid(staircase_ms: Floats, rate_hz: float) -> Floats:
    """The intervals in milliseconds, with NaN between those that are not neighbours.

    An interval that the window's edge cuts counts if most of it is inside.
    """
    firsts = np.flatnonzero(np.diff(staircase_ms, prepend=np.nan) != 0)
    heights_ms = staircase_ms[firsts]
    samples_each = heights_ms * rate_hz / 1000
    possible = samples_each >= _FEWEST_SAMPLES
    samples = np.diff(firsts, append=len(staircase_ms))
    counts = np.rint(samples / np.where(possible, samples_each, np.inf)).astype(int)
    return np.repeat(np.where(counts > 0, heights_ms, np.nan), np.maximum(counts, 1))


def _repeats_itself(stamps_s: Floats, lengths_s: Floats) -> bool:
    """A program that sends its latest interval over and over fills more time than has passed."""
    later = stamps_s > stamps_s[0] + _BUNCH_S  # the first bunch may be a backlog of any length
    return bool(lengths_s[later].sum() > _SURPLUS * (stamps_s[-1] - stamps_s[0]) + _SURPLUS_S)


def _disowned(times_s: Floats, intervals_ms: Array) -> Array:
    """NaN within a bunch is a beat whose interval the sensor does not trust. Alone, it means no new beat."""
    close = np.diff(times_s) < _BUNCH_S
    return np.asarray(np.isnan(intervals_ms) & (np.append(close, False) | np.append(False, close)))


def _after_losses(stamps_s: Floats, lengths_s: Floats) -> Array:
    """The intervals before which some are missing.

    The lag of a stamp behind the sum of the intervals wanders within a band, as beats wait for the next
    notification. A loss begins with a silence, and lifts both edges of that band for good. After a slow beat
    or a backlog the lag comes down again.
    """
    steps_s = np.diff(stamps_s)
    between_bunches_s = steps_s[steps_s > _BUNCH_S]
    if not len(between_bunches_s):
        return np.empty(0, int)
    after_silence = np.flatnonzero(steps_s > _SILENCE * np.quantile(between_bunches_s, 0.25)) + 1
    lags_s, least_s = stamps_s - np.cumsum(lengths_s), _LOSS * np.median(lengths_s)
    firsts = [0]
    for first, stop in itertools.pairwise([*after_silence.tolist(), len(stamps_s)]):
        before_s = lags_s[firsts[-1] : first]
        floor_rose = lags_s[first:].min() > before_s.min() + least_s
        if floor_rose and lags_s[first:stop].max() > np.quantile(before_s, 0.75) + least_s:
            firsts.append(first)
    return np.array(firsts[1:], int)
