"""Describing one stream, and bringing its values into the units of their kinds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from engagekit.core.recording import Stream
from engagekit.core.streams import Array, Channel, StreamInfo
from engagekit.sync.channels.bridges import UNICORN, is_ours
from engagekit.sync.channels.corrections import StatedSignal, example_signal
from engagekit.sync.channels.header import is_described, recognise, with_kinds
from engagekit.sync.channels.kinds import OTHER, declared_kind, is_measured
from engagekit.sync.channels.labels import GAZE_POINTS, is_unlabelled
from engagekit.sync.channels.lost_packets import without_lost_packets
from engagekit.sync.channels.sizes import FoundUnit, find_unit
from engagekit.sync.channels.units import NEEDED_UNIT, Conversion, conversion_from, is_arbitrary

_CONVERTED_AT_ONCE = 2**18  # values
_GAZE_AXES = {label for point in GAZE_POINTS for label in point}


def described(stream: Stream) -> Stream:
    """The stream itself if it was described on reading; else, as for a live one, a described copy."""
    if is_described(stream.info):
        return stream
    if is_ours(stream.info) and (info := _described_as_sent(stream.info)):
        return replace(stream, info=info)
    return describe(stream, {})[0]


@lru_cache(maxsize=256)
def _described_as_sent(info: StreamInfo) -> StreamInfo | None:
    """Our own streams' values are not looked at, so one description serves. None if they need converting."""
    empty = Stream(info, np.empty(0), np.empty((0, len(info.channels))))
    result = describe(empty, {})[0]
    return result.info if result.values is empty.values else None


def describe(
    stream: Stream, stated: Mapping[int, StatedSignal], *, in_place: bool = False
) -> tuple[Stream, list[str]]:
    """The described stream, and a sentence for each thing that was inferred or stays unknown.

    The values are copied only if some must be converted. ``in_place`` is for a caller who gives the stream
    up: floats that were just read from a file are then converted where they are.
    """
    info = recognise(stream.info, stated) if stated else with_kinds(stream.info)
    if not is_measured(info):
        return replace(stream, info=info), []
    alike: dict[tuple[str, str, str, bool], list[int]] = {}
    for column, channel in enumerate(info.channels):
        is_certain = is_ours(info) or (column in stated and bool(stated[column].unit))
        if channel.kind != "gaze" or channel.name in _GAZE_AXES:
            alike.setdefault((channel.kind, _quantity(channel), channel.unit, is_certain), []).append(column)

    channels, conversions = list(info.channels), []
    notes = [] if stated else _guessed_layouts(stream.key, info)
    for (kind, quantity, unit, is_certain), columns in alike.items():
        if is_certain:
            found = FoundUnit(conversion_from(unit, kind))
        else:
            found = find_unit(unit, kind, quantity, stream.values, columns, info.rate_hz)
        if found.inferred or (found.doubtful and (kind in NEEDED_UNIT or conversion_from(unit, kind))):
            notes.append(_unit_note(stream, columns, kind, unit, found))
        if found.conversion and found.conversion.changes_values:
            conversions.append((columns, found.conversion))
        if (settled := _settled_unit(unit, kind, found)) != unit:
            for column in columns:
                channels[column] = replace(channels[column], unit=settled)
    values = stream.values
    if conversions:
        values = _converted(values, conversions, in_place=in_place)
        info = replace(info, format="float32" if values.dtype == np.float32 else "double64")
    info = replace(info, channels=tuple(channels))
    stream, losses = without_lost_packets(replace(stream, info=info, values=values))
    return stream, notes + losses


def _quantity(channel: Channel) -> str:
    return "acceleration" if channel.kind == "motion" and channel.name.startswith("acc_") else channel.kind


def _converted(
    values: Array, conversions: Sequence[tuple[list[int], Conversion]], *, in_place: bool
) -> Array:
    floats = values.dtype if values.dtype.kind == "f" else np.dtype(np.float64)
    values = values.astype(floats, copy=not (in_place and values.flags.writeable))
    step = _CONVERTED_AT_ONCE // values.shape[1] + 1
    for columns, conversion in conversions:
        chosen = slice(None) if len(columns) == values.shape[1] else columns
        for first in range(0, len(values), step):
            values[first : first + step, chosen] = conversion.apply(values[first : first + step, chosen])
    return values


def _settled_unit(declared: str, kind: str, found: FoundUnit) -> str:
    if found.conversion:
        return found.conversion.unit
    is_no_unit = declared.lstrip("-").isdecimal()  # mne-lsl's power of ten, of a quantity that we do not know
    return "" if is_no_unit or (found.doubtful and conversion_from(declared, kind)) else declared


def _unit_note(stream: Stream, columns: Sequence[int], kind: str, unit: str, found: FoundUnit) -> str:
    what = f"{stream.key}: its {kind.upper() if kind in ('eeg', 'ecg', 'eda', 'rr') else kind} channels"
    if conversion_from(unit, kind):
        what += f" are too large or too small to be in {unit!r}"
    elif is_arbitrary(unit):
        what += f" are in {unit!r}, on no physical scale"
    else:
        what += f" are in the unknown unit {unit!r}" if unit else " do not give their unit"
    option = example_signal(stream, columns, kind)
    if found.inferred:
        return f"{what}. By their size they are in {found.inferred}, and were read so. If not, give {option}."
    loss = ", so no window of them is usable" if kind in NEEDED_UNIT else ""
    return f"{what}. The values do not show the unit{loss}. Give it with {option}."


def _guessed_layouts(key: str, info: StreamInfo) -> list[str]:
    if info.sensor == UNICORN and info.type == "Data":
        return [
            f"{key} has no labels, and was read as the Unicorn that it looks like: channels 1-8 are EEG in "
            f"microvolts, and 9-14 motion. If not, give --signal '{key}[CHANNELS]=KIND:UNIT'."
        ]
    lacks_point = declared_kind(info) == "gaze" and all(channel.kind == OTHER for channel in info.channels)
    if lacks_point and any(map(is_unlabelled, info.channels)):
        return [
            f"{key} does not say which channels are the gaze point, so it gets no gaze features. Name x and "
            f"y, as in --signal '{key}[1,2]=gaze:pixels'."
        ]
    return []
