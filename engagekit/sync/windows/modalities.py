"""Which stream becomes which modality, under what name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from engagekit.core import catalog
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel
from engagekit.sync.channels.bridges import SOURCES
from engagekit.sync.channels.combining import whole_signals
from engagekit.sync.channels.describing import described
from engagekit.sync.channels.header import with_kinds
from engagekit.sync.channels.kinds import OTHER, declared_kind, guess_kind
from engagekit.sync.quality.gaps import spacing_of
from engagekit.sync.quality.kinds import is_signal, signal_columns
from engagekit.sync.windows import intervals


@dataclass(frozen=True, slots=True)
class Modality:
    """What the arrays of one signal mean."""

    name: str
    rate_hz: float
    channels: tuple[str, ...]
    units: tuple[str, ...]
    kind: str = ""
    """Chooses the quality rule and the features. Left empty, it follows from the name and the units."""
    source: str = ""
    """The stream it came from; for a sensor that we know, our own name for that stream."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "channels", tuple(self.channels))  # JSON hands back lists
        object.__setattr__(self, "units", tuple(self.units))
        object.__setattr__(self, "kind", self.kind or guess_kind(self.name, *self.channels, *self.units))

    def samples(self, seconds: float) -> int:
        return round(seconds * self.rate_hz)


def _fixed(name: str, rate_hz: float, channels: tuple[Channel, ...], kind: str) -> Modality:
    return Modality(name, rate_hz, tuple(c.label for c in channels), tuple(c.unit for c in channels), kind)


_STANDARD = (  # each with the streams that can fill it, best first
    (_fixed("eeg", 256.0, catalog.EEG, "eeg"), ("muse_eeg",)),
    (_fixed("ecg", 130.0, catalog.ECG, "ecg"), ("polar_ecg",)),
    (_fixed("ppg", 64.0, catalog.optics(4), "ppg"), ("muse_ppg",)),
    (_fixed("eda", 5.0, catalog.EDA, "eda"), ("band_eda",)),
    (_fixed("eye", 30.0, catalog.GAZE, "gaze"), ("beam_gaze", "webcam_gaze")),
    (_fixed("imu_muse", 52.0, catalog.IMU, "motion"), ("muse_imu",)),
    (_fixed("imu_esense", 50.0, catalog.IMU, "motion"), ("esense_imu",)),
    (_fixed("hr", 1.0, catalog.HEART_RATE, "hr"), ("band_hr", "polar_hr", "heart_hr", "verity_hr")),
    (_fixed("ring_ppg", 25.0, catalog.RING_PPG, "ppg"), ("ring_ppg",)),
    (_fixed("ring_temp", 25.0, catalog.RING_TEMPERATURE, "temperature"), ("ring_temp",)),
    (_fixed("ring_imu", 25.0, catalog.RING_IMU, "motion"), ("ring_imu",)),
)
MODALITIES = {modality.name: modality for modality, _ in _STANDARD}
"""EduGage's eleven, in the paper's order."""
_FILLS = {source: modality for modality, sources in _STANDARD for source in sources}
_FACE_STREAM = "webcam_face"
_RANK = {source: rank for rank, source in enumerate([*_FILLS, _FACE_STREAM])}

# Where the four bright channels of the Athena's 4-channel mode sit in its wider modes.
_BRIGHT_OPTICS = {8: [0, 1, 4, 5], 16: [8, 9, 12, 13]}

_IDENTIFIERS = re.compile(
    r"""(?<![0-9a-z])(?:
          [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}       # how macOS names a Bluetooth device
        | [0-9a-f]{2}(?:[:_-][0-9a-f]{2}){5}                # a Bluetooth or network address
        | \d{1,3}(?:\.\d{1,3}){3}                           # an IP address
        | (?:desktop|laptop)-[0-9a-z]{7,8}                  # the name Windows gives a computer
        | (?!(?:ecg|acc|face)\d)(?=[a-f]*\d)[0-9a-f]{4,}    # a serial, as in Muse-1A2B
        | (?:(?<=muse-)|(?<=muses-))[a-f]{4}                # a Muse's that happens to lack a digit
        | [a-z]{1,4}\d{6,}[0-9a-z]*                         # a serial with a prefix
        )(?![0-9a-z])""",
    re.IGNORECASE | re.VERBOSE,
)
_ADDRESS = re.compile(r"[0-9a-f]{2}(?:[:_-][0-9a-f]{2}){5}", re.IGNORECASE)


@lru_cache(maxsize=4096)
def scrub(label: str) -> str:
    """A channel's label without a device address."""
    cleaned, removed = _ADDRESS.subn("", label)
    return cleaned.strip(" _-:/") if removed else label


def public_labels(stream: Stream) -> list[str]:
    """The standard labels, where there are any."""
    channels = with_kinds(stream.info).channels
    return [scrub(channel.name) or f"ch{i + 1}" for i, channel in enumerate(channels)]


def public_name(stream: Stream) -> str:
    """A slug of the stream's key, without the addresses, serials and host names that people put there."""
    text = stream.key
    if host := stream.info.meta.get("hostname"):
        text = re.sub(rf"(?<![0-9a-z]){re.escape(host)}(?![0-9a-z])", " ", text, flags=re.IGNORECASE)
    return "_".join(re.findall(r"[^\W_]+", _IDENTIFIERS.sub(" ", text).lower()))[:60] or "stream"


def device_of(stream: Stream) -> str:
    """The hardware behind a stream and the way its data came, as far as it says."""
    meta = stream.info.meta
    model = scrub(meta.get("model", "")) or stream.info.sensor
    return " over ".join(filter(None, [model, meta.get("route", "").upper()]))


def _irregular_rate_hz(stream: Stream) -> float:
    """One of a few rates, so that participants whose streams ran a little differently still agree."""
    measured_hz = 1 / spacing_of(stream.times_s, 0.0).period_s
    if measured_hz < 8:
        return 4.0
    return 32.0 if measured_hz < 45 else 128.0


def modalities_of(streams: Iterable[Stream]) -> dict[Modality, Stream]:
    """The modality that each signal would fill. Two may want one name: see :func:`settle_names`.

    A stream that mixes kinds fills several. :func:`columns_for` finds each one's channels in it.
    """
    signals = whole_signals([stream for stream in map(described, streams) if is_signal(stream)])
    found: dict[Modality, Stream] = {}
    taken: set[str] = set()
    # Ours keep their names beside a bridge's streams from a second unit.
    for stream in sorted(signals, key=lambda one: one.info.sensor in SOURCES and one.name not in _RANK):
        kinds = signal_columns(stream.info)
        for kind, columns in kinds.items():
            source = _source_of(stream, kind, alone=len(kinds) == 1)
            fixed, source = _as_standard(source, stream, columns), _unused(source, taken)
            found[replace(fixed, source=source) if fixed else _as_it_is(source, stream, columns)] = stream
    return found


def _source_of(stream: Stream, kind: str, *, alone: bool) -> str:
    if source := SOURCES.get(stream.info.sensor, {}).get(kind):
        return source
    name = stream.name if stream.name in _RANK else public_name(stream)
    is_main = alone or kind == declared_kind(stream.info) != OTHER
    return name if is_main else f"{name}_{kind}"


def _as_standard(source: str, stream: Stream, columns: Sequence[int]) -> Modality | None:
    """None if it is not the source of a standard modality, or has an electrode that would be lost there."""
    if (fixed := _FILLS.get(source)) is None or fixed.kind != stream.info.channels[columns[0]].kind:
        return None
    filled = columns_for(fixed, stream)
    used = [column for column in filled if column is not None]
    if not used or (fixed.kind == "eeg" and len(used) < len(columns)):
        return None
    units = stream.units
    if all(column is None or units[column] == unit for column, unit in zip(filled, fixed.units, strict=True)):
        return fixed
    lacking = [units[used[0]] if fixed.kind == "ppg" else unit for unit in fixed.units]
    return replace(
        fixed, units=tuple(u if c is None else units[c] for c, u in zip(filled, lacking, strict=True))
    )


def _as_it_is(source: str, stream: Stream, columns: Sequence[int]) -> Modality:
    name = "face" if source == _FACE_STREAM else source
    kind, labels, units = stream.info.channels[columns[0]].kind, public_labels(stream), stream.units
    return Modality(
        f"{name}_stream" if name in MODALITIES or source == "face" else name,
        intervals.RATE_HZ if kind == "rr" else stream.rate_hz or _irregular_rate_hz(stream),
        tuple(labels[column] for column in columns),
        tuple(units[column] for column in columns),
        kind,
        source,
    )


def columns_for(modality: Modality, stream: Stream) -> list[int | None]:
    """The stream's column for each of the modality's channels; None for one that the device lacks."""
    kinds, labels = signal_columns(stream.info), public_labels(stream)
    columns = kinds.get(modality.kind, [])
    if modality.kind == OTHER and len(kinds) == 1:  # a stored model may have taken the signal for that
        [columns] = kinds.values()
    names = tuple(labels[column] for column in columns)
    if names == modality.channels:  # labels may repeat, so go by position where they agree
        return list(columns)
    if modality.channels == MODALITIES["ppg"].channels == names[:4] and len(names) in _BRIGHT_OPTICS:
        return [columns[i] for i in _BRIGHT_OPTICS[len(names)]]
    position = {name.lower(): column for name, column in zip(names, columns, strict=True)}
    return [position.get(channel.lower()) for channel in modality.channels]


def _unused(name: str, taken: set[str]) -> str:
    """The name, with a number added if it is taken. The result is added to ``taken``."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free)
    return free


def settle_names(wanted: Iterable[Modality]) -> dict[Modality, Modality]:
    """Give each a name of its own, in the standard order.

    Where two sources or two layouts want one name, the better source keeps it and the other goes under
    its stream's name, so that one array never holds two different measurements.
    """

    def rank(modality: Modality) -> tuple[int, bool]:
        in_other_units = modality.units != MODALITIES.get(modality.name, modality).units
        return _RANK.get(modality.source, len(_RANK)), in_other_units

    ranked = sorted(dict.fromkeys(wanted), key=rank)
    taken: set[str] = set()
    named = {}
    for modality in ranked:
        name = modality.source if modality.name in taken else modality.name
        named[modality] = replace(modality, name=_unused(name, taken))
    return dict(sorted(named.items(), key=lambda item: item[1].name not in MODALITIES))
