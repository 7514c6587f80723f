"""A simulated eSense. Its drift and delays are assumptions: none has been measured."""

from typing import ClassVar

import numpy as np

from engagekit.core.errors import PacketError
from engagekit.devices.base import DeviceSettings
from engagekit.devices.ble.peripheral import Peripheral
from engagekit.devices.esense import protocol
from engagekit.devices.esense.protocol import BATTERY, COMMAND, CONFIGURATION, SAMPLES
from engagekit.devices.person import Person
from engagekit.devices.simulation import SampleClock, Sent, in_packets, quantise, rows

_RATE_ERROR = 0.999
_MILLIVOLTS = 4020


class SimulatedEsense(Peripheral):
    name = "eSense-5151"
    characteristics: ClassVar = {
        COMMAND: "read write",
        SAMPLES: "notify",
        BATTERY: "read",
        CONFIGURATION: "read write",
    }
    configuration = protocol.encode_message(protocol.SENSORS, bytes([0x06, 0x10, 0x08, 0x06]))
    """It wakes at 1000 degrees a second and 4 g."""

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        super().__init__(settings, person, start_s, seed)
        self._options = settings.over(protocol.OPTIONS)
        self.rate_hz: int = self._options["rate_hz"]

    def greeting(self) -> list[tuple[str, bytes]]:
        ranges = protocol.Ranges(self._options["acc_range_g"], self._options["gyro_range"])
        self.configuration = protocol.configure(self.configuration, ranges, self._options["low_pass_hz"])
        return [(CONFIGURATION, self.configuration), (COMMAND, protocol.encode_start(self.rate_hz))]

    def on_read(self, uuid: str) -> bytes:
        battery = protocol.encode_message(0x56, _MILLIVOLTS.to_bytes(2) + b"\0")
        sampling = protocol.encode_start(self.rate_hz) if self.streaming else protocol.STOP
        return {COMMAND: sampling, BATTERY: battery, CONFIGURATION: self.configuration}[uuid]

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        try:
            if uuid == CONFIGURATION and data[0] == protocol.SENSORS:
                protocol.decode_ranges(data)
                self.configuration = data
            elif uuid == COMMAND and data[0] == protocol.SAMPLING:
                on, rate_hz = protocol.decode_message(data, 2)
                self.stop(now_s)
                if on and 1 <= rate_hz <= 100:
                    self.rate_hz = rate_hz
                    self.start(now_s)
        except PacketError:
            return  # The bud has no way to complain.

    def begin(self, at_s: float) -> None:
        self._clock = SampleClock(self.rate_hz * _RATE_ERROR, at_s)

    def produce(self, until_s: float) -> list[Sent]:
        first, times_s = self._clock.taken, self._clock.take(until_s)
        scale = protocol.decode_ranges(self.configuration).scale()
        counts = quantise(self.person.motion(times_s) / scale, -32768, 32767)
        payloads = rows(protocol.encode_samples(first, counts))
        return in_packets(SAMPLES, payloads, times_s, 1, esense_imu=counts.astype(np.float32) * scale)
