"""A simulated Band 2 with its bridge app. Its drift and delays are assumptions: none has been measured."""

import asyncio
from contextlib import suppress

import numpy as np

from engagekit.core.streams import Clock, Floats
from engagekit.devices.band import protocol
from engagekit.devices.band.protocol import TEXT, BandHeartRate, Resistance
from engagekit.devices.simulation import DeviceSimulator, SampleClock, Sent, in_packets, quantise

_RATE_ERROR = 1.0004
_OPEN_CIRCUIT_KILO_OHMS = 340_330
_BRIDGE_CLOCK_S = 1.767e9


class SimulatedBridge(DeviceSimulator):
    feels_removal = True
    # TCP repeats nothing, and a silent bridge cannot be restarted from here.
    kinds = frozenset({"drop", "stall", "restart", "garbage", "short"})
    revealed = frozenset({"garbage", "short"})
    vibrating = False

    def begin(self, at_s: float) -> None:
        self._eda, self._heart = SampleClock(protocol.EDA_HZ * _RATE_ERROR, at_s), SampleClock(1, at_s + 0.3)

    def garbage(self, payload: bytes) -> bytes:
        return b"?" + super().garbage(payload).replace(b"\n", b"") + b"\n"

    def cut(self, payload: bytes) -> bytes:
        return super().cut(payload[: payload.rindex(b",")]) + b"\n"

    def produce(self, until_s: float) -> list[Sent]:
        person, device = self.person, self.settings.device
        times_s = self._eda.take(until_s)
        ohms = np.where(person.worn(device, times_s), 1000 / person.eda(times_s), _OPEN_CIRCUIT_KILO_OHMS)
        kilo_ohms = quantise(ohms, 1, _OPEN_CIRCUIT_KILO_OHMS)
        lines = map(protocol.encode_line, map(Resistance, self._stamps_ms(times_s), kilo_ohms.tolist()))
        sent = in_packets(TEXT, lines, times_s, 1, band_eda=(1000 / kilo_ohms[:, None]).astype(np.float32))

        times_s = self._heart.take(until_s)
        rates, locked = quantise(person.heart_rate(times_s), 1, 255), person.worn(device, times_s)
        readings = map(BandHeartRate, self._stamps_ms(times_s), rates.tolist(), locked)
        values = np.column_stack([rates, locked]).astype(np.float32)
        return sent + in_packets(TEXT, map(protocol.encode_line, readings), times_s, 1, band_hr=values)

    def _stamps_ms(self, times_s: Floats) -> list[int]:
        return [round((_BRIDGE_CLOCK_S + at_s - self.start_s) * 1000) for at_s in times_s]

    async def send_to(self, address: tuple[str, int], clock: Clock) -> None:
        """One connection of the app to a recorder."""
        if not self.connect(clock()):
            return
        reader, writer = await asyncio.open_connection(*address)
        obeying = asyncio.create_task(self._obey(reader))
        try:
            await self.play(clock, lambda _, text: writer.write(text))
        finally:
            obeying.cancel()
            writer.close()

    async def _obey(self, reader: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while words := await reader.read(1024):
                self.vibrating = protocol.VIBRATE in words or (self.vibrating and protocol.REST not in words)
