"""What the operator is told: each stream's measured state, and the alarms that follow from a snapshot."""

import logging
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from engagekit.acquisition.recording.recorder import RESERVE_BYTES
from engagekit.acquisition.status import Alarm, DeviceStatus, RecordingStatus, StreamStatus
from engagekit.core.catalog import signal_title
from engagekit.core.recording import Stream
from engagekit.sync.quality import RECENT_S, assess_stream, kind_of
from engagekit.sync.quality.gaps import lost_share

SETTLE_S = 5.0
"""A stream is not judged on less signal than this."""
QUALITY_ALARM_S = 10.0
"""A blink or a shift in the chair spoils a signal for a moment, so only a lasting fault is an alarm."""

Concern = tuple[str, str, bool]
"""An alarm's key, message and urgency."""

_log = logging.getLogger(__name__)


def measure(name: str, stream: Stream, now_s: float, silent_s: float) -> StreamStatus:
    """The state of a stream, from its last ``RECENT_S`` seconds or more."""
    times_s = stream.times_s[np.searchsorted(stream.times_s, now_s - RECENT_S) :]
    span_s = float(times_s[-1] - times_s[0]) if len(times_s) else 0.0
    rate_hz = (len(times_s) - 1) / span_s if span_s > 0 else 0.0
    loss = lost_share(times_s, stream.rate_hz)
    settled = len(times_s) and times_s[-1] - stream.times_s[0] >= SETTLE_S
    if not settled and kind_of(stream.info) != "battery":
        return StreamStatus(name, stream.rate_hz, rate_hz, loss, silent_s, None)
    quality = assess_stream(stream.info, stream.times_s, stream.values)
    verdict = quality.usable, quality.reason, quality.advice
    return StreamStatus(name, stream.rate_hz, rate_hz, loss, silent_s, *verdict)


def device_concerns(device: DeviceStatus, others_flow: bool) -> Iterator[Concern]:
    if device.state == "stopped":
        return
    if device.reason:
        safe = " The other devices are not affected." if others_flow else ""
        trying = device.activity or (
            "Still trying to connect." if device.state == "connecting" else "Reconnecting until it is back."
        )
        yield f"device:{device.name}", f"{device.title}: {device.reason}{safe} {trying}", device.required
    for stream in device.streams:
        if stream.reason == "low battery":
            message = f"{device.title} has {device.battery:.0f}% battery left. Charge it at the next break."
            yield f"battery:{device.name}", message, False
        elif stream.usable is False and device.state == "streaming":
            message = f"{signal_title(stream.name)}: {stream.reason}. {stream.advice}"
            yield f"quality:{stream.name}", message.strip(), False


def disk_concerns(recording: RecordingStatus, free_bytes: int | None) -> Iterator[Concern]:
    if recording.problem:
        yield "disk", recording.problem, True
    elif free_bytes is not None and free_bytes < RESERVE_BYTES:
        where = recording.path.parent
        yield "space", f"Only {free_bytes / 1e6:.0f} MB are left in {where}. Free some space now.", True


class Alarms:
    """Remembers since when each concern has been there."""

    def __init__(self) -> None:
        self._since_s: Mapping[str, float] = {}
        self.active: list[Alarm] = []

    def update(self, concerns: Iterable[Concern], now_s: float) -> None:
        alarms = [Alarm(*concern, self._since_s.get(concern[0], now_s)) for concern in concerns]
        self._since_s = {alarm.key: alarm.since_s for alarm in alarms}
        lasting = (
            a for a in alarms if not a.key.startswith("quality:") or now_s - a.since_s >= QUALITY_ALARM_S
        )
        before = {alarm.key for alarm in self.active}
        self.active = sorted(
            lasting, key=lambda alarm: (not alarm.urgent, alarm.key != "disk", alarm.since_s)
        )
        for alarm in self.active:
            if alarm.key not in before:
                _log.warning("%s", alarm.message)
