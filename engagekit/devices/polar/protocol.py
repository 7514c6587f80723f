"""Polar's measurement service (PMD), and the H10's use of it. All is little-endian."""

import struct
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import ShortPacketError, StampedFrames
from engagekit.devices.heart_rate.protocol import HeartRateDecoder

SERVICE, CONTROL, DATA = (f"fb005c8{i}-02e7-f387-1cad-8acd2d8df0c8" for i in range(3))
PROFILE = Profile(
    "Polar H10",
    r"^Polar H10",
    SERVICE,
    # After a crash it hangs until it is taken off: https://github.com/fsmeraldi/bleakheart/issues/5
    "It wakes only when worn with moist electrodes. If it is worn, unclip it for a minute.",
    may_pair=True,
)
OPTIONS: dict[str, Any] = {"acc": True, "acc_rate_hz": 50, "acc_range_g": 8}
ACC_RATES_HZ, ACC_RANGES_G = (25, 50, 100, 200), (2, 4, 8)
ECG_HZ = 130

ECG, PPG, ACC, PPI, GYRO = 0, 1, 2, 3, 5
MEASUREMENTS = {ECG: "ECG", PPG: "PPG", ACC: "acceleration", PPI: "pulse intervals", GYRO: "rotation"}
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
RATE, RESOLUTION, RANGE, CHANNELS, FACTOR = 0, 1, 2, 4, 5

HEADER = struct.Struct("<BQB")  # measurement, the last sample's time in nanoseconds, frame type
COMPRESSED = 0x80
H10_LAYOUTS = {(ECG, 0): (3, 1), (ACC, 0): (1, 3), (ACC, 1): (2, 3), (ACC, 2): (3, 3)}
H10_LAYOUTS |= {(measurement, kind | COMPRESSED): size for (measurement, kind), size in H10_LAYOUTS.items()}
"""By measurement and frame type: the bytes in a value, and the values in a sample."""
_WILD_STEP_UV = 1_000_000
"""A heart moves the ECG by millivolts. Random 24-bit values lie about 5 V apart."""
_SETTING_FORMATS = {RATE: "H", RESOLUTION: "H", RANGE: "H", CHANNELS: "B", FACTOR: "f"}
_REPLY_HEADER_BYTES = 5  # the mark, the command, the measurement, the status, and whether more follows


@dataclass(frozen=True, slots=True)
class PmdFrame:
    measurement: int
    last_sample_ns: int
    codes: Array
    """(n, channels). From an H10, microvolts or thousandths of a g."""
    frame_type: int = 0

    @property
    def compressed(self) -> bool:
        return bool(self.frame_type & COMPRESSED)


def encode_settings(settings: Mapping[int, Sequence[float]]) -> bytes:
    """Each setting is its type, a count, and that many values."""
    return b"".join(
        struct.pack(f"<BB{len(values)}{_SETTING_FORMATS[kind]}", kind, len(values), *values)
        for kind, values in settings.items()
    )


def decode_settings(data: bytes) -> dict[int, tuple[Any, ...]]:
    """A single byte at the end is no setting: an H10 ends its reply to a start with one."""
    settings, start = {}, 0
    while start + 1 < len(data):
        kind, count = data[start : start + 2]
        if kind not in _SETTING_FORMATS or not count:
            raise PacketError(f"Setting {kind} with {count} values is not known.")
        layout = struct.Struct(f"<{count}{_SETTING_FORMATS[kind]}")
        if start + 2 + layout.size > len(data):
            raise ShortPacketError("The settings end within a value.")
        settings[kind] = layout.unpack_from(data, start + 2)
        start += 2 + layout.size
    return settings


def reply_parameters(reply: bytes) -> bytes:
    return reply[_REPLY_HEADER_BYTES:]


def start_command(measurement: int, settings: Mapping[int, int]) -> bytes:
    return bytes([START, measurement]) + encode_settings({kind: [value] for kind, value in settings.items()})


def encode_start(measurement: int, rate_hz: int = ECG_HZ, range_g: int = 0) -> bytes:
    if measurement == ECG:
        settings = {RATE: rate_hz, RESOLUTION: 14}
    else:
        settings = {RATE: rate_hz, RESOLUTION: 16, RANGE: range_g}
    return start_command(measurement, settings)


def decode_start(command: bytes) -> dict[int, int] | None:
    """The settings of a start command, or None if they cannot be read."""
    try:
        return {kind: values[0] for kind, values in decode_settings(command[2:]).items()}
    except PacketError:
        return None


def _integers(data: bytes, size: int) -> Array:
    if size != 3:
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


def decode_frame(packet: bytes, layouts: Mapping[tuple[int, int], tuple[int, int]] = H10_LAYOUTS) -> PmdFrame:
    if len(packet) <= HEADER.size:
        raise ShortPacketError(f"{len(packet)} bytes cannot hold a sample.")
    measurement, stamp_ns, frame_type = HEADER.unpack_from(packet)
    measurement, compressed, body = measurement & 0x3F, bool(frame_type & COMPRESSED), packet[HEADER.size :]
    if (measurement, frame_type) not in layouts:
        raise PacketError(f"Measurement {measurement} with frame type {frame_type} is not known.")
    size, channels = layouts[measurement, frame_type]
    if len(body) < size * channels or (not compressed and len(body) % (size * channels)):
        raise ShortPacketError("The frame ends within a sample.")
    codes = _expand(body, size, channels) if compressed else _integers(body, size).reshape(-1, channels)
    return PmdFrame(measurement, stamp_ns, codes, frame_type)


def encode_integers(codes: Array, size: int) -> bytes:
    return codes.astype("<i4").reshape(-1, 1).view(np.uint8)[:, :size].tobytes()


def encode_frame(frame: PmdFrame) -> bytes:
    """As an H10 does it: 24-bit ECG and 16-bit acceleration, uncompressed."""
    frame_type, size = (0, 3) if frame.measurement == ECG else (1, 2)
    return HEADER.pack(frame.measurement, frame.last_sample_ns, frame_type) + encode_integers(
        frame.codes, size
    )


def _is_random(microvolts: Array) -> bool:
    """Whether most samples leap by a volt. A spike, or an input that stays at its limit, does not."""
    leaps = np.abs(np.diff(microvolts[:, 0])) > _WILD_STEP_UV
    return bool(2 * np.count_nonzero(leaps) > len(microvolts))


class PolarDecoder(HeartRateDecoder):
    """Frames have no counter, so their stamps reveal any loss.

    The stamps can also jump: https://github.com/polarofficial/polar-ble-sdk/issues/387
    """

    manufacturer = "Polar"
    prefix = "polar"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._rates_hz = {ECG: ECG_HZ, ACC: settings.over(OPTIONS)["acc_rate_hz"]}
        self._frames = {kind: StampedFrames(rate_hz, self.counts) for kind, rate_hz in self._rates_hz.items()}
        self._lengths: dict[int, deque[int]] = {}

    def restart(self) -> None:
        super().restart()
        for frames in self._frames.values():
            frames.restart()

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == DATA:
            frame = decode_frame(packet.payload)
            if frame.measurement == ECG and _is_random(frame.codes):
                raise PacketError("The frame's values are random bytes, not an ECG.")
            return [] if self.is_repeat(packet.payload) else [self._place(frame, packet.arrival_s)]
        if packet.channel == CONTROL:
            self._note_start(packet.payload)
        return super().decode(packet)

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
