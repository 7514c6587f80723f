"""The tau-Ring (OpenRing): PPG, motion and temperature at the finger."""

import itertools
import math
import time
from typing import TYPE_CHECKING, NamedTuple

from engagekit.core.errors import DeviceError
from engagekit.devices.base import Device, Link
from engagekit.devices.ring import protocol
from engagekit.devices.ring.protocol import Command
from engagekit.devices.ring.simulator import SimulatedRing

if TYPE_CHECKING:
    from engagekit.devices.ble.link import Connection


class _Measurement(NamedTuple):
    mode: str
    start: Command
    stop: Command
    duration_s: int
    """0 for no end."""


# Continuous measurements come first, because each timed one ends in a gap.
_MEASUREMENTS = (
    _Measurement("a", Command.START_A, Command.STOP_A, 0),
    _Measurement("b", Command.START_B, Command.STOP_B, 0),
    _Measurement("a", Command.START_A, Command.STOP_A, 255),
)
_FIRST_WAVEFORM_S = 4.0
_CEASED_S = 1.5
_LOOK_EVERY_S = 0.25
_BETWEEN_COMMANDS_S = 0.1
_BATTERY_EVERY_S = 60.0


class _RingControl:
    """Keeps the ring measuring. Firmwares differ in how they start, and a measurement may run out."""

    def __init__(self, connection: "Connection") -> None:
        self.connection, self.link = connection, connection.link
        self.state = ""
        self._ids = itertools.count(1)
        self._waveforms = 0
        self._battery_s = -math.inf

    def receive(self, uuid: str, data: bytes) -> None:
        self.link.deliver(uuid, data)
        self._waveforms += protocol.is_waveform(data)
        if data[2:4] == Command.START_B.value and len(data) > 4:
            state = protocol.STATES.get(data[4], "")
            # Some firmware says this wrongly: https://github.com/BravechipSpace/ChipletRing-APPSDK/issues/6
            if state and state != self.state:
                self.link.report(
                    f"The ring says that it {state} (state {data[4]}). If that is wrong, update its firmware."
                )
            self.state = state

    async def send(self, command: Command, data: bytes = b"") -> bytes:
        frame = protocol.encode_command(next(self._ids), command, data)
        await self.connection.write(protocol.WRITE, frame, response=False)
        return frame

    async def tell(self, command: Command, data: bytes = b"") -> None:
        await self.send(command, data)
        await self.connection.wait(_BETWEEN_COMMANDS_S)

    async def ask_battery_if_due(self) -> None:
        if self.link.clock() - self._battery_s > _BATTERY_EVERY_S:
            self._battery_s = self.link.clock()
            await self.tell(Command.BATTERY)

    async def measure(self, measurement: _Measurement, led_current: int) -> bool:
        """One measurement, until its waveforms cease. False if there were none."""
        self.connection.goodbye = lambda: self.tell(measurement.stop)
        data = protocol.start_data(measurement.start, measurement.duration_s, led_current)
        self.link.deliver(protocol.WRITE, await self.send(measurement.start, data))
        before = seen = self._waveforms
        patience_s = _FIRST_WAVEFORM_S
        while patience_s > 0:
            await self.connection.wait(_LOOK_EVERY_S)
            patience_s = _CEASED_S if self._waveforms > seen else patience_s - _LOOK_EVERY_S
            if (seen := self._waveforms) > before:
                self.link.memory["measurement"] = measurement
                await self.ask_battery_if_due()
        await self.tell(measurement.stop)
        return seen > before


async def drive(link: Link) -> None:
    from engagekit.devices.ble.link import connect

    options = link.settings.over(protocol.OPTIONS)
    measurements = [each for each in _MEASUREMENTS if options["mode"] in ("auto", each.mode)]
    measurements.sort(key=lambda each: each != link.memory.get("measurement"))  # first, what last worked
    async with connect(link, protocol.PROFILE) as connection:
        ring = _RingControl(connection)
        await connection.subscribe(protocol.NOTIFY, ring.receive)
        await ring.tell(Command.SET_CLOCK, protocol.clock_data(time.time()))
        await ring.ask_battery_if_due()
        link.started()
        for measurement in measurements:
            while await ring.measure(measurement, options["led_current"]):
                pass
        why = f"says that it {ring.state}" if ring.state else "sends no waveform in any start mode"
        raise DeviceError(f"The ring {why}. Put it on a finger, off its charger.")


DEVICE = Device(
    name="ring",
    title=protocol.PROFILE.title,
    decoder=protocol.RingDecoder,
    drive=drive,
    simulator=SimulatedRing,
    silence_s={"ring_ppg": 2.5, "ring_imu": 2.5},
    optional_silence_s={"ring_temp": 2.5},
    first_data_s=15.0,
    options=protocol.OPTIONS,
    choices={"mode": ("auto", "a", "b"), "led_current": range(51)},
    advertised=protocol.PROFILE.advertised,
    # OpenEarable's parser has the first of each. The module's vendor gives hundredths of a degree elsewhere.
    presumed_counts={"g": (500,), "celsius": (1000, 100)},
)
