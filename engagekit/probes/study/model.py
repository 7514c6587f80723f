"""A study as ``study.toml`` describes it."""

# ruff: noqa: RUF012 (pydantic copies each default, and ruff cannot see that these are its models)

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, model_validator

from engagekit.core.sections import PathText, ProbeSettings, Questionnaire, Seconds, StudySection, Video
from engagekit.devices.base import DeviceSettings
from engagekit.sync.channels.corrections import Corrections
from engagekit.sync.meaning.declarations import declared_marks

STUDY_VERSION = 1


def _well_formed_signals(texts: list[str]) -> list[str]:
    Corrections.given(signal=texts)
    return texts


def _well_formed_shifts(texts: list[str]) -> list[str]:
    Corrections.given(shift=texts)
    return texts


def _well_formed_same(lines: list[str]) -> list[str]:
    for line in lines:
        declared_marks(line)
    return lines


class DeviceEntry(StudySection):
    device: str = ""
    """Which kind of device."""
    name: str = ""
    """The name that your unit advertises. A real session needs this or its address."""
    address: str = ""
    """The unit's Bluetooth address, or where to listen for it."""
    required: bool = True
    """The start check waits for it."""
    delay_s: Annotated[float, Field(ge=-10, le=10)] = 0.0
    """Its constant delay, subtracted from its time stamps."""
    options: dict[str, Any] = {}
    """Settings particular to this kind of device."""


class Screen(StudySection):
    width_cm: Annotated[float, Field(ge=0, le=2000)] = 0.0
    """Width of the participant's picture. 0: unknown."""
    height_cm: Annotated[float, Field(ge=0, le=2000)] = 0.0
    """Its height. 0: unknown."""
    distance_cm: Annotated[float, Field(ge=0, le=2000)] = 0.0
    """From the eyes to the screen. 0: unknown."""

    @property
    def size_m(self) -> list[float] | None:
        return [self.width_cm / 100, self.height_cm / 100] if self.width_cm and self.height_cm else None


class Texts(StudySection):
    """Every fixed sentence a participant sees. A study replaces any of them under ``[texts]``."""

    welcome_title: str = "Welcome"
    welcome: str = "Thank you for taking part. The session will begin shortly."
    continue_button: str = "Continue"
    consent_title: str = "Taking part"
    consent_agree: str = "I agree to take part"
    consent_decline: str = "I do not agree"
    declined: str = "Thank you for your time. Nothing was recorded."
    back_button: str = "Back"
    answer_needed: str = "Please answer this question."
    number_needed: str = "Please type a number."
    pre_quiz_title: str = "Before the lectures"
    pre_quiz: str = "You are not expected to know these yet. Choose the answer that seems most likely."
    post_quiz_title: str = "After the lectures"
    post_quiz: str = "Choose the best answer to each question."
    fitting_title: str = "Putting on the sensors"
    fitting: str = "The researcher will now fit and check the sensors."
    calibration_title: str = "Eye tracking set-up"
    calibration: str = (
        "Sit as you will during the videos. A dot will appear in several places: look at its centre "
        "each time, moving your eyes rather than your head. This takes half a minute."
    )
    face_seen: str = "The camera sees your face."
    face_not_seen: str = "The camera does not see a face yet."
    start_button: str = "Start"
    accept_button: str = "Accept"
    repeat_button: str = "Repeat"
    skip_button: str = "Skip"
    sync_title: str = "A quick check"
    sync: str = "Each time the circle lights up, nod once firmly and tap your chest at the same moment."
    baseline_title: str = "Rest"
    baseline: str = "Sit still, relax and look at the cross."
    instructions_title: str = "What to do"
    practice: str = "A short clip lets you try answering. These answers do not count."
    practice_again: str = "Practise again"
    video_title: str = "Next lecture"
    video: str = "Continue when you are ready."
    paused: str = "Paused"
    welcome_back_title: str = "Sorry for the interruption"
    welcome_back: str = "The lecture will carry on from just before where it stopped."
    please_wait: str = "One moment, please."
    call_researcher: str = "Please call the researcher"
    break_title: str = "Break"
    break_text: str = "Take a moment to rest. Please keep the sensors on."
    removal_title: str = "Taking off the sensors"
    removal: str = "The lectures are over. The researcher will help you take off the sensors."
    end_title: str = "Thank you"
    end: str = "The session is over."
    camera_on: str = "Camera on"


class Study(StudySection):
    version: int = STUDY_VERSION
    """The format of this file. Leave it as it is."""
    title: str = ""
    """The study's name. Empty: the folder's name."""
    window_s: Annotated[Seconds, Field(ge=1, le=600)] = 44.0
    """The length of signal before each probe that its rating labels."""
    order: Literal["williams", "fixed"] = "williams"
    """williams counterbalances the topics; fixed plays them as listed."""
    seed: int = 1
    """Decides who gets which playlist. Keep it once the first participant has started."""
    consent: str = ""
    """Must be agreed to before anything is recorded. Empty: consent is taken elsewhere."""
    instructions: str = (
        "You will watch some lectures. Now and then the lecture pauses and asks you a question.\n\n"
        "Answer with the number keys or by clicking. There are no right or wrong answers."
    )
    """Shown before the first video."""
    sync_check: bool = True
    """Ask for a nod and tap, which shows the lag between motion sensors."""
    baseline_s: Annotated[Seconds, Field(ge=0, le=3600)] = 0.0
    """A resting baseline before the lectures. 0: none."""
    breaks: bool = True
    """Offer a break between lectures."""
    break_s: Annotated[Seconds, Field(ge=0, le=3600)] = 0.0
    """The least length of a break."""
    quiz_positions: list[int] = []
    """The places in the playlist whose videos are quizzed, from 1. Empty: all."""
    lsl: Literal["machine", "network", "off"] = "machine"
    """Who can read the live signals: programs on this computer, the whole network, or nobody."""
    lsl_streams: list[str] = []
    """The names of other programs' LSL streams to record too."""
    signals: Annotated[list[str], AfterValidator(_well_formed_signals)] = []
    """What such streams measure, where that is not recognised, such as "Data[1-8]=eeg:uV"."""
    shifts: Annotated[list[str], AfterValidator(_well_formed_shifts)] = []
    """Seconds to add to a stream's times when it is read, such as "PolarBand=-0.12"."""
    adapter: str = ""
    """The Bluetooth adapter on Linux, such as hci1. Empty: the default."""
    mains_hz: Literal[50, 60] = 50
    """The mains frequency: 60 in most of the Americas, 50 in most other places."""
    backup: PathText = ""
    """A second folder, best on another disk, that gets a checksummed copy of each session."""
    live_model: PathText = ""
    """A trained model whose estimate the operator sees during a session."""
    same: Annotated[list[str], AfterValidator(_well_formed_same)] = []
    """Versions that mean the same, such as a corrected typo, and are pooled. The check gives each line."""
    probe: ProbeSettings = ProbeSettings()
    """What is asked when a lecture pauses."""
    screen: Screen = Screen()
    """Stored with each recording, so that gaze can be turned into degrees."""
    practice: Video | None = None
    """A clip for trying out the probes. Its answers give no windows."""
    videos: Annotated[list[Video], Field(max_length=200)] = []
    """The lectures."""
    devices: list[DeviceEntry] = []
    """What the participant wears."""
    questionnaires: list[Questionnaire] = []
    """Asked before or after the lectures."""
    texts: Texts = Texts()
    """Everything else a participant reads, in any language."""

    _folder: Path = PrivateAttr(default_factory=Path)
    _source: str = PrivateAttr(default="")

    @model_validator(mode="after")
    def _remember_origin(self, info: ValidationInfo) -> "Study":
        if info.context:
            self._folder, self._source = info.context["folder"], info.context["source"]
        return self

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def source(self) -> str:
        """The file's text as it was loaded."""
        return self._source

    @property
    def name(self) -> str:
        return self.title or self.folder.name

    def path(self, written: str) -> Path:
        """Where a path in the file points. Either slash works on every system."""
        return self.folder / Path(written.replace("\\", "/")).expanduser()

    @property
    def backup_folder(self) -> Path | None:
        return self.path(self.backup) if self.backup else None

    @property
    def device_settings(self) -> list[DeviceSettings]:
        return [DeviceSettings(**entry.model_dump()) for entry in self.devices]

    @property
    def topics(self) -> dict[str, list[Video]]:
        """Each topic's variants, as listed. Letter case does not tell topics apart."""
        topics: dict[str, list[Video]] = {}
        for video in self.videos:
            topics.setdefault(video.topic.strip().casefold(), []).append(video)
        return {variants[0].topic: variants for variants in topics.values()}

    def video(self, name: str) -> Video:
        """The lecture or practice clip with this id. Raises KeyError if there is none."""
        return {video.id: video for video in [self.practice, *self.videos] if video}[name]

    def quizzed(self, playlist: Sequence[str]) -> list[Video]:
        """The videos of this playlist that get a pre- and a post-quiz."""
        places = self.quiz_positions or range(1, len(playlist) + 1)
        videos = (self.video(name) for place, name in enumerate(playlist, 1) if place in places)
        return [video for video in videos if video.quiz]
