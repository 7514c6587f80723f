"""Putting a strap's beat intervals on the R waves of its own ECG.

Arrivals cannot show how long a strap holds its intervals back, but its ECG has the same beats. Laid end to
end from the right R wave, an interval's neighbours all end on R waves too. From any other they soon miss,
because a heart never keeps time exactly. So a few missed or false peaks in the ECG do no harm.
"""

import numpy as np

from engagekit.core.arrays import nearest_rows
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Floats

_LATE_S = (-0.3, 4.0)  # how far behind its R wave a beat may be, as timed by arrivals
_NEIGHBOURS = 12  # on either side
_CLOSE_S = 0.012
_LEAST_SHARE, _LEAST_LEAD = 0.4, 3.0  # of the neighbours that end on a peak; and how many more than a rival's
_FEWEST_MATCHED = 8
_QRS_S, _APART_S = 0.1, 0.2
_LEAST_HEIGHT = 0.3  # of the highest peak in the seconds around
_AROUND_S = 2.0
_AT_ONCE = 2**16  # samples


def on_r_waves(beats_s: Floats, lengths_s: Floats, ecg: Stream) -> Floats | None:
    """Better times for beats that are in order, or None if the ECG does not show which beat is which.

    A beat with no clear R wave is counted off from the nearest that has one.
    """
    if len(beats_s) < _FEWEST_MATCHED or len(peaks_s := _peaks_s(ecg)) < _FEWEST_MATCHED:
        return None
    sums_s = np.cumsum(lengths_s)
    found_s = _matched_s(beats_s, sums_s, peaks_s)
    if len(matched := np.flatnonzero(np.isfinite(found_s))) < _FEWEST_MATCHED:
        return None
    nearest = matched[nearest_rows(matched.astype(float), np.arange(len(beats_s), dtype=float))[0]]
    # Intervals may be missing where the times show a gap, so the count does not cross one.
    stretches = np.append(0, np.cumsum(np.diff(beats_s) > lengths_s[1:] + _QRS_S))
    is_near = (stretches == stretches[nearest]) & (
        np.abs(nearest - np.arange(len(nearest))) <= 5 * _NEIGHBOURS
    )
    usual_s = np.median(beats_s[matched] - found_s[matched])
    times_s = np.where(is_near, found_s[nearest] + sums_s - sums_s[nearest], beats_s - usual_s)
    least_s = _APART_S * np.arange(len(times_s))  # whatever was guessed, the beats keep their order
    return np.asarray(np.minimum.accumulate((times_s - least_s)[::-1])[::-1] + least_s)


def _matched_s(beats_s: Floats, sums_s: Floats, peaks_s: Floats) -> Floats:
    """Each beat's R wave, or NaN where none is clearly better than the rest."""
    firsts, stops = (np.searchsorted(peaks_s, beats_s - late_s) for late_s in reversed(_LATE_S))
    runs_s = np.lib.stride_tricks.sliding_window_view(
        np.pad(sums_s, _NEIGHBOURS, constant_values=np.nan), 2 * _NEIGHBOURS + 1
    )
    best, rival, found_s = np.zeros(len(beats_s)), np.zeros(len(beats_s)), np.full(len(beats_s), np.nan)
    for offset in range(int((stops - firsts).max())):
        rows = np.flatnonzero(firsts + offset < stops)
        tried_s = peaks_s[firsts[rows] + offset]
        ends_s = runs_s[rows] + (tried_s - sums_s[rows])[:, None]
        misses_s = np.nan_to_num(peaks_s[nearest_rows(peaks_s, ends_s)[0]] - ends_s, nan=1.0)
        weights = np.exp(-np.square(misses_s / _CLOSE_S))
        scores = weights.sum(axis=1)
        # The neighbours place it more finely than one sample of the ECG does.
        finer_s = tried_s + (weights * misses_s).sum(axis=1) / scores
        found_s[rows] = np.where(scores > best[rows], finer_s, found_s[rows])
        rival[rows] = np.maximum(rival[rows], np.minimum(scores, best[rows]))
        best[rows] = np.maximum(best[rows], scores)
    is_clear = (best >= _LEAST_SHARE * np.isfinite(runs_s).sum(axis=1)) & (best - rival >= _LEAST_LEAD)
    return np.where(is_clear, found_s, np.nan)


def _peaks_s(ecg: Stream) -> Floats:
    """The times of the sharp peaks that point the way most do. A long ECG is searched in pieces."""
    up_s, down_s, upward = [np.empty(0)], [np.empty(0)], 0.0
    margin = round(_AROUND_S * ecg.rate_hz)
    for start in range(0, len(ecg.times_s), _AT_ONCE):
        first = max(0, start - margin)
        wave = np.nan_to_num(ecg.values[first : start + _AT_ONCE + margin, 0].astype(np.float64))
        wave -= np.convolve(np.pad(wave, half := round(_QRS_S * ecg.rate_hz), "edge"), _mean(half), "valid")
        for found_s, sign in ((up_s, 1), (down_s, -1)):
            rows = _highest(sign * wave, ecg.rate_hz)
            # Some healthy chests have an S wave as deep as the R wave is high.
            upward += float(np.median(wave[rows])) * (2 if sign > 0 else 1) if len(rows) else 0.0
            rows += first
            found_s.append(ecg.times_s[rows[(start <= rows) & (rows < start + _AT_ONCE)]])
    return np.sort(np.concatenate(up_s if upward >= 0 else down_s))


def _mean(half: int) -> Floats:
    return np.full(2 * half + 1, 1 / (2 * half + 1))


def _highest(wave: Floats, rate_hz: float) -> Array:
    from scipy.ndimage import maximum_filter1d  # reading a recording without a strap needs no SciPy

    near, around = (maximum_filter1d(wave, 2 * round(s * rate_hz) + 1) for s in (_APART_S, _AROUND_S / 2))
    return np.flatnonzero((wave == near) & (wave > _LEAST_HEIGHT * around) & (wave > 0))
