"""Sends each Muse packet to the decoder of its generation, which its characteristic reveals."""

from engagekit.core.streams import Block
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder
from engagekit.devices.muse.athena import DATA, AthenaDecoder
from engagekit.devices.muse.classic import ClassicDecoder
from engagekit.devices.muse.protocol import MANUFACTURER


class MuseDecoder(BaseDecoder):
    manufacturer = MANUFACTURER

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._athena, self._classic = AthenaDecoder(self), ClassicDecoder(self)

    def decode(self, packet: Packet) -> list[Block]:
        return (self._athena if packet.channel in DATA else self._classic).decode(packet)

    def restart(self) -> list[Block]:
        self._athena.restart()
        return self._classic.restart()
