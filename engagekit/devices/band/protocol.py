"""The text that the Microsoft Band 2's bridge app sends over TCP, and the two words it obeys.

The present app ends each reading with a newline, and stamps it in Unix milliseconds. The older one puts a
4-byte length before each, stamps it with a UTC date and time, and obeys nothing.
"""

import math
import re
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Block
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder
from engagekit.devices.listening import LOOPBACK

OPTIONS: dict[str, Any] = {"listen": LOOPBACK, "port": 9898, "vibrate": False}
TEXT, OPENED = "text", "opened"
"""The channels of what one read returned, and of the empty packet that marks a new TCP connection."""
OLDER_PORT = 5000
"""Where the older app connects, on its own computer. It cannot be changed."""
EDA_HZ = 5.0
VIBRATE, REST = b"START", b"STOP"
READING = re.compile(rb"(GSR|HR),[0-9]")
"""How a line that we know begins."""

# The separator in a time follows the language of Windows.
_STAMP = rb"([0-9]{1,19}|[0-9]{4}-[0-9]{2}-[0-9]{2} (?:[0-9]{2}[:.]){3}[0-9]{1,6})"
_RESISTANCE = re.compile(rb"GSR,%s,([0-9]{1,10})" % _STAMP)
_HEART_RATE = re.compile(rb"HR,%s,([0-9]{1,3}),(Locked|Acquiring)" % _STAMP)
# A length is searched for, not counted to, because a capture can begin anywhere. The app leaves the byte
# order to Windows, so either is read.
_BOUNDARY = re.compile(rb"\n|(?:\0{3}([\x10-\x7f])|([\x10-\x7f])\0{3})(?=GSR,|HR,)")
_OTHER = re.compile(rb"(?!GSR,|HR,)[A-Za-z]\w*,[ -~]*|")


class Resistance(NamedTuple):
    bridge_ms: int
    """The bridge computer's wall clock. It is no sample time: readings that come together share it."""
    kilo_ohms: int

    @property
    def microsiemens(self) -> float:
        return 1000 / self.kilo_ohms if self.kilo_ohms else math.nan


class BandHeartRate(NamedTuple):
    bridge_ms: int
    beats_per_minute: int
    locked: bool


def _milliseconds(stamp: bytes) -> int:
    if stamp.isdigit():
        return int(stamp)
    try:
        time = datetime.strptime(stamp.decode().replace(":", "."), "%Y-%m-%d %H.%M.%S.%f").replace(tzinfo=UTC)
    except ValueError:
        raise PacketError(f"{stamp!r} is not a time.") from None
    return round(time.timestamp() * 1000)


def split_readings(text: bytes) -> tuple[list[bytes], bytes, bool]:
    """The whole readings in ``text``, the unfinished rest, and whether any was in the older framing."""
    lines, start, is_older = [], 0, False
    while boundary := _BOUNDARY.search(text, start):
        lines.append(text[start : boundary.start()])
        start = boundary.end()
        if length := boundary[1] or boundary[2]:
            is_older, end = True, start + length[0]
            if end > len(text):
                return lines, text[boundary.start() :], is_older
            lines.append(text[start:end])
            start = end
    return lines, text[start:], is_older


def decode_line(line: bytes) -> Resistance | BandHeartRate | None:
    """None for an empty line, or a kind of reading that we do not know."""
    line = line.strip().removeprefix(b"\xef\xbb\xbf")
    if match := _RESISTANCE.fullmatch(line):
        return Resistance(_milliseconds(match[1]), int(match[2]))
    if match := _HEART_RATE.fullmatch(line):
        return BandHeartRate(_milliseconds(match[1]), int(match[2]), match[3] == b"Locked")
    if _OTHER.fullmatch(line):
        return None
    raise PacketError(f"{line[:40]!r} is not a reading.")


def encode_line(reading: Resistance | BandHeartRate) -> bytes:
    if isinstance(reading, Resistance):
        return b"GSR,%d,%d\n" % reading
    return b"HR,%d,%d,%s\n" % (*reading[:2], b"Locked" if reading.locked else b"Acquiring")


_LONGEST_LINE = 200
_UNREAD_BYTES = 400
"""About three seconds of readings."""
UNKNOWN_BRIDGE = (
    "An app is connected, but engagekit cannot read what it sends. Use EduGage's MSBandStreamer, as the "
    "manual's page on the Band describes."
)


class BandDecoder(BaseDecoder):
    """A read may hold several lines, or part of one."""

    manufacturer = "Microsoft"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._unfinished = b""
        self._index = self._run = self._unread = 0
        self._vibrates = settings.over(OPTIONS)["vibrate"]

    def restart(self) -> None:
        if self._unfinished:
            self.counts["short"] += 1
        self._unfinished, self._index, self._run = b"", 0, self._run + 1

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == OPENED:
            self.restart()
        if packet.channel != TEXT:
            return []
        lines, rest, is_older = split_readings(self._unfinished + packet.payload)
        if is_older and self._vibrates:
            self.warn("This is the older bridge app, which cannot vibrate the Band. Readings are recorded.")
        self._unfinished = rest[:_LONGEST_LINE]
        blocks = []
        for line in lines:
            try:
                reading = decode_line(line)
            except PacketError as error:
                self.count(error)
                if line and b"GSR,".startswith(line[:4]):  # a damaged reading still took its turn
                    self._index += 1
                continue
            if isinstance(reading, Resistance):
                info = self.stream("band_eda", "EDA", catalog.EDA, EDA_HZ)
                values = np.array([[reading.microsiemens]], np.float32)
                blocks.append(Block(info, values, self._index, run=self._run))
                self._index += 1
            elif reading is not None:
                row = [reading.beats_per_minute or math.nan, reading.locked]
                info = self.stream("band_hr", "HeartRate", catalog.HEART_RATE)
                blocks.append(Block(info, np.array([row], np.float32)))
        self._unread += len(packet.payload)
        if not self.streams and self._unread > _UNREAD_BYTES:
            self.warn(UNKNOWN_BRIDGE)
        return blocks
