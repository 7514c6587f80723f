"""What the traces show of each stream: its lanes, their rows, and the points to draw. No Qt."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Channel, Floats
from engagekit.sync.channels.combining import whole_signals
from engagekit.sync.channels.describing import described
from engagekit.sync.channels.kinds import OTHER
from engagekit.sync.quality.kinds import is_signal, signal_columns

_ORDER = ("eeg", "ecg", "ppg", "eda", "respiration", "hr", "rr", "gaze", "face", "motion", "temperature")
_WAVEFORMS_AND_GAZE = ("eeg", "ecg", "ppg", "eda", "respiration", "gaze", "motion", OTHER)
_MOST_AT_A_GLANCE = 4
_MAX_POINTS = 1200
_SYMBOLS = {
    "microvolts": "µV",
    "microsiemens": "µS",
    "milliseconds": "ms",
    "beats/minute": "bpm",
    "degrees/second": "°/s",
    "degrees": "°",
    "celsius": "°C",
    "pixels": "px",
    "meters": "m",
    "percent": "%",
    "boolean": "",
    "level": "",
}


@dataclass(frozen=True, slots=True, eq=False)
class TraceLane:
    """One kind of signal in one stream."""

    title: str
    kind: str
    stream: Stream
    columns: list[int]

    def samples(self, start_s: float, end_s: float) -> slice:
        return slice(*np.searchsorted(self.stream.times_s, (start_s, end_s), side="right"))

    def channels(self, columns: Iterable[int]) -> list[Channel]:
        return [self.stream.info.channels[column] for column in columns]

    def at_a_glance(self, samples: slice) -> tuple[list[Channel], Array]:
        """The few channels that show whether a sensor is well, and their values."""
        columns, values = self.columns, self.stream.values[samples]
        if self.kind == "motion" and len(axes := self.channels(columns[:3])) == 3:
            if len({axis.unit for axis in axes}) == 1:
                size = np.linalg.norm(values[:, columns[:3]], axis=1, keepdims=True)
                return [Channel("magnitude", axes[0].unit)], np.asarray(size)
        elif self.kind == "gaze":
            point = [c for c in columns if self.stream.info.channels[c].name in ("gaze_x", "gaze_y")]
            columns = point or columns
        elif self.kind in ("ppg", "hr", "temperature"):
            columns = columns[:1]
        columns = columns[:_MOST_AT_A_GLANCE]
        return self.channels(columns), values[:, columns]


def lanes_of(streams: Iterable[Stream]) -> list[TraceLane]:
    """A lane for each kind of signal in each stream, without spare inputs, in a fixed order of kinds."""
    lanes = []
    for stream in whole_signals([described(stream) for stream in streams]):
        kinds = signal_columns(stream.info) or {OTHER: list(range(len(stream.info.channels)))}
        for kind, columns in kinds.items():
            title = signal_title(stream.key) if len(kinds) == 1 else f"{stream.key}: {kind}"
            lanes.append(TraceLane(title, kind, stream, columns))
    return sorted(lanes, key=lambda lane: ((*_ORDER, lane.kind).index(lane.kind), lane.title))


def live_lanes(streams: Iterable[Stream]) -> list[TraceLane]:
    """Those in which an operator can see a sensor fail."""
    lanes = (lane for lane in lanes_of(streams) if lane.kind in _WAVEFORMS_AND_GAZE)
    return [lane for lane in lanes if lane.kind != OTHER or (lane.stream.rate_hz and is_signal(lane.stream))]


class TraceRow(NamedTuple):
    lane: TraceLane
    column: int | None
    """The one channel that it shows of an opened lane; None for a closed lane."""


def rows_of(lanes: Iterable[TraceLane], opened: Collection[str]) -> list[TraceRow]:
    """``opened`` holds the titles of the lanes that get a row for each channel."""
    rows: list[TraceRow] = []
    for lane in lanes:
        if lane.title in opened:
            rows += [TraceRow(lane, column) for column in lane.columns]
        else:
            rows.append(TraceRow(lane, None))
    return rows


class LanePoints(NamedTuple):
    times_s: Floats
    heights: Floats
    """(n, channels), each channel scaled so that 0 is its ``low`` and 1 its ``high``."""
    joined: Array
    """Whether a point joins the next."""
    low: Floats
    high: Floats


def lane_points(times_s: Floats, values: Array) -> LanePoints:
    """What to draw of two or more samples. Long stretches keep each bin's extremes, so no spike is lost."""
    shown = np.asarray(values, dtype=np.float64)
    shown = np.where(np.isfinite(shown), shown, np.nan)
    steps = np.diff(times_s)
    usual_s = np.partition(steps, len(steps) // 2)[len(steps) // 2]  # np.median costs several times more
    joined = np.append(steps < max(5 * usual_s, 0.1), False)
    if (size := 2 * len(times_s) // _MAX_POINTS) > 2:
        starts = np.arange(0, len(times_s), size)
        extremes = np.fmin.reduceat(shown, starts), np.fmax.reduceat(shown, starts)
        shown = np.stack(extremes, axis=1).reshape(-1, shown.shape[1])
        whole = np.logical_and.reduceat(joined, starts)
        times_s, joined = np.repeat(times_s[starts], 2), np.repeat(whole, 2)
    low, high = np.fmin.reduce(shown), np.fmax.reduce(shown)
    heights = 0.5 + (shown - (low + high) / 2) / np.where(high > low, high - low, 1.0)
    return LanePoints(times_s, heights, joined, low, high)


def range_text(low: float, high: float, unit: str) -> str:
    """Such as ``−52 to 118 µV``, with enough digits to tell the two apart."""
    if not math.isfinite(high - low):
        return "no data"
    symbol = _SYMBOLS.get(unit, unit)
    if low == high:
        return f"{_signed(f'{low:.6g}')} {symbol}".strip()
    decimals = max(0, 1 - math.floor(math.log10(high - low)))
    form = f"z.{decimals}f" if decimals <= 5 and max(-low, high) < 1e7 else ".3g"
    return f"{_signed(format(low, form))} to {_signed(format(high, form))} {symbol}".strip()


def scale_text(channels: list[Channel], points: LanePoints) -> str:
    """The range of all that a row shows. Channels in different units have none in common."""
    if len(units := dict.fromkeys(channel.unit for channel in channels)) > 1:
        return ", ".join(filter(None, (_SYMBOLS.get(unit, unit) for unit in units)))
    return range_text(np.fmin.reduce(points.low), np.fmax.reduce(points.high), channels[0].unit)


def _signed(number: str) -> str:
    return number.replace("-", "−")
