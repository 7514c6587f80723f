"""What a crash, an early stop or a failed disk leaves in a session, and which of it is a problem."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engagekit.core.event_kinds import (
    KINDS,
    Consent,
    QuestionnaireAnswers,
    QuizAnswers,
    SessionEnd,
    SessionInfo,
    StepStart,
)
from engagekit.core.events import Event, all_of, last_of
from engagekit.core.folder import part_number, part_path, part_paths
from engagekit.core.journal import JournalEntry
from engagekit.core.xdf import XdfContents
from engagekit.core.xdf.chunks import MAGIC
from engagekit.sync.finding.claims import read_journals
from engagekit.sync.finding.parts import Part, shown

_UNSYNCED_S = 3.0
"""How much of a recording's end a crash or a power cut may take."""


def never_began(part: Part) -> bool:
    """For a part without streams: the app died before any reached the disk, so no backup has more."""
    if part.place is None or not part.path.is_file():
        return False
    with part.path.open("rb") as file:
        if file.read(len(MAGIC)) not in (b"", MAGIC):
            return False
    number = part_number(part.place)
    events = [entry.event for entry in read_journals(part.journals) if entry.part == number]
    return not events or (
        events[-1].time_s - events[0].time_s < _UNSYNCED_S and not all_of(events, SessionEnd)
    )


def was_resumed(part: Part, entries: Sequence[JournalEntry]) -> bool:
    """A crash ended it, and the session went on. If it was closed in good order, its file should be whole."""
    if part.place is None:
        return False
    number = part_number(part.place) or 0
    numbers = [entry.part for entry in entries] + [part_number(path) or 0 for path in part_paths(part.folder)]
    closed = last_of((entry.event for entry in entries if entry.part == number), SessionEnd)
    return max(numbers, default=0) > number and not closed


def why_incomplete(part: Part, contents: XdfContents) -> str:
    """Empty unless a session's file lacks more than a crash takes. Its journal shows how far it once went."""
    if part.place is None or not contents.problems:
        return ""
    lacks = "is damaged, and some of its samples are lost" if without_unclean_end(contents) else ""
    number = part_number(part.place)
    events = [entry.event for entry in read_journals(part.journals) if entry.part == number]
    if contents.unclean_end and events:
        on_our_clock = (one for one in contents.streams if not one.offsets[:, 2].any())
        last_s = max((one.stamps_s[-1] for one in on_our_clock if len(one.stamps_s)), default=-np.inf)
        sent = [event for event in events if event.kind in KINDS and not KINDS[event.kind].journal_only]
        synced_s = events[-1].time_s - (0 if all_of(events, SessionEnd) else _UNSYNCED_S)
        if any(last_s + _UNSYNCED_S < event.time_s <= synced_s for event in sent):
            lacks = "is cut short: its journal goes on for longer"
    return lacks and f"{shown(part.path)} {lacks}. What it holds was read. Restore it from the backup."


def unfinished(events: Sequence[Event], entries: Sequence[JournalEntry], number: int | None) -> bool:
    """Whether the session was stopped or interrupted, as far as this part and the journal know."""
    last = max((entry.part for entry in entries), default=0)
    if last > (number or 0):
        events = [entry.event for entry in entries if entry.part == last]
    if end := last_of(events, SessionEnd):
        return end.outcome != "finished"
    return bool(all_of(events, StepStart) or all_of((entry.event for entry in entries), SessionInfo))


def lost_parts(found: Sequence[Part], readable: Sequence[Part]) -> dict[Part, list[int]]:
    """The numbers of the parts that only the journal still holds, by the readable part nearest to each."""
    numbers = {part: part_number(part.place) or 0 for part in readable if part.place}
    tried = {part.place for part in found}
    lost: dict[Part, list[int]] = {}
    for folder, journals in {part.folder: part.journals for part in numbers}.items():
        beside = [part for part in numbers if part.folder == folder]
        in_journal = {entry.part for entry in read_journals(journals)}
        for number in sorted(in_journal - {numbers[part] for part in beside}):
            if (path := part_path(folder, number)) in tried or not path.exists():  # else it was not asked for
                distances = [abs(numbers[part] - number) for part in beside]
                lost.setdefault(beside[distances.index(min(distances))], []).append(number)
    return lost


def with_forms_of(
    lost: Sequence[int], entries: Sequence[JournalEntry], events: list[Event], number: int
) -> list[Event]:
    """The ``events`` of part ``number``, with the consent and the forms of the ``lost`` parts.

    Those were timed on other clocks, so they are put at this part's beginning or end.
    """
    if not events:
        return events
    first, *others = events
    before, after = [], []
    for entry in entries:
        event = entry.event
        if entry.part in lost and isinstance(event.fields, Consent | QuestionnaireAnswers | QuizAnswers):
            if entry.part < number:
                before.append(Event(first.time_s, event.kind, event.data))
            else:
                after.append(Event(events[-1].time_s, event.kind, event.data))
    return [first, *before, *others, *after]


def without_unclean_end(contents: XdfContents) -> list[str]:
    return [problem for problem in contents.problems if problem not in contents.unclean_end]


def joined_with_rest(start: XdfContents, rest: XdfContents) -> XdfContents:
    """A file whose disk went away, and the one in which the recording went on.

    The second repeats the headers, and whatever the first disk had not confirmed.
    """
    streams = {stream.id: stream for stream in start.streams}
    for later in rest.streams:
        earlier = streams.setdefault(later.id, later)
        if earlier is later or not len(later.stamps_s):
            continue
        # The longest end of the first file that the second begins with. Stamps may repeat or step back.
        kept = next(
            (
                row
                for row in np.flatnonzero(earlier.stamps_s == later.stamps_s[0]).tolist()
                if np.array_equal(earlier.stamps_s[row:], later.stamps_s[: len(earlier.stamps_s) - row])
            ),
            len(earlier.stamps_s),
        )
        new_offsets = later.offsets[~np.isin(later.offsets[:, 1], earlier.offsets[:, 1])]
        streams[later.id] = replace(
            earlier,
            stamps_s=np.concatenate([earlier.stamps_s[:kept], later.stamps_s]),
            values=np.concatenate([earlier.values[:kept], later.values]),
            offsets=np.concatenate([earlier.offsets, new_offsets + np.array([kept, 0, 0])]),
        )
    return XdfContents(list(streams.values()), without_unclean_end(start) + rest.problems, rest.unclean_end)
