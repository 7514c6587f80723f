"""A recording as an MNE ``Raw``."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from engagekit.core.arrays import runs
from engagekit.core.errors import InputError, require_extra
from engagekit.core.event_kinds import LevelsSet, PageTurn, VideoEnd, VideoStart
from engagekit.core.events import RATING_PROBE, Event, Probe, probes_of
from engagekit.core.recording import Recording, Stream
from engagekit.sync.channels.corrections import example_signal
from engagekit.sync.channels.describing import described
from engagekit.sync.channels.units import MICROSIEMENS, MICROVOLTS
from engagekit.sync.protocol import has_design
from engagekit.sync.quality.kinds import is_signal, signal_columns
from engagekit.sync.windows.grid import to_grid
from engagekit.sync.windows.markers import marker_streams, marker_texts
from engagekit.sync.windows.modalities import public_labels
from engagekit.sync.windows.placing import where
from engagekit.sync.wording import answer_text

if TYPE_CHECKING:
    import mne

_TYPES = {("eeg", MICROVOLTS): "eeg", ("ecg", MICROVOLTS): "ecg", ("eda", MICROSIEMENS): "gsr"}
"""MNE keeps these in volts and siemens. Every other channel is ``misc``, with its values as they are."""
_MOST_VALUES = 2**31


def _chosen(recording: Recording, key: str | None) -> tuple[Stream, list[int]]:
    """The stream, and its columns to take: by default the EEG, and of a named one all but the spare."""
    if key is None:
        eeg = [s for s in recording if "eeg" in signal_columns(s.info) and len(s.times_s)]
        if len(eeg) != 1:
            keys = ", ".join(repr(stream.key) for stream in recording if is_signal(stream))
            raise InputError(f"{where(recording)} has {len(eeg)} EEG streams. Name one of {keys}.")
    stream = described(eeg[0] if key is None else recording[key])
    if stream.info.format == "string" or not stream.rate_hz or not len(stream.times_s):
        raise InputError(
            f"{where(recording)}: {stream.key!r} holds no numbers at a regular rate, which MNE needs. "
            "Windows put an irregular stream on a grid."
        )
    kinds = signal_columns(stream.info)
    if unknown := [column for column in kinds.get("eeg", []) if stream.units[column] != MICROVOLTS]:
        raise InputError(
            f"{where(recording)}: the unit of {stream.key!r} is not known, and MNE needs EEG in volts. Give "
            f"read_recording the signal= of {example_signal(stream, unknown, 'eeg')}."
        )
    columns = kinds["eeg"] if key is None else sorted(column for its in kinds.values() for column in its)
    return stream, columns or list(range(len(stream.channels)))


def to_mne(recording: Recording, stream: str | None = None) -> "mne.io.RawArray":
    """One stream, by default the EEG, on an even grid at its nominal rate and in SI units.

    Probes become annotations such as ``probe/3``, by their answer, and other people's markers keep their
    text. A study with blocks, conditions or probes of its own also gets ``start/n2/load=2-back``, ``end/n2``,
    ``page/3``, ``levels/load=rest``, ``probe/sample/about=The lecture`` and ``probe_stamp/caught``.

    A gap is annotated ``BAD_gap`` and holds the last value, since NaN would spread through filters.
    A stretch whose times could not be put right is annotated ``BAD_timing``. Spare inputs are left out.

    Args:
        recording: A recording, from `read_recording`.
        stream: The key of a stream with a regular rate. It may be left out if there is one EEG stream.
    """
    require_extra("mne", "mne")
    import mne

    source, columns = _chosen(recording, stream)
    start_s, rate_hz = float(source.times_s[0]), source.rate_hz
    count = int((source.times_s[-1] - start_s) * rate_hz + 1e-6) + 1
    if count * len(columns) > _MOST_VALUES:
        raise InputError(
            f"{where(recording)}: {source.key!r} spans too long a time. Check it with `inspect`."
        )
    data = to_grid(source.times_s, source.values[:, columns], start_s, count, rate_hz, source_hz=rate_hz)
    missing = np.isnan(data)
    last_known = np.maximum.accumulate(np.where(missing, 0, np.arange(count)), axis=1)
    channels = [source.info.channels[column] for column in columns]
    types = [_TYPES.get((channel.kind, channel.unit), "misc") for channel in channels]
    scales = [1.0 if kind == "misc" else 1e-6 for kind in types]
    filled = np.nan_to_num(np.take_along_axis(data, last_known, axis=1)) * np.array(scales)[:, None]

    every_label = public_labels(source)
    labels = [every_label[column] for column in columns]
    labels = [f"{label}-{i + 1}" if labels.count(label) > 1 else label for i, label in enumerate(labels)]
    info = mne.create_info(labels, rate_hz, types)
    info["line_freq"] = recording.info.mains_hz
    raw = mne.io.RawArray(filled, info, verbose=False)

    working = missing[~missing.all(axis=1)]  # a channel that never has a value makes no gap
    gaps = runs(np.asarray(working.any(axis=0))) / rate_hz
    notes = [(begin, end - begin, "BAD_gap") for begin, end in gaps.tolist()]
    notes += [(begin - start_s, end - begin, "BAD_timing") for begin, end in source.spoiled_s]
    notes += [(s - start_s, 0.0, text) for s, text in _marks(recording) if 0 <= s - start_s < count / rate_hz]
    if notes:
        onsets_s, durations_s, texts = (list(column) for column in zip(*notes, strict=True))
        raw.set_annotations(mne.Annotations(onsets_s, durations_s, texts), emit_warning=False)
    return raw


def _tags(values: Mapping[str, object]) -> list[str]:
    """MNE selects by the words between slashes, so none may hold one."""
    return [
        f"{name}={answer_text(value)}".replace("/", " ")
        for name, value in values.items()
        if value is not None
    ]


def _probe_text(probe: Probe) -> str:
    kind = "practice" if probe.practice else "probe" if probe.paused else "probe_stamp"
    name = [] if probe.probe == RATING_PROBE else [probe.probe]
    answer = probe.answer if probe.answered else "none"
    return "/".join(filter(None, [kind, *name, answer, *_tags(probe.answers)]))


def _stimulus_marks(events: list[Event]) -> Iterator[tuple[float, str]]:
    for event in events:
        match event.fields:
            case VideoStart(video=video, levels=levels):
                yield event.time_s, "/".join(["start", video, *_tags(levels or {})])
            case VideoEnd(video=video):
                yield event.time_s, f"end/{video}"
            case PageTurn(page=page):
                yield event.time_s, f"page/{page}"
            case LevelsSet(levels=levels, lead_s=lead_s):
                yield event.time_s - lead_s, "/".join(["levels", *_tags(levels)])


def _marks(recording: Recording) -> list[tuple[float, str]]:
    if recording.events:
        probes = [(probe.onset_s, _probe_text(probe)) for probe in probes_of(recording.events)]
        return [*probes, *_stimulus_marks(recording.events)] if has_design(recording.events) else probes
    return [
        mark
        for stream in marker_streams(recording)
        for mark in zip(stream.times_s.tolist(), marker_texts(stream), strict=True)
    ]
