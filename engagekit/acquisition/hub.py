"""Where every source's chunks meet and fan out: to the recorder, LSL, the recent buffers and monitors."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

from engagekit.acquisition.lsl.outlets import Outlets
from engagekit.acquisition.lsl.setup import LslError, LslMode
from engagekit.acquisition.recent import Recent
from engagekit.acquisition.recording.files import event_chunk
from engagekit.acquisition.recording.recorder import Recorder
from engagekit.core.event_kinds import (
    DeviceState,
    PacketCounts,
    PictureShown,
    ScreenChange,
    SessionEnd,
    SessionInfo,
    StepStart,
)
from engagekit.core.events import EVENTS, Event
from engagekit.core.streams import Chunk, identity

Monitor: TypeAlias = Callable[[Chunk], None]

MAX_BACKLOG = 5_000
"""Chunks that a slow monitor may fall behind, about half a minute's worth, before it misses some."""
MAX_EVENTS = 20_000

_log = logging.getLogger(__name__)


def _log_event(event: Event) -> None:
    """What the devices and the session did, and nothing that the participant said."""
    match event.fields:
        case DeviceState() as change:
            _log.info("%s", f"{change.device} is {change.state}. {change.reason}".strip())
        case PacketCounts() as counts:
            faults = counts.lost, counts.duplicated, counts.short, counts.garbled
            _log.info(
                "%s so far: %d samples lost; %d packets duplicated, %d short, %d garbled.",
                counts.device,
                *faults,
            )
        case StepStart(title=title):
            _log.info("Step: %s", title)
        case SessionEnd(outcome=outcome):
            _log.info("The session is %s.", outcome)


class _MonitorThread:
    def __init__(self, monitor: Monitor, failed: Callable[[Exception], None]) -> None:
        self._chunks: queue.SimpleQueue[Chunk | None] = queue.SimpleQueue()
        self._open = True
        self.thread = threading.Thread(
            target=self._run, args=(monitor, failed), name="engagekit-monitor", daemon=True
        )
        self.thread.start()

    def put(self, chunk: Chunk) -> None:
        if self._open and self._chunks.qsize() < MAX_BACKLOG:
            self._chunks.put(chunk)

    def close(self) -> None:
        self._open = False
        self._chunks.put(None)

    def _run(self, monitor: Monitor, failed: Callable[[Exception], None]) -> None:
        try:
            while chunk := self._chunks.get():
                # Its own copy: the recorder may not have written these arrays yet.
                monitor(Chunk(chunk.info, chunk.times_s.copy(), chunk.values.copy()))
        except Exception as error:
            _log.exception("A monitor failed")
            self._open = False
            failed(error)


class Hub:
    """Thread-safe. Nothing that goes wrong with LSL or a monitor reaches a source or the recorder."""

    def __init__(self, keep_s: float) -> None:
        self.recent = Recent(keep_s)
        self.recorder: Recorder | None = None
        self.events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self.screens: tuple[Event, ...] = ()
        """The events that say where the participant's screen is."""
        self.problems: dict[str, str] = {}
        """What is wrong with ``lsl`` or a ``monitor``."""
        self._outlets: Outlets | None = None
        self._unheard_start: Event | None = None
        self._monitors: tuple[_MonitorThread, ...] = ()
        self._lock = threading.Lock()

    def show(self, chunk: Chunk) -> None:
        self.recent.add(chunk)
        for monitor in self._monitors:
            monitor.put(chunk)

    def send(self, chunk: Chunk) -> None:
        if outlets := self._outlets:
            try:
                outlets.push(chunk)
            except Exception as error:
                self.problems["lsl"] = (
                    str(error) if isinstance(error, LslError) else f"LSL failed: {error!r}."
                )

    def publish(self, chunk: Chunk) -> None:
        """Record, send and show a chunk that is already stamped."""
        if recorder := self.recorder:
            recorder.submit(lambda files: files.write(chunk))
        self.send(chunk)
        self.show(chunk)

    def emit(self, event: Event) -> None:
        _log_event(event)
        # A bad link, or scrolling, would crowd out the study's own events.
        if not isinstance(event.fields, DeviceState | PacketCounts | PictureShown):
            self.events.append(event)
        if isinstance(event.fields, SessionInfo):
            self.screens = (event,)
        elif isinstance(event.fields, ScreenChange):
            self.screens += (event,)
        if isinstance(event.fields, SessionInfo) and not self._events_are_heard():
            self._unheard_start = event
        self.publish(event_chunk(event))

    def greet_first_listener(self) -> None:
        """Repeat the session's description for a recorder that connected after it was sent."""
        if (event := self._unheard_start) and self._events_are_heard():
            self._unheard_start = None
            self.send(event_chunk(event))

    def start_publishing(self, mode: LslMode) -> None:
        with self._lock:
            if self._outlets or mode == "off":
                return
            self.problems.pop("lsl", None)
            try:
                self._outlets = Outlets(mode, self._report_lsl, [EVENTS])
            except LslError as error:
                self.problems["lsl"] = str(error)

    def _report_lsl(self, problem: str) -> None:
        if problem:
            self.problems["lsl"] = problem
        else:
            self.problems.pop("lsl", None)

    def stop_publishing(self) -> None:
        with self._lock:
            outlets, self._outlets, self._unheard_start = self._outlets, None, None
        if outlets:
            outlets.close()

    def add_monitor(self, monitor: Monitor) -> Callable[[], None]:
        def failed(error: Exception) -> None:
            self.problems["monitor"] = f"A live display stopped: {error!r}."

        def remove() -> None:
            with self._lock:
                self._monitors = tuple(other for other in self._monitors if other is not running)
            running.close()

        running = _MonitorThread(monitor, failed)
        with self._lock:
            self._monitors += (running,)
        return remove

    def close(self) -> None:
        self.stop_publishing()
        monitors, self._monitors = self._monitors, ()
        for monitor in monitors:
            monitor.close()
            monitor.thread.join(1.0)

    def _events_are_heard(self) -> bool:
        outlets = self._outlets
        return outlets is not None and identity(EVENTS) in outlets.listened_to()
