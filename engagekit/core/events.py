"""What happened in a session, and what follows from it: probes, viewings and when a lecture played.

Events travel as JSON in the ``engagekit_events`` marker stream and are appended to the journal. Windows
can be cut without the journal. ``Event(time_s, kind, data)`` is the general form, and any kind is allowed.
Those with a fixed meaning are also read as the types in :mod:`engagekit.core.event_kinds`.
"""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from engagekit.core.errors import InputError, require_version
from engagekit.core.event_kinds import (
    Answer,
    Fields,
    ProbeBegun,
    ProbeShown,
    ProbeStamp,
    SessionInfo,
    VideoEnd,
    VideoPause,
    VideoResume,
    VideoStart,
    from_data,
    to_data,
)
from engagekit.core.streams import Channel, StreamInfo

EVENT_VERSION = 1
EVENTS = StreamInfo(
    "engagekit_events", "Markers", (Channel("event"),), format="string", source_id="engagekit_events"
)
DISTRACTED = "X"
RATING_PROBE = "probe"
"""The name of the ``[probe]`` question, and of the rule that asks it at the cues."""
PLAYBACK = frozenset(each.kind for each in (VideoStart, VideoPause, VideoResume, VideoEnd, ProbeShown))
"""The kinds at which a lecture starts or stops moving."""

_PLACE_WINDOWS = frozenset(each.kind for each in (VideoStart, VideoResume, ProbeShown, ProbeStamp, Answer))
"""Without the fields that they need, these kinds are of no use even in the general form."""

F = TypeVar("F", bound=Fields)


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened.

    Args:
        time_s: When, on the recording's clock.
        kind: Any word, such as ``note``. Those of ``event_kinds`` have a fixed meaning.
        data: JSON values by name.
    """

    time_s: float
    kind: str
    data: Mapping[str, Any] = field(default_factory=dict)
    fields: Fields | None = field(init=False, repr=False, compare=False)
    """``data`` as its kind's type. None for a free kind, and where a field that it needs is damaged."""
    sound: bool = field(init=False, repr=False, compare=False)
    """No field is missing or of the wrong type."""

    def __post_init__(self) -> None:
        fields, sound = from_data(self.kind, self.data)
        object.__setattr__(self, "fields", fields)
        object.__setattr__(self, "sound", sound)

    @classmethod
    def of(cls, time_s: float, fields: Fields) -> "Event":
        return cls(time_s, fields.kind, to_data(fields))

    def encode(self, **extra: object) -> str:
        """The marker text. The time is the marker's stamp, so it is not repeated here."""
        return json.dumps({"v": EVENT_VERSION, "kind": self.kind, **self.data, **extra})


def decode_event(time_s: float, text: str, where: object) -> Event | None:
    """The event in a marker, or None if the text is not one or is damaged beyond use."""
    stored = parse_marker(text, where)
    return None if stored is None else event_from(time_s, stored)


def parse_marker(text: str, where: object) -> dict[str, Any] | None:
    """An event's kind and fields as plain JSON, or None if the text is not an event."""
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not isinstance(stored, dict) or not isinstance(stored.get("kind"), str):
        return None
    require_version(stored.pop("v", EVENT_VERSION), EVENT_VERSION, where)
    return stored


def event_from(time_s: float, stored: Mapping[str, Any]) -> Event | None:
    """What ``parse_marker`` gave as an event, or None if it is damaged beyond use."""
    try:
        event = Event(time_s, stored["kind"], {name: v for name, v in stored.items() if name != "kind"})
    except (ValueError, RecursionError):
        return None
    return None if event.fields is None and event.kind in _PLACE_WINDOWS else event


def timed(events: Iterable[Event], kind: type[F]) -> list[tuple[float, F]]:
    """The time and the fields of each event of one kind."""
    return [(event.time_s, event.fields) for event in events if isinstance(event.fields, kind)]


def all_of(events: Iterable[Event], kind: type[F]) -> list[F]:
    return [event.fields for event in events if isinstance(event.fields, kind)]


def last_of(events: Iterable[Event], kind: type[F]) -> F | None:
    found = all_of(events, kind)
    return found[-1] if found else None


def with_session_info(events: Iterable[Event], **fields: object) -> list[Event]:
    """The same events, with these fields set in ``session_start``."""
    return [
        Event(event.time_s, event.kind, {**event.data, **fields}) if event.kind == SessionInfo.kind else event
        for event in events
    ]


def session_info_of(events: Iterable[Event]) -> SessionInfo:
    """What the first ``session_start`` says, or the defaults if there is none."""
    return next((event.fields for event in events if isinstance(event.fields, SessionInfo)), SessionInfo())


def score_quiz(key: Mapping[str, str], answers: Mapping[str, object]) -> int:
    """How many are right. Both map a question's id to the text of an option."""
    return sum(answers.get(question) == correct for question, correct in key.items())


@dataclass(frozen=True, slots=True)
class Probe:
    onset_s: float
    video: str
    probe_index: int
    video_position_s: float
    video_duration_s: float
    practice: bool
    answer: str = ""
    """To the ``[probe]`` question. Empty if that was not asked, or never answered."""
    response_time_s: float = math.nan
    answered: bool = False
    """A probe that asks nothing counts as answered."""
    probe: str = RATING_PROBE
    """The id of its rule in the study file."""
    trigger: str = "cues"
    paused: bool = True
    page: int | None = None
    lead_s: float = 0.0
    """Its window ends this long before ``onset_s``."""
    instrument: str = ""
    """The questionnaire that it asked."""
    answers: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """By item of that questionnaire, and by group of a marker's text."""
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    covered_s: float = 0.0
    """For how long the question could not be seen. It was open for this and ``response_time_s`` together."""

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
    """Each probe with its first answer, in order.

    Args:
        events: One recording's events, such as ``recording.events``.
    """
    probes: list[Probe] = []
    duration_s = math.nan
    for event in events:
        match event.fields:
            case None if event.kind in _PLACE_WINDOWS:
                raise InputError(
                    f"The {event.kind} event at {event.time_s:g} s lacks a field, or has one of the wrong "
                    f"type: {dict(event.data)}. The manual lists its fields under Stored files."
                )
            case VideoStart() as start:
                duration_s = start.duration_s or math.nan
            case ProbeBegun() as begun:
                probes.append(_begun(event.time_s, begun, duration_s))
            case Answer() as given:
                # Stamps may have come while the question was on show.
                at = next((n for n in reversed(range(len(probes))) if probes[n].paused), None)
                if at is not None:
                    probes[at] = _answered(probes[at], given, event.time_s)
    return probes


def _begun(onset_s: float, begun: ProbeBegun, duration_s: float) -> Probe:
    return Probe(
        onset_s,
        begun.video,
        begun.probe_index,
        begun.position_s,
        duration_s,
        begun.practice,
        answered=isinstance(begun, ProbeStamp),
        probe=begun.probe or RATING_PROBE,
        trigger=begun.trigger or "cues",
        paused=isinstance(begun, ProbeShown),
        page=begun.page,
        lead_s=begun.lead_s or 0.0,
        answers=begun.answers or {},
    )


def _answered(probe: Probe, given: Answer, time_s: float) -> Probe:
    if probe.answered or (given.video, given.probe_index) != (probe.video, probe.probe_index):
        return probe
    return replace(
        probe,
        answer=str(given.answer),
        response_time_s=time_s - probe.onset_s if given.response_time_s is None else given.response_time_s,
        answered=bool(str(given.answer) or given.instrument),
        instrument=given.instrument or "",
        answers={**probe.answers, **(given.answers or {})},
        scores=given.scores or {},
        covered_s=given.covered_s or 0.0,
    )


def playing_of(events: Iterable[Event], end_s: float = math.inf) -> list[Playing]:
    """When a lecture played. A stretch that the events leave open ends at ``end_s``."""
    stretches: list[Playing] = []
    current: Playing | None = None
    practice = False
    for event in events:
        # Even a damaged event says when playback stopped, so these go by their kind alone.
        if current and event.kind in PLAYBACK:
            stretches.append(replace(current, end_s=event.time_s))
            current = None
        if isinstance(event.fields, VideoStart):
            practice = event.fields.practice
        if isinstance(place := event.fields, VideoStart | VideoResume):
            current = Playing(event.time_s, end_s, place.video, place.position_s, practice)
    return [*stretches, current] if current else stretches
