"""Any recording's streams as rows in the release's columns and units."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from engagekit.core import catalog
from engagekit.core.arrays import nearest_rows
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Array, Floats
from engagekit.sync.channels.units import GRAVITY_M_S2
from engagekit.sync.formats.edugage import layout
from engagekit.sync.formats.edugage.layout import FileKind, Sheet
from engagekit.sync.windows.modalities import (
    MODALITIES,
    Modality,
    columns_for,
    modalities_of,
    settle_names,
)

_GAZE_AND_HEAD = catalog.GAZE + catalog.HEAD_ROTATION
_EYE = Modality("eye", 30.0, tuple(c.label for c in _GAZE_AND_HEAD), tuple(c.unit for c in _GAZE_AND_HEAD))
_MARKERS: dict[str, Callable[[list[Any]], str]] = {
    "muse_markers": lambda row: str(row[0]),
    "muse_fit": lambda grades: f"horseshoe_{tuple(grades)}",
    "muse_gestures": lambda row: "blink" if row[0] else "jaw_clench",
}
_Signal = tuple[Floats, list[Array]]
"""Times, and an array for each of a modality's channels."""


def sheets_of(parts: Sequence[Recording]) -> tuple[list[Sheet], dict[str, str], list[str]]:
    """A session's sheets, the stream behind each modality, and the signals that the layout has no file for.

    The parts must be on one clock.
    """
    found = [modalities_of(stream for stream in part if len(stream.times_s)) for part in parts]
    names = settle_names(modality for modalities in found for modality in modalities)
    chosen = {named.name: modality for modality, named in names.items() if _has_a_file(named)}
    streams = {
        name: [each[modality] for each in found if modality in each] for name, modality in chosen.items()
    }
    signals = {name: _joined(_EYE if name == "eye" else chosen[name], its) for name, its in streams.items()}
    sheets = [sheet for name, signal in signals.items() for sheet in _sheets(name, *signal)]
    if ring := {name: signal for name, signal in signals.items() if name.startswith("ring_")}:
        sheets.append(_ring(ring, streams[next(iter(ring))][0]))
    if markers := sorted(marker for part in parts for stream in part for marker in _markers(stream)):
        times_s, texts = zip(*markers, strict=True)
        sheets.append(_sheet(layout.MARKERS, np.array(times_s), [np.array(texts, dtype=object)]))
    left_out = {modality.source for modality in names if modality not in chosen.values()}
    sources = {name: modality.source for name, modality in chosen.items()}
    return [sheet for sheet in sheets if len(sheet)], sources, sorted(left_out)


def _has_a_file(modality: Modality) -> bool:
    """The layout states no units, so values must be in those that its readers expect. Optics have none."""
    standard = MODALITIES.get(modality.name)
    return standard is not None and (modality.units == standard.units or modality.name == "ppg")


def _markers(stream: Stream) -> Iterator[tuple[float, str]]:
    """The headband's events and contact grades, as the phone app names them."""
    if spell := _MARKERS.get(stream.name):
        yield from zip(stream.times_s.tolist(), map(spell, stream.values.tolist()), strict=True)


def _joined(modality: Modality, streams: Sequence[Stream]) -> _Signal:
    pieces = [
        [
            np.full(len(s.times_s), np.nan, np.float32) if i is None else s.values[:, i]
            for i in columns_for(modality, s)
        ]
        for s in streams
    ]
    if len(streams) == 1:
        return streams[0].times_s, pieces[0]
    return np.concatenate([s.times_s for s in streams]), [
        np.concatenate(c) for c in zip(*pieces, strict=True)
    ]


def _sheets(modality: str, times_s: Floats, channels: list[Array]) -> list[Sheet]:
    match modality:
        case "eeg" | "ecg" | "ppg" | "eye":
            kind = next(kind for kind in layout.SENSORS if kind.modality == modality)
            return [_sheet(kind, times_s, channels)]
        case "imu_muse":
            return [_sheet(layout.ACC, times_s, channels[:3]), _sheet(layout.GYRO, times_s, channels[3:])]
        case "imu_esense":  # the release's headers say g, but its columns hold m/s²
            m_s2 = [channel * GRAVITY_M_S2 for channel in channels[:3]]
            return [_sheet(layout.ESENSE, times_s, m_s2 + channels[3:])]
        case "eda":
            microsiemens = np.where(channels[0] > 0, channels[0], np.nan).astype(np.float64)
            return [_sheet(layout.EDA, times_s, [np.round(1000 / microsiemens, 3)])]
        case "hr":
            quality = np.where(channels[1] == 0, "Acquiring", "Locked").astype(object)
            return [_sheet(layout.HR, times_s, [channels[0], quality])]
    return []


def _sheet(kind: FileKind, times_s: Floats, channels: Sequence[Array], name: str = "") -> Sheet:
    """The recorders stamped arrivals. Here each row gets the time at which it was sampled instead."""
    columns = dict(zip(kind.values, channels, strict=True))
    milliseconds = np.rint(times_s * 1000).astype(np.int64)
    columns[kind.time] = times_s if kind is layout.ESENSE else milliseconds
    if kind is layout.ESENSE:
        columns["Timestamp"] = np.arange(len(times_s))
    elif kind.clock:  # a device's clock is in seconds from any moment, except for the band's
        columns[kind.clock] = milliseconds if kind.clock == "BandTime" else times_s - times_s[0] + 1
    sheet = Sheet(kind, name or kind.suffix, {column: columns[column] for column in kind.header}, times_s)
    if kind is layout.MARKERS:
        return sheet
    has_data = np.logical_or.reduce([np.isfinite(c) for c in channels if c.dtype != object])
    return sheet if has_data.all() else sheet.take(has_data)


def _ring(signals: dict[str, _Signal], first: Stream) -> Sheet:
    """The ring's three streams come from the same packets, and go back into the same rows."""
    times_s = next(iter(signals.values()))[0]
    columns: dict[str, Array] = {}
    for name, (its_times_s, channels) in signals.items():
        rows, near = nearest_rows(its_times_s, times_s, 1 / layout.RING.rate_hz)
        for label, channel in zip(MODALITIES[name].channels, channels, strict=True):
            columns[label] = np.where(near, channel[rows], np.nan)
    channels = [columns.get(label, np.full(len(times_s), np.nan)) for label in layout.RING.values]
    return _sheet(layout.RING, times_s, channels, first.info.meta.get("edugage_file", ""))
