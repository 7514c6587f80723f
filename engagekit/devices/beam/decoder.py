"""Turns Beam's frames into an irregular stream, timed by the tracker's own clock."""

import math

from engagekit.core.streams import Block
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.beam import protocol
from engagekit.devices.decoding import BaseDecoder

_SLIP_S = 2.0


class BeamDecoder(BaseDecoder):
    manufacturer = "Eyeware"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._screen = {key: str(value) for key, value in settings.over(protocol.OPTIONS).items()}
        self._last_s, self._last_lag_s, self._run = math.inf, math.inf, -1

    def restart(self) -> None:
        self._last_s = math.inf

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel != protocol.FRAME:
            return []
        tracker_s, values = protocol.decode_frame(packet.payload)
        if tracker_s < 0 or self.is_repeat(packet.payload):
            return []
        # The clock can begin again whenever tracking is restarted in the Beam application.
        lag_s = packet.arrival_s - tracker_s
        if tracker_s <= self._last_s or (
            tracker_s - self._last_s > 0.5 and abs(lag_s - self._last_lag_s) > _SLIP_S
        ):
            self._run += 1
        self._last_s, self._last_lag_s = tracker_s, lag_s
        info = self.stream("beam_gaze", "Gaze", protocol.CHANNELS, 0.0, "float32", **self._screen)
        values = values.copy() if protocol.is_tracked(values) else protocol.blank_lost(values)
        return [Block(info, values, device_s=tracker_s, run=self._run)]
