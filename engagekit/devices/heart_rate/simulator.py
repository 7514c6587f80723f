"""A simulated strap that offers only the standard service, with the habits reported of several makes."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from engagekit.core.streams import Floats
from engagekit.devices.base import INFO
from engagekit.devices.ble.peripheral import Peripheral
from engagekit.devices.decoding import encode_facts
from engagekit.devices.heart_rate import protocol
from engagekit.devices.heart_rate.protocol import BATTERY, HEART_RATE, MODEL, HeartRateMeasurement
from engagekit.devices.person import Person
from engagekit.devices.simulation import SampleClock, Samples, Sent, in_packets

BATTERY_PERCENT = 90
_MODEL = "Simulated strap"
_ENERGY_EVERY = 10  # packets; the field then moves the intervals along by two bytes


def readings(
    person: Person, device: str, times_s: Floats, lag_s: float = 0.0
) -> Iterator[HeartRateMeasurement]:
    """One for each of ``times_s``, which are a second apart, with the intervals that ended since the last."""
    if not len(times_s):
        return
    beats_s = person.beats(times_s[0] - lag_s - 4, times_s[-1])
    rr_ms = np.rint(np.diff(beats_s) * 1024) * 1000 / 1024
    ends = np.searchsorted(beats_s[1:], np.append(times_s[0] - 1, times_s) - lag_s).tolist()
    rates = np.rint(person.heart_rate(times_s)) * person.worn(device, times_s)
    for i, rate in enumerate(rates.tolist()):
        yield HeartRateMeasurement(int(rate), tuple(rr_ms[ends[i] : ends[i + 1] if rate else 0].tolist()))


def heart_rate_packet(prefix: str, at_s: float, reading: HeartRateMeasurement) -> Sent:
    row = [reading.beats_per_minute or math.nan, math.nan if reading.contact is None else reading.contact]
    samples: list[Samples] = [(f"{prefix}_hr", np.array([at_s]), np.array([row], np.float32))]
    if reading.rr_ms:
        column = np.array(reading.rr_ms, np.float32)[:, None]
        samples.append((f"{prefix}_rr", np.full(len(column), at_s), column))
    return at_s, HEART_RATE, protocol.encode_heart_rate(reading), samples


def battery_packets(prefix: str, times_s: Floats) -> list[Sent]:
    levels = {f"{prefix}_battery": np.full((len(times_s), 1), BATTERY_PERCENT, np.float32)}
    return in_packets(BATTERY, [bytes([BATTERY_PERCENT])] * len(times_s), times_s, 1, **levels)


class SimulatedStrap(Peripheral):
    feels_removal = True
    name = "HRM-515151"
    characteristics: ClassVar = {HEART_RATE: "notify", BATTERY: "read notify", MODEL: "read"}
    data_channels = (HEART_RATE,)
    revealed = frozenset({"duplicate", "garbage", "short"})

    def greeting(self) -> list[tuple[str, bytes]]:
        return [(INFO, encode_facts(model=_MODEL))]

    def on_read(self, uuid: str) -> bytes:
        return {BATTERY: bytes([BATTERY_PERCENT]), MODEL: _MODEL.encode()}[uuid]

    def connect(self, now_s: float) -> bool:
        """It takes no command: whoever subscribes gets the next reading."""
        if reached := super().connect(now_s):
            self.start(now_s)
        return reached

    def begin(self, at_s: float) -> None:
        self._seconds, self._minutes = SampleClock(1, at_s + 0.5), SampleClock(1 / 60, at_s + 1)

    def produce(self, until_s: float) -> list[Sent]:
        first, times_s = self._seconds.taken, self._seconds.take(until_s)
        sent = battery_packets("heart", self._minutes.take(until_s))
        for i, reading in enumerate(readings(self.person, self.settings.device, times_s)):
            energy_kj = None if (first + i) % _ENERGY_EVERY else (first + i) // _ENERGY_EVERY
            whole = replace(reading, contact=reading.beats_per_minute > 0, energy_kj=energy_kj)
            sent.append(heart_rate_packet("heart", float(times_s[i]), whole))
        return sent

    def garbage(self, payload: bytes) -> bytes:
        """With no checksum, only bytes whose flags are impossible can be told from a reading."""
        return b"\xff" + super().garbage(payload)

    def cut(self, payload: bytes) -> bytes:
        return payload[:-1]
