"""The tables of a study file that say who gets what, and when: factors, probes, blocks and sessions."""

# ruff: noqa: RUF012 (pydantic copies each default, and ruff cannot see that these are its models)

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from engagekit.core.events import RATING_PROBE
from engagekit.core.sections import HardEnd, Only, Seconds, StudySection

Order = Literal["williams", "fixed", "random"]
KEY_NAMES = (
    *("space", "enter", "backspace", "shift", "left", "right", "up", "down"),
    *("pageup", "pagedown", "home", "end", *(f"f{number}" for number in range(1, 12))),
)
"""The keys that a probe can listen for, besides those that type a character."""


def _one_or_two(value: Any) -> Any:
    values = value if isinstance(value, list) else [value]
    if len(values) > 2:
        raise ValueError("Give one number, or the least and the most, as in [60, 120].")
    return values


def _range(values: list[float]) -> list[float]:
    """One number is a range that holds only itself."""
    return values * 2 if len(values) == 1 else sorted(values)


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None
    return text


def holds(only: Mapping[str, list[str]], levels: Mapping[str, str]) -> bool:
    """Whether each factor that ``only`` names has one of its levels."""
    return all(levels.get(factor) in wanted for factor, wanted in only.items())


class Factor(StudySection):
    id: str = ""
    """Its name in the data."""
    levels: Annotated[list[str], Field(max_length=24)] = []
    """The conditions that it has."""
    assign: Literal["between", "within", "set"] = "between"
    """A level for each person, a level for each topic that a person gets, or the one that a step gives."""


class ProbeRule(StudySection):
    id: str = ""
    """Its name in the data."""
    on: Literal["cues", "interval", "key", "marker", "estimate"] = "cues"
    """What sets it off."""
    ask: str = ""
    """The questionnaire that it asks. Empty: the moment is noted, and nothing pauses."""
    every_s: Annotated[
        list[Annotated[Seconds, Field(ge=1)]], BeforeValidator(_one_or_two), AfterValidator(_range)
    ] = []
    """The least and the most playing time between two probes."""
    key: str = "space"
    """The key that the participant presses."""
    lead_s: Annotated[Seconds, Field(ge=0, le=600)] = 0.0
    """The window ends this long before the press."""
    stream: str = ""
    """The other program's marker stream."""
    match: Annotated[str, Field(max_length=1000), AfterValidator(_pattern)] = ""
    """A regular expression for its markers. Named groups give answers, or set the factor of that name."""
    above: Annotated[float, Field(ge=0, le=1)] = 0.5
    """How likely the live model must find the high class."""
    gap_s: Annotated[Seconds, Field(ge=1)] = 60.0
    """The least time from the answer to one such probe until the next."""
    back: Annotated[int, Field(ge=0, le=3600)] = 0
    """Pages, or seconds of video, to go back once it is answered."""
    only: Only = {}
    """The conditions in which it runs. Empty: all."""

    @property
    def groups(self) -> list[str]:
        return list(re.compile(self.match).groupindex)


RATING_RULE = ProbeRule(id=RATING_PROBE, ask=RATING_PROBE)


class StepBlock(StudySection):
    id: str = ""
    """Its name in the data."""
    steps: Annotated[list[str], Field(max_length=200)] = []
    """What happens in each round, in order."""
    over: Annotated[list[str], Field(max_length=200)] = []
    """The topics, a round for each. Empty: it runs once."""
    order: Order | None = None
    """The order of those topics. Empty: as the study says."""
    positions: list[int] = []
    """The rounds that run, from 1. Empty: all."""
    probes: list[str] | None = None
    """The probes that run in its stimuli. Left out: the rating, at the cues."""
    session: str = ""
    """The session that it belongs to. Empty: the first."""
    shuffle: bool = False
    """Each participant gets the questions of its forms in an order of their own."""
    only: Only = {}
    """The conditions in which it runs. Empty: all."""
    set: dict[str, str] = {}
    """The conditions that it stands for."""


class SessionEntry(StudySection):
    id: str = ""
    """Its name in the data."""
    after_days: Annotated[
        list[Annotated[int, Field(ge=0)]], BeforeValidator(_one_or_two), AfterValidator(_range)
    ] = []
    """The least and the most days since the session before. Empty: any."""
    repeat: Annotated[int, Field(ge=1, le=500)] = 1
    """How many times it takes place."""


class LabelSettings(StudySection):
    source: Annotated[str, Field(alias="from")] = ""
    """Where the label comes from. Empty: the probe's rating."""
    positive: list[str] = []
    """The answers or conditions that count as high."""
    ignore: list[str] = []
    """Those that give no label."""
    cuts: Annotated[list[float], Field(max_length=20), AfterValidator(sorted)] = []
    """For a number: the values from which each class after the first begins."""
    levels: Annotated[int, Field(ge=0, le=101)] = 0
    """For another program's ratings: they run from 1 to this."""
    high_from: Annotated[int, Field(ge=0, le=101)] = 0
    """The first class that counts as high in two-class results. 0: the first above half."""
    hard_end: HardEnd = "unstated"
    """Whether "high" or "low" means that it was hard to attend."""

    @property
    def is_plain_rating(self) -> bool:
        return self.model_copy(update={"hard_end": "unstated"}) == LabelSettings()
