"""The OSC messages that a phone app such as Mind Monitor relays from a Muse. They hold no counter or time."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from pythonosc.osc_message import OscMessage, ParseError
from pythonosc.osc_message_builder import build_msg

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder, ShortPacketError
from engagekit.devices.listening import LOOPBACK
from engagekit.devices.muse.protocol import EEG_HZ, IMU_HZ, MANUFACTURER, OPTICS_HZ

OPTIONS: dict[str, Any] = {"listen": LOOPBACK, "port": 5000}
DATAGRAM = "osc"
EEG, OPTICS, PPG, ACC, GYRO, BATTERY = (
    f"/muse/{name}" for name in ("eeg", "optics", "ppg", "acc", "gyro", "batt")
)
FIT, BLINK, CLENCH = (f"/muse/elements/{name}" for name in ("horseshoe", "blink", "jaw_clench"))
FEWEST_VALUES = {EEG: 4, OPTICS: 1, PPG: 1, ACC: 3, GYRO: 3, BATTERY: 1, FIT: 4, BLINK: 1, CLENCH: 1}
MOST_VALUES = 16
LIGHT_HZ = {OPTICS: 62.5, PPG: OPTICS_HZ}
"""An Athena's optics, at the rate that a real Mind Monitor recording shows, and an older Muse's pulse."""
MOTION_GROUP = 3
"""The phone sends this many accelerations, and then their rotations."""

_BUNDLE, _BUNDLE_HEADER = b"#bundle\0", 16
_VALUE_BYTES = {ord("f"): 4, ord("i"): 4, ord("d"): 8, ord("h"): 8}


def split_datagram(datagram: bytes) -> list[bytes]:
    """The messages in order. python-osc would sort those of a bundle, and trusts the sizes that it states."""
    messages, start = [], _BUNDLE_HEADER
    if not datagram.startswith(_BUNDLE):
        return [datagram]
    if len(datagram) <= start:
        raise ShortPacketError("The bundle holds no message.")
    while start < len(datagram):
        size, start = int.from_bytes(datagram[start : start + 4]), start + 4
        if start + size > len(datagram):
            raise ShortPacketError("The bundle ends within a message.")
        if datagram.startswith(_BUNDLE, start):  # An inner bundle's messages follow its header.
            size = _BUNDLE_HEADER
        else:
            messages.append(datagram[start : start + size])
        start += size
    return messages


def decode_message(message: bytes) -> tuple[str, list[float]]:
    """The address and values. An address that we do not record has none."""
    path, comma, rest = message.partition(b",")
    if not message.startswith(b"/") or not comma or len(message) % 4:
        raise PacketError("This is not an OSC message.")
    if (address := path.rstrip(b"\0").decode("latin-1")) not in FEWEST_VALUES:
        return address, []
    tags = rest.partition(b"\0")[0]
    if not FEWEST_VALUES[address] <= len(tags) <= MOST_VALUES or not set(tags) <= _VALUE_BYTES.keys():
        raise PacketError(f"{address} has the wrong kind or number of values.")
    # python-osc pads a message that is cut short with zeros, which would pass for a reading.
    if len(message) < len(path) + (len(tags) + 5) // 4 * 4 + sum(_VALUE_BYTES[tag] for tag in tags):
        raise ShortPacketError(f"{address} ends before its last value.")
    try:
        values = OscMessage(message).params
    except (ParseError, ValueError) as error:
        raise PacketError(f"{address} cannot be parsed.") from error
    if len(values) != len(tags) or any(abs(value) > 1e30 for value in values):
        raise PacketError(f"{address} holds impossible values.")
    return address, values


def encode_message(address: str, values: Iterable[float]) -> bytes:
    return build_msg(address, list(values)).dgram


def encode_bundle(messages: Iterable[bytes]) -> bytes:
    immediately = (1).to_bytes(8)
    return _BUNDLE + immediately + b"".join(len(message).to_bytes(4) + message for message in messages)


_FIT = tuple(Channel(channel.label, "grade", "Quality") for channel in catalog.EEG)
_GESTURES = (Channel("blink", "boolean", "Marker"), Channel("jaw_clench", "boolean", "Marker"))
_MISSING = [math.nan] * 3
_BAND_POWER = re.compile(r"/muse/elements/(delta|theta|alpha|beta|gamma)_\w+")
_MOST_UNKNOWN = 20


class _MotionPairs:
    """Pairs accelerations with the rotations that follow them, in order.

    A half that was lost is NaN, and never shifts the pairs of a later group.
    """

    _MOST_WITHOUT_ROTATION = IMU_HZ  # after a second of that, the app is taken to send none

    def __init__(self) -> None:
        self._waiting: deque[list[float]] = deque()
        self._accelerations = self._rotations = 0
        """How many came in the latest unbroken run of each."""
        self._rotating = False

    def add_acceleration(self, values: list[float]) -> list[list[float]]:
        rows = []
        if self._rotating:  # a new group begins, so the rotations still awaited were lost
            rows, self._rotating, self._accelerations = self.release(), False, 0
        self._accelerations += 1
        self._waiting.append(values)
        if self._accelerations > self._MOST_WITHOUT_ROTATION:
            return self.release()
        if len(self._waiting) > max(MOTION_GROUP, self._rotations):
            rows.append(self._waiting.popleft() + _MISSING)
        return rows

    def add_rotation(self, values: list[float]) -> list[list[float]]:
        self._rotations = self._rotations + 1 if self._rotating else 1
        self._rotating = True
        return [(self._waiting.popleft() if self._waiting else _MISSING) + values]

    def release(self) -> list[list[float]]:
        rows = [values + _MISSING for values in self._waiting]
        self._waiting.clear()
        return rows


class OscDecoder(BaseDecoder):
    """Gives the same streams as the Bluetooth route. Samples are numbered as they come."""

    manufacturer = MANUFACTURER

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._received: Counter[str] = Counter()
        self._run = 0
        self._motion = _MotionPairs()
        self._unknown: set[str] = set()

    def restart(self) -> list[Block]:
        unpaired = self._motion_blocks(self._motion.release())
        self._motion = _MotionPairs()
        self._received.clear()
        self._run += 1
        return unpaired

    def decode(self, packet: Packet) -> list[Block]:
        blocks: list[Block] = []
        if packet.channel != DATAGRAM:
            return blocks
        for message in split_datagram(packet.payload):
            try:
                address, values = decode_message(message)
                if values:
                    blocks += self._blocks(address, values)
                else:
                    self._report_unknown(address)
            except PacketError as error:
                self.count(error)
        return blocks

    def _report_unknown(self, address: str) -> None:
        """Once for each. The app's many band powers count as one, and garbled addresses as none."""
        group = _BAND_POWER.sub("band powers", address)
        if (
            group in self._unknown
            or len(self._unknown) >= _MOST_UNKNOWN
            or not re.fullmatch("[!-~]+", address)
        ):
            return
        self._unknown.add(group)
        what = address[:80] if group == address else f"{address[:80]} and its other band powers"
        self.warn(f"The app sends {what}, which engagekit keeps only in the raw packets.")

    def _blocks(self, address: str, values: list[float]) -> list[Block]:
        if address == EEG:
            return [self._next(self.stream("muse_eeg", "EEG", catalog.EEG, EEG_HZ, route="osc"), values[:4])]
        if address in LIGHT_HZ:  # The app scales them, and does not say to what.
            channels = tuple(replace(channel, unit="a.u.") for channel in catalog.optics(len(values)))
            return [
                self._next(self.stream("muse_ppg", "PPG", channels, LIGHT_HZ[address], route="osc"), values)
            ]
        if address == ACC:
            return self._motion_blocks(self._motion.add_acceleration(values[:3]))
        if address == GYRO:
            return self._motion_blocks(self._motion.add_rotation(values[:3]))
        if address == BATTERY:  # In hundredths of a percent.
            return [self.battery("muse_battery", values[0] / 100)]
        if address == FIT:
            return [Block(self.stream("muse_fit", "Quality", _FIT), np.array([values[:4]], np.float32))]
        row = np.array([[address == BLINK, address == CLENCH]], np.float32)
        return [Block(self.stream("muse_gestures", "Gestures", _GESTURES), row)] if values[0] else []

    def _motion_blocks(self, rows: list[list[float]]) -> list[Block]:
        return [
            self._next(self.stream("muse_imu", "IMU", catalog.IMU, IMU_HZ, route="osc"), row) for row in rows
        ]

    def _next(self, info: StreamInfo, values: list[float]) -> Block:
        self._received[info.name] += 1
        return Block(info, np.array([values], np.float32), self._received[info.name] - 1, run=self._run)
