"""What particular LSL bridges leave out of their headers, or get wrong. ``docs/channels.md`` lists them.

Each function takes a stream whose channels have the kinds that its words suggest. It returns the stream with
what is known about that bridge filled in, or None for a stream that is not the bridge's.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from engagekit.core import catalog
from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.channels.kinds import OTHER, SPARE
from engagekit.sync.channels.labels import is_unlabelled, standard_labels
from engagekit.sync.channels.units import (
    ARBITRARY,
    COUNTS,
    DEGREES_S,
    MICROSIEMENS,
    MICROVOLTS,
    G,
)

MUSE, ATHENA, H10, BEAM = "Muse", "Muse S Athena", "H10", "Beam"
LIKE_H10 = "an ECG at the H10's 130 Hz"
EMOTIBIT, UNICORN, NEON, PUPIL_CORE = "EmotiBit", "Unicorn", "Neon", "Pupil Core"

_MUSE_STREAMS = {"eeg": "muse_eeg", "ppg": "muse_ppg", "motion": "muse_imu"}
SOURCES = {
    MUSE: _MUSE_STREAMS,
    ATHENA: _MUSE_STREAMS,
    H10: {"ecg": "polar_ecg", "motion": "polar_acc", "hr": "polar_hr", "rr": "polar_rr"},
    LIKE_H10: {"ecg": "polar_ecg"},
    BEAM: {"gaze": "beam_gaze"},
    EMOTIBIT: {"ppg": "emotibit_ppg", "motion": "emotibit_imu"},
    UNICORN: {"eeg": "unicorn_eeg", "motion": "unicorn_imu"},
    NEON: {"gaze": "neon_gaze"},
}
"""The one name for each of a sensor's signals, whatever its bridge calls the stream."""


def _sent_by(sensor: str, info: StreamInfo, channels: Iterable[Channel]) -> StreamInfo:
    return replace(info, sensor=sensor, channels=tuple(channels))


def _in_unit(channel: Channel, unit: str, *false_units: str) -> Channel:
    """A unit that the stream declares stands, unless it is one of those known to be false."""
    return replace(channel, unit=unit) if channel.unit in ("", *false_units) else channel


def _as(channel: Channel, kind: str, unit: str = "", label: str = "") -> Channel:
    return replace(_in_unit(channel, unit), kind=kind, standard_label=label)


def _muse(info: StreamInfo) -> StreamInfo | None:
    electrodes = [channel.label for channel in catalog.EEG]
    eeg = [channel for channel in info.channels if channel.kind == "eeg"]
    is_named = re.search("(?<![a-z])(open|blue)?muse|petalstream", f"{info.name} {info.source_id}".lower())
    if not is_named and not (info.rate_hz == 256 and standard_labels("eeg", eeg, info) == electrodes):
        return None
    if re.search("telemetry|connection_status", f"{info.name} {info.type}".lower()):
        return _sent_by(MUSE, info, (_as(channel, SPARE) for channel in info.channels))
    channels = list(info.channels)
    for i, channel in enumerate(channels):
        if channel.kind == "eeg" and is_unlabelled(channel) and 4 <= len(channels) <= 8:
            channels[i] = replace(channel, standard_label=electrodes[i]) if i < 4 else _as(channel, SPARE)
        elif channel.kind == "ppg":
            channels[i] = _muse_optics(channel, i, info)
        elif channel.kind == "motion" and re.fullmatch("(ACC|GYRO)_[XYZ]", channel.label):
            channels[i] = _in_unit(channel, G if channel.label[0] == "A" else DEGREES_S, ARBITRARY)
    is_athena = re.match("Muse[-_](EEG|ACCGYRO)", info.name) or sum(c.kind == "ppg" for c in channels) > 3
    return _sent_by(ATHENA if is_athena else MUSE, info, channels)


def _muse_optics(channel: Channel, column: int, info: StreamInfo) -> Channel:
    channel = replace(channel, standard_label=f"ppg{column + 1}")
    if re.match("OPTICS_[LR][IO]_", channel.label):  # OpenMuse divides the counts by 32,768
        return _in_unit(channel, "32768 counts", ARBITRARY)
    if re.fullmatch(r"OPT\d+", channel.label):
        return _in_unit(channel, COUNTS, ARBITRARY)
    return replace(channel, unit=COUNTS) if channel.unit == "mmHg" else channel


def _polar(info: StreamInfo) -> StreamInfo | None:
    kinds, maker = [channel.kind for channel in info.channels], info.meta.get("manufacturer", "")
    words = f"{info.name} {info.source_id} {maker}".lower()
    is_named = re.search("(?<![a-z])polar", words) and not re.search("verity|sense|oh1|h9|h7", words)
    if kinds == ["ecg"] and abs(info.rate_hz - 130) < 1 and (is_named or not maker):
        ecg = replace(info.channels[0], standard_label="ecg")
        return (
            _sent_by(H10, info, [_in_unit(ecg, MICROVOLTS)]) if is_named else _sent_by(LIKE_H10, info, [ecg])
        )
    in_mg = info.type == "ACC" and info.rate_hz == 200 and info.channels[0].unit == "mg"
    if kinds == ["motion"] * 3 and (is_named or in_mg):
        return _sent_by(H10, info, (_in_unit(channel, "mg") for channel in info.channels))
    if is_named and kinds in (["hr"], ["rr"], ["hr", "rr"]):
        channels = (_as(c, "hr", "bpm", "heart_rate") if c.kind == "hr" else c for c in info.channels)
        return _sent_by(H10, info, channels)
    return None


_EMOTIBIT_TYPES = {
    "PPGRed": ("ppg", COUNTS, "red"),
    "PPGInfrared": ("ppg", COUNTS, "ir"),
    "PPGGreen": ("ppg", COUNTS, "green"),
    "Thermopile": ("temperature", "celsius", ""),
    **{f"Accelerometer{axis}": ("motion", G, "") for axis in "XYZ"},
    **{f"Gyroscope{axis}": ("motion", DEGREES_S, "") for axis in "XYZ"},
    **{f"Magnetometer{axis}": ("motion", "", "") for axis in "XYZ"},
}
_EMOTIBIT_RATES = {
    ("EDA", 15.0): ("eda", MICROSIEMENS, ""),
    ("Temperature", 7.5): ("temperature", "celsius", ""),
}


def _emotibit(info: StreamInfo) -> StreamInfo | None:
    """Users can rename its streams, so they are known by type."""
    known = _EMOTIBIT_TYPES.get(info.type) or _EMOTIBIT_RATES.get((info.type, info.rate_hz))
    if known and len(info.channels) == 1 and is_unlabelled(info.channels[0]):
        return _sent_by(EMOTIBIT, info, [_as(info.channels[0], *known)])
    return None


def _empatica(info: StreamInfo) -> StreamInfo | None:
    units = {"motion": f"{1 / 64} g", "eda": MICROSIEMENS, "temperature": "celsius"}
    if "empatica_e4" not in info.source_id:
        return None
    return _sent_by("E4", info, (_in_unit(c, units.get(c.kind, "")) for c in info.channels))


def _openbci(info: StreamInfo) -> StreamInfo | None:
    if not info.source_id.startswith("openbcigui"):
        return None
    return _sent_by(
        "OpenBCI", info, (_in_unit(c, MICROVOLTS) if c.kind == "eeg" else c for c in info.channels)
    )


_UNICORN_STREAMS = {
    "EEG": [("eeg", MICROVOLTS, "")] * 8,
    "ACC": [("motion", G, f"acc_{axis}") for axis in "xyz"],
    "GYR": [("motion", DEGREES_S, f"gyro_{axis}") for axis in "xyz"],
    "BAT": [("battery", "percent", "")],
    "CNT": [(SPARE, "", "")],
    "VALID": [(SPARE, "", "")],
}


def _unicorn(info: StreamInfo) -> StreamInfo | None:
    """It sends everything in one stream of type ``Data``, or split under names that end in the type."""
    if info.type == "Data":
        layout = [channel for channels in _UNICORN_STREAMS.values() for channel in channels]
    else:
        layout = _UNICORN_STREAMS.get(info.type, []) if info.name.endswith(f"_{info.type}") else []
    if info.rate_hz != 250 or len(layout) != len(info.channels) or not all(map(is_unlabelled, info.channels)):
        return None
    return _sent_by(UNICORN, info, (_as(c, *known) for c, known in zip(info.channels, layout, strict=True)))


def _opensignals(info: StreamInfo) -> StreamInfo | None:
    """A label is the sensor, a suffix for its make and the port's number, such as ``EDABITREV4``."""
    if info.channels[0].label != "nSeq":
        return None
    kinds = {"ECG": "ecg", "EEG": "eeg", "EDA": "eda", "RESP": "respiration", "PZT": "respiration"}
    kinds |= {"BVP": "ppg", "TEMP": "temperature", "TMP": "temperature", "nSeq": SPARE}
    channels = (
        _as(channel, next((kind for start, kind in kinds.items() if channel.label.startswith(start)), OTHER))
        for channel in info.channels
    )
    return _sent_by("OpenSignals", info, channels)


def _eye_tracker(info: StreamInfo) -> StreamInfo | None:
    if "gaze_por_x" in info.labels:
        units = {channel.label: channel.unit for channel in catalog.GAZE}
        labels = zip(info.channels, standard_labels("gaze", info.channels, info), strict=True)
        return _sent_by(BEAM, info, (_as(c, "gaze", units.get(label, ""), label) for c, label in labels))
    if info.name.endswith("Neon Gaze"):
        point = (_in_unit(channel, "pixels") for channel in info.channels[:2])
        return _sent_by(NEON, info, (*point, *info.channels[2:]))
    return replace(info, sensor=PUPIL_CORE) if "norm_pos_x" in info.labels else None


_BRIDGES: tuple[Callable[[StreamInfo], StreamInfo | None], ...] = (
    _openbci,
    _empatica,
    _opensignals,
    _muse,
    _polar,
    _emotibit,
    _unicorn,
    _eye_tracker,
)


def is_ours(info: StreamInfo) -> bool:
    """Our drivers and importers declare true units, in the spelling that the kinds have."""
    return info.source_id.startswith(("engagekit-", "edugage-"))


def with_what_is_known(info: StreamInfo) -> StreamInfo:
    if not is_ours(info):
        return next(filter(None, (bridge(info) for bridge in _BRIDGES)), info)
    if info.name == "muse_ppg" and info.meta.get("route") == "osc":  # older files call them counts
        return replace(info, channels=tuple(_in_unit(c, ARBITRARY, COUNTS) for c in info.channels))
    return info
