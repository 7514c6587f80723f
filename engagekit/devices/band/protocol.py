"""The lines of text that the Microsoft Band 2's bridge app sends over TCP, and the two words it obeys."""

import math
import re
from typing import Any, NamedTuple

from engagekit.core.errors import PacketError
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


class HeartRate(NamedTuple):
    bridge_ms: int
    beats_per_minute: int
    locked: bool


def decode_line(line: bytes) -> Resistance | HeartRate | None:
    """None for an empty line, or a kind of reading that we do not know."""
    line = line.strip().removeprefix(b"\xef\xbb\xbf")
    if match := _RESISTANCE.fullmatch(line):
        return Resistance(int(match[1]), int(match[2]))
    if match := _HEART_RATE.fullmatch(line):
        return HeartRate(int(match[1]), int(match[2]), match[3] == b"Locked")
    if _OTHER.fullmatch(line):
        return None
    raise PacketError(f"{line[:40]!r} is not a reading.")


def encode_line(reading: Resistance | HeartRate) -> bytes:
    if isinstance(reading, Resistance):
        return b"GSR,%d,%d\n" % reading
    return b"HR,%d,%d,%s\n" % (*reading[:2], b"Locked" if reading.locked else b"Acquiring")
