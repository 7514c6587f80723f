"""Finding, timing and judging the pulses in a PPG.

All of it is done on the wave's slope. A pulse's top is broad, and moves with every reflected wave.
"""

import math

import numpy as np
from scipy import fft, ndimage, optimize

from engagekit.analysis.features.basics import filtered, unbroken, upper_median
from engagekit.analysis.features.beat_shapes import best_fits, is_whole, match_beats, tall_peaks
from engagekit.analysis.features.normal_beats import LONGEST_MS, Intervals, both_ends
from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats

_LOWEST_RATE_HZ = 10.0
_SHORTEST_RUN_S = 3.0
_LONGEST_BRIDGED_S = 0.15  # a Muse's packet lasts 0.09 s, and no pulse can hide in so little
_BAND_HZ = (0.5, 8.0)
_PULSE_HZ = (0.7, 2.5)  # 42 to 150 beats a minute
_TIMING_RATE_HZ = 60.0  # a slower wave is interpolated up to this
_FAINTEST_RISE = 0.4  # of the usual pulse's
_DICROTIC, _DICROTIC_S = 0.7, 0.5  # a rise so much fainter than the last, and so soon, is that pulse's echo
_BEFORE, _AFTER = 0.3, 0.6  # the shares of a usual interval around the rise that make a pulse's shape
_REACH_S = 0.04
_FOOT_S = (0.12, 0.05)  # before and after the sharpest bend
_HALF_BEND_S = 0.06  # more would reach the last pulse's dicrotic wave
_LONGEST_RISE_S = 0.25  # from the foot to the steepest point
_CLEAR_LIKENESS = 0.8  # filtered noise seldom comes so close to its own median
_NORMAL_LIKENESS = 0.94  # a pulse less like the others is timed too coarsely for variability
_SKIPPED = 1.7  # times the shorter intervals: a premature beat may move no blood, and so show no pulse


def clearest_first(channels: Floats, rate_hz: float) -> Floats:
    """The channels, by how much their changes are concentrated at one heart rate."""
    if len(channels) < 2:
        return channels
    steps = np.diff(channels)
    steps[np.isnan(steps)] = 0
    power = np.abs(fft.rfft(steps, fft.next_fast_len(channels.shape[1]))) ** 2
    hz = np.linspace(0, rate_hz / 2, power.shape[1])
    peak = power[:, (hz >= _PULSE_HZ[0]) & (hz <= _PULSE_HZ[1])].max(axis=1, initial=0)
    return np.asarray(channels[np.argsort(-peak / power.sum(axis=1))])


def bridged(ppg: Floats, rate_hz: float) -> Floats:
    """With straight lines across its shortest gaps. One lost packet in twenty would leave no 3 s unbroken."""
    filled = ppg.copy()
    for start, stop in runs(np.isnan(ppg)).tolist():
        if start > 0 and stop < len(ppg) and stop - start <= _LONGEST_BRIDGED_S * rate_hz:
            filled[start - 1 : stop + 1] = np.linspace(ppg[start - 1], ppg[stop], stop - start + 2)
    return filled


def pulse_wave(ppg: Floats, rate_hz: float) -> Floats:
    """The filtered wave with its fast edge rising: raw light falls at each beat, where a volume rises."""
    wave = np.full(len(ppg), math.nan)
    if rate_hz >= _LOWEST_RATE_HZ:
        for run in unbroken(ppg, _SHORTEST_RUN_S * rate_hz):
            wave[run] = filtered(ppg[run], rate_hz, _BAND_HZ)
    steps = np.diff(wave)
    # Falls outnumber rises. Counting them, unlike weighing them, is not swayed by one large movement.
    return wave if np.nansum(np.sign(steps)) <= 0 else -wave


def _steepest_rises(slope: Floats, rate_hz: float) -> Array:
    rises = tall_peaks(slope, rate_hz, _FAINTEST_RISE)
    soon, fainter = np.diff(rises) < _DICROTIC_S * rate_hz, slope[rises[1:]] < _DICROTIC * slope[rises[:-1]]
    return np.delete(rises, np.flatnonzero(soon & fainter) + 1)


def _steadiest_timing(positions: Floats, slope: Floats, rate_hz: float, trusted: Array) -> Floats:
    """The weighted mean of three timings that gives the steadiest intervals among the ``trusted`` pulses.

    The whole pulse withstands noise best, its foot a changing shape, and the foot's curvature a movement,
    which is slow. Errors of timing add to the heart's own variability, so the steadiest is the truest.
    """
    pairs = both_ends(both_ends(trusted))
    if not pairs.any():
        return positions
    bend, rises = np.diff(slope), np.rint(positions).astype(int)
    offsets = np.arange(-round(_LONGEST_RISE_S * rate_hz), 1)
    to_foot = offsets[bend.take(rises[trusted, None] + offsets, mode="clip").sum(axis=0).argmax()]
    before, after, half, reach = (round(seconds * rate_hz) for seconds in (*_FOOT_S, _HALF_BEND_S, _REACH_S))
    by_slope = best_fits(slope, rises + to_foot, before, after, reach) - to_foot
    by_bend = best_fits(np.gradient(slope), rises + to_foot, half, half, reach) - to_foot
    timings = np.array([positions, by_slope, by_bend])
    changes = np.diff(timings, 2)[:, pairs].T
    # The row of ones keeps the weights from all being 0.
    weights, _ = optimize.nnls(np.vstack([changes, np.ones(len(timings))]), np.append(0 * changes[:, 0], 1))
    return np.asarray(weights @ timings / weights.sum())


def _pulses(wave: Floats, rate_hz: float) -> tuple[Floats, Floats, int] | None:
    """Each pulse's place and its likeness to the median one. Places count in a wave so many times finer."""
    if np.isnan(wave).all():
        return None
    factor = math.ceil(_TIMING_RATE_HZ / rate_hz)
    fine_hz, has_wave = factor * rate_hz, np.isfinite(wave).repeat(factor)
    fine = np.where(np.isnan(wave), 0, wave)
    if factor > 1:
        fine = ndimage.map_coordinates(fine, [np.arange(len(has_wave)) / factor], mode="mirror")
    slope = np.gradient(fine) * has_wave
    rises = _steepest_rises(slope, fine_hz)
    if len(rises) < 2:
        return None

    usual = min(upper_median(np.diff(rises)), LONGEST_MS / 1000 * fine_hz)
    before, after = round(_BEFORE * usual), round(_AFTER * usual)
    whole = is_whole(has_wave, rises, before, after)
    if whole.sum() < 2:
        return None
    positions, likeness, _ = match_beats(slope, rises[whole], before, after, round(_REACH_S * fine_hz))
    return _steadiest_timing(positions, slope, fine_hz, likeness > _NORMAL_LIKENESS), likeness, factor


def timed_pulses(ppg: Floats, rate_hz: float) -> tuple[Floats, Array]:
    """Each pulse's steepest rise in samples, and whether both ends of each interval look like a pulse."""
    if (found := _pulses(pulse_wave(ppg, rate_hz), rate_hz)) is None:
        return np.empty(0), np.empty(0, bool)
    positions, likeness, factor = found
    return positions / factor, both_ends(likeness > _CLEAR_LIKENESS)


def pulse_intervals(wave: Floats, known: Array, made_up: Array, rate_hz: float) -> Intervals:
    """From a ``pulse_wave``, of a PPG that has data where ``known``, some of it ``made_up`` by ``bridged``.

    A pulse whose rise lies near such samples counts for the heart rate, but not for its variability.
    """
    if (found := _pulses(wave, rate_hz)) is None:
        return Intervals.none_in(known, rate_hz)
    positions, likeness, factor = found
    clear, lengths = both_ends(likeness > _CLEAR_LIKENESS), np.diff(positions)
    if clear.any():
        clear &= lengths < _SKIPPED * np.sort(lengths[clear])[clear.sum() // 4]
    near_made_up = ndimage.maximum_filter1d(made_up, 2 * round(_LONGEST_RISE_S * rate_hz) + 1)
    is_measured = ~near_made_up.take(np.rint(positions / factor).astype(int), mode="clip")
    well_shaped = both_ends((likeness > _NORMAL_LIKENESS) & is_measured)
    return Intervals.between(positions, known.repeat(factor), factor * rate_hz, clear, well_shaped)
