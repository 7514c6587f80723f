"""What the body left in each stream: the times of its clean heartbeats, or its movements."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from engagekit.analysis.features.ecg import ecg_beats, ecg_intervals
from engagekit.analysis.features.motion import sensors_of
from engagekit.analysis.features.normal_beats import both_ends
from engagekit.analysis.features.pulse import clearest_first, timed_pulses
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Floats
from engagekit.sync.clock.beats import are_beats, beat_times, has_beat_times
from engagekit.sync.clock.heartbeats import PairedBeats, pair_beats
from engagekit.sync.clock.movements import Activity
from engagekit.sync.clock.spans import longest_on_one_clock
from engagekit.sync.quality.gaps import spacing_of
from engagekit.sync.windows.modalities import Modality, columns_for, modalities_of

HEART_KINDS = ("ecg", "rr", "ppg")
"""The most exact first."""
_PIECE_S, _OVERLAP_S = 120.0, 3.0  # a beat is judged against the others of its piece
_SHORTEST_PIECE_S = 10.0
_SLOWEST_HZ, _FASTEST_HZ = 10.0, 250.0
_ECG_HZ = 100.0  # a slower ECG is interpolated up to this
_CHANNELS_TRIED, _PIECES_TRIED = 4, 3
_CLEAN_ENOUGH = 0.5  # the share of a piece's intervals. Below it, those that look clear may be noise too.
_USUAL_SHAPE = 0.95
_LONG_GAP_S = 2.0
_SURPLUS = 1.5  # intervals that last so much longer than their stream are one, sent over and over


@dataclass(frozen=True, slots=True)
class Heartbeats:
    key: str
    kind: str
    times_s: Floats
    """Of the clean beats: an R wave, a pulse's steepest rise, or the end of an interval."""
    summed_s: Floats | None = None
    """Of intervals: the same beats end to end across every short gap, which uneven arrivals can feign."""


def signals_of(streams: Iterable[Stream], kinds: Iterable[str]) -> list[tuple[Modality, Stream]]:
    """In the order of ``kinds``. A stream that has several of them comes once, with the first."""
    found = modalities_of(streams).items()
    signals: dict[str, tuple[Modality, Stream]] = {}
    for kind in kinds:
        for modality, stream in found:
            if modality.kind == kind and len(stream.times_s):
                signals.setdefault(stream.key, (modality, stream))
    return list(signals.values())


def heartbeats_of(streams: Iterable[Stream], fewest: int = 1) -> list[Heartbeats]:
    """Nothing unless ``fewest`` streams show a heart."""
    if len(signals := signals_of(streams, HEART_KINDS)) < fewest:
        return []
    return [_heartbeats(modality, stream) for modality, stream in signals]


def paired_beats(a: Heartbeats, b: Heartbeats) -> PairedBeats:
    """By their times; or by the sums of their intervals, if that leaves fewer beats unexplained."""
    paired = pair_beats(a.times_s, b.times_s)
    if not paired.astray_s or (a.summed_s is None and b.summed_s is None):
        return paired
    a_s, b_s = (each.times_s if each.summed_s is None else each.summed_s for each in (a, b))
    summed = pair_beats(a_s, b_s)
    if len(summed.times_s) <= len(paired.times_s):
        return paired
    times_s = np.interp(summed.times_s, a_s, a.times_s)
    lags_s = np.interp(summed.times_s + summed.lags_s, b_s, b.times_s) - times_s
    return summed._replace(times_s=times_s, lags_s=lags_s)


def activity_of(modality: Modality, stream: Stream) -> Activity | None:
    """None for a motion sensor without acceleration."""
    columns, rows = columns_for(modality, stream), longest_on_one_clock(stream.times_s)
    axes = [column for row in sensors_of(modality).get("acc", []) if (column := columns[row]) is not None]
    if not axes or all(label.startswith("mag") for label in modality.channels):
        return None
    times_s, vectors = np.maximum.accumulate(stream.times_s[rows]), stream.values[rows][:, axes]
    known_s = times_s[np.isfinite(vectors).all(axis=1)]
    return Activity.of(times_s, vectors, 2 * spacing_of(known_s, stream.rate_hz).gap_s)


def _heartbeats(modality: Modality, stream: Stream) -> Heartbeats:
    columns = [column for column in columns_for(modality, stream) if column is not None]
    rows = longest_on_one_clock(stream.times_s)
    times_s, values = np.maximum.accumulate(stream.times_s[rows]), stream.values[rows]
    if modality.kind == "rr":
        return _from_intervals(stream.key, times_s, values[:, columns[0]].astype(np.float64))
    beats_s = _beats_s(modality.kind, times_s, values, columns, stream.rate_hz)
    return Heartbeats(stream.key, modality.kind, beats_s)


def _beats_s(kind: str, times_s: Floats, values: Array, columns: list[int], rate_hz: float) -> Floats:
    spacing = spacing_of(times_s, rate_hz)
    if 1 / spacing.period_s < _SLOWEST_HZ * 0.95:
        return np.empty(0)
    count = max(1, round(np.ptp(times_s) / _PIECE_S))
    pieces: list[tuple[float, float]] = list(
        pairwise(np.linspace(times_s[0], times_s[-1], count + 1).tolist())
    )

    def beats_in(piece: tuple[float, float], column: int) -> Floats:
        own = slice(*np.searchsorted(times_s, [piece[0] - _OVERLAP_S, piece[1] + _OVERLAP_S]))
        found_s = _beats_of_wave_s(kind, times_s[own], values[own, column], *spacing)
        return np.asarray(found_s[(piece[0] <= found_s) & (found_s < piece[1])])

    # One channel throughout, since each colour of light and each lead times a beat a little differently.
    trials = pieces[len(pieces) // (2 * _PIECES_TRIED) :: max(1, len(pieces) // _PIECES_TRIED)]
    if len(columns) > _CHANNELS_TRIED and trials:
        own = slice(*np.searchsorted(times_s, trials[0]))
        columns = _most_promising(values[own], columns, 1 / spacing.period_s)
    tried = {column: {piece: beats_in(piece, column) for piece in trials} for column in columns}
    best = max(columns, key=lambda column: sum(map(len, tried[column].values())))
    found = [tried[best][piece] if piece in trials else beats_in(piece, best) for piece in pieces]
    return np.unique(np.concatenate([np.empty(0), *found]))


def _most_promising(values: Array, columns: list[int], rate_hz: float) -> list[int]:
    channels = values[:, columns].T.astype(np.float64)
    varying = [row for row in channels if len(np.unique(row[np.isfinite(row)])) > 1]
    clearest = clearest_first(np.array(varying), rate_hz)[:_CHANNELS_TRIED] if varying else channels[:1]
    return [
        column
        for column, row in zip(columns, channels, strict=True)
        if any(np.array_equal(row, each, equal_nan=True) for each in clearest)
    ]


def _beats_of_wave_s(kind: str, times_s: Floats, wave: Array, period_s: float, gap_s: float) -> Floats:
    if len(times_s) * period_s < _SHORTEST_PIECE_S:
        return np.empty(0)
    # Samples are taken as evenly spaced, with NaN for each gap, and their own stamps then time the beats.
    gaps = np.flatnonzero(np.diff(times_s) > gap_s) + 1
    wave, times_s = np.insert(wave.astype(np.float64), gaps, np.nan), np.insert(times_s, gaps, times_s[gaps])
    wave[np.isinf(wave)] = np.nan
    if len(np.unique(wave[np.isfinite(wave)][::7])) < 3:
        return np.empty(0)
    rate_hz = float(round(1 / period_s))
    if (factor := int(rate_hz // _FASTEST_HZ)) > 1:
        count, rate_hz = len(wave) // factor * factor, rate_hz / factor
        wave, times_s = (each[:count].reshape(-1, factor).mean(axis=1) for each in (wave, times_s))
    places, clear = _r_waves(wave, rate_hz) if kind == "ecg" else timed_pulses(wave, rate_hz)
    if not len(clear) or clear.mean() < _CLEAN_ENOUGH:
        return np.empty(0)
    clean = np.append(clear, False) | np.append(False, clear)
    return np.asarray(np.interp(places[clean], np.arange(len(times_s)), times_s))


def _r_waves(ecg: Floats, rate_hz: float) -> tuple[Floats, Array]:
    """Each one's place in samples, and whether each interval between them is clear."""
    if (factor := math.ceil(_ECG_HZ / rate_hz)) > 1:
        known, fine = np.isfinite(ecg), np.arange(len(ecg) * factor) / factor
        ecg = ndimage.map_coordinates(np.where(known, ecg, np.median(ecg[known])), [fine], mode="mirror")
        ecg[~known.repeat(factor)] = np.nan
    intervals, matches = ecg_intervals(ecg, ecg_beats(ecg, factor * rate_hz), factor * rate_hz)
    # A tall P or T wave casts doubt on an interval, but not on the times of two beats of the usual shape.
    return matches.positions / factor, intervals.clear | both_ends(matches.likeness > _USUAL_SHAPE)


def _from_intervals(key: str, stamps_s: Floats, intervals_ms: Floats) -> Heartbeats:
    """Ours have their beats' times already. Another program's are mostly stamped on arrival."""
    if len(stamps_s) < 2 or np.nansum(intervals_ms[1:]) / 1000 > _SURPLUS * np.ptp(stamps_s):
        return Heartbeats(key, "rr", np.empty(0))
    beats_s = stamps_s if has_beat_times(stamps_s, intervals_ms) else beat_times(stamps_s, intervals_ms)
    counted = are_beats(beats_s, intervals_ms)
    beats_s, lengths_s = beats_s[counted], intervals_ms[counted] / 1000
    steps_s = np.where(np.diff(beats_s) > lengths_s[1:] + _LONG_GAP_S, np.diff(beats_s), lengths_s[1:])
    return Heartbeats(key, "rr", beats_s, np.cumsum(np.append(beats_s[:1], steps_s)))
