"""Turns relayed messages into the same streams as the Bluetooth route. Samples are numbered as they come."""

import math
from collections import Counter

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Block, Channel, StreamInfo
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder
from engagekit.devices.muse.protocol import EEG_HZ, IMU_HZ, MANUFACTURER, OPTICS_HZ
from engagekit.devices.muse_osc import protocol

_FIT = tuple(Channel(channel.label, "grade", "Quality") for channel in catalog.EEG)
_GESTURES = (Channel("blink", "boolean", "Marker"), Channel("jaw_clench", "boolean", "Marker"))
_MISSING = [math.nan] * 3


class OscDecoder(BaseDecoder):
    manufacturer = MANUFACTURER

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._received: Counter[str] = Counter()
        self._run = 0
        self._motion: dict[str, list[float]] = {}

    def restart(self) -> list[Block]:
        held = self._release_motion()
        self._received.clear()
        self._run += 1
        return held

    def decode(self, packet: Packet) -> list[Block]:
        blocks: list[Block] = []
        for message in protocol.split_datagram(packet.payload) if packet.channel == protocol.DATAGRAM else ():
            try:
                if decoded := protocol.decode_message(message):
                    blocks += self._blocks(*decoded)
            except PacketError as error:
                self.count(error)
        return blocks

    def _blocks(self, address: str, values: list[float]) -> list[Block]:
        if address == protocol.EEG:
            return [self._next(self.stream("muse_eeg", "EEG", catalog.EEG, EEG_HZ, route="osc"), values[:4])]
        if address == protocol.OPTICS:
            info = self.stream("muse_ppg", "PPG", catalog.optics(len(values)), OPTICS_HZ, route="osc")
            return [self._next(info, values)]
        if address in (protocol.ACC, protocol.GYRO):
            unpaired = self._release_motion() if address in self._motion else []
            self._motion[address] = values[:3]
            return self._release_motion() if len(self._motion) == 2 else unpaired
        if address == protocol.BATTERY:  # In hundredths of a percent.
            return [self.battery("muse_battery", values[0] / 100)]
        if address == protocol.FIT:
            return [Block(self.stream("muse_fit", "Quality", _FIT), np.array([values[:4]], np.float32))]
        row = np.array([[address == protocol.BLINK, address == protocol.CLENCH]], np.float32)
        return [Block(self.stream("muse_gestures", "Gestures", _GESTURES), row)] if values[0] else []

    def _release_motion(self) -> list[Block]:
        if not self._motion:
            return []
        values = self._motion.pop(protocol.ACC, _MISSING) + self._motion.pop(protocol.GYRO, _MISSING)
        return [self._next(self.stream("muse_imu", "IMU", catalog.IMU, IMU_HZ, route="osc"), values)]

    def _next(self, info: StreamInfo, values: list[float]) -> Block:
        self._received[info.name] += 1
        return Block(info, np.array([values], np.float32), self._received[info.name] - 1, run=self._run)
