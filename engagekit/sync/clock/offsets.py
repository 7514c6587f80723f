"""From an LSL sender's clock to the recorder's, through the clock offsets stored in XDF."""

from itertools import pairwise

import numpy as np

from engagekit.core.streams import Floats
from engagekit.sync.clock.spans import UNIX_S, is_unix

_RESET_S, _MAX_DRIFT = 0.5, 1e-3  # an offset that moves by more than this, beyond any drift, is a new clock
_BUFFERED_S = 2.0  # how far a sample's place in the file may be from its time
_NEAR_S = 30  # offsets are measured every 5 s, so a true one has stamps this near
_REACH_S = 10  # and the line is good this far beyond its offsets; further out it is held level
_OUTLIER_S = 1e-4
_MOST_ROUNDS, _CONVERGED_S = 30, 1e-9


def to_recorder_clock(stamps_s: Floats, offsets: Floats) -> Floats:
    """Add a robust line through the offsets, one line for each unbroken run of the sender's clock.

    ``offsets`` rows are (samples before it in the file, sender's time, offset). Samples are given to runs
    by their place in the file, since after a restart the old and the new stamps may overlap. Offsets
    that were measured on LSL's clock say nothing about stamps in Unix time, and are not added to them.
    """
    if not len(stamps_s) or not offsets[:, 2].any():
        return stamps_s
    if is_unix(stamps_s):
        offsets = offsets[offsets[:, 1] > UNIX_S]
        if not len(offsets):
            return stamps_s
    _, time_s, offset_s = offsets.T
    resets = np.flatnonzero(np.abs(np.diff(offset_s)) > _RESET_S + _MAX_DRIFT * np.abs(np.diff(time_s))) + 1
    runs = np.split(offsets, resets)
    # A clock query that timed out leaves one wild offset, which no stamp near it bears out.
    runs = [run for run in runs if len(run) > 1 or _borne_out(stamps_s, run[0])] or [max(runs, key=len)]
    splits = np.maximum.accumulate([0, *(_split(stamps_s, *pair) for pair in pairwise(runs)), len(stamps_s)])
    times_s = np.empty_like(stamps_s)
    for run, (start, end) in zip(runs, pairwise(splits), strict=True):
        level_s, slope = _robust_line(run[:, 1] - run[0, 1], run[:, 2])
        part_s = times_s[start:end]
        np.clip(stamps_s[start:end], run[:, 1].min() - _REACH_S, run[:, 1].max() + _REACH_S, out=part_s)
        part_s *= slope
        part_s += level_s - slope * run[0, 1]
        part_s += stamps_s[start:end]
    return times_s


def _borne_out(stamps_s: Floats, offset: Floats) -> bool:
    at = int(offset[0])
    return bool((np.abs(stamps_s[max(at - 1, 0) : at + 1] - offset[1]) < _NEAR_S).any())


def _measured_at(offset: Floats) -> float:
    """When an offset was measured, on the recorder's clock."""
    return float(offset[1] + offset[2])


def _split(stamps_s: Floats, old: Floats, new: Floats) -> int:
    """The first sample on the new clock: where fewest samples land at times they cannot have had."""
    before, after = old[max(len(old) - 2, 0)], new[min(1, len(new) - 1)]
    start, end = int(before[0]), int(after[0])
    near_s = stamps_s[start:end]
    old_s, new_s = near_s + old[-1, 2], near_s + new[0, 2]
    not_old = (old_s < _measured_at(before) - _BUFFERED_S) | (old_s > _measured_at(new[0]))
    not_new = (new_s < _measured_at(old[-1])) | (new_s > _measured_at(after) + _BUFFERED_S)
    wrong = np.append(0, np.cumsum(not_old.astype(int) - not_new))
    choices = start + np.flatnonzero(wrong == wrong.min())
    last = len(stamps_s) - 1  # among equally good choices, take the one at which the stamps leap
    jumps_s = np.abs(stamps_s[np.minimum(choices, last)] - stamps_s[np.clip(choices - 1, 0, last)])
    return int(choices[jumps_s.argmax()])


def _robust_line(x: Floats, y: Floats) -> tuple[float, float]:
    """Huber regression, with offsets more than 0.1 ms off the line counted as outliers."""
    level, slope = float(np.median(y)), 0.0
    if np.ptp(x) < 1:
        return level, slope
    for _ in range(_MOST_ROUNDS):
        weights = 1 / np.maximum(np.abs(y - level - slope * x), _OUTLIER_S)
        weights /= weights.sum()
        centred, mean = x - weights @ x, weights @ y
        slope = float((weights * centred) @ (y - mean) / (weights @ centred**2))
        level, before = float(mean - slope * (weights @ x)), level
        if abs(level - before) < _CONVERGED_S:
            break
    return level, slope
