"""One signal of one run as BIDS EEG, physio or motion files."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib

from engagekit.core.recording import Stream
from engagekit.core.streams import Array
from engagekit.sync.clock.beats import are_beats, has_beat_times
from engagekit.sync.formats.bids.brainvision import Comment, write_brainvision
from engagekit.sync.formats.bids.events import marker_text
from engagekit.sync.formats.bids.files import write_json, write_tsv
from engagekit.sync.formats.bids.gridded import Gridded, bids_unit
from engagekit.sync.formats.bids.runs import Run
from engagekit.sync.formats.numbers import table_text
from engagekit.sync.formats.writer import Row

_COLUMN_NAMES = {"ecg": "cardiac", "ppg": "cardiac", "respiration": "respiratory"}
_GZIP = 16 + 9
"""As ``wbits``: a gzip header, which has no name or date, and the smallest window.

Measured digits repeat only in the rows nearby, so a search further back is slower and packs them less well.
"""
_WORN_ON = {"muse": "forehead", "esense": "ear", "ring": "finger", "polar": "chest", "verity": "arm"}


def write_eeg(signal: Gridded, stem: Path, task: Row, events: Sequence[Row], mains_hz: object) -> Path:
    """BrainVision, whose 32-bit floats keep every value and can say that one is missing."""
    header = stem.with_name(f"{stem.name}_eeg.vhdr")
    write_brainvision(
        header,
        (piece for _, piece in signal.pieces()),
        signal.rate_hz,
        zip(signal.names, signal.units, strict=True),
        _eeg_markers(signal, events),
    )
    channels = [
        {"name": label, "type": "EEG", "units": unit}
        for label, unit in zip(signal.names, signal.units, strict=True)
    ]
    write_tsv(stem.with_name(f"{stem.name}_channels.tsv"), channels)
    sidecar = {
        "SamplingFrequency": signal.rate_hz,
        "EEGReference": "Fpz" if signal.modality.source == "muse_eeg" else "n/a",
        "PowerLineFrequency": mains_hz or "n/a",
        "SoftwareFilters": "n/a",
        "RecordingType": "continuous",
        "RecordingDuration": (signal.count - 1) / signal.rate_hz,
        "EEGChannelCount": len(channels),
        "MISCChannelCount": 0,
    }
    write_json(header.with_suffix(".json"), task | signal.device | sidecar)
    return header


def _eeg_markers(signal: Gridded, events: Sequence[Row]) -> list[Comment]:
    """The run's events in samples, without other signals' gaps."""
    count, markers = signal.count, []
    for row in events:
        kind = row["trial_type"]
        if kind == "gap" or (kind.startswith("BAD_") and row["source"] != signal.modality.source):
            continue
        onset = min(round(row["onset"] * signal.rate_hz), count - 1)
        samples = 0 if math.isnan(row["duration"]) else row["duration"] * signal.rate_hz
        duration = round(min(max(samples, 1), count - onset))
        markers.append(Comment(marker_text(row), onset, duration))
    return markers


def motion_channels(signal: Gridded) -> list[Row] | None:
    """The rows of ``channels.tsv``; None unless every channel is an axis of a known sensor."""
    axes = [re.fullmatch("(acc|gyro|mag)_([xyz])", name) for name in signal.names]
    if signal.modality.kind != "motion" or not all(axes):
        return None
    types = {"acc": "ACCEL", "gyro": "GYRO", "mag": "MAGN"}
    worn_on = _WORN_ON.get(signal.modality.source.partition("_")[0], "sensor")
    return [
        {"name": name, "component": axis[2], "type": types[axis[1]], "tracked_point": worn_on, "units": unit}
        for name, unit, axis in zip(signal.names, signal.units, filter(None, axes), strict=True)
    ]


def write_motion(signal: Gridded, channels: Sequence[Row], stem: Path, task: Row) -> Path:
    write_tsv(stem.with_name(f"{stem.name}_channels.tsv"), channels)
    with (path := stem.with_name(f"{stem.name}_motion.tsv")).open("wb") as file:
        for _, piece in signal.pieces():
            file.writelines(table_text([piece]))
    types = [channel["type"] for channel in channels]
    sidecar = {
        "SamplingFrequency": signal.rate_hz,
        "SamplingFrequencyEffective": signal.rate_hz,
        "MissingValues": "n/a",
        "MotionChannelCount": len(types),
        "TrackedPointsCount": 1,
        **{f"{kind}ChannelCount": types.count(kind) for kind in ("ACCEL", "GYRO", "MAGN")},
    }
    write_json(path.with_suffix(".json"), task | signal.device | sidecar)
    return path


def write_physio(signal: Gridded, stem: Path, facts: Row, *, timed: bool) -> Path:
    """``facts`` go into the sidecar: the task, and for gaze its coordinate system.

    With ``timed``, a first column gives each row's time, for physio events to refer to.
    """
    names = list(signal.names)
    if len(names) == 1:
        names = [_COLUMN_NAMES.get(signal.modality.kind, names[0])]
    columns = {name: number for number, name in enumerate(names)}
    sidecar: dict[str, Any] = {"SamplingFrequency": signal.rate_hz, "StartTime": 0.0, "PhysioType": "generic"}
    if is_eyetrack := signal.modality.kind == "gaze":
        columns = {"x_coordinate": columns.pop("gaze_x"), "y_coordinate": columns.pop("gaze_y"), **columns}
        sidecar |= {"PhysioType": "eyetrack", "RecordedEye": "cyclopean"}
    units = {}
    if timed := timed or is_eyetrack:
        columns.pop("timestamp", None)
        units["timestamp"] = "s"
    units |= {name: signal.units[number] for name, number in columns.items()}

    def pieces() -> Iterator[list[Array]]:
        for first, piece in signal.pieces(list(columns.values())):
            values = [piece] if columns else []
            if timed:
                values.insert(0, np.round(np.arange(first, first + len(piece)) / signal.rate_hz, 6)[:, None])
            yield values

    path = stem.with_name(f"{stem.name}_physio")
    return _write_columns(path, units, pieces(), sidecar | facts | signal.device)


def write_beats(stream: Stream, run: Run, stem: Path) -> None:
    """Beat intervals have no rate to put on a grid, so they are events of the heart rate's recording."""
    inside = (stream.times_s >= run.start_s) & (stream.times_s <= run.end_s)
    description = "The strap's beat intervals, each at the time when it arrived."
    if has_beat_times(stream.times_s, stream.values[:, 0]):
        inside &= are_beats(stream.times_s, stream.values[:, 0])
        description = (
            "The strap's beat intervals, each at the beat that ended it. With the strap's own ECG in the "
            "recording, those are the times of its R waves wherever the beats could be matched. Otherwise "
            "they come from the sum of the intervals, and are late by the strap's constant lag."
        )
    if inside.any():
        units = {"onset": "s", "beat_interval": bids_unit(stream.units[0])[0]}
        onsets_s = np.round(stream.times_s[inside] - run.start_s, 6)
        table = [onsets_s[:, None], stream.values[inside, :1]]
        sidecar = {"OnsetSource": "timestamp", "Description": description}
        _write_columns(stem.with_name(f"{stem.name}_physioevents"), units, [table], sidecar)


def _write_columns(stem: Path, units: Mapping[str, str], pieces: Iterable[list[Array]], sidecar: Row) -> Path:
    """``units`` names the columns in order. Each piece has some rows of them, as for ``table_text``."""
    path = stem.with_name(f"{stem.name}.tsv.gz")
    path.parent.mkdir(parents=True, exist_ok=True)
    packer = isal_zlib.compressobj(1, wbits=_GZIP)  # ISA-L packs three times as fast as zlib
    with path.open("wb") as file:
        for piece in pieces:
            file.writelines(map(packer.compress, table_text(piece)))
        file.write(packer.flush())
    described = {name: {"Description": name.replace("_", " "), "Units": unit} for name, unit in units.items()}
    write_json(stem.with_name(f"{stem.name}.json"), described | {"Columns": list(units)} | sidecar)
    return path
