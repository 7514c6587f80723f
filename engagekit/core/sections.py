"""The tables of a study file that say what is asked and shown.

They are here, below the rest of the study's model, because reading a recording needs them too.
"""

import re
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from engagekit.core.events import DISTRACTED
from engagekit.core.numbers import parse_time


def _seconds(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("This must be a time in seconds.")
    return parse_time(value) if isinstance(value, str) else value


def _path(text: str) -> str:
    if any(character < " " for character in text):
        raise ValueError("A backslash in double quotes starts an escape. Write the path with / instead.")
    return text.strip()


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
        choices = data.keys() & {"lsl", "order", "kind", "when", "device"}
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


class Video(StudySection):
    file: PathText = ""
    """The video, relative to the study folder."""
    id: str = ""
    """Its name in the data. Empty: the file's name."""
    title: str = ""
    """Shown to the participant before it plays."""
    topic: str = ""
    """Videos that share a topic are variants: each participant watches one. Empty: a topic of its own."""
    subtitles: PathText = ""
    """An SRT or VTT file, used only to propose probes."""
    probes_s: Annotated[list[Seconds], Field(max_length=2000)] = []
    """When it pauses for a rating, in seconds or as "minutes:seconds"."""
    quiz: Annotated[list[Question], BeforeValidator(_numbered)] = []
    """Asked before and after the lectures."""

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_file(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        stem = PureWindowsPath(str(data.get("file", ""))).stem
        name = data.get("id") or re.sub(r"[^\w-]+", "-", stem).strip("-_")[:64]
        return data | {"id": name, "topic": data.get("topic") or name}

    @model_validator(mode="after")
    def _in_order(self) -> "Video":
        self.probes_s.sort()
        return self


class Item(StudySection):
    id: str = ""
    """Its name in the data. Empty: q1, q2 and so on."""
    text: str = ""
    """The question."""
    kind: Literal["scale", "choice", "text", "number"] = "scale"
    """How it is answered. An item with options is a choice."""
    options: list[str] = []
    """For a choice: the answers to choose from."""
    levels: Annotated[int, Field(ge=2, le=11)] = 5
    """For a scale: how many steps it has."""
    low: str = ""
    """For a scale: the label of step 1."""
    high: str = ""
    """For a scale: the label of the last step."""
    required: bool = True
    """It must be answered."""

    @model_validator(mode="before")
    @classmethod
    def _options_make_a_choice(cls, data: Any) -> Any:
        return {"kind": "choice"} | data if isinstance(data, dict) and data.get("options") else data


class Questionnaire(StudySection):
    id: str = ""
    """Its name in the data."""
    title: str = ""
    """Its heading."""
    intro: str = ""
    """Shown above the questions."""
    when: Literal["before", "after"] = "before"
    """Before or after the lectures."""
    items: Annotated[list[Item], BeforeValidator(_numbered)] = []
    """Its questions."""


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
