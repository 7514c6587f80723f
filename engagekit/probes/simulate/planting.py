"""What is planted for an analysis to find: reading ``--effect`` and ``--gaze``."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from engagekit.core.errors import InputError
from engagekit.core.numbers import parse_number, parse_time
from engagekit.core.text import did_you_mean
from engagekit.probes.study.model import Study

NO_EFFECT = "none"
Area = tuple[float, float, float, float]
"""Left, top, width and height, in widths and heights of what it lies on."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """Of a stimulus, or of every version of a topic."""

    stimuli: tuple[str, ...]
    start: float = 0.0
    end: float = math.inf
    """In seconds, or in pages that have been read."""
    paged: bool = False

    def progress_s(self, page_ends_s: Sequence[float]) -> tuple[float, float]:
        if not self.paged:
            return self.start, min(self.end, page_ends_s[-1])
        edges_s = [0.0, *page_ends_s]
        return edges_s[int(self.start)], edges_s[int(min(self.end, len(page_ends_s)))]


@dataclass(frozen=True, slots=True)
class Effect:
    """It is harder to attend during the stretch, where all the levels hold."""

    levels: Mapping[str, str]
    stretch: Stretch


@dataclass(frozen=True, slots=True)
class PlantedLook:
    """Everyone looks at this area of the picture during the stretch."""

    stretch: Stretch
    area: Area


def parse_effects(
    typed: Sequence[str], study: Study, lengths_s: Mapping[str, Sequence[float]]
) -> list[Effect] | None:
    """None if nothing was typed, which is not the same as ``none``."""
    effects = []
    for text in typed:
        if text.strip().lower() == NO_EFFECT:
            continue
        parts = [part.strip() for part in text.split(",")]
        places = [part for part in parts if "=" not in part]
        try:
            if len(places) > 1:
                raise ValueError("Write FACTOR=LEVEL, STIMULUS@FROM-TO, or both with a comma between them.")
            everywhere = Stretch(tuple(stimulus.id for stimulus in study.stimuli))
            stretch = _stretch(places[0], study, lengths_s) if places else everywhere
            effects.append(Effect(dict(_level(part, study) for part in parts if "=" in part), stretch))
        except ValueError as error:
            raise InputError(f"--effect {text}: {error}") from None
    return effects if typed else None


def parse_looks(
    typed: Iterable[str], study: Study, lengths_s: Mapping[str, Sequence[float]]
) -> list[PlantedLook]:
    looks = []
    for text in typed:
        place, _, area = text.partition("=")
        try:
            looks.append(look := PlantedLook(_stretch(place.strip(), study, lengths_s), _area(area)))
            if any(study.stimulus(name).medium == "activity" for name in look.stretch.stimuli):
                raise ValueError("An activity has no picture. Name a video or pages.")
        except ValueError as error:
            raise InputError(f"--gaze {text}: {error}") from None
    return looks


def area_of_screen(area: Area, picture_px: Sequence[float], screen_px: Sequence[float]) -> Area:
    """Where an area of the picture lies."""
    left, top, width, height = picture_px
    across, down = screen_px
    return (
        (left + area[0] * width) / across,
        (top + area[1] * height) / down,
        area[2] * width / across,
        area[3] * height / down,
    )


def _level(text: str, study: Study) -> tuple[str, str]:
    name, _, level = (word.strip() for word in text.partition("="))
    levels = {factor.id: factor.levels for factor in study.factors}
    if name not in levels:
        raise ValueError(f"The study has no factor {name!r}. {did_you_mean(name, levels)}")
    if level not in levels[name]:
        raise ValueError(f"{name} has no level {level!r}. {did_you_mean(level, levels[name])}")
    return name, level


def _stretch(text: str, study: Study, lengths_s: Mapping[str, Sequence[float]]) -> Stretch:
    name, has_span, span = text.partition("@")
    named = {stimulus.id: [stimulus] for stimulus in study.stimuli} | study.topics
    if name not in named:
        raise ValueError(f"The study has no stimulus or topic {name!r}. {did_you_mean(name, named)}")
    ids, paged = tuple(stimulus.id for stimulus in named[name]), named[name][0].medium == "pages"
    if not has_span:
        return Stretch(ids)
    first, _, last = span.partition("-")
    start, end = parse_time(first), parse_time(last or first)
    if paged and not (start.is_integer() and end.is_integer() and start >= 1):
        raise ValueError(f"{name} has pages. Give the first and the last, as in {name}@2-3.")
    start -= paged
    length = min(len(lengths_s[each]) if paged else sum(lengths_s[each]) for each in ids)
    if not start < min(end, length):
        raise ValueError(f"{span} is no stretch of {name}, which has {length:g} {'pages' if paged else 's'}.")
    return Stretch(ids, start, end, paged)


def _area(text: str) -> Area:
    numbers = [number for word in text.split(",") if (number := parse_number(word)) is not None]
    if len(numbers) == 4:
        left, top, width, height = numbers
        if 0 <= left < left + width <= 1 and 0 <= top < top + height <= 1:
            return left, top, width, height
    raise ValueError("After =, give LEFT,TOP,WIDTH,HEIGHT as shares of the picture, such as 0.6,0.1,0.3,0.3.")
