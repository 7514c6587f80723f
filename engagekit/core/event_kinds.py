"""The kinds of event that have a fixed meaning, each as a type that holds its fields.

This is the stored schema: a type's ``kind`` and its field names are what the JSON holds. A field that is None
is left out, and a field that a type does not know is ignored, so fields can be added but never renamed.
"""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import Meta, Struct

from engagekit.core.asked import AskedForm, AskedItem, AskedLabel, AskedProbe, StimulusFile

Positive = Annotated[float, Meta(gt=0)]
Levels = Annotated[int, Meta(ge=1)]
Rect = tuple[float, float, Positive, Positive]
"""Left, top, width and height."""


class Fields(Struct, frozen=True):
    kind: ClassVar[str]
    journal_only: ClassVar[bool] = False
    """Kept out of the XDF and off LSL: what is said by or about a participant, and the app's book-keeping."""


class SessionInfo(Fields, frozen=True):
    """Opens every part. The defaults are what holds for a recording that no study ran."""

    kind = "session_start"
    participant: str | int | None = None
    session: str | int | None = None
    part: int | None = None
    simulated: bool = False
    wall_time: str | None = None
    """ISO 8601, at this event's time."""
    study: str | None = None
    window_s: Positive | None = None
    rating_levels: Levels = 5
    high_from: Levels = 3
    mains_hz: int | float | None = None
    videos: tuple[str, ...] | None = None
    """The ids of this session's stimuli, in the order in which each first comes."""
    playlist: tuple[str, ...] | None = None
    """The same over all of the participant's sessions, where that is more."""
    slot: int | None = None
    session_id: str | None = None
    """The session's id in the study file. ``session`` is its number."""
    factors: dict[str, tuple[str, ...]] | None = None
    """Each factor's levels."""
    levels: dict[str, str] | None = None
    """The participant's level of each factor between people."""
    sets: dict[str, dict[str, str]] | None = None
    """The levels that stimuli give, by their ids, and that blocks give, as ``block ID``."""
    probe_rules: dict[str, AskedProbe] | None = None
    """By id, those that the study file lists."""
    label: AskedLabel | None = None
    """None: the rating of ``probe_question``."""
    probes: int | None = None
    """How many probes it asks in all, where that is known beforehand."""
    probe_question: AskedItem | None = None
    distracted_label: str | None = None
    """The label of the answer X, if that was offered."""
    questionnaires: dict[str, tuple[AskedItem, ...]] | None = None
    questionnaire_headings: dict[str, AskedForm] | None = None
    quizzes: dict[str, tuple[AskedItem, ...]] | None = None
    """By video, and without the right answers."""
    probes_s: dict[str, tuple[float, ...]] | None = None
    """By video, where it was to pause."""
    opt_ins: dict[str, str] | None = None
    """By id, the words of what a participant could agree to beside taking part."""
    probe_pages: dict[str, tuple[int, ...]] | None = None
    """By stimulus, the pages after which it was to ask."""
    asks: tuple[str, ...] | None = None
    """The ids of the questionnaires that this session's steps and probes ask. None stands for all."""
    stimuli: dict[str, StimulusFile] | None = None
    """By video, the practice clip included."""
    versions: dict[str, tuple[str, ...]] | None = None
    """Added on reading: for each thing asked or shown, the marks of the versions that mean the same."""
    recorded_as: dict[str, str] | None = None
    """Added on reading: for each video that was renamed to keep it apart, its id in the study file."""
    screen_px: tuple[int, int] | None = None
    screen_origin_px: tuple[int, int] | None = None
    """The top left corner of the participant's screen among all displays, in physical pixels."""
    screen_size_m: tuple[Positive, Positive] | None = None
    viewing_distance_m: Positive | None = None
    engagekit: str | None = None
    """The version that recorded it."""
    alignment: str | None = None
    """``published`` once the probes have been moved by the EduGage authors' rule."""
    sources: dict[str, str] | None = None
    """In an EduGage export of ours: which streams stood in for the study's devices."""

    def __post_init__(self) -> None:
        if self.wall_time:
            datetime.fromisoformat(self.wall_time)


class SessionEnd(Fields, frozen=True):
    kind = "session_end"
    outcome: str
    """``finished``, or ``stopped`` if the operator ended it early."""


class StimulusRead(Fields, frozen=True):
    """More is known of a video's file than the part's ``session_start`` says, or it was replaced since."""

    kind = "stimulus"
    journal_only = True
    video: str
    file: StimulusFile


class Consent(Fields, frozen=True):
    kind = "consent"
    journal_only = True
    opt_ins: dict[str, bool] | None = None


class StepStart(Fields, frozen=True):
    kind = "step_start"
    step: str
    title: str = ""


class StepEnd(Fields, frozen=True):
    """Forms and videos end with events of their own instead."""

    kind = "step_end"
    step: str
    skipped: bool = False


class StepRepeat(Fields, frozen=True):
    """The practice is to be played again."""

    kind = "step_repeat"
    step: str


class VideoPlace(Fields, frozen=True):
    """What the events of playback share. ``video`` is the id of any stimulus.

    In pages and activities, ``position_s`` is the time spent in it, without probes and pauses.
    """

    video: str
    position_s: float


class VideoStart(VideoPlace, frozen=True):
    """Playback begins, or begins again after a restart."""

    kind = "video_start"
    duration_s: float | None = None
    practice: bool = False
    order: int | None = None
    """Its place among the session's stimuli, from 1."""
    step: str | None = None
    """The step's key, which tells two showings of one stimulus apart. None stands for ``video:ID``."""
    medium: Literal["video", "pages", "activity"] = "video"
    block: str | None = None
    position: int | None = None
    """The round of its block, from 1."""
    topic: str | None = None
    levels: dict[str, str] | None = None
    """The conditions that hold, by factor."""
    baseline: bool = False
    page: int | None = None
    """The page on show, from 1."""
    pages: int | None = None
    probes: tuple[str, ...] | None = None
    """The ids of the probes that run in it."""


class PageTurn(Fields, frozen=True):
    kind = "page"
    video: str
    position_s: float
    page: int
    """The one that is now on show, from 1."""


class ScreenChange(Fields, frozen=True):
    """The participant's window is on another screen than before, or that screen was moved or resized."""

    kind = "screen"
    screen_px: tuple[int, int]
    screen_origin_px: tuple[int, int] | None = None


class PictureShown(Fields, frozen=True):
    """Where a video's picture or a page lies from now on, in physical pixels of the participant's screen."""

    kind = "picture"
    video: str
    page: int | None = None
    rect_px: Rect | None = None
    """All of it, with what is scrolled out of sight. None while none of it can be seen."""
    visible_px: Rect | None = None
    """The part that can be seen, if that is not all."""


class ProbePlan(Fields, frozen=True):
    """The times that were drawn for one showing, by the probe's id."""

    kind = "probe_plan"
    journal_only = True
    step: str
    times_s: dict[str, tuple[float, ...]]


class LevelsSet(Fields, frozen=True):
    """Another program's marker changed the conditions, ``lead_s`` before this event."""

    kind = "levels"
    video: str
    position_s: float
    levels: dict[str, str]
    lead_s: float = 0.0


class VideoPause(VideoPlace, frozen=True):
    kind = "video_pause"


class VideoResume(VideoPlace, frozen=True):
    """After a pause or a probe."""

    kind = "video_resume"


class VideoPosition(VideoPlace, frozen=True):
    """How far playback has come, for resuming."""

    kind = "video_position"
    journal_only = True


class VideoEnd(VideoPlace, frozen=True):
    kind = "video_end"
    practice: bool = False
    skipped: bool = False
    step: str | None = None


class ProbeBegun(VideoPlace, frozen=True):
    """What the two kinds of probe share. ``probe_index`` counts through all showings of its stimulus."""

    probe_index: int
    cue_s: float | None = None
    practice: bool = False
    event_number: int | None = None
    """Which key press of an EduGage log it stands for, under the authors' timing rule."""
    probe: str | None = None
    """The id of its rule. None is the ``[probe]`` rating at the cues."""
    trigger: str | None = None
    """The rule's ``on``. None stands for ``cues``."""
    cue: int | None = None
    """Which of its rule's planned times or pages it is, from 0."""
    page: int | None = None
    lead_s: float | None = None
    """Its window ends this long before the event."""
    marker: str | None = None
    answers: dict[str, str] | None = None
    """What the marker's text gave, by group."""
    estimate: float | None = None
    back: int | None = None
    """The pages, or seconds of video, that it goes back once it is answered."""


class ProbeShown(ProbeBegun, frozen=True):
    """Playback stops at this moment. ``position_s`` is that of the frame on show."""

    kind = "probe"


class ProbeStamp(ProbeBegun, frozen=True):
    """A probe that asks nothing, such as a key press or another program's. Playback goes on."""

    kind = "probe_stamp"


class Answer(Fields, frozen=True):
    kind = "answer"
    video: str
    probe_index: int
    answer: str | int
    """``"1"`` and up, or ``"X"`` for an outside distraction. Empty if the probe asked a questionnaire."""
    response_time_s: float | None = None
    instrument: str | None = None
    answers: dict[str, Any] | None = None
    """By item. What was typed as text is in ``probe_text`` instead."""
    response_times_s: dict[str, float] | None = None
    scores: dict[str, float] | None = None
    right: dict[str, bool] | None = None
    """By test question."""
    covered_s: float | None = None
    """For how long the question could not be seen, which the response times leave out."""


class Cover(Fields, frozen=True):
    """A page that waits for the participant has gone out of their sight, or is back."""

    kind = "cover"
    covered: bool


class ProbeText(Fields, frozen=True):
    """What a participant wrote in answer to a probe."""

    kind = "probe_text"
    journal_only = True
    video: str
    probe_index: int
    instrument: str
    answers: dict[str, Any]


class FormAnswer(Fields, frozen=True):
    """One answer of a form that is not finished yet."""

    kind = "form_answer"
    journal_only = True
    step: str
    item: str
    value: Any = None
    response_time_s: float | None = None


class QuestionnaireAnswers(Fields, frozen=True):
    kind = "questionnaire"
    journal_only = True
    instrument: str
    answers: dict[str, Any]
    step: str | None = None
    """None stands for ``questionnaire:ID``."""
    about: str | None = None
    """The step of the last stimulus that this session showed before it."""
    block: str | None = None
    position: int | None = None
    levels: dict[str, str] | None = None
    scores: dict[str, float] | None = None
    """Those whose items were all answered."""
    right: dict[str, bool] | None = None
    """By test question."""


class QuizAnswers(Fields, frozen=True):
    kind = "quiz"
    journal_only = True
    video: str
    phase: Literal["pre", "post", "delayed"]
    """Before its topic was shown, after it, or in a later session."""
    score: int
    out_of: int
    topic: str | None = None
    answers: dict[str, Any] = {}
    correct: dict[str, str] | None = None
    """The option that scored, by question."""
    lecture: str | None = None
    """Added on reading, where ``video`` names a later version of the quiz: the video that it is about."""
    step: str | None = None
    """None stands for ``quiz_pre:ID`` or ``quiz_post:ID``."""
    quiz_part: str | None = None
    about: str | None = None
    """The step in which this session last showed its topic."""
    block: str | None = None
    position: int | None = None
    levels: dict[str, str] | None = None


class DeviceState(Fields, frozen=True):
    kind = "device"
    device: str
    state: str
    reason: str = ""
    stream: str | None = None
    """If it concerns only one."""
    remark: bool = False
    """The state has not changed: the driver or decoder has something to tell the operator."""


class PacketCounts(Fields, frozen=True):
    """Totals since the part began: samples that were lost, and packets with each other fault."""

    kind = "packets"
    device: str
    lost: int = 0
    duplicated: int = 0
    short: int = 0
    garbled: int = 0


class StartCheck(Fields, frozen=True):
    kind = "start_check"
    overridden: dict[str, str]
    """The required devices that were not ready, each with the reason."""


class SyncCheck(Fields, frozen=True):
    kind = "sync_check"
    reference: str
    lags_s: dict[str, float | None]


class BaselineStart(Fields, frozen=True):
    """The next ``step_end`` closes it."""

    kind = "baseline_start"
    duration_s: float


class GazeCalibration(Fields, frozen=True):
    """What ``devices.webcam.calibration.calibrate`` gives."""

    kind = "calibration"
    version: int
    model: dict[str, Any]
    screen_px: tuple[int, int] | None = None
    error_px: float | None = None
    error_deg: float | None = None
    precision_px: float | None = None
    precision_deg: float | None = None
    check_dots: tuple[dict[str, Any], ...] = ()


class Unusable(Struct, frozen=True):
    reason: str
    from_s: float
    """The position in the video at which the trouble began."""


class WindowQuality(Fields, frozen=True):
    kind = "window_quality"
    journal_only = True
    video: str
    probe_index: int
    signals: dict[str, Unusable | None]
    """By modality; None where the window is usable."""
    tile: str | None = None
    """Names a window that no probe ends, whose ``probe_index`` is -1."""
    step: str | None = None
    """The showing that it lies in."""
    withdrawn: bool | None = None
    """It is no window after all, as when a key was pressed soon after it."""
    too_brief: bool | None = None
    """The stimulus played for too little of it, so its verdicts say nothing about the sensors."""


class Note(Fields, frozen=True):
    kind = "note"
    journal_only = True
    text: str


class AppError(Fields, frozen=True):
    """A video that would not play, or a fault in the app."""

    kind = "error"
    journal_only = True
    text: str


KINDS: dict[str, type[Fields]] = {
    each.kind: each
    for each in (*Fields.__subclasses__(), *VideoPlace.__subclasses__(), *ProbeBegun.__subclasses__())
    if each not in (VideoPlace, ProbeBegun)
}


def to_data(fields: Fields) -> dict[str, Any]:
    """The general form: plain JSON values by name."""
    plain = _plain(fields)
    return {name: list(v) if isinstance(v, tuple) else v for name, v in plain.items() if v is not None}


def from_data(kind: str, data: Mapping[str, Any]) -> tuple[Fields | None, bool]:
    """An event's typed fields, and whether all were sound. A kind with no fixed meaning has none.

    One damaged field must not cost the others, so it is left out. Without a field that it needs, there is no
    typed event.
    """
    if (cls := KINDS.get(kind)) is None:
        return None, True
    plain = _plain(dict(data))
    if (whole := _convert(plain, cls)) is not None:
        return whole, True
    needed = {f.name: plain.get(f.name) for f in msgspec.structs.fields(cls) if f.required}
    sound = {
        name: value for name, value in plain.items() if _convert(needed | {name: value}, cls) is not None
    }
    return _convert(sound, cls), False


def _convert(data: dict[str, Any], cls: type[Fields]) -> Fields | None:
    try:
        return msgspec.convert(data, cls)
    except msgspec.ValidationError:
        return None


def _plain(value: object) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.to_builtins(value, enc_hook=lambda from_numpy: from_numpy.tolist())
    return plain
