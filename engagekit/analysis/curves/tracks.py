"""One person's values along one showing, before anyone is pooled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from engagekit.core.event_kinds import SessionInfo, VideoStart
from engagekit.core.labels import Target
from engagekit.core.streams import Floats

SessionKey: TypeAlias = tuple[str, str]
"""The participant and the session."""


class TimelineSpan(NamedTuple):
    """A stretch of one showing's timeline, and the conditions that held in it."""

    showing: str
    levels: Mapping[str, str]
    start: float
    end: float
    weight: float = 1.0
    """The seconds that were spent in it, or 1 for an answer."""


@dataclass(frozen=True, slots=True, eq=False)
class PersonTrack:
    """One measure in one showing, while the conditions stayed the same."""

    who: SessionKey
    showing: str
    levels: Mapping[str, str]
    starts: Floats
    ends: Floats
    weights: Floats
    values: Floats


@dataclass(frozen=True, slots=True)
class SourceTracks:
    """One measure from one sensor, through a session."""

    source: str
    tracks: list[PersonTrack]
    resting: float = np.nan


@dataclass(frozen=True, slots=True)
class ShowingFacts:
    start: VideoStart
    length: float
    """Of the stimulus, or as far as this person came if it has none."""
    conditions: list[Mapping[str, str]]
    """Each set of levels that held in it."""
    own_probes: bool
    """Its probes came at this person's own times: at intervals, or from another program."""


class LabelledWindow(NamedTuple):
    """A window that a model is scored on."""

    part: int
    onset_s: float
    rating: int
    span: TimelineSpan


@dataclass(frozen=True, slots=True)
class SessionTracks:
    who: SessionKey
    info: SessionInfo
    target: Target | None
    simulated: bool
    window_s: float
    showings: dict[str, ShowingFacts]
    """By step."""
    measures: dict[str, list[SourceTracks]]
    """By name. A sensor that was recorded but gave no value has no tracks."""
    labelled: list[LabelledWindow]
    self_chosen: bool
    """Some answers were left out, because a key press or an estimate chose their moment."""


def tracks_of(who: SessionKey, values: Iterable[tuple[TimelineSpan, float]]) -> list[PersonTrack]:
    """A value that is NaN is left out."""
    groups: dict[tuple[str, tuple[tuple[str, str], ...]], list[tuple[float, ...]]] = {}
    for span, value in values:
        if np.isfinite(value):
            key = span.showing, tuple(sorted(span.levels.items()))
            groups.setdefault(key, []).append((span.start, span.end, span.weight, value))
    return [
        PersonTrack(who, showing, dict(levels), *np.array(rows, np.float64).T.copy())
        for (showing, levels), rows in groups.items()
    ]


def mean_of_tracks(tracks: Iterable[PersonTrack]) -> float:
    """Over time, or over answers."""
    total = weight = 0.0
    for track in tracks:
        total += float(track.values @ track.weights)
        weight += float(track.weights.sum())
    return total / weight if weight else np.nan
