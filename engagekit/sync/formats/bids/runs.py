"""Dividing a recording into runs, and the table of what happened in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import (
    SessionInfo,
    StepEnd,
    StepStart,
    VideoEnd,
    VideoPause,
    VideoPlace,
    VideoResume,
    VideoStart,
)
from engagekit.core.events import EVENTS, Event, all_of, probes_of, timed
from engagekit.core.recording import Recording, Stream
from engagekit.sync.clock.spans import clock_spans
from engagekit.sync.formats.bids.files import scale_levels
from engagekit.sync.formats.wallclock import span_of
from engagekit.sync.formats.writer import Row
from engagekit.sync.quality import is_signal
from engagekit.sync.windows.modalities import public_name, scrub
from engagekit.sync.wording import question_in_words

LONGEST_RUN_S = 24 * 3600
_MARGIN_S = 2.0
"""Signal kept on either side of a video, so that its first and last events lie inside the run."""
_OUR_TEXT = {EVENTS.name, "webcam_calibration"}
"""Not copied as markers: the first may hold an operator's notes and device addresses."""

TASKS = {
    "lecture": "Watching a lecture that pauses now and then to ask for a rating.",
    "practice": "Practising the ratings on a short video.",
    "rest": "Resting before the lectures.",
}
NO_PROTOCOL = "A recording made without a study protocol."
_EVENT_COLUMNS: dict[str, Row] = {
    "trial_type": {
        "Description": "What happened.",
        "Levels": {
            "video_start": "The video began to play, or began again after a restart.",
            "video_pause": "It was paused by hand.",
            "video_resume": "It played on after a pause or a probe.",
            "video_end": "It ended or was skipped.",
            "probe": "It stopped and the question appeared. The event lasts until the answer.",
            "marker": "A marker from another program or a device; see value.",
            "BAD_ACQ_SKIP": "No EEG was received. The samples are NaN.",
            "BAD_timing": "The samples' times could not be put right; see source.",
            "gap": "Another signal was not received; see source. Its samples are n/a.",
        },
    },
    "response_time": {"Description": "From the probe to its answer.", "Units": "s"},
    "rating": {"Description": "The answer to the probe, or n/a after an X or no answer."},
    "answer": {"Description": "The key pressed: a rating, or X for a distraction from outside the lecture."},
    "video": {"Description": "The video's id."},
    "video_position": {"Description": "The position in the video.", "Units": "s"},
    "probe_index": {"Description": "The probe's number within its video, from 0."},
    "source": {"Description": "The stream that a gap or a marker belongs to."},
    "value": {"Description": "A marker's text."},
}


@dataclass(frozen=True, slots=True)
class Run:
    task: str
    start_s: float
    end_s: float
    events: Sequence[Event] = ()
    whole: bool = False
    """It is all of a recording that no study ran, and its task comes from the file's name."""


def event_columns(info: SessionInfo) -> dict[str, Row]:
    """The description of each column, with the rating in the words that this session asked for it."""
    question = info.probe_question
    rating: Row = {"Description": f"{_EVENT_COLUMNS['rating']['Description']} {question_in_words(question)}"}
    if question:
        rating["Levels"] = scale_levels(question)
    return _EVENT_COLUMNS | {"rating": rating}


def runs_of(recording: Recording) -> list[Run]:
    """One for each rest and each playing of a video. A recording with no protocol is taken whole."""
    runs = list(_protocol_runs(recording.events, span_of(recording)[1]))
    if not runs and not all_of(recording.events, StepStart):
        runs = _whole_runs(recording)
    for run in runs:
        if not run.end_s - run.start_s <= LONGEST_RUN_S:
            raise InputError(
                f"{recording.path} has a run of {(run.end_s - run.start_s) / 3600:,.0f} h, and the limit is "
                f"{LONGEST_RUN_S // 3600} h. Its time stamps may be damaged: see engagekit inspect."
            )
    return runs


def _protocol_runs(events: Sequence[Event], end_s: float) -> Iterator[Run]:
    def opens(event: Event) -> bool:
        fields = event.fields
        return isinstance(fields, VideoStart) or (isinstance(fields, StepStart) and fields.step == "baseline")

    for first, event in enumerate(events):
        if not opens(event):
            continue
        closing = VideoEnd.kind if isinstance(event.fields, VideoStart) else StepEnd.kind
        later = (i for i in range(first + 1, len(events)) if events[i].kind == closing or opens(events[i]))
        last = next(later, None)
        until_s = end_s if last is None else events[last].time_s
        if isinstance(event.fields, VideoStart):
            inside = list(events[first:last])
            if last is not None and events[last].kind == closing:
                inside.append(events[last])
            task = "practice" if event.fields.practice else "lecture"
            yield Run(task, event.time_s - _MARGIN_S, until_s + _MARGIN_S, inside)
        else:
            yield Run("rest", event.time_s, until_s)


def _whole_runs(recording: Recording) -> list[Run]:
    """A run for each clock that the signals are on."""
    filled = [stream for stream in recording if len(stream.times_s)]
    signals = [stream for stream in filled if is_signal(stream)] or filled
    spans = [(float(stream.times_s.min()), float(stream.times_s.max())) for stream in signals]
    task = (recording.origin and recording.origin.task) or "recording"
    return [Run(task, start_s, end_s, whole=True) for start_s, end_s in clock_spans(spans)]


def exported_markers(recording: Recording) -> list[Stream]:
    return [stream for stream in recording if stream.name not in _OUR_TEXT and stream.info.holds_markers]


def event_rows(recording: Recording, run: Run) -> list[Row]:
    """Onsets count from the start of the run."""

    def row(time_s: float, trial_type: str, **more: object) -> Row:
        return {"onset": time_s - run.start_s, "duration": 0.0, "trial_type": trial_type, **more}

    rows = [
        row(time_s, place.kind, video=place.video, video_position=place.position_s)
        for time_s, place in timed(run.events, VideoPlace)
        if isinstance(place, VideoStart | VideoPause | VideoResume | VideoEnd)
    ]
    for probe in probes_of(run.events):
        answer = {
            "rating": probe.rating or None,
            "answer": probe.answer,
            "response_time": probe.response_time_s,
        }
        place = {
            "video": probe.video,
            "video_position": probe.video_position_s,
            "probe_index": probe.probe_index,
        }
        rows.append(row(probe.onset_s, "probe", duration=probe.response_time_s, **answer, **place))
    for stream in exported_markers(recording):
        source = public_name(stream)
        for i in np.flatnonzero((stream.times_s >= run.start_s) & (stream.times_s <= run.end_s)):
            text = " ".join(map(str, stream.values[i].tolist()))
            # The headband grades its contact ten times a second, which would bury every real event.
            if not (stream.name == "muse_markers" and text.startswith("horseshoe")):
                rows.append(row(float(stream.times_s[i]), "marker", source=source, value=scrub(text)))
    return rows
