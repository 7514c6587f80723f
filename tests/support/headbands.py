"""Headbands that only the tests wear: one that plays real packets, and an earlier generation."""

from typing import ClassVar

import numpy as np

from engagekit.devices.base import DeviceSettings
from engagekit.devices.muse import athena, classic
from engagekit.devices.muse.protocol import CONTROL
from engagekit.devices.muse.simulator import TRUE_HZ, SimulatedAthena, sensed_eeg, sensed_optics
from engagekit.devices.person import Person
from engagekit.devices.simulation import SampleClock, in_packets, quantise, rows


class CapturedAthena(SimulatedAthena):
    """Whenever it is started, sends real packets from the first, with their spacing divided by ``speed``."""

    def __init__(self, packets, speed=1.0):
        super().__init__(DeviceSettings("muse"), Person())
        self.delay_ms = {0: 0.0, 100: 0.0}
        self._packets = [packet for packet in packets if packet.channel in athena.DATA]
        arrivals_s = np.maximum.accumulate([packet.arrival_s for packet in self._packets])
        self._after_s = (arrivals_s - arrivals_s[0]) / speed
        self.starts_s, self._played = [], 0

    def begin(self, at_s):
        self.starts_s.append(at_s)
        self._played = 0

    def produce(self, until_s):
        due_s = self.starts_s[-1] + self._after_s
        first, self._played = self._played, int(np.searchsorted(due_s, until_s, "right"))
        return [(due_s[i], *self._packets[i][1:], ()) for i in range(first, self._played)]

    def has_played(self, times):
        return (len(self.starts_s), self._played, len(self._in_flight)) == (times, len(self._packets), 0)


def encode_classic_packets(bits, first_counter, codes):
    """Packets, as (n, 20) bytes, of one characteristic's codes."""
    unpacked = np.unpackbits(codes.astype(">i4").reshape(-1, 1).view(np.uint8), axis=1)[:, -bits:]
    bodies = np.packbits(unpacked).reshape(-1, classic.PACKET_LENGTH - 2)
    counters = (first_counter + np.arange(len(bodies))).astype(">u2")
    return np.hstack([counters.reshape(-1, 1).view(np.uint8), bodies])


class SimulatedClassic(SimulatedAthena):
    """A Muse 2, which answers commands as an Athena does. Its rates and delays are assumptions."""

    name = "Muse-5151"
    model = "Muse (classic)"
    start_commands = ("d",)
    presets = ("p20", "p21", "p50")
    characteristics: ClassVar = {CONTROL: "write-without-response notify"} | dict.fromkeys(
        (*classic.SENSORS, classic.TELEMETRY), "notify"
    )
    data_channels = tuple(classic.SENSORS)

    def __init__(self, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.preset = "p50"

    def begin(self, at_s):
        sensors = classic.EEG, classic.IMU, *([classic.PPG] if self.preset == "p50" else [])
        self._clocks = [(sensor, SampleClock(TRUE_HZ[sensor.stream], at_s)) for sensor in sensors]
        self._telemetry = SampleClock(0.5, at_s)
        self._first_counter = int(self.rng.integers(1 << 16))

    def _sense(self, sensor, times_s):
        if sensor is classic.IMU:
            return self.person.motion(times_s)
        if sensor is classic.EEG:
            return sensed_eeg(self.person, self.settings.device, times_s)
        return sensed_optics(self.person, self.settings.device, times_s, (4, 12, 0))

    def produce(self, until_s):
        sent = []
        for sensor, clock in self._clocks:
            counter = self._first_counter + clock.taken // sensor.samples
            times_s = clock.take(until_s, sensor.samples)
            scales = np.repeat(list(sensor.scales.values()), len(sensor.channels) // len(sensor.scales))
            limits = (-32768, 32767) if sensor is classic.IMU else (0, (1 << sensor.bits) - 1)
            codes = quantise(self._sense(sensor, times_s) / scales + sensor.zero, *limits)
            # The last part of a chunk stands for all of it in the truth.
            truth = {sensor.stream: ((codes - sensor.zero) * scales).astype(np.float32)}
            for uuid, part in zip(sensor.scales, np.hsplit(codes, len(sensor.scales)), strict=True):
                payloads = rows(encode_classic_packets(sensor.bits, counter, part))
                carried = truth if uuid == list(sensor.scales)[-1] else {}
                sent += in_packets(uuid, payloads, times_s, sensor.samples, **carried)
        times_s = self._telemetry.take(until_s)
        codes = np.zeros((len(times_s), 9), np.int64)
        codes[:, 0] = np.maximum(92 - (times_s - self.start_s) / 400, 1) * 512
        payloads = rows(encode_classic_packets(16, self._telemetry.taken - len(times_s), codes))
        return sent + in_packets(classic.TELEMETRY, payloads, times_s, 1, muse_battery=codes[:, :1] / 512)
