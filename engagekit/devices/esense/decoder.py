"""Turns an eSense's notifications into a stream, scaled by the ranges that the bud itself reports."""

import math
import statistics

from engagekit.core import catalog
from engagekit.core.streams import Block
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder
from engagekit.devices.esense import protocol

_GRAVITY_SAMPLES = 150
_RATE_CHECK_S = 30.0


class EsenseDecoder(BaseDecoder):
    manufacturer = "Nokia Bell Labs"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        options = settings.over(protocol.OPTIONS)
        self._rate_hz: int = options["rate_hz"]
        self._scale = protocol.Ranges(options["acc_range_g"], options["gyro_range"]).scale()
        self._ranges_reported = False
        self._magnitudes_g: list[float] = []
        self._run = -1
        self._index = self._counter = 0
        self._first_s = self._last_s = -math.inf
        self._best_hz, self._rate_checked = 0.0, False
        self._running = False

    def restart(self) -> None:
        self._running = False

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == protocol.SAMPLES:
            return self._sample(packet)
        if packet.channel == protocol.BATTERY:
            return [self.battery("esense_battery", protocol.decode_battery_percent(packet.payload))]
        if packet.channel == protocol.CONFIGURATION:
            self._scale, self._ranges_reported = protocol.decode_ranges(packet.payload).scale(), True
            self._magnitudes_g.clear()
        elif packet.channel == protocol.COMMAND:
            self._rate_hz = protocol.decode_message(packet.payload, 2)[1] or self._rate_hz
        return []

    def _sample(self, packet: Packet) -> list[Block]:
        counter, counts = protocol.decode_sample(packet.payload)
        if self.is_repeat(packet.payload):
            return []
        self._advance(counter, packet.arrival_s)
        values = counts * self._scale
        if len(self._magnitudes_g) < _GRAVITY_SAMPLES:
            self._check_gravity(math.hypot(*values[0, :3]))
        if not self._rate_checked:
            self._check_rate(packet.arrival_s - self._first_s)
        return [
            Block(
                self.stream("esense_imu", "IMU", catalog.IMU, self._rate_hz),
                values,
                self._index,
                run=self._run,
            )
        ]

    def _advance(self, counter: int, arrival_s: float) -> None:
        skipped = (counter - self._counter - 1) & 0xFF
        due = (arrival_s - self._last_s) * self._rate_hz
        if skipped == 0xFF and due < 128:  # The same index with other values is still another sample.
            skipped = 0
        if self._running and not (skipped and due > 128):
            self._index += skipped + 1
        else:
            # The index may have wrapped, and the true rate is too uncertain to say how often.
            skipped = skipped + 256 * max(round((due - skipped) / 256), 0) if self._running else 0
            self._running, self._run, self._index, self._first_s = True, self._run + 1, 0, arrival_s
        if skipped:
            self.counts["lost"] += skipped
        self._counter, self._last_s = counter, arrival_s

    def _check_gravity(self, magnitude_g: float) -> None:
        self._magnitudes_g.append(magnitude_g)
        if not self._ranges_reported:
            self.warn("The eSense's ranges are not among its packets, so those of the settings are assumed.")
        if len(self._magnitudes_g) == _GRAVITY_SAMPLES:
            usual_g = statistics.median(self._magnitudes_g)
            if not 0.8 < usual_g < 1.2:
                self.warn(
                    f"The eSense reads {usual_g:.1f} g where gravity is 1 g, so its scale may be wrong. Keep "
                    "the raw packets: they can be decoded again."
                )

    def _check_rate(self, elapsed_s: float) -> None:
        if elapsed_s > _RATE_CHECK_S / 3:  # The best so far, since a stall makes the rate look low.
            self._best_hz = max(self._best_hz, self._index / elapsed_s)
        self._rate_checked = elapsed_s > _RATE_CHECK_S
        if self._rate_checked and self._best_hz < 0.9 * self._rate_hz:
            self.warn(
                f"The eSense sends {self._best_hz:.0f} samples a second, not {self._rate_hz}. Play no audio "
                "through it, and try its option fast_link."
            )
