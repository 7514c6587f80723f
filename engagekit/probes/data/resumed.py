"""The parts of a resumed session, laid end to end for the replay.

Each part has a clock of its own, since the computer may have restarted. The part that was asked for keeps
its times and the others are shifted to it. Every interruption is given one short length, whatever its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from engagekit.acquisition.schedule import ReplaySchedule
from engagekit.core.errors import EngagekitError
from engagekit.core.events import EVENTS
from engagekit.core.folder import part_number, part_paths
from engagekit.core.recording import Recording, Stream
from engagekit.sync.channels.corrections import ShiftsGiven, SignalsGiven
from engagekit.sync.quality import RECENT_S
from engagekit.sync.reading import read_recording

INTERRUPTION_S = RECENT_S
"""So that no judgement of the last seconds, such as the heart rate, spans two parts."""


@dataclass(frozen=True, slots=True)
class PlayedPart:
    recording: Recording
    """On its own clock."""
    shift_s: float
    """From that clock to the replay's, which the next two are on."""
    start_s: float
    end_s: float

    def own_samples(self, streams: Sequence[Stream]) -> list[Stream]:
        """Of streams that end in this part, what is not an earlier part's, back on this one's clock."""
        kept = ((stream, stream.times_s > self.start_s - INTERRUPTION_S / 2) for stream in streams)
        return [
            replace(stream, times_s=stream.times_s[own] - self.shift_s, values=stream.values[own])
            for stream, own in kept
            if own.any()
        ]


def read_with_other_parts(
    path: Path, signal: SignalsGiven = None, shift: ShiftsGiven = None
) -> tuple[Recording, list[PlayedPart]]:
    """The file's recording, and all of its session's parts in order. A folder stands for its first part."""
    if path.is_dir():
        path = next(iter(part_paths(path)), path)
    asked = read_recording(path, signal=signal, shift=shift)
    found = [(asked, ReplaySchedule(asked))]
    for other in part_paths(path.parent) if part_number(path) and asked.info.participant else ():
        if other.name == path.name:
            continue
        try:
            recording = read_recording(other, signal=signal, shift=shift)
            if _whose(recording) == _whose(asked) and all(recording.part != r.part for r, _ in found):
                found.append((recording, ReplaySchedule(recording)))
        except (EngagekitError, OSError) as error:
            asked.problems.append(f"{other.name} is not played. {error}")
    found.sort(key=lambda pair: pair[0].part)
    begins_s = np.cumsum([0, *(s.end_s - s.start_s + INTERRUPTION_S for _, s in found)]).tolist()
    shifts_s = [begin_s - schedule.start_s for begin_s, (_, schedule) in zip(begins_s, found, strict=False)]
    own_s = shifts_s[[recording for recording, _ in found].index(asked)]
    parts = []
    for (recording, schedule), shift_s in zip(found, (s - own_s for s in shifts_s), strict=True):
        parts.append(PlayedPart(recording, shift_s, schedule.start_s + shift_s, schedule.end_s + shift_s))
    return asked, parts


def _whose(recording: Recording) -> tuple[str | None, str, str]:
    return recording.info.study, recording.participant, recording.session


def as_one(parts: Sequence[PlayedPart], asked: Recording) -> Recording:
    """A stream goes on through the parts, unless its channels or its rate changed."""
    if len(parts) == 1:
        return asked
    pieces: dict[object, list[Stream]] = {}
    events, problems = [], []
    for part in parts:
        recording, schedule = part.recording, ReplaySchedule(part.recording)
        events += [replace(event, time_s=event.time_s + part.shift_s) for event in recording.events]
        problems += recording.problems + schedule.notes
        for stream in recording:
            # The schedule has brought any stream on another clock into its part.
            played = stream if stream.name == EVENTS.name else schedule.streams.get(stream.key, stream)
            spoiled_s = [
                (start_s + part.shift_s, end_s + part.shift_s) for start_s, end_s in stream.spoiled_s
            ]
            alike = stream.key, stream.info.channels, stream.info.rate_hz, stream.info.format
            is_changed = alike not in pieces and any(p[0].key == stream.key for p in pieces.values())
            key = f"{stream.key} (part {recording.part})" if is_changed else stream.key
            piece = Stream(stream.info, played.times_s + part.shift_s, stream.values, key, None, spoiled_s)
            pieces.setdefault(alike, []).append(piece)
    streams = [_joined(of_stream) for of_stream in pieces.values()]
    return Recording(streams, events, list(dict.fromkeys(problems)), asked.path, asked.origin)


def _joined(pieces: Sequence[Stream]) -> Stream:
    return replace(
        pieces[0],
        times_s=np.concatenate([piece.times_s for piece in pieces]),
        values=np.concatenate([piece.values for piece in pieces]),
        spoiled_s=[span for piece in pieces for span in piece.spoiled_s],
    )
