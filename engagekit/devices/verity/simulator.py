"""A simulated Verity Sense. Its delays are the H10's, and its gyroscope's scale is an assumption."""

from collections.abc import Iterator

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.base import DeviceSettings
from engagekit.devices.heart_rate.protocol import HeartRateMeasurement
from engagekit.devices.heart_rate.simulator import battery_packets, heart_rate_packet, readings
from engagekit.devices.person import PULSE_TRANSIT_S, Person
from engagekit.devices.polar import protocol as polar
from engagekit.devices.polar.protocol import ACC, CHANNELS, DATA, GYRO, PPG, PPI, RANGE, RATE, RESOLUTION
from engagekit.devices.polar.simulator import STATUS, SimulatedPolar
from engagekit.devices.simulation import SampleClock, Sent, in_packets, quantise
from engagekit.devices.verity import protocol
from engagekit.devices.verity.decoder import STREAMS

_FACTORS = {ACC: float(np.float32(0.000244)), GYRO: float(np.float32(0.07))}
_FRAME_SAMPLES = {PPG: 42, ACC: 60, GYRO: 60}
_OPTICS_LEVELS = np.array([417_000, 353_000, 377_000, 3200])
_OPTICS_PULSE = np.array([-2400, -2000, -2200, 0])  # more blood lets less light back
_PULSES_EVERY_S, _FIRST_PULSES_S = 5.0, 25.0


class SimulatedVerity(SimulatedPolar):
    name = "Polar Sense 51515151"
    model = "Verity Sense"
    sdk_mode = False
    """Another program left it on. The sensor then sends no heart rate and refuses pulse intervals."""

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        super().__init__(settings, person, start_s, seed)
        self.offered = {
            PPG: {RATE: (55,), RESOLUTION: (22,), CHANNELS: (4,)},
            ACC: {RATE: (52,), RESOLUTION: (16,), RANGE: (8,), CHANNELS: (3,)},
            GYRO: {RATE: (52,), RESOLUTION: (16,), RANGE: (2000,), CHANNELS: (3,)},
            PPI: {},
        }
        self.rate_error = {PPG: 1.003, ACC: 1.015, GYRO: 1.015, PPI: 1 / _PULSES_EVERY_S}

    def start_commands(self) -> list[bytes]:
        wanted = protocol.wanted_measurements(self.settings.over(protocol.OPTIONS))
        offered = {kind: self.offered[kind] for kind in wanted if kind in self.offered}
        return [polar.start_command(kind, protocol.choose_settings(kind, offered[kind])) for kind in offered]

    def obey(self, command: bytes, now_s: float) -> int:
        if command == bytes([protocol.SDK_MODE_STATUS]):
            return polar.SUCCESS
        if command == bytes([polar.STOP, protocol.SDK_MODE]):
            if self.measuring:
                return STATUS["wrong state"]
            was_on, self.sdk_mode = self.sdk_mode, False
            return polar.SUCCESS if was_on else polar.ALREADY_SO
        if self.sdk_mode and command[:2] == bytes([polar.START, PPI]):
            return STATUS["wrong state"]
        return super().obey(command, now_s)

    def parameters(self, command: bytes) -> bytes:
        if command[0] == protocol.SDK_MODE_STATUS:
            return bytes([self.sdk_mode])
        if command[0] == polar.START and command[1] in _FACTORS:
            return polar.encode_settings({polar.FACTOR: [_FACTORS[command[1]]]})
        return super().parameters(command)

    def produce(self, until_s: float) -> list[Sent]:
        times_s = self.seconds.take(until_s)[: 0 if self.sdk_mode else None]
        rates = (each.beats_per_minute for each in readings(self.person, self.settings.device, times_s))
        sent = [
            heart_rate_packet("verity", at_s, HeartRateMeasurement(rate))
            for at_s, rate in zip(times_s.tolist(), rates, strict=True)
        ]
        for kind, (clock, _) in self.measuring.items():
            sent += self._pulses(clock, until_s) if kind == PPI else self._frames(kind, clock, until_s)
        return sent + battery_packets("verity", self.minutes.take(until_s))

    def _codes(self, kind: int, times_s: Floats) -> Array:
        if kind == PPG:
            pulse = self.person.pulse(times_s) * self.person.worn(self.settings.device, times_s)
            light = (
                _OPTICS_LEVELS + pulse[:, None] * _OPTICS_PULSE + 25 * self.person.noise(times_s, 55, 4, 41)
            )
            return quantise(light, 0, 2**21 - 1)
        motion = self.person.motion(times_s)
        return quantise((motion[:, :3] if kind == ACC else motion[:, 3:]) / _FACTORS[kind], -32768, 32767)

    def _frames(self, kind: int, clock: SampleClock, until_s: float) -> list[Sent]:
        count = _FRAME_SAMPLES[kind]
        if not len(times_s := clock.take(until_s, count)):
            return []
        codes, ends_ns = self._codes(kind, times_s), self.stamps_ns(times_s[count - 1 :: count])
        payloads = [
            protocol.encode_compressed(polar.PmdFrame(kind, end_ns, part, polar.COMPRESSED))
            for end_ns, part in zip(ends_ns, codes.reshape(len(ends_ns), count, -1), strict=True)
        ]
        truth = {STREAMS[kind][0]: (codes * _FACTORS.get(kind, 1)).astype(np.float32)}
        return in_packets(DATA, payloads, times_s, count, **truth)

    def _pulses(self, clock: SampleClock, until_s: float) -> Iterator[Sent]:
        for at_s in clock.take(until_s).tolist():
            if at_s < clock.start_s + _FIRST_PULSES_S - 1:
                continue
            beats_s = self.person.beats(at_s - _PULSES_EVERY_S - 4, at_s - PULSE_TRANSIT_S) + PULSE_TRANSIT_S
            new = beats_s[1:] > at_s - _PULSES_EVERY_S
            intervals_ms = np.rint(np.diff(beats_s)[new] * 1000).astype(int).tolist()
            worn = self.person.worn(self.settings.device, beats_s[1:][new]).tolist()
            pulses = [
                protocol.Pulse(60_000 // ms, ms, 8, ok) for ms, ok in zip(intervals_ms, worn, strict=True)
            ]
            samples = STREAMS[PPI][0], np.full(len(pulses), at_s), protocol.pulse_rows(pulses)
            yield at_s, DATA, protocol.encode_pulses(pulses), [samples]

    def cut(self, payload: bytes) -> bytes:
        """Within a group: a frame that ends between two groups looks whole."""
        return payload[:-1]
