"""The Polar H10's measurement service (PMD) and the standard heart rate service. All is little-endian."""

import math
import struct
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Channel
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.ble import standard_uuid
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import BaseDecoder, ShortPacketError, StampedFrames, require_length

SERVICE, CONTROL, DATA = (f"fb005c8{i}-02e7-f387-1cad-8acd2d8df0c8" for i in range(3))
HEART_RATE, BATTERY, SOFTWARE = map(standard_uuid, ("2a37", "2a19", "2a28"))
PROFILE = Profile(
    "Polar H10",
    r"^Polar H10",
    SERVICE,
    # After a crash it hangs until it is taken off: https://github.com/fsmeraldi/bleakheart/issues/5
    "It wakes only when worn with moist electrodes. If it is worn, unclip it for a minute.",
)
OPTIONS: dict[str, Any] = {"acc": True, "acc_rate_hz": 50, "acc_range_g": 8}
ACC_RATES_HZ, ACC_RANGES_G = (25, 50, 100, 200), (2, 4, 8)
ECG_HZ = 130

ECG, ACC = 0, 2
GET_SETTINGS, START, STOP = 1, 2, 3
REPLY, STOPPED_ITSELF = 0xF0, 0x01
SUCCESS, ALREADY_SO = 0, 6
REFUSALS = {
    1: "unknown command",
    2: "unknown measurement",
    3: "not supported",
    4: "wrong length",
    5: "wrong parameter",
    6: "already in that state",
    7: "wrong resolution",
    8: "wrong rate",
    9: "wrong range",
    10: "the link's packets are too small; use a newer Bluetooth adapter",
    11: "wrong number of channels",
    12: "wrong state",
    13: "on its charger",
    14: "storage full",
}
RATE, RESOLUTION, RANGE = 0, 1, 2

_HEADER = struct.Struct("<BQB")  # measurement, the last sample's time in nanoseconds, frame type
_SETTING = struct.Struct("<BBH")  # type, count, value
_COMPRESSED = 0x80
_SAMPLE_BYTES = {(ECG, 0): 3, (ACC, 0): 1, (ACC, 1): 2, (ACC, 2): 3}
_RR_PER_S = 1024


@dataclass(frozen=True, slots=True)
class PmdFrame:
    measurement: int
    last_sample_ns: int
    codes: Array
    """(n, 1) microvolts or (n, 3) thousandths of a g."""
    compressed: bool = False


@dataclass(frozen=True, slots=True)
class HeartRateMeasurement:
    beats_per_minute: int
    rr_ms: tuple[float, ...] = ()
    contact: bool | None = None


def encode_start(measurement: int, rate_hz: int = ECG_HZ, range_g: int = 0) -> bytes:
    if measurement == ECG:
        settings = {RATE: rate_hz, RESOLUTION: 14}
    else:
        settings = {RATE: rate_hz, RESOLUTION: 16, RANGE: range_g}
    fields = (_SETTING.pack(kind, 1, value) for kind, value in settings.items())
    return bytes([START, measurement]) + b"".join(fields)


def decode_start(command: bytes) -> dict[int, int] | None:
    """The settings of a start command, or None if they do not divide evenly."""
    if (len(command) - 2) % _SETTING.size:
        return None
    return {kind: value for kind, _, value in _SETTING.iter_unpack(command[2:])}


def _integers(data: bytes, size: int) -> Array:
    if size < 3:
        return np.frombuffer(data, f"<i{size}")
    # Each 24-bit value is the top of the 32-bit word that begins a byte before it.
    words: Array = np.ndarray((len(data) // 3,), "<i4", b"\0" + data, strides=(3,))
    return words >> 8


def _expand(body: bytes, size: int, channels: int) -> Array:
    """A reference sample, then groups of a bit width, a count and packed differences."""
    start = size * channels
    steps = _integers(body[:start], size).tolist()
    while start < len(body):
        bits, count = body[start : start + 2].ljust(2, b"\xff")  # a cut header is refused below
        end = start + 2 + (bits * count * channels + 7) // 8
        if end > len(body) or not 0 < bits <= 32:
            raise PacketError("A compressed group does not fit its frame.")
        packed, span = int.from_bytes(body[start + 2 : end], "little"), 2**bits
        unsigned = ((packed >> (i * bits)) % span for i in range(count * channels))
        steps += [step - span if step >= span // 2 else step for step in unsigned]  # two's complement
        start = end
    return np.cumsum(np.reshape(steps, (-1, channels)), axis=0)


def decode_frame(packet: bytes) -> PmdFrame:
    if len(packet) <= _HEADER.size:
        raise ShortPacketError(f"{len(packet)} bytes cannot hold a sample.")
    measurement, stamp_ns, frame_type = _HEADER.unpack_from(packet)
    measurement, compressed, body = measurement & 0x3F, bool(frame_type & _COMPRESSED), packet[_HEADER.size :]
    if (size := _SAMPLE_BYTES.get((measurement, frame_type & ~_COMPRESSED))) is None:
        raise PacketError(f"Measurement {measurement} with frame type {frame_type} is not known.")
    channels = 1 if measurement == ECG else 3
    if len(body) < size * channels or (not compressed and len(body) % (size * channels)):
        raise ShortPacketError("The frame ends within a sample.")
    codes = _expand(body, size, channels) if compressed else _integers(body, size).reshape(-1, channels)
    return PmdFrame(measurement, stamp_ns, codes, compressed)


def encode_frame(frame: PmdFrame) -> bytes:
    """As an H10 does it: 24-bit ECG and 16-bit acceleration, uncompressed."""
    frame_type, size = (0, 3) if frame.measurement == ECG else (1, 2)
    body = frame.codes.astype("<i4").reshape(-1, 1).view(np.uint8)[:, :size]
    return _HEADER.pack(frame.measurement, frame.last_sample_ns, frame_type) + body.tobytes()


def decode_heart_rate(packet: bytes) -> HeartRateMeasurement:
    flags = packet[0] if packet else 0
    rate_end = 3 if flags & 0x01 else 2
    rr_start = rate_end + (2 if flags & 0x08 else 0)
    if len(packet) < rr_start or (len(packet) - rr_start) % 2:
        raise ShortPacketError("The heart rate ends within a field.")
    if flags & 0xE0 or (len(packet) > rr_start and not flags & 0x10):
        raise PacketError("The heart rate's flags do not fit its fields.")
    rr_ms = tuple(ticks * 1000 / _RR_PER_S for (ticks,) in struct.iter_unpack("<H", packet[rr_start:]))
    contact = bool(flags & 0x02) if flags & 0x04 else None
    return HeartRateMeasurement(int.from_bytes(packet[1:rate_end], "little"), rr_ms, contact)


def encode_heart_rate(reading: HeartRateMeasurement) -> bytes:
    flags = (0x10 if reading.rr_ms else 0) | {None: 0, False: 0x04, True: 0x06}[reading.contact]
    ticks = [round(rr_ms * _RR_PER_S / 1000) for rr_ms in reading.rr_ms]
    return struct.pack(f"<BB{len(ticks)}H", flags, reading.beats_per_minute, *ticks)


_RR = (Channel("rr", "milliseconds", "RR"),)


class PolarDecoder(BaseDecoder):
    """Frames have no counter, so their stamps reveal any loss.

    The stamps can also jump: https://github.com/polarofficial/polar-ble-sdk/issues/387
    """

    manufacturer = "Polar"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._rates_hz = {ECG: ECG_HZ, ACC: settings.over(OPTIONS)["acc_rate_hz"]}
        self._frames = {kind: StampedFrames(rate_hz, self.counts) for kind, rate_hz in self._rates_hz.items()}
        self._lengths: dict[int, deque[int]] = {}

    def restart(self) -> None:
        for frames in self._frames.values():
            frames.restart()

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == DATA:
            frame = decode_frame(packet.payload)
            return [] if self.is_repeat(packet.payload) else [self._place(frame, packet.arrival_s)]
        if packet.channel == HEART_RATE:
            return self._heart_rate(decode_heart_rate(packet.payload))
        if packet.channel == BATTERY:
            require_length(packet.payload, 1)
            return [self.battery("polar_battery", packet.payload[0])]
        if packet.channel == CONTROL:
            self._note_start(packet.payload)
        return []

    def _note_start(self, command: bytes) -> None:
        """The driver keeps its start commands, so that a capture decodes without the study's settings."""
        if command[:2] == bytes([START, ACC]) and "polar_acc" not in self.streams:
            rate_hz = (decode_start(command) or {}).get(RATE)
            if rate_hz in ACC_RATES_HZ:
                self._rates_hz[ACC], self._frames[ACC] = rate_hz, StampedFrames(rate_hz, self.counts)

    def _place(self, frame: PmdFrame, arrival_s: float) -> Block:
        kind, count, stamp_s = frame.measurement, len(frame.codes), frame.last_sample_ns / 1e9
        frames = self._frames[kind]
        # A frame cut between two samples still parses, but its stamp belongs to a sample that is gone.
        lengths = self._lengths.setdefault(kind, deque(maxlen=8))
        lengths.append(count)
        if count < max(lengths) and not frame.compressed:
            slack = 0.5 if frames.measured else 0.01 * count
            if (elapsed := frames.samples_since_last(stamp_s)) is None:
                lengths.clear()  # A new link may really have shorter frames. Then only this one is lost.
            if elapsed is None or elapsed > count + slack:
                raise ShortPacketError("The frame holds fewer samples than its stamp accounts for.")
        values = frame.codes.astype(np.float32)
        if kind == ECG:
            info = self.stream("polar_ecg", "ECG", catalog.ECG, self._rates_hz[ECG])
        else:
            info = self.stream("polar_acc", "Accelerometer", catalog.ACCELERATION, self._rates_hz[ACC])
            values /= 1000
        return frames.place(info, values, stamp_s, arrival_s)

    def _heart_rate(self, reading: HeartRateMeasurement) -> list[Block]:
        # A strap that finds no beat reports 0.
        row = [reading.beats_per_minute or math.nan, math.nan if reading.contact is None else reading.contact]
        info = self.stream("polar_hr", "HeartRate", catalog.HEART_RATE)
        blocks = [Block(info, np.array([row], np.float32))]
        if reading.rr_ms:
            info = self.stream("polar_rr", "RR", _RR)
            blocks.append(Block(info, np.array(reading.rr_ms, np.float32)[:, None]))
        return blocks
