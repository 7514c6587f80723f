"""A recording laid out for playing: which samples fall due between two moments. No clock and no LSL."""

from dataclasses import replace

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import Answer, Note, SessionInfo
from engagekit.core.events import EVENTS, PLAYBACK, decode_event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Chunk, Floats
from engagekit.sync.clock.spans import on_other_clocks

_WINDOW_EVENTS = PLAYBACK | {SessionInfo.kind, Answer.kind}


def _with_events(recording: Recording) -> list[Stream]:
    """One events stream with all that is needed to cut windows, wherever it was stored.

    Anything else that only the journal holds, such as a questionnaire's answers, stays off LSL.
    """
    stored = [stream for stream in recording if stream.name == EVENTS.name and stream.info.format == "string"]
    marks = [
        mark for stream in stored for mark in zip(stream.times_s.tolist(), stream.values[:, 0], strict=True)
    ]
    decoded = [(mark, decode_event(*mark, recording.path)) for mark in marks]
    marks = [mark for mark, event in decoded if not (event and event.kind == Note.kind)]
    known = {(event.time_s, event.kind) for _, event in decoded if event}
    missing = (e for e in recording.events if e.kind in _WINDOW_EVENTS and (e.time_s, e.kind) not in known)
    marks += [(event.time_s, event.encode()) for event in missing]
    others = [stream for stream in recording if stream not in stored]
    if not marks:
        return others
    times_s, texts = zip(*sorted(marks, key=lambda mark: mark[0]), strict=True)
    info = replace(EVENTS, simulated=recording.simulated)
    return [*others, Stream(info, np.array(times_s), np.array(texts, dtype=object)[:, None])]


class ReplaySchedule:
    def __init__(self, recording: Recording) -> None:
        streams = [stream for stream in _with_events(recording) if len(stream.times_s)]
        if not streams:
            raise InputError(
                f"{recording.path or 'The recording'} holds no samples, so there is nothing to replay."
            )
        main_s = max(streams, key=lambda stream: len(stream.times_s)).times_s
        unrelated = on_other_clocks(streams, float(main_s[0]), float(main_s[-1]))
        self.notes: list[str] = []
        self.streams: dict[str, Stream] = {}
        for number, stream in enumerate(streams, 1):
            times_s = stream.times_s
            if stream in unrelated:
                times_s = times_s - times_s[0] + main_s[0]
                self.notes.append(
                    f"{stream.key} is on another clock, so it is played from the start, unaligned."
                )
            # The times are final, so whoever records them again must not smooth them a second time.
            source_id = f"{stream.info.source_id or stream.name}-{number}"
            info = replace(stream.info, source_id=source_id, replayed=True, can_drop_samples=True)
            self.streams[stream.key] = Stream(info, times_s, stream.values, stream.key)
        # Real files have stamps that step back. Such a sample keeps its stamp and its place in the order.
        self._due_s = {key: _rising(stream.times_s) for key, stream in self.streams.items()}
        self.start_s = min(float(due_s[0]) for due_s in self._due_s.values())
        self.end_s = max(float(due_s[-1]) for due_s in self._due_s.values())

    def between(self, key: str, after_s: float, until_s: float) -> Stream:
        stream = self.streams[key]
        part = slice(*np.searchsorted(self._due_s[key], [after_s, until_s], side="right"))
        return Stream(stream.info, stream.times_s[part], stream.values[part], key)

    def due(self, after_s: float, until_s: float) -> list[Chunk]:
        parts = (self.between(key, after_s, until_s) for key in self.streams)
        return [Chunk(part.info, part.times_s, part.values) for part in parts if len(part.times_s)]

    def next_after(self, time_s: float) -> float:
        waiting = (due_s for due_s in self._due_s.values() if due_s[-1] > time_s)
        return min((float(s[np.searchsorted(s, time_s, side="right")]) for s in waiting), default=self.end_s)


def _rising(times_s: Floats) -> Floats:
    return times_s if (times_s[1:] >= times_s[:-1]).all() else np.maximum.accumulate(times_s)
