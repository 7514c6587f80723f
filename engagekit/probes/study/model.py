"""A study as ``study.toml`` describes it."""

# ruff: noqa: RUF012 (pydantic copies each default, and ruff cannot see that these are its models)

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, model_validator

from engagekit.core.design import (
    RATING_RULE,
    Factor,
    LabelSettings,
    Order,
    ProbeRule,
    SessionEntry,
    StepBlock,
)
from engagekit.core.languages import Language
from engagekit.core.sections import PathText, ProbeSettings, Questionnaire, Seconds, Stimulus, StudySection
from engagekit.core.study_data import path_in, stimuli_key_in, upgraded
from engagekit.devices.base import DeviceSettings
from engagekit.probes.study.texts import Texts
from engagekit.sync.channels.corrections import Corrections
from engagekit.sync.meaning.declarations import declared_marks

STUDY_VERSION = 2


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


class OptIn(StudySection):
    id: str = ""
    """Its name in the data."""
    text: str = ""
    """What the participant may agree to, or decline and still take part."""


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


class Study(StudySection):
    version: int = 1
    """The format of this file. Leave it as it is."""
    title: str = ""
    """The study's name. Empty: the folder's name."""
    window_s: Annotated[Seconds, Field(ge=1, le=600)] = 44.0
    """The length of signal before each probe that its rating labels."""
    order: Order = "williams"
    """williams counterbalances the topics, fixed shows them as listed, and random shuffles them."""
    seed: int = 1
    """Decides who gets which playlist. Keep it once the first participant has started."""
    consent: str = ""
    """Must be agreed to before anything is recorded. Empty: consent is taken elsewhere."""
    opt_ins: list[OptIn] = []
    """Asked with the consent, each with a box of its own."""
    language: Language = "en"
    """The language of the fixed texts that a participant reads. No native speaker has reviewed them."""
    instructions: str = (
        "You will watch some lectures. Now and then the lecture pauses and asks you a question.\n\n"
        "Answer with the number keys or by clicking. There are no right or wrong answers."
    )
    """Shown before the first stimulus."""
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
    practice: Stimulus | None = None
    """A clip for trying out the probes. Its answers give no windows."""
    label: LabelSettings = LabelSettings()
    """What a model learns to estimate."""
    stimuli: Annotated[list[Stimulus], Field(max_length=200)] = []
    """The videos, pages and activities."""
    factors: Annotated[list[Factor], Field(max_length=12)] = []
    """The conditions."""
    probes: Annotated[list[ProbeRule], Field(max_length=50)] = []
    """What sets off a probe, and what it asks."""
    blocks: Annotated[list[StepBlock], Field(max_length=200)] = []
    """What happens, in order. Without any: questionnaires and quizzes, each topic, then those again."""
    sessions: Annotated[list[SessionEntry], Field(max_length=50)] = []
    """The visits of each participant. Without any there is one."""
    devices: list[DeviceEntry] = []
    """What the participant wears."""
    questionnaires: list[Questionnaire] = []
    """Asked as a step, or by a probe."""
    texts: Texts = Texts()
    """Everything else a participant reads, in any language."""

    _folder: Path = PrivateAttr(default_factory=Path)
    _source: str = PrivateAttr(default="")
    _stimuli_key: str = PrivateAttr(default="")

    @model_validator(mode="before")
    @classmethod
    def _in_todays_keys(cls, data: Any) -> Any:
        return upgraded(data) if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _remember_origin(self, info: ValidationInfo) -> "Study":
        if info.context:
            self._folder, self._source = info.context["folder"], info.context["source"]
            self._stimuli_key = info.context.get("stimuli_key", "")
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
        return path_in(self.folder, written)

    @property
    def backup_folder(self) -> Path | None:
        return self.path(self.backup) if self.backup else None

    @property
    def device_settings(self) -> list[DeviceSettings]:
        return [DeviceSettings(**entry.model_dump()) for entry in self.devices]

    @property
    def stimuli_key(self) -> str:
        """What this file calls its list of stimuli."""
        return self._stimuli_key or stimuli_key_in({"version": self.version})

    @property
    def topics(self) -> dict[str, list[Stimulus]]:
        """Each topic's variants, as listed. Letter case does not tell topics apart."""
        topics: dict[str, list[Stimulus]] = {}
        for stimulus in self.stimuli:
            topics.setdefault(topic_key(stimulus.topic), []).append(stimulus)
        return {variants[0].topic: variants for variants in topics.values()}

    @property
    def visits(self) -> list[SessionEntry]:
        """An entry for each session that a participant comes to. Session 1 is the first."""
        return [entry for entry in self.sessions for _ in range(entry.repeat)] or [SessionEntry()]

    @property
    def probe_rules(self) -> dict[str, ProbeRule]:
        """By id, with the one that asks the ``[probe]`` rating at the cues."""
        return {rule.id: rule for rule in (RATING_RULE, *self.probes)}

    def stimulus(self, name: str) -> Stimulus:
        """The stimulus or practice clip with this id. Raises KeyError if there is none."""
        return {each.id: each for each in [self.practice, *self.stimuli] if each}[name]

    def questionnaire(self, name: str) -> Questionnaire | None:
        return next((form for form in self.questionnaires if form.id == name), None)


def topic_key(topic: str) -> str:
    """Equal for two spellings of one topic."""
    return topic.strip().casefold()
