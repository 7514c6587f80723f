"""How much later one device stamps the same events than another: a lag, its drift and its steps.

``heartbeats`` and ``movements`` find which events are the same. Each scores stretches of one series against
the other at every lag, and follows the best lag through time with ``best_path``. ``fit_lag`` then draws a
line through the events that were paired.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from engagekit.core.streams import Array, Floats

REACH_S = 90.0
"""How far around an expected lag the search goes."""
_GROUPS = 8  # few and long, because neighbouring errors are alike: a pulse's travel time changes slowly
_UNSEEN_DRIFT = 1e-4  # what may build up, unnoticed, while there are no events
_MOST_CORRELATED = 0.6


class SteadyLag(NamedTuple):
    """Between two steps. Times are on the first device's clock."""

    start_s: float
    end_s: float
    lag_s: float
    """At the fit's ``at_s``, had the stretch gone on until then."""


@dataclass(frozen=True, slots=True)
class LagFit:
    """Uncertainties are half the width of a 95% interval."""

    at_s: float
    """The middle of the longest stretch, for which ``lag_s`` holds."""
    lag_s: float
    uncertainty_s: float
    drift: float | None
    """Seconds a second. None if the events are too few to tell."""
    drift_uncertainty: float | None
    stretches: tuple[SteadyLag, ...]
    events: int

    def lag_at(self, stretch: SteadyLag, time_s: float) -> float:
        return stretch.lag_s + (self.drift or 0.0) * (time_s - self.at_s)

    def without_drift(self) -> "LagFit":
        """Each stretch keeps the lag that it has in its own middle."""
        level = [s._replace(lag_s=self.lag_at(s, (s.start_s + s.end_s) / 2)) for s in self.stretches]
        return replace(self, drift=None, drift_uncertainty=None, stretches=tuple(level))


def best_path(gains: Array, jump_cost: float, reaches: Array) -> list[tuple[slice, Array]]:
    """From (stretches, lags) of evidence, the rows between one jump and the next, and each row's lag.

    This is Viterbi's algorithm. From the row before, the lag may move ``reaches[row]`` columns for nothing.
    """
    totals = gains.astype(np.float64)
    for row in range(1, len(gains)):
        near = ndimage.maximum_filter1d(totals[row - 1], 2 * int(reaches[row]) + 1, mode="nearest")
        totals[row] += np.maximum(near, totals[row - 1].max() - jump_cost)
    path, edges = np.full(len(gains), totals[-1].argmax()), [len(gains)]
    for row in range(len(gains) - 1, 0, -1):
        before, first = totals[row - 1], max(0, path[row] - reaches[row])
        near = first + np.flatnonzero((some := before[first : path[row] + reaches[row] + 1]) == some.max())
        path[row - 1] = near[np.abs(near - path[row]).argmin()]
        if before[path[row - 1]] < before.max() - jump_cost:
            path[row - 1] = before.argmax()
            edges.append(row)
    return [(slice(start, stop), path[start:stop]) for start, stop in pairwise([0, *reversed(edges)])]


def fit_lag(
    times_s: Floats, lags_s: Floats, least_step_s: float, steady: int, bias_s: float, wander_s: float
) -> LagFit:
    """From paired events in order of time. A step counts once ``steady`` events on each side show it.

    Two sensors never see quite the same wave, and that does not average out. It may put the lag off by
    ``bias_s``, and change it by ``wander_s`` from the first event to the last.
    """
    edges = _steps(times_s, lags_s, least_step_s, steady)
    parts = [slice(start, stop) for start, stop in pairwise([0, *edges, len(times_s)])]
    main = max(parts, key=lambda part: part.stop - part.start)
    at_s = float(times_s[main.start] + times_s[main.stop - 1]) / 2
    rough = _rough_drift(times_s, lags_s, steady)
    groups = [_groups(times_s[part] - at_s, lags_s[part], rough, len(times_s)) for part in parts]
    centred_s, rises_s = np.hstack([group - group.mean(axis=1, keepdims=True) for group in groups])
    freedom, spread = len(centred_s) - len(parts) - 1, float(centred_s @ centred_s)
    has_drift = freedom >= 2
    drift = float(centred_s @ rises_s) / spread if has_drift else 0.0
    errors_s = rises_s - drift * centred_s
    width_s = _width_s(errors_s, freedom if has_drift else freedom + 1)
    stretches = tuple(
        SteadyLag(
            float(times_s[part.start]), float(times_s[part.stop - 1]), float(np.mean(lag - drift * time))
        )
        for part, (time, lag) in zip(parts, groups, strict=True)
    )
    own_s = groups[parts.index(main)][0]
    leverage = 1 / len(own_s) + (own_s.mean() ** 2 / spread if has_drift else 0.0)
    return LagFit(
        at_s,
        stretches[parts.index(main)].lag_s,
        float(np.hypot(width_s * np.sqrt(leverage), bias_s)),
        drift if has_drift else None,
        float(np.hypot(width_s / np.sqrt(spread), wander_s / np.ptp(times_s))) if has_drift else None,
        stretches,
        len(times_s),
    )


def _groups(times_s: Floats, lags_s: Floats, drift: float, total: int) -> Floats:
    """(2, groups): the mean time and lag of each. The lag is trimmed, so a mispaired event does no harm."""
    count = min(len(times_s), max(1, round(_GROUPS * len(times_s) / total)))
    pieces = np.array_split(np.array([times_s, lags_s - drift * times_s]), count, axis=1)
    middles_s, levels_s = np.array([(piece[0].mean(), _trimmed_mean(piece[1])) for piece in pieces]).T
    return np.array([middles_s, levels_s + drift * middles_s])


def _trimmed_mean(values: Floats) -> float:
    cut = (len(values) + 7) // 10
    return float(np.sort(values)[cut : len(values) - cut].mean())


def _width_s(errors_s: Floats, freedom: int) -> float:
    """Half the 95% interval of one group's error, widened where neighbouring groups err alike."""
    if freedom < 1 or not (squares := float(errors_s @ errors_s)):
        return 0.0
    alike = float(np.clip(errors_s[1:] @ errors_s[:-1] / squares, 0, _MOST_CORRELATED))
    variance = squares / freedom * (1 + alike) / (1 - alike)
    return float(special.stdtrit(freedom, 0.975) * np.sqrt(variance))


def _rough_drift(times_s: Floats, lags_s: Floats, steady: int) -> float:
    """The usual slope between events that lie near each other, which a few steps do not sway."""
    apart = max(steady, len(times_s) // (2 * _GROUPS))
    if len(times_s) < 4 * apart:
        return 0.0
    return float(np.median((lags_s[apart:] - lags_s[:-apart]) / (times_s[apart:] - times_s[:-apart])))


def _steps(times_s: Floats, lags_s: Floats, least_s: float, steady: int) -> list[int]:
    """The first event after each step."""
    if len(times_s) < 2 * steady:
        return []
    level_s = lags_s - _rough_drift(times_s, lags_s, steady) * (times_s - times_s[0])
    medians_s = np.median(np.lib.stride_tricks.sliding_window_view(level_s, steady), axis=1)
    waits_s = times_s[2 * steady - 1 :] - times_s[: 1 - 2 * steady]
    excess_s = np.abs(medians_s[steady:] - medians_s[:-steady]) - least_s - _UNSEEN_DRIFT * waits_s
    edges = []
    while excess_s.max() > 0:
        first = int(excess_s.argmax())
        around_s = level_s[first : first + 2 * steady]
        like_before = np.abs(around_s - medians_s[first + steady]) - np.abs(around_s - medians_s[first])
        edges.append(first + 1 + int(np.cumsum(like_before[:-1]).argmax()))
        excess_s[max(0, edges[-1] - 2 * steady + 1) : max(edges[-1], first + 1)] = 0
    return sorted(set(edges))
