"""The Microsoft Band 2, through its Windows bridge app: skin conductance and heart rate."""

import asyncio
from contextlib import suppress

from engagekit.devices.band import protocol
from engagekit.devices.band.simulator import SimulatedBridge
from engagekit.devices.base import Device, Link
from engagekit.devices.listening import PORTS, check_addresses, endpoint, is_our_sender, keep_sending

_REPEAT_REST_S = 0.5
_MOST_CONNECTIONS = 16
_UNKNOWN_BYTES = 100
_GREETING_BYTES = 4096


class _Listener:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._vibrates = link.settings.over(protocol.OPTIONS)["vibrate"]
        self._word = protocol.REST
        self._bridge: asyncio.StreamWriter | None = None
        self._connections: dict[asyncio.StreamWriter, asyncio.Task[None]] = {}

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _MOST_CONNECTIONS:
            next(other for other in self._connections if other is not self._bridge).close()
        self._connections[writer] = asyncio.create_task(self._serve(reader, writer))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            with suppress(OSError):
                await self._relay(reader, writer)
        finally:
            writer.close()
            del self._connections[writer]
        if self._bridge is writer:
            self._bridge = None
            self._link.report("The Band's bridge app disconnected. Connect it again by hand.")

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # A connection takes over only once it sends a reading, so a stray one cannot cut the bridge off.
        text = b""
        while not protocol.READING.search(text):
            if not (more := await reader.read(_GREETING_BYTES)):
                return
            text = text[-_GREETING_BYTES:] + more
            if len(text) > _UNKNOWN_BYTES and not (self._bridge or protocol.READING.search(text)):
                self._link.progress(protocol.UNKNOWN_BRIDGE)
        if not is_our_sender(self._link, writer.get_extra_info("peername")[0]):
            return
        if self._bridge:
            self._bridge.close()
        self._bridge = writer
        self._link.progress("")
        self._link.deliver(protocol.OPENED, b"")
        self._say()
        while text and self._bridge is writer:
            self._link.deliver(protocol.TEXT, text)
            text = await reader.read(1 << 16)

    def _say(self) -> None:
        if self._vibrates and self._bridge and not self._bridge.is_closing():
            self._bridge.write(self._word)

    async def follow_probes(self) -> None:
        wait_s = None
        while True:
            try:
                async with asyncio.timeout(wait_s):
                    name, value = await self._link.commands.get()
            except TimeoutError:
                wait_s = None
            else:
                if name != "probe":
                    continue
                # The app obeys only START when both words come in one read, so STOP is said twice.
                self._word, wait_s = (protocol.VIBRATE, None) if value else (protocol.REST, _REPEAT_REST_S)
            self._say()

    async def close(self) -> None:
        self._word = protocol.REST
        self._say()
        self._bridge = None
        for writer in self._connections:
            writer.close()
        if self._connections:
            await asyncio.wait(self._connections.values(), timeout=1)


async def drive(link: Link) -> None:
    """Listens for as long as it takes: the app reconnects only when someone tells it to."""
    listener = _Listener(link)
    with endpoint(link, protocol.OPTIONS) as address:
        server = await asyncio.start_server(listener.accept, *address)
    link.started()
    if not link.simulator:
        waiting = f"Waiting for the bridge app on port {address[1]}."
        if address[1] != protocol.OLDER_PORT:
            waiting += f" The older, prebuilt one needs the option port = {protocol.OLDER_PORT}."
        link.progress(waiting)
    try:
        async with asyncio.TaskGroup() as tasks:
            if isinstance(bridge := link.simulator, SimulatedBridge):
                address = server.sockets[0].getsockname()
                tasks.create_task(keep_sending(lambda: bridge.send_to(address, link.clock)))
            await listener.follow_probes()
    finally:
        server.close()
        await listener.close()


DEVICE = Device(
    name="band",
    title="Microsoft Band 2",
    decoder=protocol.BandDecoder,
    drive=drive,
    simulator=SimulatedBridge,
    silence_s={"band_eda": 2.5},
    optional_silence_s={"band_hr": 5.0},
    first_data_s=30.0,
    options=protocol.OPTIONS,
    choices={"port": PORTS},
    check=check_addresses,
    reconnects=False,
)
