"""Opening a recording, with every stream on one clock."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import to_builtins

from engagekit.core.errors import InputError
from engagekit.core.events import EVENTS, Event, decode_event, with_session_info
from engagekit.core.folder import part_number, part_paths
from engagekit.core.recording import Recording
from engagekit.core.xdf import XdfContents, read_xdf
from engagekit.core.xdf.chunks import MAGIC
from engagekit.sync.channels import describe_streams
from engagekit.sync.channels.corrections import Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.channels.screen import settle_gaze
from engagekit.sync.choosing import chosen_keys, names_given, needs_values
from engagekit.sync.clock.saved import apply_saved
from engagekit.sync.clock.stored import timed_streams
from engagekit.sync.finding.claims import read_journals
from engagekit.sync.finding.parts import Part
from engagekit.sync.inputs import SessionFiles, find_sessions
from engagekit.sync.interruptions import (
    joined_with_rest,
    lost_parts,
    never_began,
    unfinished,
    was_resumed,
    why_incomplete,
    with_forms_of,
    without_unclean_end,
)
from engagekit.sync.meaning import tell_versions_apart
from engagekit.sync.wording import EDUGAGE_QUESTION

ALIGNMENTS = ("onset", "published")


class _UnreadableError(InputError):
    """Nothing in a file can be read. A file from a newer engagekit fails its whole session instead."""


def read_recording(
    path: Path | str,
    *,
    streams: str | Iterable[str] | None = None,
    refit: bool = True,
    signal: SignalsGiven = None,
    shift: ShiftsGiven = None,
    participant: str | None = None,
) -> Recording:
    """Read an XDF file, or the folder of one recording (ours, or in the EduGage raw layout).

    What was damaged or skipped is listed in the result's ``problems``.

    Args:
        path: The file or folder. It must hold one recording only.
        streams: Load only these, by name or key, to save memory. Their times are those of a whole reading.
            The events are always there, and ``problems`` still tells of the whole file's damage and clocks.
            A name that is not in the recording is an error. An EduGage folder is first read whole.
        refit: Fit our own streams' clocks again with hindsight, repair other programs' stamps, and apply
            what ``align --save`` stored. Without it, times are the stored stamps plus any clock offsets.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
        participant: A regular expression that finds the participant in the path of another recorder's file.
    """
    names = names_given(streams)
    sessions = find_sessions([path], Corrections.given(signal, shift), participant)
    if len(files := [file for session in sessions for file in session.paths]) > 1:
        raise InputError(
            f"{path} holds {len(files)} recordings, each on its own clock. Name one, such as {files[0]}."
        )
    if sessions[0].kind == "xdf":
        part = sessions[0].parts[0]
        recording = _read_part(part, _contents(part, names), sessions[0], refit=refit, names=names)
    else:
        recording = read_parts(sessions[0])[0]
        keys = chosen_keys(recording, names)
        recording.streams = [stream for stream in recording if stream.key in keys]
    if Path(path).is_dir():
        recording.problems += sessions.failures
    return recording


def read_in_search(file: Path, search: str, *, refit: bool = True) -> Recording:
    """``read_recording`` of an XDF file, for a loop over a study's sessions.

    The calls that share a ``new_search()`` look through the other sessions' journals only once.
    """
    [session] = find_sessions([file])
    [part] = session.parts
    return _read_part(part, _contents(part), replace(session, search=search), refit=refit)


def earlier_parts(part: Path) -> Iterator[Recording]:
    """The parts of a session before this file, in order, each read when it is asked for.

    The file itself is not opened, so it may still be being recorded. Unreadable parts are passed over.
    """
    number = part_number(part) or 0
    for path in part_paths(part.parent):
        if (part_number(path) or 0) < number:
            try:
                yield read_recording(path)
            except (InputError, OSError):
                continue


def read_parts(session: SessionFiles, alignment: str = "onset") -> list[Recording]:
    """A recording for each part of a session. ``published`` applies the EduGage authors' timing rule.

    A part that cannot be read costs only itself, and is added to the session's ``failures``.
    """
    if (shared := session.shared_reading) is None:
        return _read_parts(session, alignment)
    if alignment not in shared:
        own = replace(session, failures=[])
        shared[alignment] = _read_parts(own, alignment), own.failures
    recordings, failures = shared[alignment]
    session.failures.extend(failures)
    return [_copy_of(recording) for recording in recordings]


def _copy_of(recording: Recording) -> Recording:
    """Only the samples are shared, so that no work adds to the problems or the streams of the next."""
    streams = [copy(stream) for stream in recording.streams]
    return replace(recording, streams=streams, events=[*recording.events], problems=[*recording.problems])


def _read_parts(session: SessionFiles, alignment: str) -> list[Recording]:
    if alignment not in ALIGNMENTS:
        raise InputError(f"There is no alignment {alignment!r}. Choose from {', '.join(ALIGNMENTS)}.")
    if session.kind == "edugage":
        return [_read_edugage(session, alignment)]
    contents, errors, empty = {}, [], []
    for part in session.parts:
        try:
            contents[part] = _contents(part)
            if not part.is_named_as_cut and (why := why_incomplete(part, contents[part])):
                session.failures.append(why)
        except (_UnreadableError, OSError) as error:
            errors.append(error)
            if never_began(part):
                empty.append(f"{part.path.name} is empty: the app ended before anything was recorded in it.")
            else:
                session.failures.append(str(error))
    if not contents:
        raise errors[0]
    adopted = lost_parts(session.parts, list(contents))
    recordings = [
        _read_part(part, contents.pop(part), session, lost=adopted.get(part, ())) for part in list(contents)
    ]
    recordings[0].problems += empty
    # Only the last part says how the session ended.
    dropout = recordings[-1].origin.dropout if recordings[-1].origin else None
    for recording in recordings:
        recording.origin = recording.origin and replace(recording.origin, dropout=dropout)
    if alignment == "published":
        from engagekit.sync.formats.edugage import as_published

        return [as_published(recording) for recording in recordings]
    return recordings


def _read_edugage(session: SessionFiles, alignment: str) -> Recording:
    from engagekit.sync.formats.edugage import read_session  # loads pyarrow

    recording = read_session(session.paths[0], alignment)
    recording.problems += session.parts[0].notes
    if recording.info.sources is None:  # not an export of ours, which may be of any study
        recording.events = with_session_info(recording.events, probe_question=to_builtins(EDUGAGE_QUESTION))
    if alignment != "published" and session.corrections.saved:
        apply_saved(recording, session.parts[0])
    describe_streams(recording, session.corrections)
    settle_gaze(recording)
    return recording


def _read_part(
    part: Part,
    contents: XdfContents,
    session: SessionFiles,
    *,
    refit: bool = True,
    lost: Sequence[int] = (),
    names: Sequence[str] | None = None,
) -> Recording:
    """``lost`` are the numbers of parts without a file, whose questionnaires and quizzes go with this one."""
    entries = read_journals(part.journals)
    number = part_number(part.place) if part.place else None
    problems = without_unclean_end(contents) if was_resumed(part, entries) else contents.problems
    streams = timed_streams(contents.streams, problems, refit=refit)
    # Its study is found from its place, even if the file itself was rescued to another disk.
    recording = Recording(streams, problems=problems, path=part.place or part.path, origin=part.origin)
    keys = chosen_keys(recording, names)
    recording.events = _events(recording, [entry.event for entry in entries if entry.part == number])
    if lost and number is not None:
        recording.events = with_forms_of(lost, entries, recording.events, number)
    if recording.info.participant:
        if recording.participant != part.origin.participant:
            recording.events = with_session_info(recording.events, participant=part.origin.participant)
        if recording.session != part.origin.session:
            recording.events = with_session_info(recording.events, session=part.origin.session)
    if part.place and unfinished(recording.events, entries, number):
        recording.origin = replace(part.origin, dropout=True)
    tell_versions_apart(recording, session.search)
    if refit and session.corrections.saved:
        apply_saved(recording, part)
    describe_streams(recording, session.corrections, keys, in_place=True)
    settle_gaze(recording)
    recording.path = part.path
    recording.problems += part.notes
    return recording


def _contents(part: Part, names: Sequence[str] | None = None) -> XdfContents:
    if part.path in part.journals:
        return XdfContents([], [])
    with_values = partial(needs_values, names)
    lost = f"{part.path} is empty or damaged, and was left out. Restore it from the backup."
    try:
        contents = read_xdf(part.path, with_values)
    except InputError as error:
        with part.path.open("rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                raise
        raise _UnreadableError(lost if part.place else str(error)) from None
    if part.place and not contents.streams:
        raise _UnreadableError(lost)
    return joined_with_rest(contents, read_xdf(part.rest, with_values)) if part.rest else contents


def _events(recording: Recording, journal: Sequence[Event]) -> list[Event]:
    """The study's events, from the marker stream and this part's lines of the journal."""
    decoded = [
        decode_event(time_s, text, recording.path)
        for stream in recording.streams
        if stream.name == EVENTS.name and stream.info.format == "string"
        for time_s, text in zip(stream.times_s.tolist(), stream.values[:, 0], strict=True)
    ]
    events = [event for event in decoded if event]
    if damaged := len(decoded) - len(events):
        recording.problems.append(f"Ignored {damaged} of the study's event markers, for damage.")
    if kinds := sorted({event.kind for event in events if not event.sound}):
        recording.problems.append(
            f"Some {' and '.join(kinds)} events have a damaged field, which was ignored."
        )
    # The journal is on disk before the XDF is, so after a crash it may hold the last answer alone.
    recorded = {(event.time_s, event.kind) for event in events if event.sound}
    missing = [event for event in journal if (event.time_s, event.kind) not in recorded]
    mended = {(event.time_s, event.kind) for event in missing}
    events = [event for event in events if (event.time_s, event.kind) not in mended] + missing
    return sorted(events, key=lambda event: event.time_s)
