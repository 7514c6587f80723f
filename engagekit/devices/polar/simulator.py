"""A simulated Polar sensor, and the H10 with the rates, drift and delays reported for real straps."""

from typing import ClassVar

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.base import INFO, DeviceSettings
from engagekit.devices.ble.peripheral import Peripheral, RefusedError
from engagekit.devices.decoding import encode_facts
from engagekit.devices.heart_rate.protocol import BATTERY, HEART_RATE, SOFTWARE
from engagekit.devices.heart_rate.simulator import (
    BATTERY_PERCENT,
    battery_packets,
    heart_rate_packet,
    readings,
)
from engagekit.devices.person import Person
from engagekit.devices.polar import protocol
from engagekit.devices.polar.protocol import ACC, CONTROL, DATA, ECG, RANGE, RATE, RESOLUTION
from engagekit.devices.simulation import SampleClock, Sent, in_packets, quantise

STATUS = {reason: status for status, reason in protocol.REFUSALS.items()}
_CLOCK_AT_POWER_ON_NS = 599_616_000 * 10**9
_CLOCK_RATE = 1 + 80e-6
_WANDER_PPM = 150.0
_DELAY_MS = {0: 0.0, 50: 41.0, 95: 112.0, 99.5: 170.0, 100: 248.0}
_FRAME_SAMPLES = {ECG: 73, ACC: 36}
_WRONG = {
    RATE: "wrong rate",
    RESOLUTION: "wrong resolution",
    RANGE: "wrong range",
    protocol.CHANNELS: "wrong number of channels",
}
_RR_LAG_S = 2.0


class SimulatedPolar(Peripheral):
    """Obeys the control point's commands. A subclass says what it offers, and makes the frames."""

    feels_removal = True
    characteristics: ClassVar = {
        CONTROL: "read write indicate",
        DATA: "notify",
        HEART_RATE: "notify",
        BATTERY: "read notify",
        SOFTWARE: "read",
    }
    data_channels = (DATA,)
    delay_ms = _DELAY_MS
    model: str
    offered: dict[int, dict[int, tuple[int, ...]]]
    """For each measurement, the values that each of its settings may take."""
    rate_error: dict[int, float]
    """Each measurement's true rate over the one that it was started with."""
    first_frame_s = 0.0
    """How long after a start the samples begin. On a bonded link a real H10 takes 30 s."""
    needs_pairing = False

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        super().__init__(settings, person, start_s, seed)
        self.measuring: dict[int, tuple[SampleClock, int]] = {}
        """Each running measurement's clock and range. They outlive a link, as on a real strap."""

    def start_commands(self) -> list[bytes]:
        """What a driver would send for the study's settings."""
        raise NotImplementedError

    def greeting(self) -> list[tuple[str, bytes]]:
        said = [each for command in self.start_commands() for each in (command, self.reply(command))]
        return [(INFO, encode_facts(model=self.model, firmware="0.0.0")), *((CONTROL, each) for each in said)]

    def on_read(self, uuid: str) -> bytes:
        features = bytes([0x0F, sum(1 << measurement for measurement in self.offered)]) + bytes(15)
        return {CONTROL: features, BATTERY: bytes([BATTERY_PERCENT]), SOFTWARE: b"0.0.0\0"}[uuid]

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        if self.needs_pairing and not self.paired:
            raise RefusedError(5)  # insufficient authentication
        if CONTROL not in self.subscribed:
            raise RefusedError(0xFD)  # not subscribed
        status = self.obey(data, now_s)
        if status == protocol.SUCCESS and data[0] == protocol.START and not self.streaming:
            self.start(now_s)
        self.notify(CONTROL, self.reply(data, status))

    def reply(self, command: bytes, status: int = protocol.SUCCESS) -> bytes:
        header = bytes([protocol.REPLY, *command[:2].ljust(2, b"\0"), status, 0])
        return header + (self.parameters(command) if status == protocol.SUCCESS else b"")

    def parameters(self, command: bytes) -> bytes:
        """What follows the status in the reply to a command that succeeded."""
        return (
            protocol.encode_settings(self.offered[command[1]]) if command[0] == protocol.GET_SETTINGS else b""
        )

    def obey(self, command: bytes, now_s: float) -> int:
        if len(command) < 2 or (settings := protocol.decode_start(command)) is None:
            return STATUS["wrong length"]
        operation, measurement = command[:2]
        if operation not in (protocol.GET_SETTINGS, protocol.START, protocol.STOP):
            return STATUS["unknown command"]
        if measurement not in self.offered:
            return STATUS["unknown measurement"]
        if operation == protocol.STOP and not self.measuring.pop(measurement, None):
            return protocol.ALREADY_SO
        if operation == protocol.START:
            if measurement in self.measuring:
                return protocol.ALREADY_SO
            if settings.keys() != self.offered[measurement].keys():
                return STATUS["wrong parameter"]
            for kind, value in settings.items():
                if value not in self.offered[measurement][kind]:
                    return STATUS[_WRONG[kind]]
            rate_hz = settings.get(RATE, 1) * self.rate_error[measurement]
            clock = SampleClock(rate_hz, now_s + self.first_frame_s, _WANDER_PPM)
            self.measuring[measurement] = clock, settings.get(RANGE, 0)
        return protocol.SUCCESS

    def begin(self, at_s: float) -> None:
        self.seconds, self.minutes = SampleClock(1, at_s + 0.5), SampleClock(1 / 60, at_s + 1)
        if not self.driven:
            self.measuring.clear()
            for command in self.start_commands():
                self.obey(command, at_s)

    def stamps_ns(self, times_s: Floats) -> list[int]:
        """On the sensor's own clock."""
        elapsed_ns = np.rint((times_s - self.start_s + 60) * _CLOCK_RATE * 1e9)
        return [_CLOCK_AT_POWER_ON_NS + int(each) for each in elapsed_ns.tolist()]


class SimulatedH10(SimulatedPolar):
    name = "Polar H10 51515151"
    model = "H10"

    def __init__(self, settings: DeviceSettings, person: Person, start_s: float = 0.0, seed: int = 0) -> None:
        super().__init__(settings, person, start_s, seed)
        self.offered = {
            ECG: {RATE: (protocol.ECG_HZ,), RESOLUTION: (14,)},
            ACC: {RATE: protocol.ACC_RATES_HZ, RESOLUTION: (16,), RANGE: protocol.ACC_RANGES_G},
        }
        self.rate_error = {ECG: 130.17 / 130, ACC: 1.02}

    def start_commands(self) -> list[bytes]:
        options = self.settings.over(protocol.OPTIONS)
        acceleration = protocol.encode_start(ACC, options["acc_rate_hz"], options["acc_range_g"])
        return [protocol.encode_start(ECG), *([acceleration] if options["acc"] else [])]

    def _codes(self, measurement: int, times_s: Floats, range_g: int) -> Array:
        if measurement == ACC:
            return quantise(self.person.motion(times_s)[:, :3] * 1000, -range_g * 1000, range_g * 1000)
        loose = 400 * self.person.noise(times_s, 20, 1, 40)
        worn = self.person.worn(self.settings.device, times_s)[:, None]
        return quantise(np.where(worn, self.person.ecg(times_s)[:, None], loose), -20000, 20000)

    def produce(self, until_s: float) -> list[Sent]:
        times_s = self.seconds.take(until_s)
        rates = readings(self.person, self.settings.device, times_s, _RR_LAG_S)
        sent = [heart_rate_packet("polar", *pair) for pair in zip(times_s.tolist(), rates, strict=True)]
        for measurement, (clock, range_g) in self.measuring.items():
            count = _FRAME_SAMPLES[measurement]
            if not len(times_s := clock.take(until_s, count)):
                continue
            codes = self._codes(measurement, times_s, range_g)
            ends_ns = self.stamps_ns(times_s[count - 1 :: count])
            frames = (
                protocol.PmdFrame(measurement, end_ns, part)
                for end_ns, part in zip(ends_ns, codes.reshape(len(ends_ns), count, -1), strict=True)
            )
            payloads = list(map(protocol.encode_frame, frames))
            values = codes.astype(np.float32)
            truth = {"polar_ecg": values} if measurement == ECG else {"polar_acc": values / 1000}
            sent += in_packets(DATA, payloads, times_s, count, **truth)
        return sent + battery_packets("polar", self.minutes.take(until_s))
