"""All that a stream's header tells of its channels: from its words, its bridge, and what the user says."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from engagekit.core.streams import Channel, StreamInfo
from engagekit.sync.channels.bridges import with_what_is_known
from engagekit.sync.channels.corrections import StatedSignal
from engagekit.sync.channels.kinds import OTHER, SPARE, channel_kinds, declared_kind, is_measured
from engagekit.sync.channels.labels import has_gaze_point, is_unlabelled, standard_labels
from engagekit.sync.channels.units import conversion_from

_MOST_BEATS_HZ = 4.0
"""Intervals that are sent faster than this are repeated between the beats, and cannot be counted."""


def is_described(info: StreamInfo) -> bool:
    return all(channel.kind for channel in info.channels)


def with_kinds(info: StreamInfo) -> StreamInfo:
    """Every channel with its kind. The units are still those that the values were sent in."""
    if is_described(info):
        return info
    return _with_kinds(info)


@lru_cache(maxsize=256)
def _with_kinds(info: StreamInfo) -> StreamInfo:
    return recognise(info, {})


def columns_by_kind(info: StreamInfo) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, channel in enumerate(with_kinds(info).channels):
        columns.setdefault(channel.kind, []).append(column)
    return columns


def recognise(info: StreamInfo, stated: Mapping[int, StatedSignal]) -> StreamInfo:
    """``stated`` is what the user says of some columns. A unit that a bridge leaves out is filled in."""
    if not is_measured(info):
        return replace(info, channels=tuple(replace(channel, kind=OTHER) for channel in info.channels))
    kinds = channel_kinds(info)
    if not stated and set(kinds) <= {SPARE, OTHER}:  # then a counter or a free input is what it is for
        whole = declared_kind(info)
        kinds = [whole if kind == SPARE and whole != "eeg" else OTHER for kind in kinds]
    channels = _without_strays([replace(c, kind=kind) for c, kind in zip(info.channels, kinds, strict=True)])
    for column, signal in stated.items():  # this may be what shows which bridge it is
        channels[column] = replace(channels[column], kind=signal.kind)
    known = with_what_is_known(replace(info, channels=tuple(channels)))
    channels = [
        _as_stated(channel, declared, stated[column])
        if column in stated
        else _unless_left_out(channel, stated)
        for column, (channel, declared) in enumerate(zip(known.channels, info.channels, strict=True))
    ]
    for kind in {channel.kind for channel in channels}:
        columns = [column for column, channel in enumerate(channels) if channel.kind == kind]
        labels = standard_labels(kind, [channels[column] for column in columns], info)
        for column, label in zip(columns, labels, strict=True):
            fits = has_gaze_point(labels) if kind == "gaze" else _counts_beats(kind, label, info)
            own = "" if label == channels[column].label or not fits else label
            channels[column] = replace(channels[column], kind=kind if fits else OTHER, standard_label=own)
    return replace(known, channels=tuple(channels))


def _counts_beats(kind: str, label: str, info: StreamInfo) -> bool:
    """False for intervals that are no one series with a sample for each beat."""
    return kind != "rr" or (bool(label) and info.rate_hz <= _MOST_BEATS_HZ)


def _without_strays(channels: list[Channel]) -> list[Channel]:
    """Beside electrodes in volts, a channel in percent or ohms is no electrode."""
    eeg_units = {channel.unit for channel in channels if channel.kind == "eeg" and channel.unit}
    strays = {unit for unit in eeg_units if not conversion_from(unit, "eeg")}
    if strays == eeg_units:
        return channels
    return [replace(c, kind=OTHER) if c.kind == "eeg" and c.unit in strays else c for c in channels]


def _as_stated(channel: Channel, declared: Channel, signal: StatedSignal) -> Channel:
    if channel.kind != signal.kind:
        channel = declared
    return replace(channel, kind=signal.kind, type=signal.kind, unit=signal.unit or channel.unit)


def _unless_left_out(channel: Channel, stated: Mapping[int, StatedSignal]) -> Channel:
    """Naming the channels of a kind says that the unlabelled rest are not of it."""
    is_nameless = is_unlabelled(channel) and not channel.standard_label and not channel.type
    if is_nameless and channel.kind != OTHER and any(s.kind == channel.kind for s in stated.values()):
        return replace(channel, kind=SPARE, type=SPARE)
    return channel
