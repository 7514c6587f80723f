"""The control point of Polar's measurement service, which takes one command at a time."""

import asyncio
from collections.abc import Iterable
from typing import TYPE_CHECKING

from engagekit.devices.polar import protocol
from engagekit.devices.polar.protocol import CONTROL

if TYPE_CHECKING:
    from engagekit.devices.ble.link import Connection

_REPLY_S = 5.0


def status_of(reply: bytes) -> int:
    return reply[3]


class ControlPoint:
    """``measurements`` are all that this kind of sensor may have running."""

    def __init__(self, connection: "Connection", measurements: Iterable[int]) -> None:
        self._connection, self._title = connection, connection.profile.title
        self._measurements = tuple(measurements)
        self._replies: asyncio.Queue[bytes] = asyncio.Queue()

    async def open(self) -> None:
        """Also stops what a crashed program left running, which may be at other rates than ours."""
        # Without this, commands get no reply: https://github.com/polarofficial/polar-ble-sdk/issues/287
        await self._connection.subscribe(CONTROL, self._indicated)
        self._connection.goodbye = self.stop
        await self.stop()

    def _indicated(self, _: str, data: bytes) -> None:
        if len(data) >= 4 and data[0] == protocol.REPLY:
            self._replies.put_nowait(data)
        elif data[:1] == bytes([protocol.STOPPED_ITSELF]):
            self._connection.link.report(
                f"The {self._title} stopped measuring by itself. Check that it is worn."
            )

    async def ask(self, command: bytes) -> bytes:
        """Send one command and return its reply."""
        await self._connection.write(CONTROL, command, response=True)
        async with asyncio.timeout(_REPLY_S):
            while not (reply := await self._replies.get())[1:].startswith(command[:2]):
                pass
        return reply

    async def stop(self) -> None:
        """A sensor whose streams are left on stays awake until its battery is flat."""
        for measurement in self._measurements:
            await self.ask(bytes([protocol.STOP, measurement]))

    async def start(self, command: bytes) -> str | None:
        """Returns why the sensor refused, if it did. Command and reply are kept: the decoder needs both."""
        self._connection.link.deliver(CONTROL, command)
        if status_of(reply := await self.ask(command)) == protocol.ALREADY_SO:
            await self.ask(bytes([protocol.STOP, command[1]]))
            reply = await self.ask(command)
        self._connection.link.deliver(CONTROL, reply)
        return self.refusal(reply)

    def refusal(self, reply: bytes) -> str | None:
        if (status := status_of(reply)) == protocol.SUCCESS:
            return None
        what, why = protocol.MEASUREMENTS[reply[2]], protocol.REFUSALS.get(status, status)
        return f"The {self._title} refused to send {what}: {why}."
