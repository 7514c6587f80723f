"""One signal of one run as BIDS EEG, physio or motion files. None of them has a time for each sample."""

import gzip
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.errors import InputError
from engagekit.core.recording import Stream
from engagekit.core.streams import Array
from engagekit.sync.channels.units import GRAVITY_M_S2, MICROVOLTS
from engagekit.sync.clock.beats import are_beats, has_beat_times
from engagekit.sync.formats.bids.events import marker_text
from engagekit.sync.formats.bids.files import distinct, write_json, write_tsv
from engagekit.sync.formats.bids.runs import Run
from engagekit.sync.formats.delimited import TSV
from engagekit.sync.formats.writer import Row
from engagekit.sync.quality.gaps import spacing_of
from engagekit.sync.quality.kinds import NOT_WAVEFORMS, signal_columns
from engagekit.sync.windows.grid import to_grid
from engagekit.sync.windows.intervals import intervals_to_grid
from engagekit.sync.windows.modalities import Modality, public_labels, scrub

MOST_VALUES = 500_000_000
"""In one signal of one run."""
_CONTEXT_S = 10
"""How much signal beyond each end of a run the grid's filter may look at."""
_UNITS = {  # ours -> BIDS's, and the factor between them
    "microvolts": ("µV", 1.0),
    "g": ("m/s^2", GRAVITY_M_S2),
    "degrees/second": ("deg/s", 1.0),
    "degrees": ("deg", 1.0),
    "microsiemens": ("µS", 1.0),
    "beats/minute": ("1/min", 1.0),
    "milliseconds": ("ms", 1.0),
    "meters": ("m", 1.0),
    "pixels": ("pixel", 1.0),
    "celsius": ("oC", 1.0),
    "counts": ("arbitrary", 1.0),
    "a.u.": ("arbitrary", 1.0),
    "level": ("arbitrary", 1.0),
    "boolean": ("n/a", 1.0),
    "": ("n/a", 1.0),
}
_COLUMN_NAMES = {"ecg": "cardiac", "ppg": "cardiac", "respiration": "respiratory"}
_WORN_ON = {"muse": "forehead", "esense": "ear", "ring": "finger", "polar": "chest", "verity": "arm"}


@dataclass(frozen=True, slots=True)
class Gridded:
    """A signal on an even grid from the start of its run: ``data`` is (channels, samples), NaN in gaps."""

    stream: Stream
    modality: Modality
    rate_hz: float
    names: list[str]
    units: list[str]
    data: Array
    start_s: float

    @property
    def device(self) -> dict[str, str | None]:
        """Only facts that all units of a model share."""
        meta = self.stream.info.meta
        return {
            "Manufacturer": meta.get("manufacturer"),
            "ManufacturersModelName": scrub(meta.get("model", "")) or None,
        }

    def gaps(self) -> list[Row]:
        """Events for the stretches without data, and for those whose times could not be put right."""
        kind = "BAD_ACQ_SKIP" if self.modality.kind == "eeg" else "gap"
        empty = runs(np.asarray(np.isnan(self.data).all(axis=0))).tolist()
        stretches = [(kind, first / self.rate_hz, (end - first) / self.rate_hz) for first, end in empty]
        last_s = (self.data.shape[1] - 1) / self.rate_hz
        for begin_s, end_s in self.stream.spoiled_s:
            onset_s, until_s = max(begin_s - self.start_s, 0.0), min(end_s - self.start_s, last_s)
            if onset_s <= until_s:
                stretches.append(("BAD_timing", onset_s, until_s - onset_s))
        return [
            {"onset": onset_s, "duration": duration_s, "trial_type": kind, "source": self.modality.source}
            for kind, onset_s, duration_s in stretches
        ]


def on_grid(stream: Stream, modality: Modality, run: Run) -> Gridded | None:
    """All of the stream's channels of the modality's kind. None if it has no sample in the run."""
    columns = signal_columns(stream.info)[modality.kind]
    declared = [stream.info.channels[column].unit for column in columns]
    near = np.flatnonzero(
        (stream.times_s > run.start_s - _CONTEXT_S) & (stream.times_s < run.end_s + _CONTEXT_S)
    )
    if not len(near):
        return None
    rows = slice(near[0], near[-1] + 1)
    times_s, rate_hz = stream.times_s[rows], stream.rate_hz or modality.rate_hz
    measured_hz = 1 / spacing_of(times_s, stream.rate_hz).period_s
    if modality.kind == "rr":
        rate_hz = modality.rate_hz
    elif stream.rate_hz and abs(measured_hz / rate_hz - 1) > 0.1:  # the stream's header is wrong
        rate_hz = float(f"{measured_hz:.3g}")
    count = int((run.end_s - run.start_s) * rate_hz + 1e-6) + 1
    if count * len(columns) > MOST_VALUES:
        raise InputError(f"{stream.key} has more than {MOST_VALUES:,} values in one run, which is the limit.")
    values = stream.values[rows] if len(columns) == len(stream.channels) else stream.values[rows, columns]
    if modality.kind == "rr":
        data = intervals_to_grid(times_s, values, run.start_s, count, rate_hz)
    else:
        data = to_grid(
            times_s,
            values,
            run.start_s,
            count,
            rate_hz,
            source_hz=stream.rate_hz,
            smooth=bool(stream.rate_hz) and modality.kind not in NOT_WAVEFORMS,
            stepwise=[i for i, unit in enumerate(declared) if unit in {"level", "boolean"}],
        )
    if np.isnan(data).all():
        return None
    if modality.kind == "eeg":
        declared = [unit if unit == MICROVOLTS else "a.u." for unit in declared]
    units, factors = zip(*(_UNITS.get(unit, (unit, 1.0)) for unit in declared), strict=True)
    data *= np.array(factors, np.float32)[:, None]
    labels = public_labels(stream)
    names = distinct(re.sub(r"[^\w.]+", "_", labels[column]).strip("_") for column in columns)
    return Gridded(stream, modality, float(rate_hz), names, list(units), data, run.start_s)


def write_eeg(signal: Gridded, stem: Path, task: Row, events: Sequence[Row], mains_hz: object) -> Path:
    """BrainVision, whose 32-bit floats keep every value and can say that one is missing."""
    import pybv

    count, name = signal.data.shape[1], f"{stem.name}_eeg"
    to_volts = np.array([[1e-6 if unit == "µV" else 1.0] for unit in signal.units])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encountered unsupported non-voltage units")
        pybv.write_brainvision(
            data=signal.data * to_volts,
            sfreq=signal.rate_hz,
            ch_names=signal.names,
            fname_base=name,
            folder_out=stem.parent,
            events=_eeg_markers(signal, events) or None,
            resolution=1.0,
            unit=signal.units,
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
        "RecordingDuration": (count - 1) / signal.rate_hz,
        "EEGChannelCount": len(channels),
        "MISCChannelCount": 0,
    }
    write_json(stem.with_name(f"{name}.json"), task | signal.device | sidecar)
    return stem.with_name(f"{name}.vhdr")


def _eeg_markers(signal: Gridded, events: Sequence[Row]) -> list[Row]:
    """The run's events in samples, without other signals' gaps."""
    count, markers = signal.data.shape[1], []
    for row in events:
        kind = row["trial_type"]
        if kind == "gap" or (kind.startswith("BAD_") and row["source"] != signal.modality.source):
            continue
        onset = min(round(row["onset"] * signal.rate_hz), count - 1)
        duration = int(np.clip(np.rint(np.nan_to_num(row["duration"]) * signal.rate_hz), 1, count - onset))
        text = " ".join(marker_text(row).replace(",", r"\1").split())  # BrainVision's way to write a comma
        markers.append({"onset": onset, "duration": duration, "description": text, "type": "Comment"})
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
        TSV.write(file, dict(zip(signal.names, signal.data, strict=True)), header=False)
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
    columns = dict(zip(names, zip(signal.data, signal.units, strict=True), strict=True))
    sidecar: dict[str, Any] = {"SamplingFrequency": signal.rate_hz, "StartTime": 0.0, "PhysioType": "generic"}
    if is_eyetrack := signal.modality.kind == "gaze":
        columns = {"x_coordinate": columns.pop("gaze_x"), "y_coordinate": columns.pop("gaze_y"), **columns}
        sidecar |= {"PhysioType": "eyetrack", "RecordedEye": "cyclopean"}
    if timed or is_eyetrack:
        columns.pop("timestamp", None)
        columns = {
            "timestamp": (np.round(np.arange(signal.data.shape[1]) / signal.rate_hz, 6), "s"),
            **columns,
        }
    return _write_columns(stem.with_name(f"{stem.name}_physio"), columns, sidecar | facts | signal.device)


def write_beats(stream: Stream, run: Run, stem: Path) -> None:
    """Beat intervals have no rate to put on a grid, so they are events of the heart rate's recording."""
    inside = (stream.times_s >= run.start_s) & (stream.times_s <= run.end_s)
    description = "The strap's beat intervals, each at the time when it arrived."
    if has_beat_times(stream.times_s, stream.values[:, 0]):
        inside &= are_beats(stream.times_s, stream.values[:, 0])
        description = (
            "The strap's beat intervals, each at the beat that ended it. Those times come from the sum of "
            "the intervals, and are late by the strap's own constant lag unless that was corrected."
        )
    if inside.any():
        unit, _ = _UNITS.get(stream.units[0], (stream.units[0], 1.0))
        onsets_s = np.round(stream.times_s[inside] - run.start_s, 6)
        columns = {"onset": (onsets_s, "s"), "beat_interval": (stream.values[inside, 0], unit)}
        sidecar = {"OnsetSource": "timestamp", "Description": description}
        _write_columns(stem.with_name(f"{stem.name}_physioevents"), columns, sidecar)


def _write_columns(stem: Path, columns: Mapping[str, tuple[Array, str]], sidecar: Row) -> Path:
    path = stem.with_name(f"{stem.name}.tsv.gz")
    path.parent.mkdir(parents=True, exist_ok=True)
    # By default the header would hold today's date.
    with path.open("wb") as packed, gzip.GzipFile("", "wb", 1, packed, mtime=0) as file:
        TSV.write(
            cast(IO[bytes], file), {name: values for name, (values, _) in columns.items()}, header=False
        )
    described = {
        name: {"Description": name.replace("_", " "), "Units": unit} for name, (_, unit) in columns.items()
    }
    write_json(stem.with_name(f"{stem.name}.json"), described | {"Columns": list(columns)} | sidecar)
    return path
