"""The Muse S Athena's data packets.

A packet is a length byte, a 16-bit counter, a 48-bit clock and then blocks. A block is a tag, that tag's
8-bit counter, a signed 24-bit time offset and a payload whose size the tag fixes. All is little-endian.
The stamps tell when a block was queued, not when it was sampled, so samples are numbered by the counters
and the clock settles how often a counter wrapped during a loss. The refit uses the stamps too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Channel, StreamInfo
from engagekit.devices.base import Packet
from engagekit.devices.decoding import BaseDecoder, ShortPacketError
from engagekit.devices.muse.protocol import EEG_HZ, G_PER_COUNT, IMU_HZ, OPTICS_HZ, characteristic

DATA = (characteristic(0x13), characteristic(0x14))
PACKET_HEADER, BLOCK_HEADER, LONGEST_PACKET = 9, 5, 244
EEG_MIDPOINT, MICROVOLTS_PER_COUNT = 8192, 1450 / 16383
GYRO_PER_COUNT = -0.00875
"""Degrees a second, measured against gravity in real captures. Other programs use -0.0074768."""
IMU_SCALE = np.array([G_PER_COUNT] * 3 + [GYRO_PER_COUNT] * 3, np.float32)
MICROVOLTS = ((np.arange(1 << 14) - EEG_MIDPOINT) * MICROVOLTS_PER_COUNT).astype(np.float32)
"""By code."""


class BlockLayout(NamedTuple):
    stream: str
    samples: int
    channels: int
    bits: int
    rate_hz: float = 0.0


IMU, REFERENCE, OLD_BATTERY, NEW_BATTERY = 0x47, 0x53, 0x98, 0x88
LAYOUTS = {
    0x11: BlockLayout("muse_eeg", 4, 4, 14, EEG_HZ),
    0x12: BlockLayout("muse_eeg", 2, 8, 14, EEG_HZ),
    0x34: BlockLayout("muse_ppg", 3, 4, 20, OPTICS_HZ),
    0x35: BlockLayout("muse_ppg", 2, 8, 20, OPTICS_HZ),
    0x36: BlockLayout("muse_ppg", 1, 16, 20, OPTICS_HZ),
    IMU: BlockLayout("muse_imu", 3, 6, 16, IMU_HZ),
    REFERENCE: BlockLayout("", 6, 2, 16),
    OLD_BATTERY: BlockLayout("muse_battery", 1, 10, 16),
    NEW_BATTERY: BlockLayout("muse_battery", 1, 10, 16),
}
_SIZES = {tag: layout.samples * layout.channels * layout.bits // 8 for tag, layout in LAYOUTS.items()}

PRESETS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("p20", "p21", "p50", "p51", "p60", "p61"), (0x11,)),
    "p1034": (0x11, 0x35),
    "p1035": (0x11, 0x34),
    **dict.fromkeys(("p1041", "p1042"), (0x12, 0x36)),
    **dict.fromkeys(("p1043", "p1044"), (0x12, 0x35)),
    **dict.fromkeys(("p1045", "p1046", "p4129"), (0x12, 0x34)),
}
"""The EEG and optics tags of each preset. All also send motion and battery."""

PULSE_CHANNEL = {4: 2, 8: 4, 16: 12}
"""The index of the optical channel with the strongest pulse, by the number of channels."""
_OPTICS_NAMES = [
    f"{light} {ring} {side}"
    for light in ("red", "ambient", "730nm", "850nm")
    for ring in ("inner", "outer")
    for side in ("left", "right")
]
OPTICS_POSITIONS = {4: (8, 9, 12, 13), 8: tuple(range(8, 16)), 16: tuple(range(16))}
"""Which of the sixteen optical channels a preset probably sends.

The order is that of https://github.com/DominiqueMakowski/OpenMuse/issues/24
"""
_AUXILIARY = tuple(Channel(f"AUX{number}", "microvolts", "Misc") for number in range(1, 5))

_NEW_FIRMWARE_BELOW = 10**11
"""The old firmware's clock counts milliseconds, and the new one's far longer ticks."""
_NEW_TICK_NS = 1 << 28
_MOST_PACKETS_PER_S = 50
_STAMP_SCATTER_S = 0.4
"""How far a packet's stamp can lie from the samples in it."""
_RATE_ERROR = 0.005

_RawBlock: TypeAlias = tuple[int, int, int, bytes]
"""Where a block starts in its packet, and its tag, counter and payload."""


def device_time_s(packet: bytes, start: int = PACKET_HEADER) -> float:
    """The stamp of the block at ``start``, on a clock that reads like Unix time but is not."""
    coarse = int.from_bytes(packet[3:9], "little")
    offset = int.from_bytes(packet[start + 2 : start + BLOCK_HEADER], "little", signed=True)
    if coarse < _NEW_FIRMWARE_BELOW:
        return (coarse * _NEW_TICK_NS + offset * 100) / 1e9
    if start > PACKET_HEADER:  # Later blocks count from the first.
        return device_time_s(packet) + offset / 1e6
    return (coarse * 1000 + offset) / 1e6


def _packets_in(notification: bytes) -> Iterator[bytes]:
    """A notification holds one packet or more, each opening with its length."""
    rest = notification
    while True:
        if len(rest) < PACKET_HEADER + BLOCK_HEADER or rest[0] > len(rest):
            raise ShortPacketError("The packet is shorter than its length byte says.")
        yield rest[: rest[0]]
        if not (rest := rest[rest[0] :]):
            return


def split_blocks(packet: bytes) -> tuple[list[_RawBlock], bool]:
    """The blocks up to any unknown tag, and whether that is all."""
    blocks, start, length = [], PACKET_HEADER, len(packet)
    while start < length and (size := _SIZES.get(packet[start])):
        if (end := start + BLOCK_HEADER + size) > length:
            break
        blocks.append((start, packet[start], packet[start + 1], packet[end - size : end]))
        start = end
    return blocks, start == length


@cache
def _bit_positions(tag: int, size: int) -> tuple[Array, Array]:
    layout = LAYOUTS[tag]
    first_bits = np.arange(0, size * 8, layout.bits).reshape(-1, layout.channels)
    return first_bits // 8, (first_bits % 8).astype(np.uint32)


def unpack(tag: int, payloads: bytes) -> Array:
    """The codes, (samples, channels), in one or more payloads of a tag."""
    layout = LAYOUTS[tag]
    if layout.bits == 16:
        return np.frombuffer(payloads, "<i2" if tag == IMU else "<u2").reshape(-1, layout.channels)
    offsets, shifts = _bit_positions(tag, len(payloads))
    # Overlapping 32-bit words, one at every byte: each code lies wholly within the word at its first byte.
    words: Array = np.ndarray((len(payloads),), "<u4", payloads + b"\0\0\0", strides=(1,))
    codes: Array = (words[offsets] >> shifts) & ((1 << layout.bits) - 1)
    return codes


def pack(tag: int, codes: Array) -> Array:
    """The payloads, as (blocks, size) bytes, of (samples, channels) codes."""
    bits = np.unpackbits(codes.astype("<u4").reshape(-1, 1).view(np.uint8), axis=1, bitorder="little")
    return np.packbits(bits[:, : LAYOUTS[tag].bits], bitorder="little").reshape(-1, _SIZES[tag])


def scale(tag: int, codes: Array) -> Array:
    """Microvolts, g and degrees a second, or optical counts, as float32."""
    if tag == IMU:
        return codes.astype(np.float32) * IMU_SCALE
    return MICROVOLTS.take(codes) if LAYOUTS[tag].bits == 14 else codes.astype(np.float32)


def encode_packet(counter: int, blocks: Iterable[tuple[int, int, int, bytes]], new_firmware: bool) -> bytes:
    """A packet of blocks given as (tag, counter, stamp in microseconds, payload)."""
    parts: list[bytes] = []
    for tag, number, stamp_us, payload in blocks:
        if not parts:
            coarse = stamp_us * 1000 // _NEW_TICK_NS if new_firmware else stamp_us // 1000
            first_us = stamp_us
        if new_firmware:
            offset = (stamp_us * 1000 - coarse * _NEW_TICK_NS) // 100
        else:
            offset = stamp_us - first_us if parts else stamp_us % 1000
        parts += (tag | (number & 0xFF) << 8 | (offset & 0xFFFFFF) << 16).to_bytes(5, "little"), payload
    body = b"".join(parts)
    header = PACKET_HEADER + len(body) | (counter & 0xFFFF) << 8 | coarse << 24
    return header.to_bytes(PACKET_HEADER, "little") + body


_Stretch: TypeAlias = tuple[int, int, dict[int, bytes]]
"""A tag's consecutive blocks in a packet: the first one's number, the run, and the payloads by start."""


class _Seen(NamedTuple):
    """When a packet came, and how many breaks in the packet counter came before it."""

    device_s: float
    arrival_s: float
    breaks: int


@dataclass(slots=True)
class _Track:
    """One stream's place. ``number`` is the next block's, unwrapped, and None before a run begins."""

    info: StreamInfo
    seen: _Seen
    number: int | None = None
    first: int = 0
    run: int = -1
    doubted: bool = False
    """Whether its last block was left out for a counter that fitted nothing. A second begins a new run."""


class AthenaDecoder:
    """Keeps the place in each stream. Counts and stream descriptions are those of ``owner``."""

    def __init__(self, owner: BaseDecoder) -> None:
        self._owner = owner
        self._tracks: dict[int, _Track] = {}
        self._counter = self._breaks = 0
        self._first: _Seen | None = None
        self._last: _Seen | None = None

    def restart(self) -> None:
        self._first = self._last = None
        for track in self._tracks.values():
            track.number = None

    def decode(self, notification: Packet) -> list[Block]:
        decoded: list[Block] = []
        if self._owner.is_repeat(notification.payload):
            return decoded
        try:
            for packet in _packets_in(notification.payload):
                self._decode_packet(packet, notification.arrival_s, decoded)
        except PacketError as error:  # what came before the damage is kept
            self._owner.count(error)
        return decoded

    def _decode_packet(self, packet: bytes, arrival_s: float, decoded: list[Block]) -> None:
        blocks, whole = split_blocks(packet)
        counter = int.from_bytes(packet[1:3], "little")
        # Random bytes often begin with one known tag, so a damaged packet must also be the one expected.
        if not blocks or not (whole or (self._last and counter == (self._counter + 1) & 0xFFFF)):
            raise PacketError("The packet does not divide into known blocks.")
        seen = self._follow(counter, device_time_s(packet), arrival_s)
        for tag, stretches in self._number(blocks, seen, decoded).items():
            for number, run, payloads in stretches:
                values = scale(tag, unpack(tag, b"".join(payloads.values())))
                index, queued_s = number * LAYOUTS[tag].samples, device_time_s(packet, max(payloads))
                decoded.append(Block(self._tracks[tag].info, values, index, run=run, queued_s=queued_s))
        if not whole:
            self._breaks += 1
            raise PacketError("The packet holds an unknown block.")

    def _number(
        self, blocks: list[_RawBlock], seen: _Seen, decoded: list[Block]
    ) -> dict[int, list[_Stretch]]:
        """By tag, the blocks that follow each other. A battery needs no number, and joins ``decoded``."""
        stretches: dict[int, list[_Stretch]] = {}
        for start, tag, number, payload in blocks:
            if tag in (OLD_BATTERY, NEW_BATTERY):
                percent = int.from_bytes(payload[:2], "little") / 256
                decoded.append(self._owner.battery("muse_battery", percent))
                continue
            if tag == REFERENCE or (track := self._tracks.get(tag) or self._open(tag, seen)) is None:
                continue
            # Nothing can be missing if this tag's counter and the packets' both run on.
            runs_on = (
                track.number is not None
                and number == track.number & 0xFF
                and track.seen.breaks == seen.breaks
            )
            if not runs_on and not self._relocate(track, LAYOUTS[tag], number, seen):
                continue
            assert track.number is not None
            if not runs_on or tag not in stretches:
                stretches.setdefault(tag, []).append((track.number - track.first, track.run, {}))
            _, _, payloads = stretches[tag][-1]
            payloads[start] = payload
            track.number, track.seen, track.doubted = track.number + 1, seen, False
        return stretches

    def _follow(self, counter: int, device_s: float, arrival_s: float) -> _Seen:
        """Note a break in the packet counter. A step back that no wrap explains is a restart."""
        step = (counter - self._counter) & 0xFFFF
        if self._last and step != 1:
            self._breaks += 1
            elapsed_s = self._elapsed_s(self._last, _Seen(device_s, arrival_s, 0))
            if counter <= self._counter and not 0 < step <= (elapsed_s + 1) * _MOST_PACKETS_PER_S:
                self.restart()
        self._counter, self._last = counter, _Seen(device_s, arrival_s, self._breaks)
        self._first = self._first or self._last
        return self._last

    def _elapsed_s(self, earlier: _Seen, later: _Seen) -> float:
        """By the device's clock, unless it has not kept pace with ours: a later firmware may differ."""
        first = self._first or earlier
        ours_s, theirs_s = earlier.arrival_s - first.arrival_s, earlier.device_s - first.device_s
        if abs(theirs_s - ours_s) > 2 + 0.01 * ours_s:
            return later.arrival_s - earlier.arrival_s
        return later.device_s - earlier.device_s

    def _relocate(self, track: _Track, layout: BlockLayout, number: int, seen: _Seen) -> bool:
        """Find a block's place after a break. False if its counter is more likely to be damaged."""
        if track.number is not None:
            block_s, elapsed_s = layout.samples / layout.rate_hz, self._elapsed_s(track.seen, seen)
            # The counter gives the blocks that were skipped but for whole laps, and the clock gives the laps.
            expected, skipped = elapsed_s / block_s - 1, (number - track.number) & 0xFF
            skipped += 256 * round((expected - skipped) / 256)
            doubt = (_STAMP_SCATTER_S + _RATE_ERROR * abs(elapsed_s)) / block_s
            if skipped >= 0 and abs(skipped - expected) <= doubt < 128:
                self._owner.counts["lost"] += skipped * layout.samples
                track.number += skipped
                return True
            if track.seen.breaks == seen.breaks and not track.doubted:
                self._owner.counts["garbled"] += 1
                track.doubted = True
                return False
            if 0 < elapsed_s < 2 * (seen.arrival_s - track.seen.arrival_s):
                self._owner.counts["lost"] += max(round(expected), 0) * layout.samples
        track.number = track.first = number
        track.run += 1
        return True

    def _open(self, tag: int, seen: _Seen) -> _Track | None:
        name, _, count, bits, rate_hz = LAYOUTS[tag]
        if tag == IMU:
            kind, channels, meta = "IMU", catalog.IMU, {"gyro_scale": str(GYRO_PER_COUNT)}
        elif bits == 14:
            kind, channels = "EEG", (catalog.EEG + _AUXILIARY)[:count]
            meta = {"full_scale": f"{EEG_MIDPOINT * MICROVOLTS_PER_COUNT:.1f}"}
        else:
            kind, channels = "PPG", catalog.optics(count)
            meta = {
                "pulse_channel": channels[PULSE_CHANNEL[count]].label,
                "provisional_names": ", ".join(_OPTICS_NAMES[i] for i in OPTICS_POSITIONS[count]),
            }
        try:
            info = self._owner.stream(name, kind, channels, rate_hz, "float32", **meta)
        except PacketError as error:
            self._owner.count(error)
            return None
        track = self._tracks[tag] = _Track(info, seen)
        return track
