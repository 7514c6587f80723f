"""The tables of a study file that say what is asked and shown.

They are here, below the rest of the study's model, because reading a recording needs them too.
"""

import re
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from engagekit.core.events import DISTRACTED
from engagekit.core.numbers import parse_time

_CHOICES = {"lsl", "order", "kind", "when", "device", "assign", "on", "until", "total", "language", "key"}


def _seconds(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("This must be a time in seconds.")
    return parse_time(value) if isinstance(value, str) else value


def _path(text: str) -> str:
    if any(character < " " for character in text):
        raise ValueError("A backslash in double quotes starts an escape. Write the path with / instead.")
    return text.strip()


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def question_id(number: int) -> str:
    return f"q{number}"


def _numbered(entries: Any) -> Any:
    """Questions without an id are q1, q2 and so on."""
    if not isinstance(entries, list):
        return entries
    return [
        e | {"id": e.get("id") or question_id(n)} if isinstance(e, dict) else e
        for n, e in enumerate(entries, 1)
    ]


Seconds = Annotated[float, BeforeValidator(_seconds)]
PathText = Annotated[str, AfterValidator(_path)]
Only = dict[str, Annotated[list[str], BeforeValidator(_listed)]]
"""By factor, the levels under which something takes place."""
Medium = Literal["video", "pages", "activity"]


class StudySection(BaseModel):
    """A table of the study file. A field's docstring is its help in the template and in the designer.

    Every field has a default, so that a study with mistakes still yields a model whose other mistakes can be
    found. What must be filled in is decided by ``rules``.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _choices_in_any_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        choices = data.keys() & _CHOICES
        return data | {key: data[key].strip().lower() for key in choices if isinstance(data[key], str)}


class Question(StudySection):
    id: str = ""
    """Its name in the data. Empty: q1, q2 and so on."""
    text: str = ""
    """The question."""
    options: list[str] = []
    """The answers to choose from."""
    correct: str = ""
    """The option that scores."""
    part: str = ""
    """Asked only by the step that names this part of the quiz. Empty: by the plain quiz."""
    image: PathText = ""
    """A picture to show with the question."""


class Stimulus(StudySection):
    """A video if it has a ``file``, pages to read if it has ``pages``, and otherwise an activity."""

    file: PathText = ""
    """The video, relative to the study folder."""
    pages: PathText = ""
    """Pages to turn by key: a Markdown file split at ---, a PDF, or a folder of pictures."""
    id: str = ""
    """Its name in the data. Empty: the file's name."""
    title: str = ""
    """Shown to the participant before it begins."""
    topic: str = ""
    """Stimuli that share a topic are variants: each participant gets one. Empty: a topic of its own."""
    subtitles: PathText = ""
    """An SRT or VTT file, used only to propose probes."""
    text: str = ""
    """What the screen shows during an activity."""
    duration_s: Annotated[Seconds, Field(ge=0, le=43_200)] = 0.0
    """How long an activity lasts. 0: until someone ends it."""
    until: Literal["participant", "operator"] | None = None
    """Who ends an activity that has no fixed length."""
    external: bool = False
    """Another program has the participant's screen during this activity."""
    baseline: bool = False
    """This activity is the person's resting baseline."""
    probes_s: Annotated[list[Seconds], Field(max_length=2000)] = []
    """When it pauses for a probe, in seconds or as "minutes:seconds"."""
    probe_pages: Annotated[list[int], Field(max_length=2000)] = []
    """The pages, from 1, after which a probe is asked."""
    quiz: Annotated[list[Question], BeforeValidator(_numbered)] = []
    """Test questions about it."""
    quiz_file: PathText = ""
    """The file that the quiz was read from, where ``quiz`` names one."""
    only: Only = {}
    """The conditions in which it is shown. Empty: all."""
    set: dict[str, str] = {}
    """The conditions that it stands for."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_file(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        stem = PureWindowsPath(str(data.get("file") or data.get("pages", ""))).stem
        name = data.get("id") or re.sub(r"[^\w-]+", "-", stem).strip("-_")[:64]
        return data | {"id": name, "topic": data.get("topic") or name}

    @model_validator(mode="after")
    def _in_order(self) -> "Stimulus":
        self.probes_s.sort()
        self.probe_pages.sort()
        return self

    @property
    def medium(self) -> Medium:
        return "video" if self.file else "pages" if self.pages else "activity"

    def questions(self, part: str = "") -> list[Question]:
        return [question for question in self.quiz if question.part == part]


class Item(StudySection):
    id: str = ""
    """Its name in the data. Empty: q1, q2 and so on."""
    text: str = ""
    """The question."""
    kind: Literal["scale", "slider", "choice", "multiple", "text", "number"] = "scale"
    """How it is answered. An item with options is a choice of one, unless it is a choice of several."""
    options: list[str] = []
    """For a choice: the answers to choose from."""
    levels: Annotated[int, Field(ge=2, le=101)] = 5
    """For a scale or slider: how many steps it has."""
    first: int = 1
    """The value of its first step."""
    step: Annotated[int, Field(ge=1)] = 1
    """How much each step adds."""
    low: str = ""
    """The label of its first step."""
    high: str = ""
    """The label of its last step."""
    labels: list[str] = []
    """A label for every step, in place of the two at the ends."""
    minimum: float | None = None
    """For a number: the least that is accepted."""
    maximum: float | None = None
    """For a number: the most that is accepted."""
    image: PathText = ""
    """A picture to show with the question."""
    required: bool = True
    """It must be answered."""
    score: str = ""
    """The score that it counts towards."""
    reverse: bool = False
    """It counts the other way round."""
    correct: Annotated[list[str], BeforeValidator(_listed)] = []
    """The right answer, which makes it a test question. A choice of several needs all of them."""

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_its_kind(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("options"):
            return {"kind": "choice"} | data
        if isinstance(labels := data.get("labels"), list) and len(labels) > 1:
            return {"levels": len(labels)} | data
        is_slider = str(data.get("kind")).strip().lower() == "slider"
        return {"levels": 101, "first": 0} | data if is_slider else data

    @property
    def is_ranked(self) -> bool:
        return self.kind in ("scale", "slider")

    @property
    def values(self) -> range:
        """What is stored for each step of a scale or slider."""
        return range(self.first, self.first + self.levels * self.step, self.step)


class Questionnaire(StudySection):
    id: str = ""
    """Its name in the data."""
    title: str = ""
    """Its heading."""
    intro: str = ""
    """Shown above the questions."""
    when: Literal["before", "after"] = "before"
    """In a study without blocks: before or after the stimuli."""
    items: Annotated[list[Item], BeforeValidator(_numbered), Field(max_length=1000)] = []
    """Its questions."""
    file: PathText = ""
    """A file that holds its questions, such as the lab's copy of a licensed instrument."""
    total: Literal["mean", "sum"] = "mean"
    """How its items add up to a score."""
    only: Only = {}
    """The conditions in which it is asked. Empty: all."""


HardEnd = Literal["unstated", "high", "low"]


class ProbeSettings(StudySection):
    question: str = "How difficult was it to pay attention during the last part of the lecture?"
    """Asked each time the lecture pauses."""
    levels: Annotated[int, Field(ge=2, le=9)] = 5
    """Ratings run from 1 to this, one key each."""
    high_from: Annotated[int, Field(ge=2, le=9)] = 3
    """Ratings from this one up count as high in two-class results."""
    low: str = "Effortless"
    """The label of rating 1."""
    high: str = "A struggle"
    """The label of the top rating."""
    labels: list[str] = []
    """A label for every rating, in place of the two at the ends."""
    hard_end: HardEnd = "unstated"
    """For a question of your own: "high" or "low" is the end that means it was hard to attend."""
    allow_distracted: bool = True
    """Offer X for an outside distraction. Its window gets no rating."""
    distracted_label: str = "Something outside the lecture distracted me"
    """The label of X."""

    @model_validator(mode="before")
    @classmethod
    def _split_at_the_middle(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(levels := data.get("levels"), int) and 2 <= levels <= 9:
            return {"high_from": levels // 2 + 1} | data
        return data

    def label(self, level: int) -> str:
        """Empty for an unlabelled step."""
        if self.labels:
            return self.labels[level - 1]
        return {1: self.low, self.levels: self.high}.get(level, "")

    @property
    def answers(self) -> list[str]:
        return [*map(str, range(1, self.levels + 1)), *([DISTRACTED] if self.allow_distracted else [])]
