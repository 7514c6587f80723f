"""Running one device's driver for as long as the session lasts, whatever the driver does."""

import asyncio
import concurrent.futures
import logging
import threading
from collections import Counter, deque

from engagekit.acquisition.feed import Feed
from engagekit.acquisition.health import Health
from engagekit.acquisition.hub import Hub
from engagekit.acquisition.recording.recorder import Recorder
from engagekit.acquisition.source import Source
from engagekit.core.errors import EngagekitError
from engagekit.core.streams import Clock
from engagekit.devices.base import CONNECTED, DeviceSettings, Link, Packet, Simulator
from engagekit.devices.registry import device_for

CLEAN_UP_S = 5.0
"""How long a cancelled driver gets to stop its streams and disconnect."""
MAX_SET_UP_PACKETS = 256
_POLL_S = 0.02

_log = logging.getLogger(__name__)


class AdapterLock:
    """A first-come, first-served lock for ``async with`` that, unlike asyncio's, works across loops."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[object] = deque()

    async def __aenter__(self) -> None:
        with self._lock:
            self._queue.append(ticket := object())
        try:
            while self._queue[0] is not ticket:  # noqa: ASYNC110
                await asyncio.sleep(_POLL_S)
        except asyncio.CancelledError:
            with self._lock:
                self._queue.remove(ticket)
            raise

    async def __aexit__(self, *_: object) -> None:
        with self._lock:
            self._queue.popleft()


class DriverLoop:
    """An event loop on a thread of its own, on which drivers run.

    The built-in ones share a loop. Each plug-in gets its own, since it may block it.
    """

    def __init__(self, adapter: str, connecting: AdapterLock) -> None:
        self._loop: concurrent.futures.Future[asyncio.AbstractEventLoop] = concurrent.futures.Future()
        self.adapter = adapter
        self.connecting = connecting
        self._thread = threading.Thread(target=self._run, name="engagekit-devices", daemon=True)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        return self._loop.result(0)

    def start(self) -> None:
        self._thread.start()
        self._loop.result()

    def stop(self) -> None:
        if self._thread.ident is not None:
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._thread.join(CLEAN_UP_S)

    def _run(self) -> None:
        # Made here: on Windows, a loop made on the main thread takes over the wake-up for Ctrl-C.
        self._loop.set_result(asyncio.new_event_loop())
        self.loop.run_forever()
        if left := asyncio.all_tasks(self.loop):
            for task in left:
                task.cancel()
            self.loop.run_until_complete(asyncio.wait(left, timeout=1.0))
        self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        self.loop.close()


class DeviceRunner(Source):
    def __init__(
        self,
        settings: DeviceSettings,
        simulator: Simulator | None,
        drivers: DriverLoop,
        hub: Hub,
        clock: Clock,
    ) -> None:
        device = device_for(settings)
        super().__init__(device.title, Health.of(device), hub, clock, required=settings.required)
        self._device, self._settings, self._simulator, self._drivers = device, settings, simulator, drivers
        self._feed = Feed(device, settings, simulated=simulator is not None)
        self._set_up: list[Packet] = []
        self._setting_up = False
        self._last_arrival_s = float("-inf")
        self._latest_commands: dict[str, object] = {}
        self._memory: dict[str, object] = {}
        self._link: Link | None = None
        self._interrupted: asyncio.Future[str] | None = None
        self._wanted = False
        self._at_once = False
        self._supervision: concurrent.futures.Future[None] | None = None

    def start(self) -> None:
        with self.lock:
            self._wanted = True
            if self._supervision:
                self._at_once = True
                self.reconnect("Restarted by the operator.")
            else:
                self._supervision = asyncio.run_coroutine_threadsafe(self._supervise(), self._drivers.loop)

    def stop(self) -> None:
        with self.lock:
            self._wanted = False
            self.health.stopped(self.clock())
            if self._supervision:
                self.reconnect("")

    def wait(self) -> None:
        if supervision := self._supervision:
            concurrent.futures.wait([supervision], CLEAN_UP_S + 1)

    def reconnect(self, reason: str) -> None:
        def interrupt() -> None:
            if self._interrupted and not self._interrupted.done():
                self._interrupted.set_result(reason)

        self._drivers.loop.call_soon_threadsafe(interrupt)

    def command(self, name: str, value: object) -> None:
        """The latest value of each command is sent again after a reconnection."""
        with self.lock:
            self._latest_commands[name] = value
            if self._link and self._wanted:
                self._drivers.loop.call_soon_threadsafe(self._link.commands.put_nowait, (name, value))

    def counts(self) -> Counter[str]:
        return self._feed.counts()

    def introduce(self, recorder: Recorder) -> None:
        """A capture needs the replies that set its decoder up, such as a range. None holds samples."""
        packets = list(self._set_up)
        recorder.submit(lambda files: files.write_set_up(self.name, packets))

    async def _supervise(self) -> None:
        while True:
            with self.lock:
                if not self._wanted:
                    self._supervision = None
                    return
                self._at_once = False
                self.health.attempt(self.clock())
                link = self._link = self._new_link()
            self._interrupted = self._drivers.loop.create_future()
            driving = asyncio.create_task(self._drive(link))
            done, _ = await asyncio.wait([driving, self._interrupted], return_when=asyncio.FIRST_COMPLETED)
            with self.lock:
                again_s = self.clock()
                again_s += self.health.failed(again_s, done.pop().result()) if self._wanted else 0.0
            driving.cancel()
            await asyncio.wait([driving], timeout=CLEAN_UP_S)
            driving.cancel()  # if it is still cleaning up, it is abandoned
            self._link = None
            await self._back_off(again_s)

    async def _back_off(self, until_s: float) -> None:
        while self._wanted and not self._at_once and self.clock() < until_s:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_S)  # polled, because the clock may not run at the loop's pace

    async def _drive(self, link: Link) -> str:
        """One connection. Returns why it ended."""
        try:
            self._receive(Packet(self.clock(), CONNECTED, b""))
            await self._device.drive(link)
        except EngagekitError as error:
            if error.__cause__:  # what the system or the vendor's library said
                _log.warning("The connection to %s ended", self.name, exc_info=error)
            return str(error)
        except (Exception, SystemExit) as error:
            _log.exception("The %s driver failed", self.name)
            return f"Its driver failed: {type(error).__name__}: {error}."
        except asyncio.CancelledError:  # ours, or one that leaked out of the driver's own tasks
            pass
        return "The connection closed."

    def _new_link(self) -> Link:
        def deliver(channel: str, payload: bytes, age_s: float = 0.0) -> None:
            if self._link is link:
                arrival_s = self.clock()
                if age_s:  # a capture stays in order of arrival
                    arrival_s = max(arrival_s - age_s, self._last_arrival_s)
                self._receive(Packet(arrival_s, channel, bytes(payload)))

        def progress(activity: str) -> None:
            with self.lock:
                if self._link is link:
                    self.health.progress(self.clock(), activity)

        def started() -> None:
            with self.lock:
                if self._link is link and self._wanted:
                    self._setting_up = False
                    self.health.started(self.clock())

        commands: asyncio.Queue[tuple[str, object]] = asyncio.Queue()
        for command in self._latest_commands.items():
            commands.put_nowait(command)
        link = Link(
            settings=self._settings,
            clock=self.clock,
            deliver=deliver,
            connecting=self._drivers.connecting,
            started=started,
            report=self._report,
            commands=commands,
            adapter=self._drivers.adapter,
            simulator=self._simulator,
            memory=self._memory,
            progress=progress,
            deliver_aged=deliver,
        )
        return link

    def unit(self) -> str:
        return str(self._memory.get("unit", ""))

    def _report(self, text: str) -> None:
        now_s = self.clock()
        self.notice = now_s, text
        self.hub.emit(self.health.remark(now_s, text))

    def _receive(self, packet: Packet) -> None:
        with self.lock:
            self._last_arrival_s = packet.arrival_s
            recorder = self.recorder()
            chunks = self._feed.chunks(packet)
            recorded = chunks + self._feed.timing()
            if recorder:
                recorder.submit(lambda files: files.write_packets(self.name, [packet], recorded))
            if packet.channel == CONNECTED:
                self._set_up, self._setting_up = [packet], True
            elif self._setting_up and not chunks and len(self._set_up) < MAX_SET_UP_PACKETS:
                self._set_up.append(packet)
            for chunk in chunks:
                self.heard(chunk.info.name, chunk, packet.arrival_s)
            for warning in self._feed.take_warnings():
                self._report(warning)
        for chunk in chunks:
            self.hub.send(chunk)
            self.hub.show(chunk)
