"""Bluetooth's standard heart rate service, which straps of every make offer. All is little-endian."""

import math
import struct
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Block, Channel
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.ble import standard_uuid
from engagekit.devices.ble.peripheral import Profile
from engagekit.devices.decoding import BaseDecoder, ShortPacketError, require_length

SERVICE, HEART_RATE, BATTERY = map(standard_uuid, ("180d", "2a37", "2a19"))
MODEL, FIRMWARE, SOFTWARE, MANUFACTURER = map(standard_uuid, ("2a24", "2a26", "2a28", "2a29"))
PROFILE = Profile(
    "Heart-rate strap",
    r"^(HRM|TICKR|Polar H[679]\b|Movesense)",  # any other is known by the service that it advertises
    SERVICE,
    "A strap wakes only when worn with moist electrodes. Close any app or watch that is connected to it.",
    may_pair=True,
)
OPTICAL_MODELS = {"Polar Sense": "Verity Sense", "Polar OH1": "OH1"}
"""By how their names begin. They report contact while off the arm, and any intervals are smoothed."""
RR = Channel("rr", "milliseconds", "RR")

_WIDE_RATE, _CONTACT, _CONTACT_KNOWN, _ENERGY, _INTERVALS, _RESERVED = 0x01, 0x02, 0x04, 0x08, 0x10, 0xE0
_RR_PER_S = 1024
_PERIOD_S = 1.0
_REPEAT_S = 0.3
_FROZEN_S = 90.0
"""No heart keeps one whole rate for this long, but a Wahoo TICKR is reported to go on sending one."""


@dataclass(frozen=True, slots=True)
class HeartRateMeasurement:
    beats_per_minute: int
    rr_ms: tuple[float, ...] = ()
    contact: bool | None = None
    energy_kj: int | None = None


def decode_heart_rate(packet: bytes) -> HeartRateMeasurement:
    flags = packet[0] if packet else 0
    rate_end = 3 if flags & _WIDE_RATE else 2
    rr_start = rate_end + (2 if flags & _ENERGY else 0)
    if len(packet) < rr_start or (len(packet) - rr_start) % 2:
        raise ShortPacketError("The heart rate ends within a field.")
    if flags & _RESERVED or (len(packet) > rr_start and not flags & _INTERVALS):
        raise PacketError("The heart rate's flags do not fit its fields.")
    return HeartRateMeasurement(
        int.from_bytes(packet[1:rate_end], "little"),
        tuple(ticks * 1000 / _RR_PER_S for (ticks,) in struct.iter_unpack("<H", packet[rr_start:])),
        bool(flags & _CONTACT) if flags & _CONTACT_KNOWN else None,
        int.from_bytes(packet[rate_end:rr_start], "little") if flags & _ENERGY else None,
    )


def encode_heart_rate(reading: HeartRateMeasurement) -> bytes:
    is_wide = reading.beats_per_minute > 255
    flags = {None: 0, False: _CONTACT_KNOWN, True: _CONTACT_KNOWN | _CONTACT}[reading.contact]
    flags |= (_WIDE_RATE if is_wide else 0) | (_INTERVALS if reading.rr_ms else 0)
    words = [round(rr_ms * _RR_PER_S / 1000) for rr_ms in reading.rr_ms]
    if reading.energy_kj is not None:
        flags, words = flags | _ENERGY, [reading.energy_kj, *words]
    return struct.pack(f"<B{'H' if is_wide else 'B'}{len(words)}H", flags, reading.beats_per_minute, *words)


class RepeatedPackets:
    """Finds repeated packets, which have no counter. Equal packets a second apart are normal."""

    def __init__(self, counts: Counter[str]) -> None:
        self._counts = counts
        self._last = Packet(-math.inf, "", b"")
        self._overdue = 0

    def holds(self, packet: Packet) -> bool:
        waited_s = packet.arrival_s - self._last.arrival_s
        if waited_s > _REPEAT_S:
            self._overdue = round(waited_s / _PERIOD_S) - 1 if math.isfinite(waited_s) else 0
        elif self._overdue > 0:  # The packets that a stall held back come together, and may well be equal.
            self._overdue -= 1
        elif packet.payload == self._last.payload:
            self._counts["duplicated"] += 1
            return True
        self._last = packet
        return False


class HeartRateDecoder(BaseDecoder):
    """Gives each rate and interval its packet's arrival. The beats' own times are worked out on reading."""

    prefix = "heart"
    """How the names of its streams begin."""

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._repeats = RepeatedPackets(self.counts)
        self._rate, self._rate_since_s = 0, 0.0

    def restart(self) -> list[Block] | None:
        self._rate = 0
        return None

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == BATTERY:
            require_length(packet.payload, 1)
            return [self.battery(f"{self.prefix}_battery", packet.payload[0])]
        if packet.channel != HEART_RATE:
            return []
        reading = decode_heart_rate(packet.payload)
        if self._repeats.holds(packet):
            return []
        if self.is_optical():
            reading = HeartRateMeasurement(reading.beats_per_minute)
        if self._is_frozen(reading.beats_per_minute, packet.arrival_s):
            self.warn(
                "The heart rate has stood at one value for 90 s. Refit the strap, or change its battery."
            )
            reading = replace(reading, contact=False)
        # A strap that finds no beat reports 0.
        row = [reading.beats_per_minute or math.nan, math.nan if reading.contact is None else reading.contact]
        info = self.stream(f"{self.prefix}_hr", "HeartRate", catalog.HEART_RATE)
        blocks = [Block(info, np.array([row], np.float32))]
        if reading.rr_ms:
            info = self.stream(f"{self.prefix}_rr", "RR", (RR,))
            blocks.append(Block(info, np.array(reading.rr_ms, np.float32)[:, None]))
        return blocks

    def is_optical(self) -> bool:
        return self._facts.get("model") in OPTICAL_MODELS.values()

    def _is_frozen(self, rate: int, arrival_s: float) -> bool:
        if rate != self._rate:
            self._rate, self._rate_since_s = rate, arrival_s
        return rate > 0 and arrival_s - self._rate_since_s > _FROZEN_S
