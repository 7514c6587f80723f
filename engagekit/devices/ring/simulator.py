"""A simulated ring. Its rate is that of one real file; its drift, delays and scales are assumptions."""

import math
from typing import ClassVar

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.ble.peripheral import Peripheral
from engagekit.devices.ring import protocol
from engagekit.devices.ring.protocol import NOTIFY, WRITE, Command
from engagekit.devices.simulation import SampleClock, Sent, in_packets, quantise

_TRUE_HZ = 25.058
_CLOCK_RATE = 1 + 30e-6
_PACKET_SAMPLES = 5
_LIGHT = np.array([2.4e6, 7.1e6, 9.15e6])
_PULSING = np.array([0.02, 0.004, 0.008])
_MOTION_COUNTS = np.array([500.0] * 3 + [16.4] * 3)
_BATTERY_PERCENT = 85
_DATA_LENGTHS = {Command.START_A: 7, Command.START_B: 4}


class SimulatedRing(Peripheral):
    feels_removal = True
    name = "BCL603"
    characteristics: ClassVar = {WRITE: "write-without-response", NOTIFY: "notify"}
    starts: tuple[Command, ...] = (Command.START_A, Command.START_B)
    """The modes that this firmware knows."""
    continuous = True
    """Whether mode A takes a duration of 0."""
    _waveform = protocol.WAVEFORMS[1]
    _duration_s = math.inf
    _clock_zero_s = 1.767e9

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        if data[0] or data[2:4] not in {command.value for command in Command}:
            return
        command, arguments, reply = Command(data[2:4]), data[4:], b""
        if command is Command.BATTERY:
            reply = bytes([_BATTERY_PERCENT])
        elif command is Command.SET_CLOCK:
            self._clock_zero_s = int.from_bytes(arguments[:8], "little") / 1000 - self._elapsed_s(now_s)
        elif command in (Command.STOP_A, Command.STOP_B):
            self.stop(now_s)
        elif command not in self.starts or len(arguments) != _DATA_LENGTHS[command]:
            return
        elif not self.person.worn(self.settings.device, np.array([now_s]))[0]:
            reply = b"\0"
        elif arguments[0] or self.continuous or command is Command.START_B:
            self._waveform = protocol.WAVEFORMS[1 if command is Command.START_A else 2]
            self._duration_s = arguments[0] or math.inf
            self.start(now_s)
            reply = b"\1"
        self.notify(NOTIFY, data[:4] + reply)

    def _elapsed_s(self, at_s: float) -> float:
        return (at_s - self.start_s) * _CLOCK_RATE

    def begin(self, at_s: float) -> None:
        self._clock = SampleClock(_TRUE_HZ, at_s)

    def _samples(self, times_s: Floats) -> Array:
        person, samples = self.person, np.empty(len(times_s), protocol.SAMPLE)
        worn = person.worn(self.settings.device, times_s)[:, None]
        light = np.where(worn, _LIGHT * (1 - _PULSING * person.pulse(times_s)[:, None]), _LIGHT / 100)
        samples["ppg"] = light + 400 * person.noise(times_s, 25, 3, 50)
        samples["imu"] = quantise(person.motion(times_s) * _MOTION_COUNTS, -32768, 32767)
        samples["temperature"] = 1000 * np.where(
            worn, person.temperature(times_s)[:, None] - [0, 0.2, 0.5], 23
        )
        return samples

    def produce(self, until_s: float) -> list[Sent]:
        times_s = self._clock.take(min(until_s, self._clock.start_s + self._duration_s), _PACKET_SAMPLES)
        samples = self._samples(times_s)
        ends_s = times_s[_PACKET_SAMPLES - 1 :: _PACKET_SAMPLES].tolist()
        payloads = [
            protocol.encode_waveform(
                self._waveform, round((self._clock_zero_s + self._elapsed_s(at_s)) * 1000), part
            )
            for at_s, part in zip(ends_s, samples.reshape(-1, _PACKET_SAMPLES), strict=True)
        ]
        return in_packets(NOTIFY, payloads, times_s, _PACKET_SAMPLES, **protocol.split_samples(samples))
