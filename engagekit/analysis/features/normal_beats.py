"""The one rule for which beats are normal, and the heart rate and variability that follow from them.

ECG, PPG and a strap's intervals all come here as ``Intervals``. Each interval is then

- noisy: it is not believed to run from one heartbeat to the next, and counts for nothing;
- abnormal: one of its beats is premature or oddly shaped, so it counts for the heart rate only; or
- normal.

Nothing is interpolated. Variability takes only differences between neighbours that are both normal.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from engagekit.analysis.features.basics import Features, mean, ratio, sd, upper_median
from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats

SHORTEST_MS, LONGEST_MS = 250.0, 2000.0  # 240 and 30 beats a minute
_NEIGHBOURS = 11  # the intervals whose median is the usual one

# Ratios of one interval to another.
_MISSED_BEAT = 1.75  # to the usual one
_FALSE_BEAT = 1.2  # of two together to the usual one
_FARTHEST = 1.5  # of a normal interval to the usual one, either way
_SHORT = 1.25  # of the usual one to a short one
_LEAST_JUMP, _MOST_JUMP = 1.12, 1.3  # between neighbours: less is never abrupt, and more always
_JUMP_IN_MEDIANS = 5.0  # between those two, the person's own changes decide
_FAST_TO_SLOW_MS = (550.0, 850.0)  # over these intervals, breathing's reach grows from the least to the most
_SUDDEN_SPEEDING, _SUDDEN_SLOWING = 1.45, 1.7  # between neighbours: beyond any sinus rhythm

_PRONE = 3  # beside so many plainly early beats of the usual shape, the least jump is taken for another
_FEWEST_INTERVALS = 4
_MOST_NOISY = 0.5
_FEWEST_PAIRS = 10
_FEWEST_PAIRS_IF_CLEAN, _CLEAN = 5, 0.1  # so that a short window can have a value


@dataclass(frozen=True, slots=True)
class Intervals:
    ms: Floats
    """In order, with NaN between two that are not neighbours."""
    clear: Array
    """Whether the signal leaves no doubt that each runs from one beat to the next."""
    well_shaped: Array
    """Whether both of its beats look like the person's usual one."""
    beatless_ms: float = 0.0
    """Signal outside the intervals in which there should have been a beat."""

    @classmethod
    def without_waveform(cls, intervals_ms: Floats, beatless_ms: float = 0.0) -> "Intervals":
        known = np.isfinite(intervals_ms)
        return cls(intervals_ms, known, known, beatless_ms)

    @classmethod
    def between(
        cls, beats: Floats, known: Array, rate_hz: float, clear: Array, well_shaped: Array
    ) -> "Intervals":
        """From beats, in samples, of a signal that has data where ``known``. No interval spans a gap."""
        sample_ms, beatless_ms = 1000 / rate_hz, 0.0
        intervals_ms = np.full(max(0, len(beats) - 1), math.nan)
        for start, stop in runs(known):
            first, after = np.searchsorted(beats, [start, stop])
            if after - first < 2:
                beatless_ms += sample_ms * (stop - start)
                continue
            intervals_ms[first : after - 1] = sample_ms * np.diff(beats[first:after])
            ends_ms = sample_ms * np.array([beats[first] - start, stop - beats[after - 1]])
            beatless_ms += ends_ms[ends_ms > LONGEST_MS].sum()
        return cls(intervals_ms, clear, well_shaped, beatless_ms)

    @classmethod
    def none_in(cls, known: Array, rate_hz: float) -> "Intervals":
        return cls.without_waveform(np.array([]), 1000 * known.sum() / rate_hz)


class Rhythm(NamedTuple):
    intervals: Intervals
    counted: Array
    """Which intervals count for the heart rate."""
    normal: Array
    """Which of those count for variability too."""


def both_ends(mask: Array) -> Array:
    """For each two neighbours, whether both are in the mask."""
    return np.asarray(mask[:-1] & mask[1:])


def _with_next(mask: Array) -> Array:
    return np.concatenate([mask[:1], mask[1:] | mask[:-1]])


def _usual_ms(intervals_ms: Floats, among: Array) -> Floats:
    """A running median. Neighbours are averaged first, so that an early beat and its pause cancel."""
    usual_ms = np.full(len(intervals_ms), math.nan)
    evened_ms = ndimage.convolve1d(intervals_ms[among], [0.25, 0.5, 0.25], mode="mirror")
    usual_ms[among] = ndimage.median_filter(evened_ms, _NEIGHBOURS, mode="mirror")
    return usual_ms


def _abrupt(intervals_ms: Floats, most: float) -> float:
    """The ratio between neighbours that is too large for this person's breathing to have made it.

    Where every other beat is premature, neighbours always differ. The next but one then tells the truth.
    """
    logs = np.log(intervals_ms)
    to_next, to_next_but_one = (upper_median(np.abs(logs[step:] - logs[:-step])) for step in (1, 2))
    usual = np.fmin(to_next, to_next_but_one)
    return float(np.fmin(np.exp(_JUMP_IN_MEDIANS * usual), most).clip(min=_LEAST_JUMP))


def _near_premature(intervals_ms: Floats, to_usual: Floats, otherwise_normal: Array) -> Array:
    """The intervals on either side of a premature beat. Those that are not known are NaN.

    Such a beat ends a short interval between two longer ones, or belongs to a run of short ones that starts
    at once. Breathing can slow a heart at once, but speeds it up over several beats.
    """
    padded = np.concatenate([[math.nan], intervals_ms, [math.nan]])
    before, after = padded[:-2] / intervals_ms, padded[2:] / intervals_ms
    dip = np.fmin(before, after)
    # The plain cases go first, so that they do not pass for the person's own variability.
    most = float(np.interp(upper_median(intervals_ms), _FAST_TO_SLOW_MS, [_LEAST_JUMP, _MOST_JUMP]))
    after_no_pause = np.append(math.nan, padded[:-3]) / intervals_ms > _SHORT
    early = (dip > most) | ((before > _SUDDEN_SPEEDING) & after_no_pause) | (after > _SUDDEN_SLOWING)
    for first, stop in runs(to_usual < 1 / _SHORT):
        early[first:stop] |= before[first] > _MOST_JUMP
    if (dip[otherwise_normal] > most).sum() >= _PRONE:
        abrupt = _LEAST_JUMP
        early |= (np.fmax(before, after) > abrupt) & (to_usual < abrupt**-0.5)
    else:
        abrupt = _abrupt(np.where(otherwise_normal & ~_with_next(early), intervals_ms, math.nan), most)
    pause = np.isnan(before) & (after < 1 / abrupt)  # its early beat fell before the window, or in a gap
    return np.asarray(_with_next(early | (dip > abrupt)) | pause)


def classify(intervals: Intervals) -> Rhythm:
    ms = intervals.ms
    possible = intervals.clear & (ms >= SHORTEST_MS) & (ms <= LONGEST_MS)
    if possible.sum() < _FEWEST_INTERVALS:
        return Rhythm(intervals, np.zeros(len(ms), bool), np.zeros(len(ms), bool))
    to_usual = ms / _usual_ms(ms, possible)
    split = to_usual[:-1] + to_usual[1:] < _FALSE_BEAT
    # Many false beats in a row shorten the usual interval, but not that between well-shaped beats.
    sound_ms = upper_median(ms[possible & intervals.well_shaped])
    split |= both_ends(~intervals.well_shaped) & (ms[:-1] + ms[1:] < _FALSE_BEAT * sound_ms)
    counted = possible & (to_usual < _MISSED_BEAT) & ~_with_next(np.append(split, False))
    normal = counted & intervals.well_shaped & (to_usual < _FARTHEST) & (to_usual > 1 / _FARTHEST)
    normal &= ~_near_premature(np.where(counted, ms, math.nan), to_usual, normal)
    # An early beat without its pause, or a pause without its early beat, would tilt the rate.
    beside_noise = np.convolve(np.isfinite(ms) & ~counted, [1, 1, 1], "same") > 0
    unpaired = beside_noise & ~normal & (np.abs(to_usual - 1) > _LEAST_JUMP - 1)
    return Rhythm(intervals, counted & ~unpaired, normal)


def variability(rhythm: Rhythm) -> Features:
    """The heart rate and its variability, each NaN where the shares and the count beside them forbid it."""
    intervals, counted, normal = rhythm
    ms, known = intervals.ms, np.isfinite(intervals.ms)
    total_ms = ms[known].sum() + intervals.beatless_ms
    noisy_share = ratio(ms[known & ~counted].sum() + intervals.beatless_ms, total_ms)
    rejected_share = ratio(ms[known & ~normal].sum() + intervals.beatless_ms, total_ms)
    differences_ms = np.diff(ms)[both_ends(normal)]
    has_rate = noisy_share <= _MOST_NOISY
    fewest = _FEWEST_PAIRS_IF_CLEAN if rejected_share <= _CLEAN else _FEWEST_PAIRS
    varies = has_rate and len(differences_ms) >= fewest
    return {
        "hr_bpm": 60_000 / mean(ms[counted]) if has_rate else math.nan,
        "sdnn_ms": sd(ms[normal]) if varies else math.nan,
        "rmssd_ms": math.sqrt(mean(differences_ms**2)) if varies else math.nan,
        "pnn50": mean(np.abs(differences_ms) > 50) if varies else math.nan,
        "regular_share": ratio(normal.sum(), known.sum()),
        "rejected_share": rejected_share,
        "noisy_share": noisy_share,
        "normal_pairs": len(differences_ms) if total_ms else math.nan,
    }
