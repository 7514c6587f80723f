"""Turns the bridge's text into streams. A read may hold several lines, or part of one."""

import math

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Block
from engagekit.devices.band import protocol
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder

_LONGEST_LINE = 200


class BandDecoder(BaseDecoder):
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
        if packet.channel == protocol.OPENED:
            self.restart()
        if packet.channel != protocol.TEXT:
            return []
        *lines, rest = (self._unfinished + packet.payload).split(b"\n")
        self._unfinished = rest[:_LONGEST_LINE]
        blocks = []
        for line in lines:
            try:
                reading = protocol.decode_line(line)
            except PacketError as error:
                self.count(error)
                self._index += line.startswith(b"G") and b"GSR,".startswith(line[:4])
                continue
            if isinstance(reading, protocol.Resistance):
                info = self.stream("band_eda", "EDA", catalog.EDA, protocol.EDA_HZ)
                blocks.append(
                    Block(info, np.array([[reading.microsiemens]], np.float32), self._index, run=self._run)
                )
                self._index += 1
            elif reading is not None:
                row = [reading.beats_per_minute or math.nan, reading.locked]
                info = self.stream("band_hr", "HeartRate", catalog.HEART_RATE)
                blocks.append(Block(info, np.array([row], np.float32)))
        return blocks
