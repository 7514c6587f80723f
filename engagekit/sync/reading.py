"""Opening a recording, with every stream on one clock."""

from collections import Counter
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.events import EVENTS, Event, decode_event
from engagekit.core.folder import JOURNAL, part_number
from engagekit.core.journal import read_journal
from engagekit.core.recording import Recording, Stream
from engagekit.core.xdf import read_xdf
from engagekit.sync.channels import describe_streams
from engagekit.sync.channels.corrections import NO_CORRECTIONS, Corrections, ShiftsGiven, SignalsGiven
from engagekit.sync.clock.stored import timed_streams
from engagekit.sync.inputs import SessionFiles, find_sessions
from engagekit.sync.meaning import tell_versions_apart

ALIGNMENTS = ("onset", "published")


def read_recording(
    path: Path | str, *, refit: bool = True, signal: SignalsGiven = None, shift: ShiftsGiven = None
) -> Recording:
    """Read an XDF file, or the folder of one recording (ours, or in the EduGage raw layout).

    What was damaged or skipped is listed in the result's ``problems``.

    Args:
        path: The file or folder. It must hold one recording only.
        refit: Fit our own streams' clocks again with hindsight, and smooth other recorders' regular streams
            between their gaps. Without it, times are the stored stamps plus any clock offsets. Markers are
            never moved.
        signal: Say what a stream or some of its channels measure, as ``STREAM[CHANNELS]=KIND[:UNIT]``.
        shift: Seconds to add to a stream's times, by stream.
    """
    sessions = find_sessions([path], Corrections.given(signal, shift))
    if len(files := [file for session in sessions for file in session.paths]) > 1:
        raise InputError(
            f"{path} holds {len(files)} recordings, each on its own clock. Name one, such as {files[0]}."
        )
    if sessions[0].kind == "xdf":
        return read_xdf_recording(files[0], refit=refit, corrections=sessions[0].corrections)
    return read_parts(sessions[0])[0]


def read_parts(session: SessionFiles, alignment: str = "onset") -> list[Recording]:
    """A recording for each part of a session. ``published`` applies the EduGage authors' timing rule."""
    if alignment not in ALIGNMENTS:
        raise InputError(f"There is no alignment {alignment!r}. Choose from {', '.join(ALIGNMENTS)}.")
    if session.kind == "edugage":
        from engagekit.sync.formats.edugage import read_session  # loads pyarrow

        recording = read_session(session.paths[0], alignment)
        describe_streams(recording, session.corrections)
        return [recording]
    # A part that died before its first byte holds nothing, and must not cost the others.
    paths = [path for path in session.paths if path.stat().st_size] or session.paths
    recordings = [read_xdf_recording(path, corrections=session.corrections) for path in paths]
    if alignment == "published":
        from engagekit.sync.formats.edugage import as_published

        return [as_published(recording) for recording in recordings]
    return recordings


def read_xdf_recording(
    path: Path, *, refit: bool = True, corrections: Corrections = NO_CORRECTIONS
) -> Recording:
    contents = read_xdf(path)
    streams = timed_streams(contents.streams, contents.problems, refit=refit)
    recording = Recording(streams, problems=contents.problems, path=path)
    _give_keys(recording.streams)
    recording.events = _events(recording, path)
    tell_versions_apart(recording)
    describe_streams(recording, corrections)
    return recording


def _give_keys(streams: list[Stream]) -> None:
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


def _events(recording: Recording, path: Path) -> list[Event]:
    """The study's events, from the marker stream and the journal beside the file."""
    decoded = [
        decode_event(time_s, text, path)
        for stream in recording.streams
        if stream.name == EVENTS.name and stream.info.format == "string"
        for time_s, text in zip(stream.times_s.tolist(), stream.values[:, 0], strict=True)
    ]
    events = [event for event in decoded if event]
    if damaged := len(decoded) - len(events):
        recording.problems.append(f"{damaged} of the study's event markers are damaged and were ignored.")
    if kinds := sorted({event.kind for event in events if not event.sound}):
        recording.problems.append(
            f"Some {' and '.join(kinds)} events have a damaged field, which was ignored."
        )
    # The journal is on disk before the XDF is, so after a crash it may hold the last answer alone.
    if (part := part_number(path)) is not None:
        recorded = {(event.time_s, event.kind) for event in events if event.sound}
        journal = [entry.event for entry in read_journal(path.with_name(JOURNAL)) if entry.part == part]
        missing = [event for event in journal if (event.time_s, event.kind) not in recorded]
        mended = {(event.time_s, event.kind) for event in missing}
        events = [event for event in events if (event.time_s, event.kind) not in mended] + missing
    return sorted(events, key=lambda event: event.time_s)
