"""The tau-Ring's frames: a zero, an id, a command, a subcommand and data. All is little-endian."""

import struct
from enum import Enum
from typing import Any

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Channel, ChannelFormat
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import BaseDecoder, ShortPacketError, StampedFrames, require_length

SERVICE, WRITE, NOTIFY = (f"bae800{part}-4f05-4503-8e65-3af1f7329d1f" for part in ("01", "10", "11"))
PROFILE = Profile(
    "tau-Ring", "BCL", SERVICE, "Keep it within 5 m. If it is switched off, put it on its charger to wake it."
)
OPTIONS: dict[str, Any] = {"mode": "auto", "led_current": 20}
RATE_HZ = 25

SAMPLE = np.dtype([("ppg", "<u4", 3), ("imu", "<i2", 6), ("temperature", "<u2", 3)])
"""One sample, live or in the ring's files. ``ppg`` is green, red, infrared; ``imu`` acceleration first."""
OLD_SAMPLE = np.dtype([("ppg", "<u4", 2), ("acceleration", "<i2", 3)])
"""An older form of mode B: red and infrared only, and no time."""


class Command(Enum):
    """All that is ever sent. The storage commands, two of which erase the ring, are left out on purpose."""

    BATTERY = b"\x12\x00"
    SET_CLOCK = b"\x10\x00"
    START_A = b"\x3c\x00"
    STOP_A = b"\x3c\x04"
    START_B = b"\x32\x00"
    STOP_B = b"\x32\x06"


WAVEFORMS = (b"\x3c\x01", b"\x3c\x02", b"\x32\x02")
OLD_WAVEFORM = b"\x32\x01"
KNOWN_COMMANDS = frozenset(command.value[0] for command in Command)
STATES = {0: "is not worn", 2: "is charging", 4: "is busy"}
"""Why the ring declines mode B."""

_HEADER = struct.Struct("<BB2sBBQ")  # zero, id, command and subcommand, unused, samples, milliseconds
_START_TIME_LENGTH = 13


def encode_command(frame_id: int, command: Command, data: bytes = b"") -> bytes:
    return bytes([0, frame_id & 0xFF]) + command.value + data


def clock_data(unix_s: float) -> bytes:
    return struct.pack("<Qb", round(unix_s * 1000), 0)


def start_data(command: Command, duration_s: int, led_current: int) -> bytes:
    """Both modes end with two switches, for waveforms and progress."""
    currents = [led_current] * 3 if command is Command.START_A else []
    return bytes([duration_s, RATE_HZ, *currents, 1, 1])


def is_waveform(packet: bytes) -> bool:
    if packet[2:4] == WAVEFORMS[0] and len(packet) == _START_TIME_LENGTH:
        return False
    return packet[2:4] in WAVEFORMS or packet[2:4] == OLD_WAVEFORM


def decode_waveform(packet: bytes) -> tuple[int | None, Array]:
    """The ring's clock in milliseconds, and records of ``SAMPLE``; or None and records of ``OLD_SAMPLE``."""
    if len(packet) < 6:
        raise ShortPacketError("The waveform ends within its header.")
    if not packet[5]:
        raise PacketError("The waveform holds no samples.")
    if packet[2:4] == OLD_WAVEFORM:
        require_length(packet, 6 + packet[5] * OLD_SAMPLE.itemsize)
        return None, np.frombuffer(packet, OLD_SAMPLE, offset=6)
    require_length(packet, _HEADER.size + packet[5] * SAMPLE.itemsize)
    return _HEADER.unpack_from(packet)[-1], np.frombuffer(packet, SAMPLE, offset=_HEADER.size)


def encode_waveform(kind: bytes, stamp_ms: int, samples: Array) -> bytes:
    return _HEADER.pack(0, 0, kind, 0, len(samples), stamp_ms) + samples.tobytes()


def split_samples(samples: Array) -> dict[str, Array]:
    """Each stream's counts, with the channels in the catalog's order. What the older form lacks is NaN."""
    if samples.dtype == SAMPLE:
        return {
            "ring_ppg": samples["ppg"][:, ::-1].astype(np.float64),
            "ring_imu": samples["imu"].astype(np.float32),
            "ring_temp": samples["temperature"].astype(np.float32),
        }
    ppg, imu = np.full((len(samples), 3), np.nan), np.full((len(samples), 6), np.nan, np.float32)
    ppg[:, :2], imu[:, :3] = samples["ppg"][:, ::-1], samples["acceleration"]
    return {"ring_ppg": ppg, "ring_imu": imu}


# Light levels pass 2**24, beyond which float32 would round them.
_STREAMS: dict[str, tuple[str, tuple[Channel, ...], float, ChannelFormat]] = {
    "ring_ppg": ("PPG", catalog.RING_PPG, RATE_HZ, "double64"),
    "ring_imu": ("IMU", catalog.RING_IMU, RATE_HZ, "float32"),
    "ring_temp": ("Temperature", catalog.RING_TEMPERATURE, RATE_HZ, "float32"),
}
_FRAMES_FOR_RATE = 50


class RingDecoder(BaseDecoder):
    """Gives raw counts. The stamps reveal any loss."""

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._frames = StampedFrames(RATE_HZ, self.counts)
        self._received = self._restarts = 0

    def restart(self) -> None:
        self._frames.restart()
        self._received, self._restarts = 0, self._restarts + 1

    def decode(self, packet: Packet) -> list[Block]:
        payload = packet.payload
        if packet.channel == WRITE:  # The driver notes each start: the sample grid begins afresh.
            self.restart()
        if packet.channel != NOTIFY:
            return []
        if len(payload) < 4:
            raise ShortPacketError("The frame ends within its header.")
        if payload[0] or payload[2] not in KNOWN_COMMANDS:
            raise PacketError("The frame's header is not known.")
        if is_waveform(payload):
            return self._waveform(packet)
        # Levels over 100 stand for states such as charging.
        if payload[2:4] == Command.BATTERY.value and len(payload) > 4 and payload[4] <= 100:
            return [self.battery("ring_battery", payload[4])]
        return []

    def _waveform(self, packet: Packet) -> list[Block]:
        stamp_ms, samples = decode_waveform(packet.payload)
        if stamp_ms is not None and self.is_repeat(packet.payload):
            return []
        streams = [
            (self.stream(name, *_STREAMS[name]), values) for name, values in split_samples(samples).items()
        ]
        if stamp_ms is None:  # Negative runs are never those of stamped frames.
            first = Block(*streams[0], self._received, run=-1 - self._restarts)
            self._received += len(samples)
        else:
            first = self._frames.place(*streams[0], stamp_ms / 1000, packet.arrival_s)
            if self._frames.measured == _FRAMES_FOR_RATE and abs(self._frames.period_s * RATE_HZ - 1) > 0.1:
                self.warn(f"The ring samples at {1 / self._frames.period_s:.0f} Hz, not {RATE_HZ} Hz.")
        # The streams are sampled together, so all take the timing of the first.
        timing = first.index, first.device_s, first.period_s, first.run
        return [Block(info, values, *timing) for info, values in streams]
