"""Packets that have already arrived, put through the live decoder, clock and supervision at full speed."""

from collections.abc import Iterable

from engagekit.acquisition.feed import CountReporter, Feed
from engagekit.acquisition.health import Health
from engagekit.core.events import Event
from engagekit.core.streams import Chunk
from engagekit.devices.base import CONNECTED, DeviceSettings, Packet
from engagekit.devices.registry import device_for

_CHECK_EVERY_S = 0.25
_LONGEST_WATCH_S = 120.0
"""By then every stream has been flagged, so the rest of a longer silence is skipped."""


class OfflineDevice:
    """The packets' arrival times are the clock. A reconnection is the ``CONNECTED`` packet among them."""

    def __init__(self, settings: DeviceSettings, *, simulated: bool = False) -> None:
        device = device_for(settings)
        self.feed = Feed(device, settings, simulated=simulated)
        self._health = Health.of(device)
        self._reporter = CountReporter(device.name)
        self._check_s: float | None = None

    def take(self, packets: Iterable[Packet]) -> list[Chunk]:
        """Everything to record for these packets, companion streams included."""
        chunks: list[Chunk] = []
        for packet in packets:
            now_s = packet.arrival_s
            if self._check_s is None or packet.channel == CONNECTED:
                self._connect(now_s)
            elif now_s > self._check_s:
                self._watch(now_s)
            for chunk in self.feed.chunks(packet):
                self._health.heard_s[chunk.info.name] = now_s
                chunks.append(chunk)
        return chunks + self.feed.timing()

    def events(self, now_s: float) -> list[Event]:
        """What the live rig would have recorded up to ``now_s``, since the last call."""
        self._watch(now_s)
        warnings = [self._health.remark(now_s, text) for text in self.feed.take_warnings()]
        return (
            self._health.take_events()
            + warnings
            + self._reporter.events(now_s, self.feed.counts(), final=True)
        )

    def _connect(self, now_s: float) -> None:
        self._watch(now_s)
        if self._health.heard_s:
            self._health.failed(now_s, self._health.reason or "The connection closed.")
        self._health.attempt(now_s)
        self._health.started(now_s)
        self._check_s = now_s

    def _watch(self, now_s: float) -> None:
        if self._check_s is not None:
            end_s = min(now_s, self._check_s + _LONGEST_WATCH_S)
            while self._check_s < end_s:
                self._health.check(self._check_s)
                self._check_s += _CHECK_EVERY_S
            self._check_s = max(self._check_s, now_s)
