"""Immutable snapshots of the rig, for a console or a terminal to show."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from engagekit.core.catalog import signal_title

State: TypeAlias = Literal["connecting", "waiting", "streaming", "silent", "reconnecting", "stopped"]
_WHY_NOT_STREAMING = {
    "connecting": "Connecting.",
    "waiting": "Connected; waiting for data.",
    "silent": "No data.",
    "reconnecting": "Reconnecting.",
    "stopped": "Switched off.",
}


@dataclass(frozen=True, slots=True)
class StreamStatus:
    name: str
    nominal_hz: float
    rate_hz: float
    """Measured over the last ten seconds, as is ``loss``, the share of expected samples that are missing."""
    loss: float
    silent_s: float
    usable: bool | None
    """The quality rule's verdict; None until there is enough signal to judge."""
    reason: str = ""
    advice: str = ""


@dataclass(frozen=True, slots=True)
class DeviceStatus:
    name: str
    title: str
    required: bool
    state: State
    reason: str
    battery: float | None
    counts: Mapping[str, int]
    """Samples ``lost``, and packets ``duplicated``, ``short`` or ``garbled``, since the rig started.
    Empty for an outside stream, whose losses LSL does not report."""
    reconnections: int
    streams: tuple[StreamStatus, ...]
    samples: int = 0
    unit: str = ""
    """The Bluetooth unit that was reached. It is shown, and never recorded."""
    markers: bool = False
    """An outside stream of events, which may rightly send nothing for a long time."""
    activity: str = ""
    """What the connection is waiting for, such as a camera that is opening. It is no fault."""

    @property
    def explanation(self) -> str:
        """Why it is not streaming, and what is being waited for."""
        return f"{self.reason} {self.activity}".strip()

    @property
    def ready(self) -> bool:
        return not self.why_not_ready

    @property
    def why_not_ready(self) -> str:
        """The start check's rule: empty once every stream flows and every sampled signal is judged usable."""
        if self.state != "streaming":
            return self.explanation or _WHY_NOT_STREAMING[self.state]
        if bad := [stream for stream in self.streams if stream.usable is False]:
            main = max(bad, key=lambda stream: stream.nominal_hz)  # slower streams often just follow from it
            return f"{signal_title(main.name)}: {main.reason}. {main.advice}".strip()
        unjudged = any(stream.usable is None and stream.nominal_hz for stream in self.streams)
        if unjudged or not (self.streams or self.markers):
            return "Checking the signal."
        return ""


@dataclass(frozen=True, slots=True)
class Alarm:
    key: str
    message: str
    urgent: bool
    """Data is being lost, or is about to be."""
    since_s: float


@dataclass(frozen=True, slots=True)
class RecordingStatus:
    path: Path
    bytes_written: int
    held_bytes: int = 0
    """Kept in memory because the disk refused them."""
    problem: str = ""
