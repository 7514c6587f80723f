"""The Verity Sense's and OH1's frames. The header, commands and compression are the H10's."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from engagekit.core.errors import PacketError
from engagekit.core.streams import Array
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import ShortPacketError
from engagekit.devices.polar import protocol as polar
from engagekit.devices.polar.protocol import ACC, COMPRESSED, GYRO, HEADER, PPG, PPI, PmdFrame

PROFILE = Profile(
    "Polar Verity Sense",
    r"^Polar (Sense|OH1)",
    polar.SERVICE,
    "Take it off its charger, switch it on in heart rate mode, and close the Polar app.",
    may_pair=True,
)
OPTIONS: dict[str, Any] = {"acc": True, "gyro": True, "ppi": True}
SDK_MODE, SDK_MODE_STATUS = 9, 6
"""The measurement that stands for that mode, and the command that asks whether it is on."""
LAYOUTS = {
    (PPG, 0): (3, 4),
    (PPG, COMPRESSED): (3, 4),
    (ACC, 1): (2, 3),
    (ACC, COMPRESSED): (2, 3),  # 16 bits, although this type without compression has 8
    (ACC, COMPRESSED | 1): (2, 3),
    (GYRO, COMPRESSED): (2, 3),
    (GYRO, COMPRESSED | 1): (4, 3),  # the bit patterns of floats
}
USUAL_RATES_HZ = {PPG: 55, ACC: 52, GYRO: 52}

_PULSE = struct.Struct("<BHHB")
_INVALID, _CONTACT_BITS = 0x01, 0x06


class Pulse(NamedTuple):
    beats_per_minute: int
    interval_ms: int
    error_ms: int
    valid: bool


def wanted_measurements(options: Mapping[str, Any]) -> list[int]:
    return [PPG, *(kind for kind, option in ((ACC, "acc"), (GYRO, "gyro"), (PPI, "ppi")) if options[option])]


def choose_settings(measurement: int, offered: Mapping[int, Sequence[int]]) -> dict[int, int]:
    """Of the values that the sensor lists: the rate nearest to the usual one, and the widest of the rest."""
    chosen = {kind: max(values) for kind, values in offered.items() if kind != polar.FACTOR}
    if polar.RATE in offered:
        chosen[polar.RATE] = min(offered[polar.RATE], key=lambda hz: abs(hz - USUAL_RATES_HZ[measurement]))
    return chosen


def in_units(frame: PmdFrame, factor: float | None) -> Array:
    """PPG in counts, acceleration in g, or rotation in degrees a second.

    ``factor`` is that of the start reply: 1 if the reply had none, and None if no reply was seen.
    """
    codes = frame.codes
    if frame.frame_type == COMPRESSED and frame.measurement != PPG:
        # A count is a small part of a g, so acceleration cannot have a factor of 1.
        if factor is None or (frame.measurement == ACC and factor == 1):
            raise PacketError("The frame's scale is not known.")
    elif frame.measurement == GYRO:
        codes = codes.astype(np.int32).view(np.float32)
    elif frame.measurement == ACC:
        factor = ((factor or 1) if frame.compressed else 1) / 1000
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(codes * np.float64(factor or 1), np.float32)


def encode_compressed(frame: PmdFrame, group: int = 16) -> bytes:
    """A reference sample, then groups of differences, each with as few bits as its largest needs."""
    size, _ = LAYOUTS[frame.measurement, frame.frame_type]
    packet = HEADER.pack(frame.measurement, frame.last_sample_ns, frame.frame_type)
    packet += polar.encode_integers(frame.codes[0], size)
    all_steps = np.diff(frame.codes, axis=0)
    for start in range(0, len(all_steps), group):
        steps = all_steps[start : start + group]
        bits = int(np.abs(steps).max()).bit_length() + 1
        digits = (steps.reshape(-1, 1) >> np.arange(bits) & 1).astype(np.uint8)
        packet += bytes([bits, len(steps)]) + np.packbits(digits, bitorder="little").tobytes()
    return packet


def decode_pulses(packet: bytes) -> list[Pulse]:
    """The frame's stamp may be 0, and its contact flags are set even off the arm, so neither is read."""
    body = packet[HEADER.size :]
    if not body or len(body) % _PULSE.size:
        raise ShortPacketError("The frame ends within a pulse.")
    if frame_type := HEADER.unpack_from(packet)[2]:
        raise PacketError(f"Pulse intervals with frame type {frame_type} are not known.")
    return [
        Pulse(rate, ms, error, not flags & _INVALID) for rate, ms, error, flags in _PULSE.iter_unpack(body)
    ]


def encode_pulses(pulses: Iterable[Pulse]) -> bytes:
    fields = (_PULSE.pack(*pulse[:3], _CONTACT_BITS | (0 if pulse.valid else _INVALID)) for pulse in pulses)
    return HEADER.pack(PPI, 0, 0) + b"".join(fields)


def pulse_rows(pulses: Iterable[Pulse]) -> Array:
    """(n, 3): the interval, NaN if the sensor disowns it; the interval as it came; its error."""
    rows = [(each.interval_ms if each.valid else np.nan, each.interval_ms, each.error_ms) for each in pulses]
    return np.array(rows, np.float32)
