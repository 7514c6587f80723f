"""A recording as the replay view shows it: what was on screen when, what happened, and its labels."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from engagekit.analysis.vision.annotations import AFFECTS, BEHAVIOURS, NOT_VISIBLE, Mark
from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.event_kinds import VideoEnd, VideoStart
from engagekit.core.events import EVENTS, Event, Playing, playing_of
from engagekit.core.folder import DATA, STUDY_FILE
from engagekit.core.names import NAME_RULE, is_safe_name
from engagekit.core.recording import Recording, Stream, events_stream
from engagekit.core.streams import Floats
from engagekit.core.video import VIDEO_SUFFIXES, video_info
from engagekit.probes.data.moments import MOST_MARKERS, ListedEvent, moments_of
from engagekit.probes.data.resumed import PlayedPart, as_one, read_with_other_parts
from engagekit.probes.data.screens import Seen, seen_in
from engagekit.probes.session.shown import videos_shown
from engagekit.probes.session.store import study_as_run
from engagekit.probes.study.file import load_study
from engagekit.probes.study.model import Study
from engagekit.probes.study.rules import placed_stimuli
from engagekit.sync.channels.corrections import ShiftsGiven, SignalsGiven
from engagekit.sync.quality import kind_of
from engagekit.sync.quality.gaps import gaps_of

_LEAD_IN_S = 2.0  # many videos fade in from black
_TRACES_FILL_S = 10.0


@dataclass(frozen=True, slots=True)
class Review:
    recording: Recording
    """All of the parts as one."""
    parts: list[PlayedPart]
    asked: PlayedPart
    """The part whose file was opened."""
    study: Study | None
    videos: dict[str, Path]
    """By stimulus, its video or its pages."""
    titles: dict[str, str]
    """By stimulus, for those that their title tells from the others."""
    signals: list[Stream]
    gaps_s: dict[str, Floats]
    playing: list[Playing]
    seen: list[Seen]
    moments: list[ListedEvent]
    problems: list[str]

    def part_at(self, time_s: float) -> PlayedPart:
        """An interruption goes with the part before it."""
        return self.parts[max(bisect_right(self.parts, time_s + 1e-6, key=lambda part: part.start_s) - 1, 0)]

    def opening_s(self) -> float:
        """The first moment with something to see, from the opened part on: a picture, if there is one."""
        start_s, end_s = self.asked.start_s, self.asked.end_s
        if not self.signals and self.on_screen(start_s):  # a bare video
            return start_s
        onwards = [stretch for stretch in self.playing if stretch.start_s >= start_s]
        shown = [stretch for stretch in onwards if stretch.start_s < end_s] or onwards
        if shown := [stretch for stretch in shown if stretch.video in self.videos] or shown:
            first = shown[0]
            until_s = min(first.end_s, self.part_at(first.start_s).end_s)
            return first.start_s + min(_LEAD_IN_S, (until_s - first.start_s) / 2)
        return start_s + min(_TRACES_FILL_S, (end_s - start_s) / 2)

    def seen_at(self, time_s: float) -> Seen | None:
        count = bisect_right(self.seen, time_s + 1e-6, key=lambda seen: seen.time_s)
        return self.seen[count - 1] if count else None

    def on_screen(self, time_s: float) -> tuple[str, float, bool] | None:
        """The stimulus last shown, its position, and whether it is playing; None before the first."""
        if not (count := bisect_right(self.playing, time_s + 1e-6, key=lambda stretch: stretch.start_s)):
            return None
        stretch = self.playing[count - 1]
        return stretch.video, stretch.position_at(time_s), time_s < stretch.end_s

    def annotation_path(self, annotator: str, part: PlayedPart) -> Path:
        """In the study's ``annotations/``, or beside a recording that belongs to no study."""
        if not is_safe_name(annotator):
            raise InputError(
                f"{annotator!r} cannot be an annotator's name, which goes in a file's. {NAME_RULE}"
            )
        source = part.recording.path or Path(part.recording.participant)
        if self.study is None:
            return source.with_name(f"{source.stem}_{annotator}.csv")
        session = source.resolve().parent
        name = f"{session.parent.name}_{session.name}_{source.stem}_{annotator}.csv"
        return self.study.folder / "annotations" / name


def load_review(path: Path, signal: SignalsGiven = None, shift: ShiftsGiven = None) -> Review:
    """From a recording and its session's other parts, or from a bare video, which can be annotated."""
    if path.suffix.lower() in VIDEO_SUFFIXES:
        asked, study, videos = _as_recording(path), None, {path.stem: path}
        parts = [PlayedPart(asked, 0.0, 0.0, asked.events[-1].time_s)]
    else:
        asked, parts = read_with_other_parts(path, signal, shift)
        study, videos = _study_of(asked.path or path), {}
        for part in parts:
            videos |= videos_shown(study, part.recording) if study else {}
    recording = as_one(parts, asked)
    sampled = [stream for stream in recording if len(stream.times_s) and not stream.info.holds_markers]
    signals = [stream for stream in sampled if kind_of(stream.info) not in ("battery", "spare")]
    gaps_s = {stream.key: gaps_of(stream) for stream in signals}
    problems = recording.problems + [
        f"Only the first {MOST_MARKERS:,} markers of {stream.key} are listed."
        for stream in recording
        if stream.info.holds_markers and stream.name != EVENTS.name and len(stream.times_s) > MOST_MARKERS
    ]
    opened = next(part for part in parts if part.recording is asked)
    titles = _titles_in(study) if study else {}
    happenings = _happenings(parts, titles)
    return Review(recording, parts, opened, study, videos, titles, signals, gaps_s, *happenings, problems)


def _titles_in(study: Study) -> dict[str, str]:
    """Two versions of a lecture often share a title, so that it gives no condition away."""
    titles = {stimulus.id: stimulus.title for _, stimulus in placed_stimuli(study)}
    counts = Counter(titles.values())
    return {name: title for name, title in titles.items() if title and counts[title] == 1}


def _happenings(
    parts: list[PlayedPart], titles: Mapping[str, str]
) -> tuple[list[Playing], list[Seen], list[ListedEvent]]:
    """Part by part, so that nothing which a crash left open runs on into the next."""
    playing: list[Playing] = []
    seen: list[Seen] = []
    moments: list[ListedEvent] = []
    for part in parts:
        recording, shift_s, is_last = part.recording, part.shift_s, part is parts[-1]
        for stretch in playing_of(recording.events, math.inf if is_last else part.end_s - shift_s):
            playing.append(replace(stretch, start_s=stretch.start_s + shift_s, end_s=stretch.end_s + shift_s))
        seen += (replace(each, time_s=each.time_s + shift_s) for each in seen_in(recording))
        if part is not parts[0]:
            moments.append(ListedEvent(part.start_s, f"Resumed in part {recording.part}"))
        moments += (replace(each, time_s=each.time_s + shift_s) for each in moments_of(recording, titles))
        if not is_last:
            seen.append(Seen(part.end_s, "step", text="The session was interrupted here."))
    return playing, seen, moments


def _as_recording(video: Path) -> Recording:
    end_s = video_info(video).duration_s
    events = [
        Event.of(0.0, VideoStart(video.stem, 0.0, end_s)),
        Event.of(end_s, VideoEnd(video.stem, end_s)),
    ]
    return Recording([events_stream(events)], events, path=video)


def _study_of(file: Path) -> Study | None:
    session = file.resolve().parent
    data = session.parent.parent
    if data.name != DATA or not (data.parent / STUDY_FILE).is_file():
        return None
    try:
        return study_as_run(session, load_study(data.parent, draft=True))
    except EngagekitError:  # the signals can be replayed without it
        return None


def state_at(marks: list[Mark], second: int) -> Mark:
    """The labels in force at a second."""
    earlier = (mark for mark in reversed(marks) if mark.second <= second)
    return next(earlier, Mark(0, NOT_VISIBLE, NOT_VISIBLE))


def with_label(marks: list[Mark], second: int, name: str) -> list[Mark]:
    """A label holds from this second until the next mark. The other component carries on as it was."""
    now = state_at(marks, second)
    behaviour = now.behaviour if name in AFFECTS else name
    affect = now.affect if name in BEHAVIOURS else name
    return sorted([*(mark for mark in marks if mark.second != second), Mark(second, behaviour, affect)])
