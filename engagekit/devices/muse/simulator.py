"""A simulated Athena: what it senses on the head and off it, and how it queues that into packets."""

import math
from operator import itemgetter
from typing import Any, ClassVar, TypeAlias

import numpy as np

from engagekit.core.streams import Array, Floats
from engagekit.devices.base import INFO, DeviceSettings
from engagekit.devices.ble.peripheral import Peripheral
from engagekit.devices.decoding import encode_facts
from engagekit.devices.muse import athena
from engagekit.devices.muse.protocol import CONTROL, OPTIONS, decode_command, encode_reply
from engagekit.devices.person import Person
from engagekit.devices.simulation import SampleClock, Samples, Sent, quantise, rows

TRUE_HZ = {"muse_eeg": 256.26, "muse_ppg": 64.21, "muse_imu": 51.97}
"""The median rates of real Athena captures."""

# The level in counts of each of an Athena's sixteen optical channels, and the share of it that pulses.
_LEVELS = np.repeat([220e3, 400, 341e3, 341e3, 200e3, 25e3, 205e3, 17e3], 2)
_PULSING = np.repeat([0.004, 0, 0, 0, 0.005, 0.008, 0.01, 0.01], 2)


_QueuedBlock: TypeAlias = tuple[float, tuple[int, int, int, bytes], list[Samples]]
"""When it was queued; its tag, counter, stamp and payload; and its truth. A class is a tenth slower."""


def sensed_eeg(person: Person, device: str, times_s: Floats, channels: int = 4) -> Floats:
    """Microvolts. An electrode that touches nothing, like the spare inputs, picks up the mains."""
    microvolts = np.repeat(1100 * np.sin(2 * np.pi * 50 * times_s)[:, None], channels, axis=1)
    worn = person.worn(device, times_s)
    microvolts[worn, :4] = person.eeg(times_s[worn])
    return microvolts


def sensed_optics(person: Person, device: str, times_s: Floats, positions: tuple[int, ...]) -> Floats:
    """Counts. More blood lets less light through."""
    levels, pulsing = _LEVELS[list(positions)], _PULSING[list(positions)]
    counts: Floats = levels * (1 - pulsing * person.pulse(times_s)[:, None])
    counts[~person.worn(device, times_s)] = levels * np.where(pulsing, 0.01, 1)
    return counts + 15 * person.noise(times_s, 64, len(positions), 30)


# These were measured on real captures.
_PERCENTILES = (0, 1, 5, 25, 50, 75, 95, 99, 99.9, 100)
_DELAYS_MS = {
    4: (0, 1.1, 3.5, 11.4, 21.3, 53.3, 97.3, 119.2, 136.2, 151.1),
    8: (0, 1.9, 4.5, 11.6, 18.9, 35.4, 70.4, 94.2, 120.6, 134.1),
    16: (0, 1.5, 3.7, 9.9, 15.8, 26.8, 57.5, 74.3, 100.6, 137.6),
}
"""A packet's delay above the least possible, by the most EEG or optical channels in the preset."""
_NEW_FIRMWARE_MS = (0, 6.0, 15.8, 31.2, 44.3, 62.0, 92.8, 103.8, 124.4, 126.6)
_CLOCK_RATE = 1 + 45.7e-6
_BATCHES = {"muse_eeg": (32, 0.01), "muse_ppg": (3, 0.01), "muse_imu": (3, 0.04)}
"""How many of a sensor's samples are queued together, and the tick in seconds on which that happens."""
_CLOCK_AT_POWER_ON_S = 1733184000.0
_EEG_WANDER_PPM = 300.0
"""Real EEG rates differ by about this much between captures. How fast they change is an assumption."""


class SimulatedAthena(Peripheral):
    """Answers the headband's commands, and ignores wrongly framed ones."""

    feels_removal = True
    name = "MuseS-5151"
    model = "Muse S Athena"
    start_commands: tuple[str, ...] = ("dc001", "dc001")
    presets = tuple(athena.PRESETS)
    characteristics: ClassVar = {
        CONTROL: "write-without-response notify",
        athena.DATA[0]: "notify",
        athena.DATA[1]: "read",
    }

    def __init__(
        self,
        settings: DeviceSettings,
        person: Person,
        start_s: float = 0.0,
        seed: int = 0,
        new_firmware: bool = False,
    ) -> None:
        super().__init__(settings, person, start_s, seed)
        self.new_firmware = new_firmware
        self.preset = settings.over(OPTIONS)["preset"]
        self._last_commands: tuple[str, ...] = ()

    def greeting(self) -> list[tuple[str, bytes]]:
        return [(INFO, encode_facts(model=self.model, firmware="0.0.0"))]

    def on_write(self, uuid: str, data: bytes, now_s: float) -> None:
        if (command := decode_command(data)) is None:
            return
        reply: dict[str, Any] = {}
        self._last_commands = (*self._last_commands, command)[-len(self.start_commands) :]
        if command == "h":
            self.stop(now_s)
        elif command in ("v1", "v6"):
            reply = {"ap": "headset", "fw": "0.0.0"}
        elif command == "s":
            reply = {"hn": self.name, "sn": "5151-SERIAL", "ma": "02-00-00-00-51-51", "bp": 92}
        elif command in self.presets and not self.streaming:
            self.preset = command
        elif self._last_commands == self.start_commands and not self.streaming:
            self.start(now_s)
        for piece in encode_reply(reply | {"rc": 0}):
            self.notify(CONTROL, piece)

    def begin(self, at_s: float) -> None:
        tags = (*athena.PRESETS[self.preset], athena.IMU)
        self._clocks = {tag: SampleClock(TRUE_HZ[athena.LAYOUTS[tag].stream], at_s) for tag in tags}
        self._clocks[tags[0]] = SampleClock(TRUE_HZ["muse_eeg"], at_s, _EEG_WANDER_PPM)
        self._clocks[athena.REFERENCE] = SampleClock(30, at_s)
        battery = athena.NEW_BATTERY if self.new_firmware else athena.OLD_BATTERY
        self._clocks[battery] = SampleClock(1, at_s + 1)
        self._phase_s = at_s + self.rng.random()
        self._queue: list[_QueuedBlock] = []
        self._counter = 0
        most_channels = max(athena.LAYOUTS[tag].channels for tag in athena.PRESETS[self.preset])
        delays_ms = _NEW_FIRMWARE_MS if self.new_firmware else _DELAYS_MS[most_channels]
        self.delay_ms = dict(zip(_PERCENTILES, delays_ms, strict=True))

    def _codes(self, tag: int, times_s: Floats) -> Array:
        layout, device = athena.LAYOUTS[tag], self.settings.device
        if layout.stream == "muse_eeg":
            microvolts = sensed_eeg(self.person, device, times_s, layout.channels)
            return quantise(microvolts / athena.MICROVOLTS_PER_COUNT + athena.EEG_MIDPOINT, 0, 16383)
        if layout.stream == "muse_ppg":
            counts = sensed_optics(self.person, device, times_s, athena.OPTICS_POSITIONS[layout.channels])
            return quantise(counts, 0, (1 << 20) - 1)
        if tag == athena.IMU:
            return quantise(self.person.motion(times_s) / athena.IMU_SCALE, -32764, 32764)
        codes = np.zeros((len(times_s), layout.channels), np.int64)
        if layout.stream == "muse_battery":
            codes[:, 0] = np.maximum(92 - (times_s - self.start_s) / 400, 1) * 256
        return codes

    def _queue_blocks(self, tag: int, clock: SampleClock, until_s: float) -> None:
        name, count, *_, rate_hz = athena.LAYOUTS[tag]
        first = clock.taken // count
        batch, tick_s = _BATCHES.get(name, (count, 0.01))
        batch = math.ceil(batch / count) * count
        if not len(times_s := clock.take(until_s, batch)):
            return
        codes = self._codes(tag, times_s)
        values = athena.scale(tag, codes) if rate_hz else (codes[:, :1] / 256).astype(np.float32)
        sampled_s, full_s = times_s[count - 1 :: count], times_s[batch - 1 :: batch].repeat(batch // count)
        queued_s = self._phase_s + np.ceil((full_s - self._phase_s) / tick_s) * tick_s
        device_s = ((sampled_s if self.new_firmware else queued_s) - self.start_s) * _CLOCK_RATE
        stamps_us = np.rint((_CLOCK_AT_POWER_ON_S + 30 + device_s) * 1e6).astype(np.int64)
        blocks = zip(queued_s.tolist(), stamps_us.tolist(), rows(athena.pack(tag, codes)), strict=True)
        for i, (at_s, stamp_us, payload) in enumerate(blocks):
            part = slice(i * count, (i + 1) * count)
            truth: list[Samples] = [(name, times_s[part], values[part])] if name else []
            self._queue.append((at_s, (tag, first + i, stamp_us, payload), truth))

    def produce(self, until_s: float) -> list[Sent]:
        for tag, clock in self._clocks.items():
            self._queue_blocks(tag, clock, until_s)
        self._queue.sort(key=itemgetter(0))
        sent: list[Sent] = []
        first, size, full_s = 0, athena.PACKET_HEADER, 0.0
        blocks: list[tuple[int, int, int, bytes]] = []
        carried: list[Samples] = []
        for i, (queued_s, block, truth) in enumerate(self._queue):
            if queued_s > until_s:
                break
            block_size = athena.BLOCK_HEADER + len(block[-1])
            if size + block_size > athena.LONGEST_PACKET:
                packet = athena.encode_packet(self._counter, blocks, self.new_firmware)
                sent.append((full_s, athena.DATA[0], packet, carried))
                self._counter += 1
                first, size, blocks, carried = i, athena.PACKET_HEADER, [], []
            blocks.append(block)
            carried += truth
            size, full_s = size + block_size, queued_s
        del self._queue[:first]
        return sent
