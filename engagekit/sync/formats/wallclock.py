"""Putting a session on the calendar. A recording's own clock starts anew whenever the computer does."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import timed
from engagekit.core.recording import Recording
from engagekit.sync.channels import shifted

UNDATED_S = datetime(2020, 1, 1, tzinfo=UTC).timestamp()
"""Where a recording that does not tell its date is placed."""
_BETWEEN_PARTS_S = 60
"""How long after the part before it a part is placed, if its own date is missing or too early."""


def span_of(recording: Recording) -> tuple[float, float]:
    """The first and last moment of a recording's samples and events, on its own clock."""
    times_s = [float(s.times_s[end]) for s in recording if len(s.times_s) for end in (0, -1)]
    times_s += [event.time_s for event in recording.events]
    return min(times_s, default=0.0), max(times_s, default=0.0)


def unix_offset_s(recording: Recording) -> float | None:
    """What to add to the recording's times to get Unix time; None if it does not say."""
    for time_s, info in timed(recording.events, SessionInfo):
        if info.wall_time:
            moment = datetime.fromisoformat(info.wall_time)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time_s
    return None


def unix_offsets_s(parts: Sequence[Recording]) -> list[float]:
    """An offset for each part, such that the parts follow each other even if the calendar was set back."""
    offsets_s: list[float] = []
    ended_s = None
    for part in parts:
        first_s, last_s = span_of(part)
        offset_s = unix_offset_s(part)
        if ended_s is not None and (offset_s is None or first_s + offset_s <= ended_s):
            offset_s = ended_s + _BETWEEN_PARTS_S - first_s
        offsets_s.append(UNDATED_S - first_s if offset_s is None else offset_s)
        ended_s = last_s + offsets_s[-1]
    return offsets_s


def on_unix_time(parts: Sequence[Recording]) -> list[Recording]:
    """The parts of one session on one clock. The samples' values are shared, not copied."""
    moved = []
    for part, offset_s in zip(parts, unix_offsets_s(parts), strict=True):
        if abs(offset_s) < 1e-5:  # an imported session is on Unix time already, to the last bit
            moved.append(part)
            continue
        streams = [shifted(stream, offset_s) for stream in part]
        events = [replace(event, time_s=event.time_s + offset_s) for event in part.events]
        moved.append(replace(part, streams=streams, events=events))
    return moved
