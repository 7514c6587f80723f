"""Starts and stops a Muse. Its name does not tell the generation, so its characteristics decide."""

from contextlib import suppress

from engagekit.core.errors import DeviceError
from engagekit.devices.base import INFO, Link
from engagekit.devices.ble.link import LINK_ERRORS, Connection, connect
from engagekit.devices.decoding import encode_facts
from engagekit.devices.muse import athena, classic
from engagekit.devices.muse.protocol import CONTROL, OPTIONS, PROFILE, Replies, encode_command

_KEEP_ALIVE_S = 10.0


class _Headband:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.replies = Replies()
        self._ours = False

    def receive(self, uuid: str, data: bytes) -> None:
        # A headband that was left streaming may be on another preset until we have set ours.
        if self._ours:
            self.connection.link.deliver(uuid, data)

    async def send(self, *commands: str, wait_s: float = 0.2) -> None:
        """Replies are never awaited: no Athena's has been seen, so start-up must not depend on them."""
        for command in commands:
            await self.connection.write(CONTROL, encode_command(command), response=False)
            await self.connection.wait(wait_s)

    def introduce(self, model: str) -> None:
        fields = self.replies.fields
        facts = encode_facts(model=model, firmware=fields.get("fw"), hardware=fields.get("hw"))
        self.connection.link.deliver(INFO, facts)
        self._ours = True


async def drive(link: Link) -> None:
    async with connect(link, PROFILE) as connection:
        is_athena = connection.has(athena.DATA[0])
        if not is_athena and not all(map(connection.has, classic.EEG.scales)):
            raise DeviceError(
                "This unit has the characteristics of no known Muse. Check its name or address."
            )
        headband = _Headband(connection)
        await connection.subscribe(CONTROL, lambda _, data: headband.replies.feed(data))
        connection.goodbye = lambda: headband.send("h", wait_s=0.1)
        await (_run_athena if is_athena else _run_classic)(headband)


async def _run_athena(headband: _Headband) -> None:
    connection = headband.connection
    await connection.subscribe(athena.DATA[0], headband.receive)
    with suppress(*LINK_ERRORS):  # Silent so far on every firmware, and unable to notify on some.
        await connection.subscribe(athena.DATA[1], headband.receive)
    await headband.send("v6", "s", "h", connection.link.settings.over(OPTIONS)["preset"], "s")
    headband.introduce("Muse S Athena")
    await headband.send("dc001", wait_s=0.05)
    await headband.send("dc001", wait_s=0.1)
    connection.link.started()
    await headband.send("L1", wait_s=0.3)
    await headband.send("s")
    await connection.wait()


async def _run_classic(headband: _Headband) -> None:
    connection = headband.connection
    for uuid in filter(connection.has, (*classic.SENSORS, classic.TELEMETRY)):
        await connection.subscribe(uuid, headband.receive)
    await headband.send("v1", "h", "p50" if all(map(connection.has, classic.PPG.scales)) else "p21", "s")
    headband.introduce("Muse (classic)")
    await headband.send("d", wait_s=0)
    connection.link.started()
    while True:
        await connection.wait(_KEEP_ALIVE_S)
        await headband.send("k", wait_s=0)
