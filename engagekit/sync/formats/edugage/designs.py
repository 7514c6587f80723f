"""Which designs the EduGage layout can hold: videos that are shown once and pause for one rating."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import Answer, LevelsSet, ProbeBegun, ProbeStamp, VideoStart
from engagekit.core.events import Event, all_of, session_info_of
from engagekit.core.recording import Recording
from engagekit.core.roster import LEVEL_COLUMN
from engagekit.core.step_keys import parse_step_key
from engagekit.sync.formats.writer import Naming, Row


def lectures_of(parts: Sequence[Recording]) -> list[Recording]:
    """The parts without their resting baseline, which the layout would take for a lecture.

    Raises ``InputError`` if the layout would misstate anything else that happened.
    """
    events = [event for part in parts for event in part.events]
    if reason := next(_misstated(events), ""):
        raise InputError(
            "The EduGage formats hold only videos that are shown once and pause for one rating, and this "
            f"study has {reason}. Export it with --format bids, or cut it with engagekit windows."
        )
    rests = {start.video for start in all_of(events, VideoStart) if start.baseline}
    return [
        replace(part, events=[e for e in part.events if getattr(e.fields, "video", None) not in rests])
        for part in parts
    ]


def _misstated(events: Sequence[Event]) -> Iterator[str]:
    info = session_info_of(events)
    rests = {start.video for start in all_of(events, VideoStart) if start.baseline}
    if info.label and info.label.source:
        yield f"the label {info.label.source}"
    if info.videos == ():
        yield "a session without a video"
    for event in events:
        match event.fields:
            case VideoStart(baseline=False, medium="pages"):
                yield "pages"
            case VideoStart(baseline=False, medium="activity"):
                yield "activities"
            case VideoStart(baseline=False, step=str(step)) if parse_step_key(step).number > 1:
                yield "a video that is shown again"
            case LevelsSet():
                yield "conditions that change within a video"
            case ProbeStamp():
                yield "probes that ask nothing"
            case Answer(instrument=str()):
                yield "probes that ask a questionnaire"
            case ProbeBegun() as probe if probe.back:
                yield "probes that go back"
            case ProbeBegun() as probe if probe.lead_s:
                yield "probes about an earlier moment"
            case ProbeBegun() as probe if probe.video in rests:
                yield "probes during the baseline"


def condition_rows(parts: Sequence[Recording], naming: Naming) -> list[Row]:
    """A row for each video that was shown under some condition."""
    who = {"participant_id": naming.number, "session_id": naming.session_number}
    starts = {start.video: start for part in parts for start in all_of(part.events, VideoStart)}
    return [
        who | {"video_uid": video} | {LEVEL_COLUMN + factor: level for factor, level in start.levels.items()}
        for video, start in starts.items()
        if start.levels
    ]
