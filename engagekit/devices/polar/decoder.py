"""Turns an H10's notifications into streams. Frames have no counter, so their stamps reveal any loss."""

import math
from collections import deque

import numpy as np

from engagekit.core import catalog
from engagekit.core.streams import Block, Channel
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder, ShortPacketError, StampedFrames, require_length
from engagekit.devices.polar import protocol
from engagekit.devices.polar.protocol import ACC, ECG, Frame

_RR = (Channel("rr", "milliseconds", "RR"),)


class PolarDecoder(BaseDecoder):
    manufacturer = "Polar"

    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._rates_hz = {ECG: protocol.ECG_HZ, ACC: settings.over(protocol.OPTIONS)["acc_rate_hz"]}
        self._frames = {kind: StampedFrames(rate_hz, self.counts) for kind, rate_hz in self._rates_hz.items()}
        self._lengths: dict[int, deque[int]] = {}

    def restart(self) -> None:
        for frames in self._frames.values():
            frames.restart()

    def decode(self, packet: Packet) -> list[Block]:
        if packet.channel == protocol.DATA:
            frame = protocol.decode_frame(packet.payload)
            return [] if self.is_repeat(packet.payload) else [self._place(frame, packet.arrival_s)]
        if packet.channel == protocol.HEART_RATE:
            return self._heart_rate(protocol.decode_heart_rate(packet.payload))
        if packet.channel == protocol.BATTERY:
            require_length(packet.payload, 1)
            return [self.battery("polar_battery", packet.payload[0])]
        if packet.channel == protocol.CONTROL:
            self._note_start(packet.payload)
        return []

    def _note_start(self, command: bytes) -> None:
        """The driver keeps its start commands, so that a capture decodes without the study's settings."""
        if command[:2] == bytes([protocol.START, ACC]) and "polar_acc" not in self.streams:
            rate_hz = (protocol.decode_start(command) or {}).get(protocol.RATE)
            if rate_hz in protocol.ACC_RATES_HZ:
                self._rates_hz[ACC], self._frames[ACC] = rate_hz, StampedFrames(rate_hz, self.counts)

    def _place(self, frame: Frame, arrival_s: float) -> Block:
        kind, count, stamp_s = frame.measurement, len(frame.codes), frame.last_sample_ns / 1e9
        frames = self._frames[kind]
        # A frame cut between two samples still parses, but its stamp belongs to a sample that is gone.
        lengths = self._lengths.setdefault(kind, deque(maxlen=8))
        lengths.append(count)
        if count < max(lengths) and not frame.compressed:
            slack = 0.5 if frames.measured else 0.01 * count
            if (elapsed := frames.samples_since_last(stamp_s)) is None:
                lengths.clear()  # A new link may really have shorter frames. Then only this one is lost.
            if elapsed is None or elapsed > count + slack:
                raise ShortPacketError("The frame holds fewer samples than its stamp accounts for.")
        values = frame.codes.astype(np.float32)
        if kind == ECG:
            info = self.stream("polar_ecg", "ECG", catalog.ECG, self._rates_hz[ECG])
        else:
            info = self.stream("polar_acc", "Accelerometer", catalog.ACCELERATION, self._rates_hz[ACC])
            values /= 1000
        return frames.place(info, values, stamp_s, arrival_s)

    def _heart_rate(self, reading: protocol.HeartRate) -> list[Block]:
        # A strap that finds no beat reports 0.
        row = [reading.beats_per_minute or math.nan, math.nan if reading.contact is None else reading.contact]
        blocks = [
            Block(self.stream("polar_hr", "HeartRate", catalog.HEART_RATE), np.array([row], np.float32))
        ]
        if reading.rr_ms:
            blocks.append(
                Block(self.stream("polar_rr", "RR", _RR), np.array(reading.rr_ms, np.float32)[:, None])
            )
        return blocks
