"""A home-made breathing belt that notifies a 16-bit counter and one reading, 20 times a second."""

import struct
from typing import ClassVar

import numpy as np

from engagekit.core.streams import Block, Channel
from engagekit.devices.base import Device, Link, Packet
from engagekit.devices.ble.link import connect
from engagekit.devices.ble.peripheral import Peripheral, Profile
from engagekit.devices.decoding import BaseDecoder, require_length
from engagekit.devices.simulation import SampleClock, Sent, in_packets

SERVICE, DATA = (f"7E1A000{i}-5B1C-4C0E-9D2F-3A6B8C4D2E10" for i in (0, 1))
PROFILE = Profile("breathing belt", advertised="^Belt", service=SERVICE, advice="Switch it on.")
PACKET = struct.Struct("<Hh")
CHANNELS = (Channel("stretch", "counts", "Respiration"),)
RATE_HZ = 20


class BeltDecoder(BaseDecoder):
    counter: int | None = None
    index = run = 0

    def restart(self) -> None:
        self.counter, self.index, self.run = None, 0, self.run + 1

    def decode(self, packet: Packet) -> list[Block]:
        require_length(packet.payload, PACKET.size)
        if self.is_repeat(packet.payload):
            return []
        counter, stretch = PACKET.unpack(packet.payload)
        if self.counter is not None:
            lost = (counter - self.counter - 1) % 65536
            self.counts["lost"] += lost
            self.index += lost + 1
        self.counter = counter
        info = self.stream("belt_breath", "Respiration", CHANNELS, RATE_HZ)
        return [Block(info, np.array([[stretch]], np.float32), self.index, run=self.run)]


async def drive(link: Link) -> None:
    async with connect(link, PROFILE) as belt:
        belt.goodbye = lambda: belt.write(DATA, b"stop", response=True)
        await belt.subscribe(DATA)
        await belt.write(DATA, b"start", response=True)
        link.started()
        await belt.wait()


class SimulatedBelt(Peripheral):
    name = "Belt 1"
    characteristics: ClassVar = {DATA: "write notify"}
    kinds = frozenset({"drop", "stall", "restart", "hang", "duplicate", "short"})

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        (self.start if data == b"start" else self.stop)(now_s)

    def begin(self, at_s: float) -> None:
        self.clock = SampleClock(RATE_HZ, at_s)

    def produce(self, until_s: float) -> list[Sent]:
        first, times_s = self.clock.taken, self.clock.take(until_s)
        stretch = np.rint(1000 * self.person.breath(times_s))
        payloads = [PACKET.pack(i % 65536, int(value)) for i, value in enumerate(stretch, first)]
        return in_packets(DATA, payloads, times_s, 1, belt_breath=stretch[:, None])


DEVICE = Device(
    name="belt",
    title="Breathing belt",
    decoder=BeltDecoder,
    drive=drive,
    simulator=SimulatedBelt,
    silence_s={"belt_breath": 2.0},
    advertised=PROFILE.advertised,
)
