"""A recording in memory: streams and events on one clock."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import EVENTS, Event, session_info_of
from engagekit.core.origin import Origin, origins_of
from engagekit.core.streams import Array, Floats, StreamInfo


class UnknownStreamError(InputError, KeyError):
    __str__ = InputError.__str__  # KeyError would quote the whole message


@dataclass(slots=True, eq=False, repr=False)
class Stream:
    """All samples of one stream. Gaps stay gaps.

    Args:
        info: Its name, type, channels and nominal rate.
        times_s: (n,) seconds on the recording's clock.
        values: (n, channels).
        key: Unique in its recording: the name, with the type and then a number added where names repeat.
        arrival_delays_s: If the times were fitted, how long after its last sample each packet arrived.
        spoiled_s: The (start, end) of each stretch whose times could not be put right. Windows that touch
            one are not usable.
    """

    info: StreamInfo
    times_s: Floats
    values: Array
    key: str = ""
    arrival_delays_s: Floats | None = None
    spoiled_s: Sequence[tuple[float, float]] = ()

    def __post_init__(self) -> None:
        self.key = self.key or self.info.name

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def type(self) -> str:
        return self.info.type

    @property
    def channels(self) -> list[str]:
        return self.info.labels

    @property
    def units(self) -> list[str]:
        return [channel.unit for channel in self.info.channels]

    @property
    def rate_hz(self) -> float:
        """The nominal rate; 0 for an irregular stream."""
        return self.info.rate_hz

    def __repr__(self) -> str:
        return f"<Stream {self.key!r} ({self.type}): {len(self.times_s)} samples of {self.channels}>"


def events_stream(events: Sequence[Event]) -> Stream:
    """Events as the marker stream that carries them."""
    texts = np.array([[event.encode()] for event in events], dtype=object)
    return Stream(EVENTS, np.array([event.time_s for event in events]), texts)


@dataclass(slots=True, eq=False, repr=False)
class Recording:
    """One XDF file or one imported session. Each part of a resumed session is its own recording.

    Args:
        streams: Also reached by key, as ``recording[key]``.
        events: What happened, in order of time.
        problems: What was damaged, skipped or repaired, a sentence each.
        path: The file that it was read from, if any.
        origin: Whose it is, and its task, run and whether it is a dropout's, as reading found them.
    """

    streams: list[Stream]
    events: list[Event] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    path: Path | None = None
    origin: Origin | None = None

    @property
    def session_info(self) -> Mapping[str, Any]:
        """The fields of the ``session_start`` event; empty for other people's recordings."""
        return next((event.data for event in self.events if event.kind == SessionInfo.kind), {})

    @property
    def info(self) -> SessionInfo:
        """The same as a typed value, with defaults for what the recording does not say."""
        return session_info_of(self.events)

    @property
    def participant(self) -> str:
        """From the events, with any correction of the id; else from the file's name and folders."""
        return str(self.info.participant or self._origin.participant)

    @property
    def session(self) -> str:
        return str(self.info.session or self._origin.session)

    @property
    def part(self) -> int:
        return self.info.part or self._origin.part

    @property
    def _origin(self) -> Origin:
        return self.origin or (origins_of([self.path])[0] if self.path else Origin("unknown"))

    @property
    def simulated(self) -> bool:
        return self.info.simulated or any(stream.info.simulated for stream in self.streams)

    def __iter__(self) -> Iterator[Stream]:
        return iter(self.streams)

    def __contains__(self, key: str) -> bool:
        return any(stream.key == key for stream in self.streams)

    def __getitem__(self, key: str) -> Stream:
        for stream in self.streams:
            if stream.key == key:
                return stream
        namesakes = [stream.key for stream in self.streams if stream.name == key]
        what = "several streams named" if namesakes else "no stream"
        choices = ", ".join(map(repr, namesakes or [stream.key for stream in self.streams])) or "nothing"
        raise UnknownStreamError(f"{self.path or 'The recording'} has {what} {key!r}. Choose from {choices}.")

    def __repr__(self) -> str:
        keys = [stream.key for stream in self.streams]
        return f"<Recording {keys}: {len(self.events)} events, {len(self.problems)} problems>"


def give_keys(streams: Sequence[Stream]) -> None:
    """Streams that share a name are told apart by their type, and failing that by a number."""
    names = Counter(stream.name for stream in streams)
    kinds = Counter((stream.name, stream.type) for stream in streams)
    taken = {name for name, count in names.items() if count == 1}
    for stream in streams:
        if names[stream.name] > 1:
            base = stream.name
            if stream.type and kinds[stream.name, stream.type] < names[stream.name]:
                base += f"/{stream.type}"
            stream.key, number = base, 1
            while stream.key in taken:
                number += 1
                stream.key = f"{base}#{number}"
            taken.add(stream.key)
