"""The data packets of the Muse 2016, the Muse 2 and the Muse S before the Athena.

Every electrode and sensor has its own characteristic. A packet is 20 big-endian bytes that open with a
16-bit counter; packets with the same counter are joined, and a part that never comes is NaN.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Channel, StreamInfo
from engagekit.devices.base import Packet
from engagekit.devices.decoding import BaseDecoder, require_length
from engagekit.devices.muse.protocol import EEG_HZ, G_PER_COUNT, IMU_HZ, OPTICS_HZ, characteristic

PACKET_LENGTH = 20
TELEMETRY = characteristic(0x0B)


@dataclass(frozen=True, slots=True)
class Sensor:
    stream: str
    type: str
    channels: tuple[Channel, ...]
    rate_hz: float
    samples: int
    bits: int
    zero: int
    scales: dict[str, float]
    """Units a count for each characteristic, in the order of the channels."""
    meta: dict[str, str]


_GYRO_PER_COUNT = 0.0074768
EEG = Sensor(
    "muse_eeg",
    "EEG",
    catalog.EEG,
    EEG_HZ,
    samples=12,
    bits=12,
    zero=2048,
    scales={characteristic(number): 0.48828125 for number in (3, 4, 5, 6)},
    meta={"full_scale": "1000"},
)
IMU = Sensor(
    "muse_imu",
    "IMU",
    catalog.IMU,
    IMU_HZ,
    samples=3,
    bits=16,
    zero=0,
    scales={characteristic(0x0A): G_PER_COUNT, characteristic(0x09): _GYRO_PER_COUNT},
    meta={"gyro_scale": str(_GYRO_PER_COUNT)},
)
PPG = Sensor(
    "muse_ppg",
    "PPG",
    catalog.optics(3),
    OPTICS_HZ,
    samples=6,
    bits=24,
    zero=0,
    scales={characteristic(number): 1.0 for number in (0x0F, 0x10, 0x11)},
    meta={"pulse_channel": "ppg2", "provisional_names": "ambient, infrared, red"},
)
SENSORS = {uuid: sensor for sensor in (EEG, IMU, PPG) for uuid in sensor.scales}

_WAIT_PACKETS = 3
"""How far the counter may move on before the missing parts of a chunk are given up."""
_AHEAD_S, _BEHIND_PACKETS = 2.0, 24
"""A packet that comes this much sooner than its counter allows, or this far behind the newest, is a stray."""
_STRAYS_FOR_RESTART = 3


def decode_codes(bits: int, body: bytes) -> Array:
    """The codes in a packet's 18 bytes. Only the 16-bit ones are signed."""
    if bits == 16:
        return np.frombuffer(body, ">i2")
    number, mask = int.from_bytes(body), (1 << bits) - 1
    return np.array([number >> shift & mask for shift in range(len(body) * 8 - bits, -1, -bits)])


def decode_battery_percent(packet: bytes) -> float:
    require_length(packet, PACKET_LENGTH)
    if (percent := int.from_bytes(packet[2:4]) / 512) > 102:
        raise PacketError(f"A battery cannot be {percent:.0f}% full.")
    return percent


class _Joiner:
    """Joins the packets of one sensor's characteristics that share a counter into a chunk."""

    def __init__(self, sensor: Sensor, info: StreamInfo, counts: Counter[str]) -> None:
        self._sensor, self._info, self._counts = sensor, info, counts
        width = len(sensor.channels) // len(sensor.scales)
        self._columns = {uuid: slice(i * width, (i + 1) * width) for i, uuid in enumerate(sensor.scales)}
        self._pending: dict[int, tuple[Array, set[str]]] = {}
        """By number, each unfinished chunk's values and the characteristics that have filled it."""
        self._run = -1
        self.restart()

    def restart(self) -> list[Block]:
        unfinished = self._release(math.inf)
        self._origins: dict[str, int] = {}
        """The counter of chunk 0, for each characteristic."""
        self._newest = self._next = self._strays = 0
        self._least_lag_s = math.inf
        self._run += 1
        return unfinished

    def add(self, packet: Packet) -> list[Block]:
        sensor, counter = self._sensor, int.from_bytes(packet.payload[:2])
        number = self._chunk_number(packet.channel, counter)
        lag_s = packet.arrival_s - number * sensor.samples / sensor.rate_hz
        too_early = lag_s + _AHEAD_S < self._least_lag_s < math.inf
        if too_early or number < self._newest - _BEHIND_PACKETS:
            self._strays += 1
            if self._strays < _STRAYS_FOR_RESTART:
                raise PacketError(f"The counter {counter} does not fit the packets before it.")
            return self.restart() + self.add(packet)
        self._strays, self._newest = 0, max(self._newest, number)
        self._least_lag_s = min(self._least_lag_s + 0.001, lag_s)  # It creeps, to follow a slow sensor.
        return self._fill(number, packet.channel, packet.payload[2:])

    def _chunk_number(self, uuid: str, counter: int) -> int:
        """Unwrap a 16-bit counter to the number that is nearest to the newest chunk's."""
        if uuid not in self._origins:
            # Electrodes count together. Whether the two motion sensors do is unknown.
            own = counter - self._newest
            shared = next(iter(self._origins.values()), own)
            self._origins[uuid] = own if self._sensor is IMU and abs(_signed(own - shared)) > 8 else shared
        return self._newest + _signed(counter - self._origins[uuid] - self._newest)

    def _fill(self, number: int, uuid: str, body: bytes) -> list[Block]:
        """Put one characteristic's samples into their chunk, and give the chunks that can wait no longer."""
        sensor = self._sensor
        if number >= self._next and number not in self._pending:
            self._pending[number] = np.full((sensor.samples, len(sensor.channels)), np.nan, np.float32), set()
        if number < self._next or uuid in self._pending[number][1]:
            self._counts["duplicated"] += 1
            return []
        values, parts = self._pending[number]
        codes = decode_codes(sensor.bits, body).reshape(sensor.samples, -1)
        values[:, self._columns[uuid]] = (codes - sensor.zero) * sensor.scales[uuid]
        parts.add(uuid)
        # Each characteristic keeps its order, so a whole chunk means that no earlier one can still fill.
        return self._release(number if len(parts) == len(sensor.scales) else self._newest - _WAIT_PACKETS)

    def _release(self, last: float) -> list[Block]:
        blocks = []
        for number in sorted(number for number in self._pending if number <= last):
            values, parts = self._pending.pop(number)
            lost = number - self._next + (len(parts) < len(self._sensor.scales))
            self._counts["lost"] += lost * len(values)
            self._next = number + 1
            blocks.append(Block(self._info, values, number * len(values), run=self._run))
        return blocks


def _signed(difference: int) -> int:
    """The difference of two 16-bit counters, the shorter way round."""
    return (difference + 0x8000) % 0x10000 - 0x8000


class ClassicDecoder:
    """Keeps the place in each stream. Counts and stream descriptions are those of ``owner``."""

    def __init__(self, owner: BaseDecoder) -> None:
        self._owner = owner
        self._joiners: dict[str, _Joiner] = {}

    def restart(self) -> list[Block]:
        return [block for joiner in self._joiners.values() for block in joiner.restart()]

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == TELEMETRY:
            return [self._owner.battery("muse_battery", decode_battery_percent(packet.payload))]
        if (sensor := SENSORS.get(packet.channel)) is None:
            return []
        require_length(packet.payload, PACKET_LENGTH)
        if sensor.stream not in self._joiners:
            info = self._owner.stream(
                sensor.stream, sensor.type, sensor.channels, sensor.rate_hz, "float32", **sensor.meta
            )
            self._joiners[sensor.stream] = _Joiner(sensor, info, self._owner.counts)
        return self._joiners[sensor.stream].add(packet)
