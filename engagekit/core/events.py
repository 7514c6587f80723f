"""What happened in a session, and what follows from it: probes, viewings and when a lecture played.

Events travel as JSON in the ``engagekit_events`` marker stream and are appended to the journal. Windows
can be cut without the journal. These kinds have a fixed meaning; others are free.

=================  ===================================================================================
``session_start``  participant, session, part, simulated, wall_time (ISO 8601, at this event's time),
                   study, window_s, rating_levels, high_from, mains_hz; when known, screen_px [w, h],
                   screen_size_m [w, h] and viewing_distance_m. Opens every part.
``video_start``    video, position_s, duration_s, practice, order: playback begins or begins again
``video_pause``    video, position_s
``video_resume``   video, position_s: after a pause or a probe
``video_end``      video, position_s, and skipped if it was cut short
``probe``          video, probe_index (from 0), position_s (of the frame shown), cue_s, practice.
                   Playback stops at this moment.
``answer``         video, probe_index, answer ("1" and up, or "X"), response_time_s
``device``         device, state, reason, and stream if it concerns only one
``packets``        device, lost, duplicated, short, garbled: totals since the part began
``note``           text
``questionnaire``  instrument, answers {item: value}. Journal only.
``quiz``           video, topic, phase ("pre" or "post"), answers {item: value}, score, out_of.
                   Journal only.
=================  ===================================================================================
"""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from types import UnionType
from typing import Any

from engagekit.core.errors import require_version
from engagekit.core.streams import Channel, StreamInfo

EVENT_VERSION = 1
EVENTS = StreamInfo(
    "engagekit_events", "Markers", (Channel("event"),), format="string", source_id="engagekit_events"
)
DISTRACTED = "X"
_PLACE: dict[str, type | UnionType] = {"video": str, "position_s": int | float}
_NEEDS: dict[str, dict[str, type | UnionType]] = {
    "video_start": _PLACE,
    "video_resume": _PLACE,
    "probe": _PLACE | {"probe_index": int},
    "answer": {"video": str, "probe_index": int, "answer": str | int},
}


@dataclass(frozen=True, slots=True)
class Event:
    time_s: float
    kind: str
    data: Mapping[str, Any] = field(default_factory=dict)

    def encode(self, **extra: object) -> str:
        """The marker text. The time is the marker's stamp, so it is not repeated here."""
        return json.dumps({"v": EVENT_VERSION, "kind": self.kind, **self.data, **extra})


def decode_event(time_s: float, text: str, where: object) -> Event | None:
    """The event in a marker, or None if the text is not one or is damaged."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict) or not isinstance(data.get("kind"), str):
        return None
    require_version(data.pop("v", EVENT_VERSION), EVENT_VERSION, where)
    if not all(isinstance(data.get(name), kind) for name, kind in _NEEDS.get(data["kind"], {}).items()):
        return None
    return Event(time_s, data.pop("kind"), data)


@dataclass(frozen=True, slots=True)
class Probe:
    onset_s: float
    video: str
    probe_index: int
    video_position_s: float
    video_duration_s: float
    practice: bool
    answer: str = ""
    """Empty if the probe was never answered."""
    response_time_s: float = math.nan

    @property
    def rating(self) -> int:
        """0 where there is no label."""
        return int(self.answer) if self.answer.isdecimal() else 0


@dataclass(frozen=True, slots=True)
class Playing:
    """A stretch in which a lecture played without a break, from ``position_s`` in the video."""

    start_s: float
    end_s: float
    video: str
    position_s: float
    practice: bool

    def position_at(self, time_s: float) -> float:
        """The place in the video at a time after the start. It stands still once the stretch has ended."""
        return self.position_s + min(time_s, self.end_s) - self.start_s


def probes_of(events: Iterable[Event]) -> list[Probe]:
    """Each probe with its first answer, in order."""
    probes: list[Probe] = []
    duration_s = math.nan
    for event in events:
        data = event.data
        if event.kind == "video_start":
            duration_s = data.get("duration_s") or math.nan
        elif event.kind == "probe":
            place = data["video"], data["probe_index"], data["position_s"], duration_s
            probes.append(Probe(event.time_s, *place, practice=data.get("practice", False)))
        elif event.kind == "answer" and probes:
            last = probes[-1]
            if not last.answer and (data["video"], data["probe_index"]) == (last.video, last.probe_index):
                took_s = data.get("response_time_s", event.time_s - last.onset_s)
                probes[-1] = replace(last, answer=str(data["answer"]), response_time_s=took_s)
    return probes


def playing_of(events: Iterable[Event], end_s: float = math.inf) -> list[Playing]:
    """When a lecture played. A stretch that the events leave open ends at ``end_s``."""
    stretches: list[Playing] = []
    current: Playing | None = None
    practice = False
    for event in events:
        if event.kind not in {"video_start", "video_resume", "video_pause", "video_end", "probe"}:
            continue
        if current:
            stretches.append(replace(current, end_s=event.time_s))
            current = None
        if event.kind == "video_start":
            practice = event.data.get("practice", False)
        if event.kind in {"video_start", "video_resume"}:
            current = Playing(event.time_s, end_s, event.data["video"], event.data["position_s"], practice)
    return [*stretches, current] if current else stretches
