"""From a Verity Sense's packets to blocks, at the rate that their stamps show."""

import math
from typing import NamedTuple

import numpy as np

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Array, Block, Channel
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import StampedFrames
from engagekit.devices.heart_rate.protocol import RR, HeartRateDecoder
from engagekit.devices.polar import protocol as polar
from engagekit.devices.polar.protocol import ACC, CONTROL, DATA, GYRO, PPG, PPI
from engagekit.devices.verity import protocol

# The types Auxiliary and Status keep a channel out of windows and features.
STREAMS = {
    PPG: ("verity_ppg", "PPG", (*catalog.optics(3), Channel("ambient", "counts", "Auxiliary"))),
    ACC: ("verity_acc", "Accelerometer", catalog.ACCELERATION),
    GYRO: ("verity_gyro", "Gyroscope", catalog.IMU[3:]),
    PPI: (
        "verity_ppi",
        "RR",
        (RR, Channel("reported", "milliseconds", "Status"), Channel("error", "milliseconds", "Status")),
    ),
}
_MOTION_RATES_HZ = (26, 50, 52, 104, 208, 416)
_KNOWN_RATES_HZ = {PPG: (28, 44, 55, 135, 176), ACC: _MOTION_RATES_HZ, GYRO: _MOTION_RATES_HZ}
_SAME_RATE = 0.03
_NEAR_RATE = 0.06
_MOST_HELD = 8


class _Frame(NamedTuple):
    values: Array
    stamp_s: float
    arrival_s: float


def _rates_hz(frames: list[_Frame]) -> list[float]:
    """For each frame after the first; NaN where the stamps do not advance."""
    steps_s = np.diff([frame.stamp_s for frame in frames]).tolist()
    return [len(f.values) / s if s > 0 else math.nan for f, s in zip(frames[1:], steps_s, strict=True)]


class VerityDecoder(HeartRateDecoder):
    """Some firmware lists 135 Hz and sends 55, so a stream's first frames wait until their stamps tell."""

    manufacturer = "Polar"
    prefix = "verity"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._listed_hz: dict[int, float] = dict(protocol.USUAL_RATES_HZ)
        self._factors: dict[int, float] = {}
        self._held: dict[int, list[_Frame]] = {}
        self._frames: dict[int, StampedFrames] = {}

    def is_optical(self) -> bool:
        return True

    def restart(self) -> None:
        super().restart()
        self._factors.clear()
        for frames in self._frames.values():
            frames.restart()
        self.counts["lost"] += sum(len(frame.values) for held in self._held.values() for frame in held)
        self._held.clear()

    def decode(self, packet: Packet) -> list[Block]:
        payload = packet.payload
        if packet.channel == CONTROL:
            self._note_control(payload)
        if packet.channel != DATA:
            return super().decode(packet)
        if payload and payload[0] & 0x3F == PPI:
            rows = protocol.pulse_rows(protocol.decode_pulses(payload))
            return [] if self.is_repeat(payload) else [Block(self.stream(*STREAMS[PPI]), rows)]
        frame = polar.decode_frame(payload, protocol.LAYOUTS)
        kind = frame.measurement
        try:
            values = protocol.in_units(frame, self._factors.get(kind))
        except PacketError:
            self.warn(
                f"The sensor did not say how its {polar.MEASUREMENTS[kind]} is scaled, so that is left out."
            )
            raise
        if self.is_repeat(payload):
            return []
        frames = [_Frame(values, frame.last_sample_ns / 1e9, packet.arrival_s)]
        if kind not in self._frames:
            frames = self._once_rate_is_known(kind, frames[0])
        return [self._frames[kind].place(self.streams[STREAMS[kind][0]], *each) for each in frames]

    def _note_control(self, data: bytes) -> None:
        """The driver keeps each start command, for its rate, and the reply, for its scale factor."""
        if len(data) > 2 and data[0] == polar.START:
            if rate_hz := (polar.decode_start(data) or {}).get(polar.RATE):
                self._listed_hz[data[1]] = rate_hz
        elif len(data) > 3 and (data[0], data[1], data[3]) == (polar.REPLY, polar.START, polar.SUCCESS):
            factor = polar.decode_settings(polar.reply_parameters(data)).get(polar.FACTOR, (1.0,))[0]
            if not 0 < factor < math.inf:
                raise PacketError("The scale factor is impossible.")
            self._factors[data[2]] = factor

    def _once_rate_is_known(self, kind: int, frame: _Frame) -> list[_Frame]:
        """Hold the frame back, or open the stream and give all that were held.

        A lost frame makes a rate look lower, so one that is not the listed rate must show twice in a row.
        """
        held = self._held.setdefault(kind, [])
        held.append(frame)
        if len(held) > _MOST_HELD:
            self.counts["lost"] += len(held.pop(0).values)
        *_, earlier_hz, rate_hz = math.nan, math.nan, *_rates_hz(held)
        as_listed = math.isclose(rate_hz, self._listed_hz[kind], rel_tol=_NEAR_RATE)
        if not as_listed and not math.isclose(rate_hz, earlier_hz, rel_tol=_SAME_RATE):
            return []
        self.stream(*STREAMS[kind], self._nominal_hz(kind, rate_hz))
        self._frames[kind] = StampedFrames(rate_hz, self.counts)
        self._frames[kind].measured = 1
        # Frames that follow each other go on as one, so that having waited does not make them seem late.
        joined = held[:1]
        for later, its_hz in zip(held[1:], _rates_hz(self._held.pop(kind)), strict=True):
            if math.isclose(its_hz, rate_hz, rel_tol=_SAME_RATE):
                joined.append(later._replace(values=np.concatenate([joined.pop().values, later.values])))
            else:
                joined.append(later)
        return joined

    def _nominal_hz(self, kind: int, measured_hz: float) -> float:
        """A round rate, so that the same model gives every participant's windows the same length."""
        listed_hz = self._listed_hz[kind]
        if math.isclose(measured_hz, listed_hz, rel_tol=_SAME_RATE):
            return float(listed_hz)
        nearest_hz = min(_KNOWN_RATES_HZ[kind], key=lambda hz: abs(hz - measured_hz))
        if not math.isclose(measured_hz, nearest_hz, rel_tol=_NEAR_RATE):
            return float(f"{measured_hz:.3g}")
        return float(nearest_hz)
