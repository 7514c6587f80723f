"""Signals that must be put together first: a sensor's axes from several streams, and the gaze of two eyes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from engagekit.core import catalog
from engagekit.core.arrays import nearest_rows
from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Channel, Floats
from engagekit.sync.channels.bridges import BEAM, PUPIL_CORE, SOURCES
from engagekit.sync.channels.labels import GAZE_POINTS

_PAIRED_WITHIN = 0.75  # periods
_LEAST_CONFIDENCE = {BEAM: 1.0, PUPIL_CORE: 0.6}
"""Below this, the tracker has lost the eye but still sends a position."""
_ORDER = [channel.label for channel in catalog.IMU + catalog.RING_PPG]
_UNIT_MARKS: tuple[Callable[[Stream], str], ...] = (
    lambda stream: "",
    lambda stream: stream.info.source_id,
    lambda stream: stream.name.removesuffix(stream.type),
)
"""Ways to tell which streams come from one unit, tried in turn: a lone unit needs none."""


def whole_signals(streams: Sequence[Stream]) -> list[Stream]:
    """From described streams. One that needs nothing done is passed on as it is."""
    of_sensor: dict[tuple[str, float], list[Stream]] = {}
    for stream in streams:
        kinds = {channel.kind for channel in stream.info.channels}
        source = SOURCES.get(stream.info.sensor, {}).get(min(kinds, default=""))
        if source and kinds in ({"motion"}, {"ppg"}) and stream.rate_hz:
            of_sensor.setdefault((source, stream.rate_hz), []).append(stream)
    units = [unit for parts in of_sensor.values() for unit in _by_unit(parts) if len(unit) > 1]
    joined = {unit[0]: _joined(unit) for unit in units}
    later_parts = [part for unit in units for part in unit[1:]]
    return [_with_gaze_point(joined.get(stream, stream)) for stream in streams if stream not in later_parts]


def side_by_side(parts: Sequence[tuple[Floats, Array]], rate_hz: float) -> tuple[Floats, Floats]:
    """One row for the samples that were taken together but sent apart. Any part may have lost some."""
    period_s, times_s = 1 / rate_hz, parts[0][0]
    for its_s, _ in parts[1:]:
        lone_s = its_s[~nearest_rows(times_s, its_s, _PAIRED_WITHIN * period_s)[1]]
        times_s = np.sort(np.concatenate([times_s, lone_s]), kind="stable")
    columns = []
    for its_s, values in parts:
        # Two fits that are half a period apart would pick a neighbour now and then. Whole streams pair up.
        if len(its_s) == len(times_s) and np.abs(its_s - times_s).max() < 3 * period_s:
            columns.append(values)
        else:
            rows, near = nearest_rows(its_s, times_s, _PAIRED_WITHIN * period_s)
            columns.append(np.where(near[:, None], values[rows], np.nan))
    return times_s, np.hstack(columns, dtype=np.float64)


def _by_unit(parts: list[Stream]) -> Iterator[list[Stream]]:
    """Nothing if two units cannot be told apart, since their axes must not be mixed."""
    for mark in _UNIT_MARKS:
        names = [(mark(part), channel.name) for part in parts for channel in part.info.channels]
        if len(set(names)) == len(names):
            for unit in dict.fromkeys(map(mark, parts)):
                yield [part for part in parts if mark(part) == unit]
            return


def _joined(parts: list[Stream]) -> Stream:
    def place(part: Stream) -> tuple[int, str]:
        name = part.info.channels[0].name
        return _ORDER.index(name) if name in _ORDER else len(_ORDER), name

    parts = sorted([part for part in parts if len(part.times_s)] or parts[:1], key=place)
    if len(parts) == 1:
        return parts[0]
    times_s, values = side_by_side([(part.times_s, part.values) for part in parts], parts[0].rate_hz)
    channels = tuple(channel for part in parts for channel in part.info.channels)
    info = replace(parts[0].info, channels=channels, format="double64")
    spoiled_s = sorted(span for part in parts for span in part.spoiled_s)
    return replace(parts[0], info=info, times_s=times_s, values=values, spoiled_s=spoiled_s)


def _with_gaze_point(stream: Stream) -> Stream:
    """With ``gaze_x`` and ``gaze_y``, which are NaN while the tracker has lost the eyes."""
    info = stream.info
    column = {channel.name: i for i, channel in enumerate(info.channels) if channel.kind == "gaze"}
    points = [[column[x], column[y]] for x, y in GAZE_POINTS if x in column and y in column]
    if not points:
        return stream
    if not set(GAZE_POINTS[0]) <= set(column):
        eyes = stream.values[:, points].astype(np.float64)
        seen = np.isfinite(eyes).all(axis=2, keepdims=True)
        with np.errstate(invalid="ignore"):
            point = np.where(seen, eyes, 0).sum(axis=1) / seen.sum(axis=1)
        added = (Channel(label, info.channels[points[0][0]].unit, kind="gaze") for label in GAZE_POINTS[0])
        info = replace(info, channels=(*added, *info.channels), format="double64")
        return replace(stream, info=info, values=np.hstack([point, stream.values]))
    if info.sensor not in _LEAST_CONFIDENCE:
        return stream
    values = stream.values.astype(np.float64)
    for part in ("gaze", "head"):
        if (confidence := column.get(f"{part}_confidence")) is not None:
            lost = values[:, confidence] < _LEAST_CONFIDENCE[info.sensor]
            axes = [column[name] for axis in "xyz" if (name := f"{part}_{axis}") in column]
            values[np.flatnonzero(lost)[:, None], axes] = np.nan
    return replace(stream, info=replace(info, format="double64"), values=values)
