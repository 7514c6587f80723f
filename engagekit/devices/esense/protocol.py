"""The eSense earbud's messages: a header, a checksum, a size and data. All is big-endian."""

import math
import statistics
from dataclasses import dataclass
from typing import Any

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.ble import standard_uuid
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import BaseDecoder, require_length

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
    # Bits 3 and 4 of each sensor's register give the position of its range.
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
    packets[:, 0] = _SAMPLE
    packets[:, 1] = (first_index + np.arange(len(counts))) & 0xFF
    packets[:, 3] = 12  # the data's size
    packets[:, 2] = packets[:, 3:].sum(axis=1) & 0xFF  # the checksum
    return packets


def decode_battery_percent(message: bytes) -> float:
    """The bud reports only a voltage; a lithium cell runs from about 3.3 V to 4.2 V."""
    millivolts = int.from_bytes(decode_message(message, max(len(message) - 3, 2))[:2])
    return (millivolts - 3300) / 9


_GRAVITY_SAMPLES = 150
_RATE_CHECK_S = 30.0


class EsenseDecoder(BaseDecoder):
    """Scales the samples by the ranges that the bud itself reports."""

    manufacturer = "Nokia Bell Labs"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        options = settings.over(OPTIONS)
        self._rate_hz: int = options["rate_hz"]
        self._scale = Ranges(options["acc_range_g"], options["gyro_range"]).scale()
        self._ranges_reported = False
        self._magnitudes_g: list[float] = []
        self._run = -1
        self._index = self._counter = 0
        self._first_s = self._last_s = -math.inf
        self._best_hz, self._rate_checked = 0.0, False
        self._running = False

    def restart(self) -> None:
        self._running = False

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == SAMPLES:
            return self._sample(packet)
        if packet.channel == BATTERY:
            return [self.battery("esense_battery", decode_battery_percent(packet.payload))]
        if packet.channel == CONFIGURATION:
            self._scale, self._ranges_reported = decode_ranges(packet.payload).scale(), True
            self._magnitudes_g.clear()
        elif packet.channel == COMMAND:
            self._rate_hz = decode_message(packet.payload, 2)[1] or self._rate_hz
        return []

    def _sample(self, packet: Packet) -> list[Block]:
        counter, counts = decode_sample(packet.payload)
        if self.is_repeat(packet.payload):
            return []
        self._advance(counter, packet.arrival_s)
        values = counts * self._scale
        if len(self._magnitudes_g) < _GRAVITY_SAMPLES:
            self._check_gravity(math.hypot(*values[0, :3]))
        if not self._rate_checked:
            self._check_rate(packet.arrival_s - self._first_s)
        info = self.stream("esense_imu", "IMU", catalog.IMU, self._rate_hz)
        return [Block(info, values, self._index, run=self._run)]

    def _advance(self, counter: int, arrival_s: float) -> None:
        """Number a sample by its 8-bit counter, which is trusted while under half a lap (128) is due."""
        skipped = (counter - self._counter - 1) & 0xFF
        due = (arrival_s - self._last_s) * self._rate_hz
        if skipped == 0xFF and due < 128:  # The same index with other values is still another sample.
            skipped = 0
        if self._running and not (skipped and due > 128):
            self._index += skipped + 1
        else:
            # The index may have wrapped, and the true rate is too uncertain to say how often.
            skipped = skipped + 256 * max(round((due - skipped) / 256), 0) if self._running else 0
            self._running, self._run, self._index, self._first_s = True, self._run + 1, 0, arrival_s
        if skipped:
            self.counts["lost"] += skipped
        self._counter, self._last_s = counter, arrival_s

    def _check_gravity(self, magnitude_g: float) -> None:
        self._magnitudes_g.append(magnitude_g)
        if not self._ranges_reported:
            self.warn("The eSense's ranges are not among its packets, so those of the settings are assumed.")
        if len(self._magnitudes_g) == _GRAVITY_SAMPLES:
            usual_g = statistics.median(self._magnitudes_g)
            if not 0.8 < usual_g < 1.2:
                self.warn(
                    f"The eSense reads {usual_g:.1f} g where gravity is 1 g, so its scale may be wrong. Keep "
                    "the raw packets: they can be decoded again."
                )

    def _check_rate(self, elapsed_s: float) -> None:
        if elapsed_s > _RATE_CHECK_S / 3:  # The best so far, since a stall makes the rate look low.
            self._best_hz = max(self._best_hz, self._index / elapsed_s)
        self._rate_checked = elapsed_s > _RATE_CHECK_S
        if self._rate_checked and self._best_hz < 0.9 * self._rate_hz:
            self.warn(
                f"The eSense sends {self._best_hz:.0f} samples a second, not {self._rate_hz}. Play no audio "
                "through it, and try its option fast_link."
            )
