"""The time of each heartbeat, from a strap that sends only the intervals between them.

A strap sends about once a second, so a beat waits for up to a second before its interval even leaves. But
the sum of the intervals is a clock. The *lag* of an arrival behind that sum is their offset plus a wait, and
the least lag nearby is the offset. The sum starts again wherever intervals may be missing.

The strap's own constant lag cannot be seen in arrivals. It stays in the times, unless the strap has an ECG.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Floats
from engagekit.sync.channels.bridges import is_ours
from engagekit.sync.clock.r_waves import on_r_waves

RATE_STREAMS = {"polar_rr": "polar_hr", "heart_rr": "heart_hr", "verity_ppi": "verity_hr"}
"""Our streams of intervals, each with the same device's heart rate."""
_ECG_STREAMS = {"polar_rr": "polar_ecg"}
SHORTEST_S = 0.25
"""No heart beats faster. A Garmin HRM-Dual can append a false interval of some 50 ms."""

_BUNCH_S = 0.02  # stamps closer than this came in one packet
_REPEAT_S = 0.3
_GAP_PERIODS = 1.5
_ERRATIC_SHARE = 0.08  # of the packets; with more gaps than this, a gap says nothing about loss
_OFFSET_PACKETS, _RISE_PACKETS, _FEWEST_PACKETS = 60, 20, 8  # on either side
_RISE, _RISE_AFTER_GAP = 0.5, 0.25  # of a beat
_EXACT_S = 0.01
_FADE_S = 0.005  # a beat; a correction that fades this slowly leaves the times exact
_PPI_REPORTED = 1  # the column that has an interval's length even if the sensor disowns it


def time_beats(streams: Sequence[Stream]) -> None:
    """Move our streams of intervals from their arrivals to their beats. Every sample is kept."""
    ours = {s.name: s for s in streams if is_ours(s.info) and not s.info.replayed and len(s.times_s)}
    for name, rate_name in RATE_STREAMS.items():
        if (stream := ours.get(name)) is None or not (np.diff(stream.times_s) >= 0).all():
            continue
        if name == "verity_ppi":  # it has packets of its own
            stream.times_s = beat_times(stream.times_s, stream.values[:, _PPI_REPORTED])
        elif (rate := ours.get(rate_name)) is None:
            stream.times_s = beat_times(stream.times_s, stream.values[:, 0])
        else:
            beatless = np.isnan(rate.values[:, 0]) | (rate.values[:, -1] == 0)
            stream.times_s = beat_times(stream.times_s, stream.values[:, 0], rate.times_s, beatless)
        if (ecg := ours.get(_ECG_STREAMS.get(name, ""))) is not None and ecg.rate_hz:
            _settle_by_ecg(stream, ecg)


def _settle_by_ecg(stream: Stream, ecg: Stream) -> None:
    intervals_ms = stream.values[:, 0].astype(np.float64)
    counted = are_beats(stream.times_s, intervals_ms)
    if (beats_s := on_r_waves(stream.times_s[counted], intervals_ms[counted] / 1000, ecg)) is not None:
        stream.times_s = beats_s[np.maximum(np.cumsum(counted) - 1, 0)]


def beat_times(
    arrival_s: Floats, intervals_ms: Array, packets_s: Floats | None = None, beatless: Array | None = None
) -> Floats:
    """When each interval ended. One that is false or repeated gets the time of the beat before it.

    Args:
        arrival_s: (n,) when each interval arrived, in order.
        intervals_ms: (n,) their lengths.
        packets_s: (m,) when each packet arrived, if some held no interval.
        beatless: (m,) whether each said that the strap had no contact or no beat.
    """
    lengths_s = np.asarray(intervals_ms, np.float64) / 1000
    counted = np.isfinite(lengths_s) & (lengths_s >= SHORTEST_S) & ~_repeats(arrival_s, lengths_s)
    if not counted.any():
        return arrival_s
    stamps_s, lengths_s = arrival_s[counted], lengths_s[counted]
    sums_s, lasts = np.cumsum(lengths_s), _packet_ends(stamps_s)
    came_s, lags_s = stamps_s[lasts], stamps_s[lasts] - sums_s[lasts]
    if packets_s is None:
        packets_s = came_s
    interruptions_s = np.empty(0) if beatless is None else packets_s[beatless]
    firsts = _segments(came_s, lags_s, float(np.median(lengths_s)), _gap_ends(packets_s), interruptions_s)

    beats_s, latest_s = np.empty(len(stamps_s)), np.inf
    rows = np.append(0, lasts + 1)
    for first, end in reversed(list(pairwise([*firsts, len(lasts)]))):
        part = slice(rows[first], rows[end])
        offsets_s = np.interp(sums_s[part], sums_s[lasts[first:end]], _offsets(lags_s[first:end]))
        beats_s[part] = sums_s[part] + offsets_s
        # Leave room for a lost beat, so that the times alone show where the sum started again.
        fading_s = _FADE_S * np.arange(part.stop - part.start)[::-1]
        beats_s[part] -= np.maximum(beats_s[part.stop - 1] - latest_s - fading_s, 0.0)
        latest_s = beats_s[part.start] - lengths_s[part.start] - SHORTEST_S
    return np.asarray(beats_s[np.maximum(np.cumsum(counted) - 1, 0)])


def are_beats(times_s: Floats, intervals_ms: Array) -> Array:
    """Which samples of a stream with beat times stand for a beat, and are neither false nor a repeat."""
    possible = intervals_ms >= 1000 * SHORTEST_S
    possible[possible] = np.diff(times_s[possible], prepend=-np.inf) > 0
    return np.asarray(possible)


def has_beat_times(times_s: Floats, intervals_ms: Array) -> bool:
    """Whether the times mostly follow each other by just the intervals, as arrivals do not."""
    errors_s = np.abs(np.diff(times_s) - intervals_ms[1:] / 1000)
    return bool((errors_s < _EXACT_S).sum() > np.isfinite(errors_s).sum() / 2)


def _packet_ends(stamps_s: Floats) -> Array:
    return np.flatnonzero(np.diff(stamps_s, append=np.inf) > _BUNCH_S)


def _repeats(stamps_s: Floats, lengths_s: Floats) -> Array:
    """Earlier recordings kept a packet that came twice. After a gap, equal packets are a backlog."""
    repeated = np.zeros(len(stamps_s), bool)
    starts = np.flatnonzero(np.diff(stamps_s, prepend=-np.inf) > 0)
    edges, waits_s = np.append(starts, len(stamps_s)), np.diff(stamps_s[starts], prepend=-np.inf)
    if len(starts) < 3:
        return repeated
    usual_s = float(np.median(waits_s[1:]))
    for i in np.flatnonzero(waits_s < _REPEAT_S).tolist():
        on_time = _REPEAT_S <= waits_s[i - 1] < _GAP_PERIODS * usual_s
        earlier, later = slice(edges[i - 1], edges[i]), slice(edges[i], edges[i + 1])
        repeated[later] = on_time and np.array_equal(lengths_s[earlier], lengths_s[later])
    return repeated


def _gap_ends(packets_s: Floats) -> Floats:
    """The arrivals that follow a silence, unless arrivals are so erratic that silences are the rule."""
    waits_s = np.diff(packets_s)
    if not (apart := waits_s > _BUNCH_S).any():
        return np.empty(0)
    period_s = float(np.median(waits_s[apart]))
    gaps = waits_s > _GAP_PERIODS * period_s
    if gaps.mean() > _ERRATIC_SHARE:
        gaps = waits_s > 3 * _GAP_PERIODS * period_s
    return np.asarray(packets_s[1:][gaps])


def _segments(came_s: Floats, lags_s: Floats, beat_s: float, gaps_s: Floats, breaks_s: Floats) -> list[int]:
    """The first packet of each stretch from which no interval is missing.

    A loss lifts the least lag for good. After a stall, which also begins with a gap, it comes down again.
    """
    after_gap, after_break = (set(np.searchsorted(came_s, s - _BUNCH_S).tolist()) for s in (gaps_s, breaks_s))
    # A stall's backlog has one arrival, so it counts as one packet here however long it is.
    least_ahead_s = _least(lags_s, 0, _RISE_PACKETS - 1)
    rises_s = least_ahead_s - np.append(np.inf, _least(lags_s, _RISE_PACKETS - 1, 0)[:-1])
    suspects = set(np.flatnonzero(rises_s > _RISE * beat_s).tolist())
    firsts = [0]
    for i in sorted((after_gap | after_break | suspects) - {0, len(lags_s)}):
        before_s = lags_s[max(firsts[-1], i - _RISE_PACKETS) : i]
        rise = (least_ahead_s[i] - before_s.min()) / beat_s
        if i in after_gap:
            is_loss = rise > _RISE_AFTER_GAP or len(before_s) < _FEWEST_PACKETS
        else:
            # The lag may climb for a few packets before a loss, so a gap just ahead is the likelier place.
            gap_ahead = not after_gap.isdisjoint(range(i, i + _FEWEST_PACKETS))
            is_loss = rise > _RISE and not gap_ahead and len(lags_s) - i >= _FEWEST_PACKETS
        if is_loss or i in after_break:
            firsts.append(i)
    return firsts


def _least(values: Floats, before: int, after: int) -> Floats:
    padded = np.pad(values, (before, after), constant_values=np.inf)
    return np.asarray(sliding_window_view(padded, before + after + 1).min(axis=1))


def _offsets(lags_s: Floats) -> Floats:
    """The least lag nearby, averaged so that it has no steps. It still lies under every lag."""
    least_s = np.pad(_least(lags_s, _OFFSET_PACKETS, _OFFSET_PACKETS), _OFFSET_PACKETS, mode="edge")
    return np.asarray(sliding_window_view(least_s, 2 * _OFFSET_PACKETS + 1).mean(axis=1))
