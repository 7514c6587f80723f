"""The lines of text that the Microsoft Band 2's bridge app sends over TCP, and the two words it obeys."""

import math
import re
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
EDA_HZ = 5.0
VIBRATE, REST = b"START", b"STOP"
READING = re.compile(rb"(GSR|HR),[0-9]")
"""How a line that we know begins."""

_RESISTANCE = re.compile(rb"GSR,([0-9]{1,19}),([0-9]{1,10})")
_HEART_RATE = re.compile(rb"HR,([0-9]{1,19}),([0-9]{1,3}),(Locked|Acquiring)")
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


def decode_line(line: bytes) -> Resistance | BandHeartRate | None:
    """None for an empty line, or a kind of reading that we do not know."""
    line = line.strip().removeprefix(b"\xef\xbb\xbf")
    if match := _RESISTANCE.fullmatch(line):
        return Resistance(int(match[1]), int(match[2]))
    if match := _HEART_RATE.fullmatch(line):
        return BandHeartRate(int(match[1]), int(match[2]), match[3] == b"Locked")
    if _OTHER.fullmatch(line):
        return None
    raise PacketError(f"{line[:40]!r} is not a reading.")


def encode_line(reading: Resistance | BandHeartRate) -> bytes:
    if isinstance(reading, Resistance):
        return b"GSR,%d,%d\n" % reading
    return b"HR,%d,%d,%s\n" % (*reading[:2], b"Locked" if reading.locked else b"Acquiring")


_LONGEST_LINE = 200


class BandDecoder(BaseDecoder):
    """A read may hold several lines, or part of one."""

    manufacturer = "Microsoft"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._unfinished = b""
        self._index = self._run = 0

    def restart(self) -> None:
        if self._unfinished:
            self.counts["short"] += 1
        self._unfinished, self._index, self._run = b"", 0, self._run + 1

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == OPENED:
            self.restart()
        if packet.channel != TEXT:
            return []
        *lines, rest = (self._unfinished + packet.payload).split(b"\n")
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
        return blocks
