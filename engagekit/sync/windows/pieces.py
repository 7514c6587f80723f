"""The table and the arrays of one recording's windows, once it is known where they lie."""

import shutil
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from msgspec.structs import replace as with_fields

from engagekit.core import space
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.labels import LabelMeaning, target_of
from engagekit.core.origin import Origin
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Array
from engagekit.sync.clock.spans import on_other_clocks
from engagekit.sync.windows.joining import Piece
from engagekit.sync.windows.modalities import MODALITIES, Modality, device_of, modalities_of
from engagekit.sync.windows.places import PLACE_COLUMNS, Place, factor_column
from engagekit.sync.windows.placing import CutOptions, signal_span, where
from engagekit.sync.windows.signals import Signal, WindowSettings, check_labels, check_length, check_size
from engagekit.sync.windows.single import cut_signal
from engagekit.sync.windows.store import StoredArray

_MOST_IN_MEMORY_BYTES = 16 * 2**30


def cut_part(
    recording: Recording,
    info: SessionInfo,
    places: list[Place],
    options: CutOptions,
    spool: Path | None,
    notes: list[str],
) -> Piece:
    """``info`` is the session's, with the label that counts."""
    seconds = options.seconds_for(recording)
    check_length(seconds, f"{where(recording)}: a window")
    settings = WindowSettings(seconds, *options.scale_for(info), recording.simulated)
    columns = _columns(recording, info, places, options)
    check_labels(columns["rating"], settings.rating_levels, settings.high_from, where(recording))
    odd = [place.answer for place in places if place.answer and not place.rating]
    if options.by_markers and odd:
        some = ", ".join(repr(text[:20]) for text in list(dict.fromkeys(odd))[:5])
        notes.append(
            f"{where(recording)}: {len(odd)} of {len(places)} windows have no label, because a rating is a "
            f"whole number from 1 and theirs are {some}."
        )
    streams = _signals(recording, places, options, notes)
    values = len(places) * sum(len(modality.channels) * modality.samples(seconds) for modality in streams)
    _check_room(values * np.float32().itemsize, spool, recording)
    signals = [_cut_signal(stream, modality, places, seconds, spool) for modality, stream in streams.items()]
    devices = {modality: device_of(stream) for modality, stream in streams.items()}
    origin = recording.origin or Origin(recording.participant)
    fingerprint = _fingerprint(streams.values()) if origin.from_name else ()
    own_info = with_fields(recording.info, label=info.label if options.by_label else None)
    label = _label(info, options)
    return Piece(where(recording), own_info, settings, columns, signals, devices, origin, fingerprint, label)


def _label(info: SessionInfo, options: CutOptions) -> LabelMeaning | None:
    if options.classes:
        return LabelMeaning.of_markers(options.classes, is_scale=options.high_from is not None)
    return target_of(info).meaning if options.by_label and info.label else None


def _fingerprint(streams: Iterable[Stream]) -> tuple[tuple[float, bytes], ...]:
    return tuple((float(s.times_s[0]), s.values[:64].tobytes()) for s in streams if len(s.times_s))


def _columns(
    recording: Recording, info: SessionInfo, places: list[Place], options: CutOptions
) -> dict[str, Array]:
    always = {"rating", *(["before_probe_s"] if options.stride_s else [])}
    always |= {"inferred"} if any(place.showing for place in places) else set()
    participant, session, part = recording.participant, recording.session, recording.part
    origin = recording.origin or Origin(participant)
    which = ":".join(filter(None, [participant, session, origin.task, origin.acq, str(part)]))
    about = {"participant": participant, "session": session, "part": part}
    more = {"task": origin.task, "acq": origin.acq, "run": origin.run, "dropout": origin.dropout}
    table: dict[str, list[object]] = {"window_id": [f"{which}:{place.name}" for place in places]}
    table |= {
        name: [value] * len(places) for name, value in (about | more).items() if value not in (None, "")
    }
    for name, unknown in PLACE_COLUMNS.items():
        values = [getattr(place, name) for place in places]
        known = any(value is not unknown and value != unknown for value in values)
        if known or name in always:
            table[name] = [float(v) for v in values] if name.endswith("_s") else values
    for factor in info.factors or {}:
        table[factor_column(factor)] = [place.levels.get(factor, "") for place in places]
    return {name: np.array(v, dtype=object if isinstance(v[0], str) else None) for name, v in table.items()}


def _signals(
    recording: Recording, places: list[Place], options: CutOptions, notes: list[str]
) -> dict[Modality, Stream]:
    """The streams to cut. Raises if the windows would be empty because the clocks are unrelated."""
    seconds = options.seconds_for(recording)
    onsets_s = [place.onset_s for place in places]
    times_s = [min(onsets_s) - seconds, max(onsets_s), *(event.time_s for event in recording.events)]
    start_s, end_s = min(times_s), max(times_s)
    if options.unlabelled and not recording.events:
        start_s, end_s = signal_span(recording)
    info = recording.info
    found = modalities_of(stream for stream in recording if not options.is_marker_source(stream, info))
    filled = [stream for stream in dict.fromkeys(found.values()) if len(stream.times_s)]
    unrelated = on_other_clocks([*recording, *filled], start_s, end_s)
    apart = [stream for stream in filled if stream in unrelated]
    if options.by_markers and all(s.times_s[0] > end_s or s.times_s[-1] < start_s for s in filled):
        apart = filled
        if not filled:
            raise InputError(f"{where(recording)} has markers but no numeric signal to cut.")
    if apart:
        spans = ", ".join(f"{s.key!r} from {s.times_s[0]:,.0f} to {s.times_s[-1]:,.0f} s" for s in apart)
        diagnosis = (
            f"{where(recording)}: the windows lie from {start_s:,.0f} to {end_s:,.0f} s, but {spans}. "
            "These streams are on unrelated clocks"
        )
        if len(apart) == len(filled):
            raise InputError(
                f"{diagnosis}, so no window would hold data. Each program must stamp its samples with "
                "LSL's clock. If you know how far apart they are, give --shift STREAM=SECONDS."
            )
        notes.append(f"{diagnosis} and were left out.")
    kept = {m: s for m, s in found.items() if s not in apart and (s in filled or m.name in MODALITIES)}
    for modality in kept:
        check_size(modality, seconds)
    return kept


def _cut_signal(
    stream: Stream, modality: Modality, places: list[Place], seconds: float, spool: Path | None
) -> Signal:
    shape = len(places), len(modality.channels), modality.samples(seconds)
    coverage, reasons = np.zeros(len(places), np.float32), np.empty(len(places), dtype=object)
    with NamedTemporaryFile(dir=spool, delete=False) if spool else BytesIO() as file:
        for row, place in enumerate(places):
            cut = cut_signal(stream, modality, place.onset_s, seconds, place.playing)
            coverage[row], reasons[row] = cut.coverage, cut.quality.reason
            file.write(cut.data.tobytes())
        in_memory = file.getvalue() if isinstance(file, BytesIO) else b""
    values = (
        StoredArray.raw(Path(file.name), shape)
        if spool
        else np.frombuffer(in_memory, np.float32).reshape(shape)
    )
    return Signal(modality, values, reasons == "", coverage, reasons)


def _check_room(size_bytes: int, spool: Path | None, recording: Recording) -> None:
    """The spool and the finished file exist side by side for a moment."""
    if spool and 2 * size_bytes > shutil.disk_usage(spool).free:
        raise space.NoRoomError(2 * (space.size_bytes(spool) + size_bytes))
    if not spool and 2 * size_bytes > _MOST_IN_MEMORY_BYTES:
        room = "cut_windows may hold; write_windows has no such limit"
        raise InputError(
            f"{where(recording)}: its windows need {2 * size_bytes / 1e9:,.1f} GB, more than {room}. "
            "Cut fewer or shorter ones."
        )
