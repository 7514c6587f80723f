"""What each session of a study was asked and shown, read from its journal and the study file it kept."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from engagekit.core.asked import StimulusFile
from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import QuizAnswers, SessionInfo, StimulusRead, VideoStart
from engagekit.core.events import all_of
from engagekit.core.folder import JOURNAL, STUDY_AS_RUN
from engagekit.core.journal import JournalEntry, read_journal
from engagekit.sync.meaning.declarations import block_name

_KINDS = tuple(each.kind for each in (SessionInfo, StimulusRead, VideoStart, QuizAnswers))


@dataclass(frozen=True, slots=True)
class PresentedFile:
    """A stimulus as it was in one part of a session."""

    video: str
    part: int
    unix_s: float
    """When that part began."""
    file: StimulusFile | None
    """None in sessions from before files were identified. Those are told apart by their length."""
    duration_s: float | None


@dataclass(frozen=True, slots=True, eq=False)
class Presented:
    """All that one session presented. A study's file can stand for the session that would come next."""

    participant: str
    info: SessionInfo
    unix_s: float = math.inf
    keys: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each quiz, the option that scored, by question. Only the parts that were taken are here."""
    showings: Sequence[PresentedFile] = ()
    wall_times: frozenset[str | None] = frozenset()
    """Those of its parts, by which a recording is recognised as one of them."""


def sessions_in(data: Path) -> tuple[Presented, ...]:
    """Those in a study's data folder. A journal is read again only once it has changed."""
    folders = (folder for person in _inside(str(data.absolute())) for folder in _inside(person))
    return tuple(filter(None, map(_session_at, folders)))


def session_in(folder: Path) -> Presented | None:
    """None without a readable journal. Whatever reads that session itself says what is wrong with it."""
    return _session_at(str(folder.absolute()))


def _inside(folder: str) -> list[str]:
    """Paths are text here, since each ``read_recording`` comes by and ``Path`` would triple the time."""
    try:
        with os.scandir(folder) as entries:
            return sorted((entry.path for entry in entries), key=os.path.normcase)
    except OSError:
        return []


def _session_at(folder: str) -> Presented | None:
    try:
        status = os.stat(f"{folder}{os.sep}{JOURNAL}")  # noqa: PTH116
        return _session_in(folder, (status.st_size, status.st_mtime_ns))
    except (EngagekitError, OSError):
        return None


@lru_cache(maxsize=4096)
def _session_in(folder: str, revision: object) -> Presented | None:
    return presented_in(read_journal(Path(folder, JOURNAL), _KINDS), Path(folder))


def presented_in(entries: Sequence[JournalEntry], folder: Path) -> Presented | None:
    """None if no study ran the session."""
    starts = {e.part: e.event.fields for e in entries if isinstance(e.event.fields, SessionInfo)}
    if not starts:
        return None
    first = info = starts[min(starts)]
    begun = all_of((entry.event for entry in entries), VideoStart)
    ran = {start.video for start in begun} | {block_name(start.block) for start in begun if start.block}
    if first.sets:
        info = replace(info, sets={name: levels for name, levels in first.sets.items() if name in ran})
    quizzes = all_of((entry.event for entry in entries), QuizAnswers)
    keys: dict[str, Mapping[str, str]] = {}
    for quiz in quizzes:
        if quiz.correct:
            keys[quiz.video] = {**keys.get(quiz.video, {}), **quiz.correct}
    if first.probes_s is None:
        info, kept_keys = _completed(first, folder / STUDY_AS_RUN, {quiz.video for quiz in quizzes})
        keys = kept_keys | keys
    return Presented(
        folder.parent.name,
        info,
        _unix_s(first),
        keys,
        _showings(entries, starts),
        frozenset(start.wall_time for start in starts.values()),
    )


def _completed(
    info: SessionInfo, kept: Path, quizzed: set[str]
) -> tuple[SessionInfo, dict[str, Mapping[str, str]]]:
    """Sessions of the first release have their wording and quiz keys only in the study file they kept."""
    if not kept.is_file():
        return info, {}
    from engagekit.sync.meaning.asking import asked_in, asking_in, keys_of  # loads pydantic

    try:
        asking = asking_in(kept.read_text(encoding="utf-8-sig"), kept.parent)
    except (OSError, ValueError):  # the wording stays unknown, which is never taken for a match or a change
        return info, {}
    lectures = [video for video in asking.stimuli if video.id in (info.videos or ())]
    taken = [video for video in asking.stimuli if video.id in quizzed]
    return replace(info, **asked_in(asking, lectures, taken)), dict(keys_of(taken))


def _unix_s(info: SessionInfo) -> float:
    return datetime.fromisoformat(info.wall_time).timestamp() if info.wall_time else math.inf


def _showings(entries: Sequence[JournalEntry], starts: Mapping[int, SessionInfo]) -> list[PresentedFile]:
    files = {
        (part, video): file for part, info in starts.items() for video, file in (info.stimuli or {}).items()
    }
    durations_s = {}
    for entry in entries:
        match entry.event.fields:
            case StimulusRead(video=video, file=file):
                files[entry.part, video] = file
            case VideoStart(video=video, duration_s=duration_s) if entry.part in starts:
                durations_s[entry.part, video] = duration_s
    return [
        PresentedFile(video, part, _unix_s(starts[part]), files.get((part, video)), duration_s)
        for (part, video), duration_s in durations_s.items()
    ]
