"""The eSense earbud's messages: a header, a checksum, a size and data. All is big-endian."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engagekit.core.errors import PacketError
from engagekit.core.streams import Array
from engagekit.devices.ble import standard_uuid
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import require_length

SERVICE, COMMAND, SAMPLES, BATTERY, CONFIGURATION = map(
    standard_uuid, ("ff06", "ff07", "ff08", "ff0a", "ff0e")
)
PROFILE = Profile(
    "eSense earbud", r"(?i)^esense", SERVICE, "Take the left bud out of its case and switch it on."
)
OPTIONS: dict[str, Any] = {
    "rate_hz": 50,
    "acc_range_g": 4,
    "gyro_range": 500,
    "low_pass_hz": 20,
    "fast_link": False,
}
COUNTS_PER_G = {2: 16384, 4: 8192, 8: 4096, 16: 2048}
COUNTS_PER_DEGREE_S = {250: 131.0, 500: 65.5, 1000: 32.8, 2000: 16.4}
LOW_PASS_CODES = {184: 1, 92: 2, 41: 3, 20: 4, 10: 5, 5: 6}
"""The cut-offs that both sensors offer, for which they share their codes."""

SAMPLING, INTERVALS, SENSORS, _SAMPLE = 0x53, 0x57, 0x59, 0x55
_SAMPLE_LENGTH = 16
_ACCELERATION_FIRST = np.array([[3, 4, 5, 0, 1, 2]])


def encode_message(header: int, data: bytes) -> bytes:
    return bytes([header, (len(data) + sum(data)) & 0xFF, len(data)]) + data


def decode_message(message: bytes, size: int) -> bytes:
    """The data of a message. Some headers are undocumented, so the checksum alone is tested."""
    require_length(message, 3 + size)
    if message[1] != sum(message[2:]) & 0xFF:
        raise PacketError("The checksum is wrong.")
    return message[3:]


def encode_start(rate_hz: int) -> bytes:
    return encode_message(SAMPLING, bytes([1, rate_hz]))


STOP = encode_message(SAMPLING, bytes(2))
FAST_LINK = encode_message(INTERVALS, np.array([1600, 3200, 16, 32], ">u2").tobytes())
"""Advertise every 1 to 2 s (in 0.625 ms), and connect every 20 to 40 ms (in 1.25 ms)."""


@dataclass(frozen=True, slots=True)
class Ranges:
    acc_g: int
    gyro: int

    def scale(self) -> Array:
        """The g, then the degrees a second, of one count."""
        counts = COUNTS_PER_G[self.acc_g], COUNTS_PER_DEGREE_S[self.gyro]
        return np.asarray(1 / np.repeat(counts, 3), np.float32)


def decode_ranges(configuration: bytes) -> Ranges:
    _, gyro, acc, _ = decode_message(configuration, 4)
    return Ranges(list(COUNTS_PER_G)[acc >> 3 & 3], list(COUNTS_PER_DEGREE_S)[gyro >> 3 & 3])


def configure(current: bytes, ranges: Ranges, low_pass_hz: int) -> bytes:
    """A configuration with these ranges and both filters on, and every other bit as in ``current``."""
    gyro_filter, gyro, acc, acc_filter = decode_message(current, 4)
    code = LOW_PASS_CODES[low_pass_hz]
    data = (
        gyro_filter & ~0x07 | code,
        gyro & ~0x1B | list(COUNTS_PER_DEGREE_S).index(ranges.gyro) << 3,
        acc & ~0x18 | list(COUNTS_PER_G).index(ranges.acc_g) << 3,
        acc_filter & ~0x0F | code,
    )
    return encode_message(SENSORS, bytes(data))


def decode_sample(packet: bytes) -> tuple[int, Array]:
    """The packet's 8-bit index, and (1, 6) counts with acceleration first."""
    require_length(packet, _SAMPLE_LENGTH)
    if packet[0] != _SAMPLE or packet[3] != 12 or packet[2] != sum(packet[3:]) & 0xFF:
        raise PacketError("The header or the checksum is wrong.")
    return packet[1], np.frombuffer(packet, ">i2", offset=4)[_ACCELERATION_FIRST]


def encode_samples(first_index: int, counts: Array) -> Array:
    """Packets, as (n, 16) bytes, of (n, 6) counts with acceleration first."""
    packets = np.empty((len(counts), _SAMPLE_LENGTH), np.uint8)
    packets[:, 4:] = np.roll(counts, 3, axis=1).astype(">i2", order="C").view(np.uint8)
    packets[:, 0], packets[:, 1], packets[:, 3] = _SAMPLE, (first_index + np.arange(len(counts))) & 0xFF, 12
    packets[:, 2] = packets[:, 3:].sum(axis=1) & 0xFF
    return packets


def decode_battery_percent(message: bytes) -> float:
    """The bud reports only a voltage; a lithium cell runs from about 3.3 V to 4.2 V."""
    return (int.from_bytes(decode_message(message, max(len(message) - 3, 2))[:2]) - 3300) / 9
