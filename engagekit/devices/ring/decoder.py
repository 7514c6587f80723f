"""Turns the ring's notifications into streams of raw counts. Its stamps reveal any loss."""

from engagekit.core import catalog
from engagekit.core.errors import PacketError
from engagekit.core.streams import Block, Channel, ChannelFormat
from engagekit.devices.base import DeviceSettings, Packet
from engagekit.devices.decoding import BaseDecoder, ShortPacketError, StampedFrames
from engagekit.devices.ring import protocol
from engagekit.devices.ring.protocol import RATE_HZ, Command

# Light levels pass 2**24, beyond which float32 would round them.
_STREAMS: dict[str, tuple[str, tuple[Channel, ...], float, ChannelFormat]] = {
    "ring_ppg": ("PPG", catalog.RING_PPG, RATE_HZ, "double64"),
    "ring_imu": ("IMU", catalog.RING_IMU, RATE_HZ, "float32"),
    "ring_temp": ("Temperature", catalog.RING_TEMPERATURE, RATE_HZ, "float32"),
}
_FRAMES_FOR_RATE = 50


class RingDecoder(BaseDecoder):
    def __init__(self, settings: DeviceSettings) -> None:
        super().__init__(settings)
        self._frames = StampedFrames(RATE_HZ, self.counts)
        self._received = self._restarts = 0

    def restart(self) -> None:
        self._frames.restart()
        self._received, self._restarts = 0, self._restarts + 1

    def decode(self, packet: Packet) -> list[Block]:
        payload = packet.payload
        if packet.channel == protocol.WRITE:  # The driver notes each start: the sample grid begins afresh.
            self.restart()
        if packet.channel != protocol.NOTIFY:
            return []
        if len(payload) < 4:
            raise ShortPacketError("The frame ends within its header.")
        if payload[0] or payload[2] not in protocol.KNOWN_COMMANDS:
            raise PacketError("The frame's header is not known.")
        if protocol.is_waveform(payload):
            return self._waveform(packet)
        # Levels over 100 stand for states such as charging.
        if payload[2:4] == Command.BATTERY.value and len(payload) > 4 and payload[4] <= 100:
            return [self.battery("ring_battery", payload[4])]
        return []

    def _waveform(self, packet: Packet) -> list[Block]:
        stamp_ms, samples = protocol.decode_waveform(packet.payload)
        if stamp_ms is not None and self.is_repeat(packet.payload):
            return []
        (info, values), *others = (
            (self.stream(name, *_STREAMS[name]), values)
            for name, values in protocol.split_samples(samples).items()
        )
        if stamp_ms is None:
            first = Block(info, values, self._received, run=-1 - self._restarts)
            self._received += len(samples)
        else:
            first = self._frames.place(info, values, stamp_ms / 1000, packet.arrival_s)
            if self._frames.measured == _FRAMES_FOR_RATE and abs(self._frames.period_s * RATE_HZ - 1) > 0.1:
                self.warn(f"The ring samples at {1 / self._frames.period_s:.0f} Hz, not {RATE_HZ} Hz.")
        return [
            first,
            *(Block(*other, first.index, first.device_s, first.period_s, first.run) for other in others),
        ]
