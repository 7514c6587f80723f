"""What the rig supervises: a device or an outside LSL stream, seen the same way."""

import threading
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import replace

from engagekit.acquisition.feed import CountReporter
from engagekit.acquisition.health import Health
from engagekit.acquisition.hub import Hub
from engagekit.acquisition.recording.recorder import Recorder
from engagekit.acquisition.status import DeviceStatus, StreamStatus
from engagekit.core.streams import Chunk, Clock, StreamInfo


class Source(ABC):
    """Data arrives on the source's own thread. The rig's watcher calls ``check``, so a source whose thread
    is stuck is still flagged. Both hold ``lock`` while they use ``health``.
    """

    def __init__(self, title: str, health: Health, hub: Hub, clock: Clock, *, required: bool = True) -> None:
        self.name, self.title, self.required = health.device, title, required
        self.health, self.hub, self.clock = health, hub, clock
        self.lock = threading.RLock()
        self.infos: dict[str, StreamInfo] = {}
        self.heard_s: dict[str, float] = {}
        """When each stream last brought samples, on any connection."""
        self.samples = 0
        self.battery: float | None = None
        self.notice: tuple[float, str] | None = None
        """When the source last told the operator something, and what."""
        self.streams: tuple[StreamStatus, ...] = ()
        self._reporter = CountReporter(self.name)
        self._recorder: Recorder | None = None

    @abstractmethod
    def start(self) -> None:
        """Connect, and keep reconnecting. If it is already running, connect afresh at once."""

    @abstractmethod
    def stop(self) -> None:
        """Begin to disconnect for good, without waiting."""

    @abstractmethod
    def wait(self) -> None:
        """Wait, for a few seconds at most, until ``stop`` has taken effect."""

    @abstractmethod
    def reconnect(self, reason: str) -> None:
        """Tear the connection down; it is then retried with back-off."""

    @abstractmethod
    def introduce(self, recorder: Recorder) -> None:
        """Write what a recording that begins in mid-connection needs to know."""

    def command(self, name: str, value: object) -> None:  # noqa: B027
        """Most sources take none."""

    def counts(self) -> Counter[str]:
        """Only the faults that this source can reveal."""
        return Counter()

    def heard(self, key: str, chunk: Chunk, now_s: float) -> None:
        """Call with ``lock`` held."""
        self.health.heard_s[key] = self.heard_s[key] = now_s
        self.infos[key] = chunk.info
        self.samples += len(chunk.times_s)

    def recorder(self) -> Recorder | None:
        """Where to record now. Call with ``lock`` held."""
        if (recorder := self.hub.recorder) is not self._recorder:
            self._recorder, self._reporter = recorder, CountReporter(self.name, self.counts())
            if recorder:
                self.introduce(recorder)
                for event in self.health.take_events() or [self.health.event(self.clock())]:
                    self.hub.emit(event)
        return recorder

    def check(self, *, final: bool = False) -> None:
        """Judge the source's health, act on it, and record what changed."""
        with self.lock:
            self.recorder()
            now_s = self.clock()
            if reason := self.health.check(now_s):
                self.reconnect(reason)
            for event in self.health.take_events() + self._reporter.events(now_s, self.counts(), final=final):
                self.hub.emit(event)

    def unit(self) -> str:
        return ""

    def sends_only_markers(self) -> bool:
        return False

    def status(self) -> DeviceStatus:
        health = self.health
        # What was measured before a stream died says nothing of it now.
        streams = tuple(
            s if health.flows(s.name) else replace(s, rate_hz=0.0, loss=1.0) for s in self.streams
        )
        facts = self.battery, dict(self.counts()), health.reconnections, streams, self.samples, self.unit()
        return DeviceStatus(
            self.name,
            self.title,
            self.required,
            health.state,
            health.reason,
            *facts,
            self.sends_only_markers(),
            health.activity,
        )
