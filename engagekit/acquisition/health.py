"""A device's health, judged by the data that arrives and never by what its link claims.

    connecting -> waiting -> streaming <-> silent
                     ^                       |
                     +----- reconnecting <---+        any state -> stopped

No I/O and no clock: the caller says what happened and when, and does what ``check`` asks for.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from engagekit.acquisition.status import State
from engagekit.core.catalog import signal_title
from engagekit.core.event_kinds import DeviceState
from engagekit.core.events import Event
from engagekit.devices.base import Device

BACK_OFF_S = (0.5, 1.0, 2.0, 4.0, 8.0)
"""Waits before successive attempts. The last repeats for ever."""
STALL_S = 3.0
"""A radio stall often clears by itself, so a flagged link gets this long before it is torn down."""
PARTIAL_SILENCE_S = 10.0
"""Reconnecting for one silent stream interrupts the others, so that waits longer, doubling each time."""
CONNECT_S = 120.0
"""An attempt that makes no progress for this long has hung. It includes queueing for the adapter."""
STABLE_S = 30.0
"""Streaming for this long forgives earlier failures."""


@dataclass(slots=True)
class Health:
    device: str
    silence_s: Mapping[str, float]
    first_data_s: float
    optional_silence_s: Mapping[str, float] = field(default_factory=dict)
    reconnects: bool = True
    state: State = "connecting"
    reason: str = ""
    """Why it is not streaming. It stays through the attempts to reconnect, until data flows again."""
    activity: str = ""
    """What this connection is waiting for, in the driver's words."""
    reconnections: int = 0
    heard_s: dict[str, float] = field(default_factory=dict)
    """When each stream last brought samples, on this connection."""
    _silent: tuple[str, ...] = ()
    _failures: int = 0
    _since_s: float = 0.0
    _attempt_s: float | None = None
    _started_s: float | None = None
    _has_streamed: bool = False
    _events: list[Event] = field(default_factory=list)

    @classmethod
    def of(cls, device: Device) -> Self:
        limits = device.silence_s, device.first_data_s, device.optional_silence_s
        return cls(device.name, *limits, reconnects=device.reconnects)

    def attempt(self, now_s: float) -> None:
        """A connection attempt begins."""
        self._attempt_s, self._started_s = now_s, None
        self.activity = ""
        self.heard_s.clear()
        if self.state == "stopped":
            self._change(now_s, "connecting", "")

    def progress(self, now_s: float, activity: str) -> None:
        """The attempt has reached another step, which gets the whole of ``CONNECT_S``."""
        if self._attempt_s is not None:
            self._attempt_s, self.activity = now_s, activity

    def started(self, now_s: float) -> None:
        """The device has been told to stream."""
        self._started_s, self.activity = now_s, ""
        self._change(now_s, "waiting", self.reason)

    def failed(self, now_s: float, reason: str) -> float:
        """The connection is over. Returns how long to wait before the next attempt."""
        self._attempt_s = self._started_s = None
        self.activity = ""
        self._change(now_s, "reconnecting" if self._has_streamed else "connecting", reason)
        self._failures += 1
        return BACK_OFF_S[min(self._failures, len(BACK_OFF_S)) - 1]

    def stopped(self, now_s: float) -> None:
        self._attempt_s = self._started_s = None
        self._failures, self.activity = 0, ""
        self._change(now_s, "stopped", "")

    def check(self, now_s: float) -> str:
        """Update the state. Returns why the connection should be torn down, or an empty string."""
        if self._started_s is None:
            hung = self._attempt_s is not None and now_s - self._attempt_s > CONNECT_S
            return "Connecting timed out." if hung else ""
        overdue_s = {}
        sending = {name: limit for name, limit in self.optional_silence_s.items() if name in self.heard_s}
        for stream, limit_s in {**self.silence_s, **sending}.items():
            heard_s = self.heard_s.get(stream)
            due_s = (
                self._started_s + max(limit_s, self.first_data_s) if heard_s is None else heard_s + limit_s
            )
            if now_s > due_s:
                overdue_s[stream] = now_s - due_s
        if overdue_s:
            return self._judge_silence(now_s, overdue_s)
        if self.heard_s.keys() >= self.silence_s.keys():
            if self._has_streamed and self.state == "waiting":
                self.reconnections += 1
            self._has_streamed, self.activity = True, ""
            self._change(now_s, "streaming", "")
            if now_s - self._since_s > STABLE_S:
                self._failures = 0
        elif self.state == "silent":
            self._change(now_s, "waiting", "")
        return ""

    def flows(self, stream: str) -> bool:
        """Whether this connection has brought its samples, and they are not overdue."""
        return self._started_s is not None and stream in self.heard_s and stream not in self._silent

    def event(self, now_s: float) -> Event:
        """The present state, as it is recorded."""
        stream = self._silent[0] if len(self._silent) == 1 else None
        return Event.of(now_s, DeviceState(self.device, self.state, self.reason, stream))

    def remark(self, now_s: float, text: str) -> Event:
        """Something a driver or decoder wants the operator to know. The state does not change."""
        return Event.of(now_s, DeviceState(self.device, self.state, text, remark=True))

    def take_events(self) -> list[Event]:
        """An event for each change since the last call."""
        events, self._events = self._events, []
        return events

    def _judge_silence(self, now_s: float, overdue_s: Mapping[str, float]) -> str:
        reason = f"No data from {', '.join(map(signal_title, overdue_s))}."
        self._change(now_s, "silent", reason, tuple(overdue_s))
        longest_s = max(overdue_s.values())
        link_is_quiet = all(now_s - heard_s > STALL_S for heard_s in self.heard_s.values())
        patience_s = STALL_S if link_is_quiet else PARTIAL_SILENCE_S * 2 ** min(self._failures, 5)
        return reason if self.reconnects and longest_s > patience_s else ""

    def _change(self, now_s: float, state: State, reason: str, silent: tuple[str, ...] = ()) -> None:
        if (state, reason) != (self.state, self.reason):
            self.state, self.reason, self._silent, self._since_s = state, reason, silent, now_s
            self._events.append(self.event(now_s))
