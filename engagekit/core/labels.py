"""The label: the one thing that a study's models estimate, and the class that an answer or condition gives.

Classes are numbered from 1, like ratings, and 0 is no label.
"""

import json
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

import msgspec

from engagekit.core.asked import AskedItem, AskedLabel
from engagekit.core.errors import InputError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import RATING_PROBE, Probe
from engagekit.core.numbers import parse_number
from engagekit.core.text import did_you_mean, plain

_MOST_NAMED = 9
_ATTRIBUTES = "label_from", "label_kind", "label_classes", "label_asked"
LabelKind = Literal["rating", "item", "score", "marker", "factor", "key"]
PRESSED = "pressed"
"""The answer that a key probe gives."""
MARKER_CLASSES = "marker text"
"""The source of a label that is the words in another program's markers. No study's id looks like it."""


@dataclass(frozen=True, slots=True)
class LabelMeaning:
    """What a windows file and a trained model say of a label that is not the plain ``[probe]`` rating."""

    source: str
    """As the study file's ``from`` has it."""
    kind: str
    """One of ``LabelKind``."""
    classes: tuple[str, ...]
    """The name of each, from class 1."""
    asked: str = ""
    """The words in which a questionnaire asked for it."""

    @classmethod
    def of_markers(cls, words: Sequence[str], *, is_scale: bool) -> "LabelMeaning":
        """The label that ``--classes`` gives. Two classes need no claim about their order."""
        return cls(MARKER_CLASSES, "rating" if is_scale and len(words) > 2 else "marker", tuple(words))

    @property
    def categories(self) -> tuple[str, ...]:
        """The classes, if there are three or more and they have no order. A study's label always has one."""
        from_markers = self.source == MARKER_CLASSES and self.kind == "marker"
        return self.classes if from_markers and len(self.classes) > 2 else ()

    def in_words(self) -> str:
        return f"The label is {self}. {self.asked}".strip()

    def as_attributes(self) -> dict[str, str]:
        """As a windows file holds it."""
        classes = json.dumps(self.classes, ensure_ascii=False)
        return dict(zip(_ATTRIBUTES, (self.source, self.kind, classes, self.asked), strict=True))

    @classmethod
    def from_attributes(cls, attributes: Mapping[str, Any]) -> "LabelMeaning | None":
        source, kind, classes, asked = (str(attributes.get(name, "")) for name in _ATTRIBUTES)
        if not source:
            return None
        try:
            return cls(source, kind, msgspec.json.decode(classes, type=tuple[str, ...]), asked)
        except msgspec.DecodeError:
            raise InputError(f"label_classes must be a JSON list of names, not {classes[:60]!r}.") from None

    def __str__(self) -> str:
        named = [name if name == str(n) else f"{n} is {name}" for n, name in enumerate(self.classes, 1)]
        some = named if len(named) <= _MOST_NAMED else [*named[:2], "...", named[-1]]
        return f"{self.source} ({', '.join(some)})"


@dataclass(frozen=True, slots=True)
class Target:
    kind: LabelKind
    holder: str
    """The id of its questionnaire, probe or factor."""
    name: str
    """The item, score or group."""
    levels: int
    high_from: int
    label: AskedLabel
    steps: tuple[int, ...] = ()
    """The value that stands for each class, where the source is ranked and is not cut."""
    possible: tuple[str, ...] = ()
    """All the values that the source can have, if those are known."""
    asked: str = ""

    @property
    def meaning(self) -> LabelMeaning | None:
        label = self.label
        if self.kind == "rating" and not (label.positive or label.cuts):
            return None
        return LabelMeaning(label.source or RATING_PROBE, self.kind, self._class_names(), self.asked)

    def _class_names(self) -> tuple[str, ...]:
        positive, cuts = self.label.positive, [f"{cut:g}" for cut in self.label.cuts]
        if self.kind == "key":
            return f"not {PRESSED}", PRESSED
        if positive and self.possible:
            return tuple(" or ".join(v for v in self.possible if self.class_of(v) == n) for n in (1, 2))
        if positive:
            return "other", " or ".join(sorted(positive))
        if cuts:
            return (
                f"under {cuts[0]}",
                *(f"{a} to under {b}" for a, b in pairwise(cuts)),
                f"{cuts[-1]} or more",
            )
        return tuple(map(str, self.steps))

    def ignores(self, value: Any) -> bool:
        return self.spelling(value) in map(self.spelling, self.label.ignore)

    def is_in_form(self, form: str) -> bool:
        return self.kind in ("item", "score") and form == self.holder

    def class_of(self, value: Any) -> int:
        """For an answer, a score or a factor's level."""
        chosen = value if isinstance(value, list | tuple) else [value]
        keys = {self.spelling(each) for each in chosen if each not in (None, "")}
        if not keys or keys & set(map(self.spelling, self.label.ignore)):
            return 0
        if self.kind == "factor" and value not in self.possible:  # a marker may send anything
            return 0
        if self.label.positive:
            return 2 if keys & set(map(self.spelling, self.label.positive)) else 1
        if (number := _number(value)) is None:
            return 0
        if self.label.cuts:
            return 1 + bisect_right(self.label.cuts, number)
        return self.steps.index(int(number)) + 1 if number in self.steps else 0

    def spelling(self, value: object) -> object:
        """Equal for one value. Another program may write 3.0 for 3, or Off-Task for off task."""
        if (number := _number(value)) is not None:
            return number
        return (self.kind == "marker" and plain(value)) or str(value)

    def labels(self, probe: Probe) -> bool:
        """Whether this probe is one of those that give the label."""
        if self.kind == "rating":
            return bool(probe.answer)
        if self.kind in ("item", "score"):
            return self.is_in_form(probe.instrument)
        return self.kind != "factor" and probe.probe == self.holder

    def answer_in(self, answers: Mapping[str, Any], scores: Mapping[str, float]) -> Any:
        """Of what a probe or a questionnaire gave, the part that is the label."""
        return (scores if self.kind == "score" else answers).get(self.name)

    def class_of_probe(self, probe: Probe) -> int:
        if not self.labels(probe):
            return 0
        if self.kind == "key":
            return 2
        rated = self.kind == "rating"
        return self.class_of(probe.answer if rated else self.answer_in(probe.answers, probe.scores))


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) else parse_number(str(value))


def label_sources(info: SessionInfo) -> dict[str, tuple[LabelKind, str, str]]:
    """Everything that ``from`` can name, each with its kind, holder and name."""
    sources: dict[str, tuple[LabelKind, str, str]] = {}
    for form, heading in (info.questionnaire_headings or {}).items():
        written = heading.recorded_as or {}
        sources |= {f"{form}.{written.get(score, score)}": ("score", form, score) for score in heading.scores}
    for form, items in (info.questionnaires or {}).items():
        for item in items:
            if item.kind != "text":
                sources[f"{form}.{item.recorded_as or item.id}"] = "item", form, item.id
    for probe, rule in (info.probe_rules or {}).items():
        sources |= {f"{probe}.{group}": ("marker", probe, group) for group in rule.groups}
        if rule.on == "key":
            sources[probe] = "key", probe, ""
    return sources | {factor: ("factor", factor, "") for factor in info.factors or {}}


def target_of(info: SessionInfo) -> Target:
    """Raises ``InputError`` if the label names nothing, or does not say how its values become classes."""
    label = info.label or AskedLabel("")
    if not label.source:
        steps = tuple(range(1, info.rating_levels + 1))
        asked = f"The question was {_wording(info.probe_question)}." if info.probe_question else ""
        rating = Target("rating", "", "", info.rating_levels, info.high_from, label, steps, asked=asked)
        if label.positive or label.cuts:
            return _with_classes(rating, tuple(map(str, steps)))
        return _split(rating, label.high_from or info.high_from)
    if label.source not in (sources := label_sources(info)):
        raise InputError(
            f"Nothing in the study is called {label.source!r}. {did_you_mean(label.source, sources)}"
        )
    kind, holder, name = sources[label.source]
    target = Target(kind, holder, name, 2, 2, label, asked=_as_asked(info, kind, holder, name))
    if kind == "key":
        return target
    if kind == "factor":
        return _with_categories(target, (info.factors or {})[holder])
    if kind == "item":
        return _of_item(target, next(item for item in (info.questionnaires or {})[holder] if item.id == name))
    ratings = tuple(range(1, label.levels + 1)) if kind == "marker" else ()
    return _with_classes(replace(target, steps=ratings))


def _as_asked(info: SessionInfo, kind: LabelKind, holder: str, name: str) -> str:
    """Two labels of one name mean the same only if this is the same too."""
    items = (info.questionnaires or {}).get(holder, ())
    if kind == "item":
        return next(f"The question was {_wording(item)}." for item in items if item.id == name)
    if kind != "score":
        return ""
    if not (counting := [item for item in items if item.score == name]):
        return "It counts the right answers."
    total = (info.questionnaire_headings or {})[holder].total
    parts = sorted(_wording(item) + (", reversed" if item.reverse else "") for item in counting)
    return f"It is the {total} of {'; '.join(parts)}."


def _wording(item: AskedItem) -> str:
    text = f"“{item.text}”".replace("\0", "")
    if not item.levels:
        return text
    low, high = (item.options[0], item.options[-1]) if item.options else (item.low, item.high)
    ends = (item.first, low), (item.first + (item.levels - 1) * item.step, high)
    return f"{text}, from " + " to ".join(f"{value} ({word})" if word else str(value) for value, word in ends)


def _of_item(target: Target, item: AskedItem) -> Target:
    if item.kind in ("choice", "multiple"):
        return _with_categories(target, item.options)
    steps = tuple(item.values)
    return _with_classes(replace(target, steps=steps if item.kind == "scale" else ()), tuple(map(str, steps)))


def _with_categories(target: Target, categories: tuple[str, ...]) -> Target:
    if not target.label.positive:
        raise InputError(
            f"{target.label.source} has categories, which have no rank. List those that count as high under "
            f"positive: any of {', '.join(categories)}."
        )
    return _with_classes(target, categories)


def _with_classes(target: Target, possible: tuple[str, ...] = ()) -> Target:
    label, target = target.label, replace(target, possible=possible)
    for value in (*label.positive, *label.ignore):
        if possible and target.spelling(value) not in map(target.spelling, possible):
            raise InputError(f"The label is never {value!r}. {did_you_mean(value, possible)}")
    if label.positive and label.cuts:
        raise InputError("The label has both positive and cuts. Keep one of them.")
    if label.positive:
        if possible and not {1, 2} <= {target.class_of(value) for value in possible}:
            raise InputError("This leaves the label with one class. Take a value out of positive or ignore.")
        return replace(target, levels=2, high_from=2)
    if (levels := len(label.cuts) + 1 if label.cuts else len(target.steps)) < 2:
        other = " For ratings from 1 up, give levels." if target.kind == "marker" else ""
        raise InputError(f"{label.source} is a number. Give the borders of its classes under cuts.{other}")
    return _split(replace(target, levels=levels), label.high_from or levels // 2 + 1)


def _split(target: Target, high_from: int) -> Target:
    if target.label.high_from and not 2 <= high_from <= target.levels:
        raise InputError(f"The label has {target.levels} classes, so high_from must be 2 to {target.levels}.")
    return replace(target, high_from=high_from)
