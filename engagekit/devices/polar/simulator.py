"""A simulated H10, with the rates, drift and delays reported for real straps."""

import math
from typing import ClassVar

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.base import INFO, DeviceSettings
from engagekit.devices.ble.peripheral import Peripheral, RefusedError
from engagekit.devices.decoding import encode_facts
from engagekit.devices.person import Person
from engagekit.devices.polar import protocol
from engagekit.devices.polar.protocol import ACC, BATTERY, CONTROL, DATA, ECG, HEART_RATE, SOFTWARE
from engagekit.devices.simulation import SampleClock, Samples, Sent, in_packets, quantise

_CLOCK_AT_POWER_ON_NS = 599_616_000 * 10**9
_CLOCK_RATE = 1 + 80e-6
_RATE_ERROR = {ECG: 130.17 / 130, ACC: 1.02}
_WANDER_PPM = 150.0
_DELAY_MS = {0: 0.0, 50: 41.0, 95: 112.0, 99.5: 170.0, 100: 248.0}
_FRAME_SAMPLES = {ECG: 73, ACC: 36}
_ALLOWED: dict[int, dict[int, tuple[int, ...]]] = {
    ECG: {protocol.RATE: (protocol.ECG_HZ,), protocol.RESOLUTION: (14,)},
    ACC: {
        protocol.RATE: protocol.ACC_RATES_HZ,
        protocol.RESOLUTION: (16,),
        protocol.RANGE: protocol.ACC_RANGES_G,
    },
}
_STATUS = {reason: status for status, reason in protocol.REFUSALS.items()}
_WRONG = {protocol.RATE: "wrong rate", protocol.RESOLUTION: "wrong resolution", protocol.RANGE: "wrong range"}
_BATTERY_PERCENT = 90
_RR_LAG_S = 2.0


class SimulatedH10(Peripheral):
    feels_removal = True
    name = "Polar H10 51515151"
    characteristics: ClassVar = {
        CONTROL: "read write indicate",
        DATA: "notify",
        HEART_RATE: "notify",
        BATTERY: "read notify",
        SOFTWARE: "read",
    }
    data_channels = (DATA,)
    delay_ms = _DELAY_MS
    first_frame_s = 0.0
    """How long after a start the samples begin. On a bonded link a real strap takes 30 s."""
    needs_pairing = False

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        super().__init__(settings, person, start_s, seed)
        self.measuring: dict[int, tuple[SampleClock, int]] = {}
        """Each running measurement's clock and range. They outlive a link, as on a real strap."""
        options = settings.over(protocol.OPTIONS)
        self._commands = [protocol.encode_start(ECG)]
        if options["acc"]:
            self._commands.append(protocol.encode_start(ACC, options["acc_rate_hz"], options["acc_range_g"]))

    def greeting(self) -> list[tuple[str, bytes]]:
        facts = encode_facts(model="H10", firmware="0.0.0")
        return [(INFO, facts), *((CONTROL, command) for command in self._commands)]

    def on_read(self, uuid: str) -> bytes:
        features = bytes([0x0F, 0x05]) + bytes(15)
        return {CONTROL: features, BATTERY: bytes([_BATTERY_PERCENT]), SOFTWARE: b"0.0.0\0"}[uuid]

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        if self.needs_pairing and not self.paired:
            raise RefusedError(5)  # insufficient authentication
        if CONTROL not in self.subscribed:
            raise RefusedError(0xFD)  # not subscribed
        status = self._obey(data, now_s)
        if status == protocol.SUCCESS and data[0] == protocol.START and not self.streaming:
            self.start(now_s)
        self.notify(CONTROL, bytes([protocol.REPLY, *data[:2].ljust(2, b"\0"), status, 0]))

    def _obey(self, command: bytes, now_s: float) -> int:
        if len(command) < 2 or (settings := protocol.decode_start(command)) is None:
            return _STATUS["wrong length"]
        operation, measurement = command[:2]
        if operation not in (protocol.GET_SETTINGS, protocol.START, protocol.STOP):
            return _STATUS["unknown command"]
        if measurement not in _ALLOWED:
            return _STATUS["unknown measurement"]
        if operation == protocol.STOP and not self.measuring.pop(measurement, None):
            return protocol.ALREADY_SO
        if operation == protocol.START:
            if measurement in self.measuring:
                return protocol.ALREADY_SO
            if settings.keys() != _ALLOWED[measurement].keys():
                return _STATUS["wrong parameter"]
            for kind, value in settings.items():
                if value not in _ALLOWED[measurement][kind]:
                    return _STATUS[_WRONG[kind]]
            rate_hz = settings[protocol.RATE] * _RATE_ERROR[measurement]
            clock = SampleClock(rate_hz, now_s + self.first_frame_s, _WANDER_PPM)
            self.measuring[measurement] = clock, settings.get(protocol.RANGE, 0)
        return protocol.SUCCESS

    def begin(self, at_s: float) -> None:
        self._seconds, self._minutes = SampleClock(1, at_s + 0.5), SampleClock(1 / 60, at_s + 1)
        if not self.driven:
            self.measuring.clear()
            for command in self._commands:
                self._obey(command, at_s)

    def _codes(self, measurement: int, times_s: Floats, range_g: int) -> Array:
        if measurement == ACC:
            return quantise(self.person.motion(times_s)[:, :3] * 1000, -range_g * 1000, range_g * 1000)
        loose = 400 * self.person.noise(times_s, 20, 1, 40)
        worn = self.person.worn(self.settings.device, times_s)[:, None]
        return quantise(np.where(worn, self.person.ecg(times_s)[:, None], loose), -20000, 20000)

    def produce(self, until_s: float) -> list[Sent]:
        sent = self._heart_rates(self._seconds.take(until_s))
        for measurement, (clock, range_g) in self.measuring.items():
            count = _FRAME_SAMPLES[measurement]
            if not len(times_s := clock.take(until_s, count)):
                continue
            codes = self._codes(measurement, times_s, range_g)
            ends_ns = np.rint((times_s[count - 1 :: count] - self.start_s + 60) * _CLOCK_RATE * 1e9)
            frames = (
                protocol.PmdFrame(measurement, _CLOCK_AT_POWER_ON_NS + int(end_ns), part)
                for end_ns, part in zip(ends_ns.tolist(), codes.reshape(len(ends_ns), count, -1), strict=True)
            )
            payloads = list(map(protocol.encode_frame, frames))
            values = codes.astype(np.float32)
            truth = {"polar_ecg": values} if measurement == ECG else {"polar_acc": values / 1000}
            sent += in_packets(DATA, payloads, times_s, count, **truth)
        times_s = self._minutes.take(until_s)
        levels = np.full((len(times_s), 1), _BATTERY_PERCENT, np.float32)
        payloads = [bytes([_BATTERY_PERCENT])] * len(times_s)
        return sent + in_packets(BATTERY, payloads, times_s, 1, polar_battery=levels)

    def _heart_rates(self, times_s: Floats) -> list[Sent]:
        sent: list[Sent] = []
        if not len(times_s):
            return sent
        beats_s = self.person.beats(times_s[0] - _RR_LAG_S - 4, times_s[-1])
        rr_ms = np.rint(np.diff(beats_s) * 1024) * 1000 / 1024
        ends = np.searchsorted(beats_s[1:], np.append(times_s[0] - 1, times_s) - _RR_LAG_S).tolist()
        rates = np.rint(self.person.heart_rate(times_s)) * self.person.worn(self.settings.device, times_s)
        for i, (at_s, rate) in enumerate(zip(times_s.tolist(), rates.tolist(), strict=True)):
            intervals = rr_ms[ends[i] : ends[i + 1] if rate else 0]
            row = np.array([[rate or math.nan, math.nan]], np.float32)
            samples: list[Samples] = [("polar_hr", times_s[i : i + 1], row)]
            if len(intervals):
                column = intervals[:, None].astype(np.float32)
                samples.append(("polar_rr", np.full(len(intervals), at_s), column))
            reading = protocol.HeartRateMeasurement(int(rate), tuple(intervals.tolist()))
            sent.append((at_s, HEART_RATE, protocol.encode_heart_rate(reading), samples))
        return sent
