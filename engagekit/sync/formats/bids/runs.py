"""Dividing a recording into runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import (
    StepEnd,
    StepStart,
    VideoEnd,
    VideoStart,
)
from engagekit.core.events import Event, all_of
from engagekit.core.recording import Recording
from engagekit.sync.clock.spans import clock_spans
from engagekit.sync.formats.wallclock import span_of
from engagekit.sync.quality import is_signal

LONGEST_RUN_S = 24 * 3600
_MARGIN_S = 2.0
"""Signal kept on either side of a stimulus, so that its first and last events lie inside the run."""

TASKS = {
    "lecture": "Watching a lecture that pauses now and then to ask for a rating.",
    "practice": "Practising the ratings on a short video.",
    "rest": "Resting before the lectures.",
}
TASKS_IN_DESIGN = {
    "lecture": "Watching a video.",
    "reading": "Reading pages at one's own pace.",
    "activity": "An activity that is neither a video nor reading, such as another program's task.",
    "practice": "Practising the probes.",
    "rest": "The resting baseline.",
}
_TASK_OF_MEDIUM = {"video": "lecture", "pages": "reading", "activity": "activity"}
NO_PROTOCOL = "A recording made without a study protocol."


@dataclass(frozen=True, slots=True)
class Run:
    task: str
    start_s: float
    end_s: float
    events: Sequence[Event] = ()
    whole: bool = False
    """It is all of a recording that no study ran, and its task comes from the file's name."""


def runs_of(recording: Recording) -> list[Run]:
    """One for each rest and each showing of a stimulus. A recording with no protocol is taken whole."""
    runs = list(_protocol_runs(recording.events, span_of(recording)[1]))
    if not runs and not all_of(recording.events, StepStart) and recording.info.videos != ():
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
            if event.fields.baseline:  # a margin would add signal that is no rest
                yield Run("rest", event.time_s, until_s, inside)
            else:
                task = "practice" if event.fields.practice else _TASK_OF_MEDIUM[event.fields.medium]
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
