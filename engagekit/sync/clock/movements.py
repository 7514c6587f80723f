"""Which movements of two sensors are the same ones.

One jolt looks much like another, so a single match says nothing unless the lag is known roughly. Several
movements must agree on a lag, and far more of them than agree on any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import ndimage, signal

from engagekit.core.arrays import runs
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.lags import REACH_S, best_path

_STEP_S = 0.02
_SMOOTHING_S = 0.05
_FEWEST_SAMPLES = 20
_LEAST_CONTRAST = 3.0  # how many times its usual level a sensor must reach to have moved
_FAINTEST = 0.02  # of its strongest movements: for a sensor so coarse that it is usually quite still
_MARGIN_S = 0.3  # of stillness on each side that belongs to a movement
_LONGEST_S = 8.0
_MOST_MOVEMENTS = 240
_LEAST_MATCH = 0.6  # the correlation at which two sensors have seen the same movement
_RIVAL_S = 0.7
_BEST_MATCH = 0.97
_WEAKEST_HIT = 0.3  # of the best one's evidence
_CONTEXT_S = 0.7
_JUMP_COST = 4.0
_MOST = 0.55  # of all movement, by its energy
_FASTEST_DRIFT = 1e-3
_CLEAR_LEAD, _SOME_LEAD = 2.5, 1.4  # over the best rival; the second is enough if most movements agree
_ANCHORS = 6


class BestLag(NamedTuple):
    lag_s: float
    match: float
    """The correlation at that lag."""


@dataclass(frozen=True, slots=True)
class Activity:
    """How fast the acceleration changes, whichever way the sensor is worn, on an even grid."""

    start_s: float
    values: Floats
    threshold: float
    movements: Array
    """(n, 2): the first cell of each, and the one after its last."""

    @classmethod
    def of(cls, times_s: Floats, vectors: Array, gap_s: float) -> Self:
        """From (n,) and (n, axes). Steps longer than ``gap_s`` count as stillness."""
        known = np.isfinite(vectors).all(axis=1)
        times_s, vectors = times_s[known], vectors[known].astype(np.float64)
        unbroken = np.diff(times_s) <= gap_s
        if np.count_nonzero(unbroken) < _FEWEST_SAMPLES:
            return cls(0.0, np.zeros(1), np.inf, np.empty((0, 2), int))
        jerk = np.linalg.norm(np.diff(vectors, axis=0), axis=1)
        level = float(np.median(jerk[unbroken]))
        # The running sum is resampled, so that a fast sensor's samples are averaged and none is skipped.
        summed = np.append(0, np.cumsum(np.where(unbroken, jerk - level, 0) * np.diff(times_s)))
        edges_s = times_s[0] + _STEP_S * np.arange((times_s[-1] - times_s[0]) / _STEP_S + 1)
        values = np.diff(np.interp(edges_s, times_s, summed)) / _STEP_S
        values = ndimage.gaussian_filter1d(values, _SMOOTHING_S / _STEP_S)
        threshold = max((_LEAST_CONTRAST - 1) * level, _FAINTEST * float(np.quantile(values, 0.9995)))
        return cls(float(times_s[0]) + _STEP_S / 2, values, threshold, _movements(values, threshold))

    def time_s(self, cell: float) -> float:
        return self.start_s + _STEP_S * float(cell)

    def likeness(self, shape: Floats, first: int, count: int) -> Floats:
        """The correlation with ``shape`` laid at each of ``count`` cells. It is 0 where nothing moved."""
        cells = np.arange(first, first + count + len(shape) - 1)
        values = np.where((cells >= 0) & (cells < len(self.values)), self.values.take(cells, mode="clip"), 0)
        shape = shape - shape.mean()
        sums, squares, moved = (
            (total := np.append(0, np.cumsum(each)))[len(shape) :] - total[: -len(shape)]
            for each in (values, values**2, values > self.threshold)
        )
        norms = np.sqrt(np.maximum(squares - sums**2 / len(shape), 0)) * np.linalg.norm(shape)
        products = signal.oaconvolve(values, shape[::-1], "valid")
        return np.asarray(np.divide(products, norms, out=np.zeros(count), where=(moved > 0) & (norms > 0)))


def _movements(values: Floats, threshold: float) -> Array:
    """Long ones are cut up. Of too many, the strongest of each share of the recording is kept."""
    moving = ndimage.maximum_filter1d(values > threshold, 2 * round(_MARGIN_S / _STEP_S) + 1)
    found: list[tuple[int, int]] = []
    for start, stop in runs(moving).tolist():
        edges = np.linspace(start, stop, int((stop - start) * _STEP_S / _LONGEST_S) + 2).astype(int).tolist()
        found += pairwise(edges)
    if len(found) > _MOST_MOVEMENTS:
        shares = np.array_split(np.array(found), _MOST_MOVEMENTS)
        found = [max(share.tolist(), key=lambda cells: values[slice(*cells)].max()) for share in shares]
    return np.array(found, int).reshape(-1, 2)


def lag_of_all(first: Activity, second: Activity, reach_s: float) -> BestLag | None:
    """For a short stretch as a whole: how much later the second moved."""
    if not len(first.movements):
        return None
    cell, count = round((first.start_s - reach_s - second.start_s) / _STEP_S), round(2 * reach_s / _STEP_S)
    likeness = second.likeness(first.values, cell, count + 1)
    if likeness.max() < _LEAST_MATCH:
        return None
    best = int(likeness.argmax())
    return BestLag(second.time_s(cell + _top(likeness, best)) - first.start_s, float(likeness[best]))


def pair_movements(first: Activity, second: Activity) -> tuple[Floats, Floats]:
    """When the first made each movement that both saw, and its lag. The clocks may be any distance apart."""
    if min(len(first.movements), len(second.movements)) >= 2:
        for centre_s in _centres_s(first, second):
            if paired := _paired_around(first, second, centre_s):
                return np.array(paired)[:, 0], np.array(paired)[:, 1]
    return np.empty(0), np.empty(0)


def _centres_s(first: Activity, second: Activity) -> Iterator[float]:
    """No lag; then where the minutes around the strongest movements fit best of all."""
    yield 0.0
    tried_s, half = [0.0], round(REACH_S / 3 / _STEP_S)
    strongest = sorted(first.movements.tolist(), key=lambda cells: -first.values[slice(*cells)].sum())
    for start, stop in strongest[:_ANCHORS]:
        shape = first.values[(begin := max(0, start - half)) : stop + half]
        likeness = second.likeness(shape, -len(shape), len(second.values) + len(shape))
        lag_s = second.time_s(int(likeness.argmax()) - len(shape)) - first.time_s(begin)
        if min(abs(lag_s - each_s) for each_s in tried_s) > REACH_S * 0.9:
            tried_s.append(lag_s)
            yield lag_s


def _paired_around(first: Activity, second: Activity, centre_s: float) -> list[tuple[float, float]]:
    offset = round((first.start_s + centre_s - REACH_S - second.start_s) / _STEP_S)
    count, context = round(2 * REACH_S / _STEP_S) + 1, round(_CONTEXT_S / _STEP_S)
    spans = np.maximum(first.movements + np.array([-context, context]), 0)
    likeness = np.array([second.likeness(first.values[a:b], a + offset, count) for a, b in spans.tolist()])
    # A correlation's evidence grows steeply as it nears 1.
    gains = np.log((1 - _LEAST_MATCH**2) / (1 - np.clip(likeness, _LEAST_MATCH, _BEST_MATCH) ** 2)).clip(0)
    sizes = np.array([np.square(first.values[a:b]).sum() for a, b in first.movements.tolist()])
    reaches = np.ceil(np.diff(spans[:, 0], prepend=spans[0, 0]) * _FASTEST_DRIFT).astype(int).clip(1)
    paired = []
    for rows, path in best_path(gains, _JUMP_COST + np.sqrt(len(gains)), reaches):
        own = gains[rows][np.arange(len(path)), path]
        hits = np.flatnonzero(own > _WEAKEST_HIT * own.max())
        others = np.where(np.abs(np.arange(count) - path[:, None]) * _STEP_S < _RIVAL_S, 0, gains[rows])
        [(_, next_best)] = best_path(others, np.inf, reaches[rows])
        rival = max(own.max(), others[np.arange(len(path)), next_best].sum())
        most_agree = sizes[rows][hits].sum() >= _MOST * sizes.sum()
        if len(hits) >= 2 and own.sum() >= (_SOME_LEAD if most_agree else _CLEAR_LEAD) * rival:
            for hit in hits:
                row = rows.start + hit
                lag_s = second.time_s(offset + _top(likeness[row], int(path[hit]))) - first.start_s
                paired.append((first.time_s(first.movements[row].mean()), lag_s))
    return paired


def _top(values: Floats, place: int) -> float:
    """The nearest peak uphill, finer than one cell."""
    while 0 < place < len(values) - 1:
        left, top, right = values[place - 1 : place + 2]
        if top >= max(left, right):
            return float(place + 0.5 * (left - right) / min(left - 2 * top + right, -1e-12))
        place += 1 if right > left else -1
    return float(place)
