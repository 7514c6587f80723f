"""Putting stamped samples on an even grid, without dulling them and never across a gap.

A grid time is first turned into a position among the samples, so a drifting clock costs nothing. The value
there comes from a windowed sinc, whose taps are polynomials in the position's fraction (a Farrow filter).
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from engagekit.core.arrays import sliding
from engagekit.core.streams import Array, Floats
from engagekit.sync.quality.gaps import Spacing, spacing_of

_REACH = 8
"""Samples on each side that a value depends on, unless the source is faster than the grid."""
_DEGREE = 7
_KAISER_BETA = 8.5  # the sinc's window, for ripple of about -85 dB
_CUTOFF = 0.88  # of the grid's Nyquist frequency, to leave the filter room to fall
_SAME_SPEED = 1.05  # a source no more than this much faster than the grid needs no low-pass
_BLOCK_VALUES = 2**18  # worked on at once, to bound the memory
_VALUES_PER_SLIP = 700  # copying so many values' neighbours takes as long as starting again after a slip
_TOLERANCE_S = 1e-6
_PREDICTOR_ORDER = 6
_PREDICTOR_HISTORY = 48
_PREDICTOR_STEPS = 256
_PREDICTOR_RIDGE = 1e-4 * np.eye(_PREDICTOR_ORDER)


def to_grid(
    times_s: Floats,
    values: Array,
    start_s: float,
    count: int,
    rate_hz: float,
    *,
    source_hz: float = 0.0,
    smooth: bool = True,
    stepwise: Sequence[int] = (),
) -> Array:
    """float32 (C, count) from (n,) and (n, C). Sample k is at ``start_s + k / rate_hz``; gaps are NaN.

    ``source_hz`` is the nominal rate. With ``smooth`` the result is band-limited to the slower of the two
    rates. Without, it is linear, and the channels numbered in ``stepwise`` take the nearest sample's value.
    """
    if not len(times_s) or not count:
        return np.full((values.shape[1], count), np.nan, np.float32)
    times = times_s - start_s
    if (times[1:] < times[:-1]).any():
        times = np.maximum.accumulate(times)
    spacing = spacing_of(times, source_hz)
    grid = np.arange(count) / rate_hz
    if not smooth:
        return _linear(times, values.T, grid, spacing, stepwise)
    speed = 1 / (spacing.period_s * rate_hz)
    kernel = _kernel(round(speed, 1) if speed > _SAME_SPEED else 1.0)
    first = max(0, int(np.searchsorted(times, 0.0)) - kernel.shape[1])
    times, channels = times[first:], np.ascontiguousarray(values[first:].T, dtype=np.float64)
    if (finite := np.isfinite(channels)).all():
        return _band_limited(times, channels, np.array([], dtype=int), grid, spacing, kernel)
    result = np.full((len(channels), count), np.nan, np.float32)
    for row, channel, has in zip(result, channels, map(np.flatnonzero, finite), strict=True):
        if has.size:  # a channel's own missing samples are gaps in that channel alone
            holes = np.flatnonzero(np.diff(has) > 1)
            row[:] = _band_limited(times[has], channel[None, has], holes, grid, spacing, kernel)[0]
    return result


def _positions(times: Floats, holes: Array, grid: Floats, spacing: Spacing) -> tuple[Floats, Array]:
    """Each grid time's position among the samples, and a row for each unbroken run that the grid meets.

    A row holds the run's first sample, its last, its first grid point and the one after its last.
    """
    ends_a_run = np.ones(len(times), dtype=bool)
    ends_a_run[:-1] = times[1:] - times[:-1] > spacing.gap_s
    ends_a_run[holes] = True
    (lasts,) = ends_a_run.nonzero()
    firsts = np.concatenate([[0], lasts[:-1] + 1])
    begins = grid.searchsorted(times[firsts] - _TOLERANCE_S)
    ends = grid.searchsorted(times[lasts] + _TOLERANCE_S, side="right")
    if grid[-1] - times[-1] < spacing.period_s:  # the next sample was not yet due, so this is no gap
        ends[-1] = len(grid)
    positions = np.interp(grid, np.append(times, times[-1] + spacing.period_s), np.arange(len(times) + 1.0))
    return positions, np.array([firsts, lasts, begins, ends]).T[ends > begins]


def _linear(times: Floats, channels: Array, grid: Floats, spacing: Spacing, stepwise: Sequence[int]) -> Array:
    positions, runs = _positions(times, np.array([], dtype=int), grid, spacing)
    inside = np.zeros(len(grid), dtype=bool)
    for _, _, begin, end in runs:
        inside[begin:end] = True
    before = np.minimum(positions.astype(int), len(times) - 1)
    left = channels.take(before, axis=1).astype(np.float64)
    right = channels.take(before + 1, axis=1, mode="clip")
    fractions = positions - before
    with np.errstate(invalid="ignore", over="ignore"):
        between = left + fractions * (right - left)
        between[list(stepwise)] = np.nan
        if (unknown := ~np.isfinite(between)).any():  # the nearest sample, so that a blink does not grow
            np.copyto(between, np.where(fractions < 0.5, left, right), where=unknown)
        result: Array = between.astype(np.float32)
    result[~(inside & np.isfinite(result))] = np.nan
    return result


@lru_cache(maxsize=32)
def _kernel(speed: float) -> Array:
    """(degree + 1, taps): polynomial coefficients, for a source ``speed`` times faster than the grid."""
    reach, cutoff = (_REACH, 1.0) if speed == 1 else (int(np.ceil(2 * _REACH * speed)), _CUTOFF / speed)
    fractions = (1 - np.cos(np.linspace(0, np.pi, _DEGREE + 1))) / 2  # with 0 and 1, where it must be exact
    distances = np.arange(1 - reach, reach + 1) - fractions[:, None]
    taps = np.sinc(cutoff * distances) * np.i0(_KAISER_BETA * np.sqrt(1 - (distances / reach) ** 2))
    taps /= taps.sum(axis=1, keepdims=True)
    return np.linalg.solve(np.vander(fractions - 0.5, increasing=True), taps).astype(np.float32)


def _band_limited(
    times: Floats, channels: Floats, holes: Array, grid: Floats, spacing: Spacing, kernel: Array
) -> Array:
    result = np.full((len(channels), len(grid)), np.nan, np.float32)
    positions, runs = _positions(times, holes, grid, spacing)
    taps = kernel.shape[1]
    block = max(1, _BLOCK_VALUES // (taps * len(channels)))
    for first, last, begin, end in runs.tolist():
        within = np.maximum(positions[begin:end] - first, 0)
        offset = channels[:, first : first + 1]  # float32 then spends its digits on the signal
        with np.errstate(over="ignore", invalid="ignore"):
            run = _extended(channels[:, first : last + 1], offset, taps // 2 + 1, within)
            neighbours = sliding(run, taps)
            for at in range(0, end - begin, block):
                whole = within[at : at + block].astype(int)
                weights = _powers(within[at : at + block] - whole - 0.5).T @ kernel
                summed = _weighted_sums(neighbours, whole + 2, weights)
                np.add(summed, offset, out=result[:, begin + at : begin + at + len(whole)])
    return result


def _weighted_sums(neighbours: Array, places: Array, weights: Array) -> Array:
    """(C, T): the (C, n, taps) ``neighbours`` at each of T places, by that place's row of ``weights``.

    A source at the grid's own rate only slips a sample now and then. Between slips, nothing need be copied.
    """
    slips = np.flatnonzero(places[1:] - places[:-1] != 1) + 1
    if len(slips) * _VALUES_PER_SLIP > len(neighbours) * len(places):
        return np.asarray(np.einsum("ctk,tk->ct", neighbours[:, places], weights))
    sums = [
        np.einsum("ctk,tk->ct", neighbours[:, places[start] : places[stop - 1] + 1], weights[start:stop])
        for start, stop in pairwise([0, *slips.tolist(), len(places)])
    ]
    return np.concatenate(sums, axis=1)


def _powers(base: Floats) -> Array:
    powers = np.empty((_DEGREE + 1, len(base)), np.float32)
    powers[0], powers[1] = 1, base
    for degree in range(2, _DEGREE + 1):
        np.multiply(powers[degree - 1], powers[1], out=powers[degree])
    return powers


def _extended(run: Floats, offset: Floats, reach: int, positions: Floats) -> Array:
    """The run less its offset, as float32, with ``reach`` samples more at each end.

    Those are predicted wherever the positions depend on them.
    """
    extended = np.zeros((len(run), run.shape[1] + 2 * reach), np.float32)
    np.subtract(run, offset, out=extended[:, reach:-reach])
    edge = max(_PREDICTOR_HISTORY, reach + 1)
    if positions[0] < reach:
        extended[:, :reach] = _continuation((run[:, :edge] - offset)[:, ::-1], reach)[:, ::-1]
    if positions[-1] > run.shape[1] - 1 - reach:
        extended[:, -reach:] = _continuation(run[:, -edge:] - offset, reach)
    return extended


def _continuation(run: Floats, count: int) -> Floats:
    """How the run would go on, by linear prediction of its steps.

    These samples only steady the filter near an edge, and are never output. A mirror image would put errors
    of a tenth of the amplitude into the last values before a probe.
    """
    order, steps = _PREDICTOR_ORDER, np.diff(run[:, -_PREDICTOR_HISTORY:])
    if steps.shape[1] < 4 * order or count > _PREDICTOR_STEPS:
        return np.pad(run[:, -count - 1 :], ((0, 0), (0, count)), "reflect", reflect_type="odd")[:, -count:]
    largest = np.abs(steps).max(axis=1, keepdims=True) + 1e-300
    lagged = sliding(steps / largest, order + 1)
    gram = lagged.transpose(0, 2, 1) @ lagged
    weights = np.linalg.solve(gram[:, :-1, :-1] + _PREDICTOR_RIDGE, gram[:, :-1, -1:])[..., 0]
    future = np.concatenate([lagged[:, -1, 1:], np.empty((len(run), count))], axis=1)
    for i in range(count):  # the bound keeps an unstable predictor from running away
        future[:, order + i] = np.minimum(np.maximum(np.vecdot(future[:, i : order + i], weights), -1.5), 1.5)
    return np.asarray(run[:, -1:] + largest * np.cumsum(future[:, order:], axis=1))
