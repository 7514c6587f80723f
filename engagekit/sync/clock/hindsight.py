"""Sample times with hindsight: from arrivals, from our own timing records, or from jittery stamps."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.envelope import (
    LATE_S,
    LATENCY_SHIFT_S,
    SHORT_RUN_S,
    STEP_ERROR,
    best_window_s,
    envelope,
    least_per_second,
    second_starts,
)
from engagekit.sync.clock.losses import find_breaks, in_backlog
from engagekit.sync.clock.pooled import fit_times

_LEAST_LOSS_PERIODS = 0.6  # one lost sample, less some room for the delays
_SMOOTHING_S = 60.0  # long enough to average out jitter, and short enough to follow a wandering rate
_RATE_ERROR = 0.05  # of a sensor against its device's steady clock; one real Athena's motion runs 2% slow
_PACE_ERROR = 0.02  # a packet whose spacing is further than this from the usual lies next to a gap
_ENOUGH_PACES = 1000  # for their median
_WILD_RATE_ERROR = 0.9
_LEAST_STEP_S = 1e-6


def _between_losses(
    device_s: Floats, arrival_s: Floats, least_s: float, fit: Callable[[Floats, Floats, float], Floats]
) -> Floats:
    """Apply ``fit(device_s, lag_s, slope) -> fitted lag`` to each unbroken stretch."""
    if not len(device_s):
        return np.empty(0)
    device_s = device_s - device_s[0]
    lag_s = arrival_s - arrival_s[0]  # Unix times have too few digits left for sums of products
    lag_s -= device_s
    breaks, slope = find_breaks(device_s, lag_s, least_s)
    for start, end in pairwise([0, *breaks, len(device_s)]):
        device_s[start:end] += fit(device_s[start:end], lag_s[start:end], slope)
    return np.asarray(np.add(device_s, arrival_s[0], out=device_s))


def _lower_envelope(device_s: Floats, lag_s: Floats, slope: float) -> Floats:
    """The fitted lag at each point, for arrivals, which can only be late."""
    level_s = lag_s - slope * device_s
    seconds_s, least = least_per_second(device_s, level_s, second_starts(device_s))
    prompt = ~in_backlog(least)
    seconds_s, least = seconds_s[prompt], least[prompt]
    if len(least) < SHORT_RUN_S:
        return slope * device_s + float(least.min())
    knots_s, lags_s = envelope(seconds_s, least, best_window_s(seconds_s, least))
    return slope * device_s + np.interp(device_s, knots_s, lags_s)


def _least_squares(device_s: Floats, lag_s: Floats, slope: float) -> Floats:
    """The fitted lag at each point, for stamps that err both ways: a line for each minute, with no steps."""
    span_s = device_s[-1] - device_s[0]
    if len(device_s) < 3 or span_s + lag_s[-1] - lag_s[0] < 1:
        return slope * device_s + float(np.mean(lag_s - slope * device_s))
    pieces = min(max(round(span_s / _SMOOTHING_S), 1), len(device_s) // 2)
    edges = np.linspace(0, len(device_s), pieces + 1).astype(int)
    middles_s = np.add.reduceat(device_s, edges[:-1]) / np.diff(edges)
    levels_s = np.add.reduceat(lag_s, edges[:-1]) / np.diff(edges)

    def at_end(end: int, piece: slice) -> float:
        """The first or the last piece's own line, carried out to that end."""
        x = device_s[piece] - middles_s[end]
        return float(levels_s[end] + np.sum(x * (lag_s[piece] - levels_s[end])) / np.sum(x * x) * x[end])

    ends_s = at_end(0, slice(edges[1])), at_end(-1, slice(edges[-2], None))
    fitted_s: Floats = np.interp(
        device_s, [device_s[0], *middles_s, device_s[-1]], [ends_s[0], *levels_s, ends_s[1]]
    )
    return fitted_s


def times_from_arrivals(arrival_s: Floats, rate_hz: float) -> Floats:
    """Times for regular samples that carry no counter, given when each arrived. Losses stay gaps."""
    arrival_s = np.asarray(arrival_s, np.float64)
    if not len(arrival_s):
        return arrival_s
    # Only the last sample of a burst says anything about the delay, and there are far fewer of those.
    lasts = np.flatnonzero(np.diff(arrival_s, append=np.inf))
    return times_from_packets(lasts, np.diff(lasts, prepend=-1), arrival_s[lasts], rate_hz)


def times_from_packets(numbers: Array, counts: Array, arrival_s: Floats, rate_hz: float) -> Floats:
    """The same from each packet's count of samples, its arrival, and the number of its last sample.

    Losses that are known already are counted in ``numbers``.
    """
    least_s = max(LATENCY_SHIFT_S, _LEAST_LOSS_PERIODS / rate_hz)
    last_s = _between_losses(numbers / rate_hz, arrival_s, least_s, _lower_envelope)
    periods_s = np.diff(last_s, prepend=-np.inf) / counts
    usual_s = float(np.median(np.diff(last_s) / np.diff(numbers))) if len(numbers) > 1 else 1 / rate_hz
    if abs(usual_s * rate_hz - 1) > _WILD_RATE_ERROR:  # most of the few packets lie next to a gap
        usual_s = 1 / rate_hz
    periods_s[np.abs(periods_s - usual_s) > _PACE_ERROR * usual_s] = usual_s
    behind = np.repeat(np.cumsum(counts) - 1, counts) - np.arange(counts.sum())
    times_s: Floats = np.repeat(last_s, counts) - behind * np.repeat(periods_s, counts)
    return times_s


def dejitter(stamps_s: Floats, rate_hz: float) -> Floats:
    """Smooth another recorder's stamps between their gaps, at the rate they really have."""
    return _between_losses(
        np.arange(len(stamps_s)) / rate_hz, stamps_s, _LEAST_LOSS_PERIODS / rate_hz, _least_squares
    )


def _keeps_pace(device_s: Floats, queued_s: Floats) -> bool:
    """Whether the device's steady clock agrees with its samples, at each step and over the whole run."""
    steps_s = np.diff(device_s)
    with np.errstate(invalid="ignore", over="ignore"):
        steps_agree = np.abs(np.diff(queued_s) - steps_s) < LATE_S + STEP_ERROR * steps_s
    if not len(steps_s) or not steps_agree.all():
        return False
    return bool(abs(np.ptp(queued_s) - np.ptp(device_s)) < LATE_S + _RATE_ERROR * np.ptp(device_s))


def _fit_runs(run: Floats, device_s: Floats, queued_s: Floats, arrival_s: Floats) -> Floats:
    """Go by way of the device's steady clock in the runs where it keeps pace with the samples.

    The sensor's wander is then followed without the radio's delays. Those are averaged over minutes, and
    across reconnections if that clock ran on.
    """
    known = np.zeros(len(run), bool)
    steady_s = np.empty(len(run))
    for first, end in pairwise([0, *np.flatnonzero(np.diff(run)) + 1, len(run)]):
        if _keeps_pace(device_s[first:end], queued_s[first:end]):
            known[first:end], steady_s[first:end] = True, np.maximum.accumulate(queued_s[first:end])
    if not known.any():
        return fit_times(device_s, arrival_s, run)
    times_s, steady_s = np.empty(len(run)), steady_s[known]
    times_s[~known] = fit_times(device_s[~known], arrival_s[~known], run[~known])
    to_host_s = fit_times(steady_s, arrival_s[known], crystal=True) - steady_s
    times_s[known] = fit_times(device_s[known], steady_s, run[known]) + to_host_s
    return times_s


def refit(live_s: Floats, timing_s: Floats, timing: Floats, delay_s: float) -> tuple[Floats, Floats]:
    """Better times for a stream we stamped live, and each packet's arrival delay.

    ``timing_s`` and ``timing`` are its companion stream. They are matched to the samples by their live
    stamps, not by count, so a damaged chunk in either shifts nothing.
    """
    _, run, device_s, arrival_s, device_span_s, live_span_s, queued_s = timing.T
    last_s = _fit_runs(run, device_s, queued_s, arrival_s)
    # Each packet's first and last sample, as stamped live and as now fitted. The rest lie in between.
    first_s = last_s - device_span_s * _paces(device_s, last_s)
    stamped_s = np.column_stack([timing_s - live_span_s, timing_s]).ravel()
    fitted_s = np.column_stack([first_s, last_s]).ravel() - delay_s
    times_s = np.interp(live_s, stamped_s, fitted_s - stamped_s)
    times_s += live_s
    return in_order(times_s), arrival_s - last_s


def _paces(device_s: Floats, host_s: Floats) -> Floats:
    """Host seconds for each second of the device's, at each packet; the usual pace after a gap."""
    with np.errstate(divide="ignore", invalid="ignore"):
        paces: Floats = np.diff(host_s, prepend=np.nan) / np.diff(device_s, prepend=np.nan)
    some = paces[:: len(paces) // _ENOUGH_PACES + 1]
    usual = float(np.median(some[known])) if (known := np.isfinite(some)).any() else 1.0
    return np.where(np.abs(paces - usual) < _PACE_ERROR, paces, usual)


def in_order(times_s: Floats) -> Floats:
    """Where the fits of two runs overlap, press the earlier samples back so that time keeps rising."""
    if (times_s[1:] > times_s[:-1]).all():
        return times_s
    ramp_s = np.arange(len(times_s)) * _LEAST_STEP_S
    level_s = times_s - ramp_s
    least_s = np.minimum.accumulate(level_s[::-1])[::-1]
    return np.where(least_s < level_s, least_s + ramp_s, times_s)
