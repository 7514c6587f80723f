"""What a made-up participant answers to any item, so that the label follows how they feel.

A ``level`` runs from 0, effortless, to 1, a struggle. It gives the label's class from lowest to highest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from engagekit.core.labels import Target
from engagekit.core.numbers import parse_number
from engagekit.core.scoring import is_right, scored_items, scores_of
from engagekit.core.sections import HardEnd, Item, Questionnaire

T = TypeVar("T")

IGNORED_SHARE = 0.03
"""Of answers that give no label, such as X."""
_SKIPPED_SHARE = 0.1
"""Of items that need not be answered."""
_USUAL_NUMBERS = 18.0, 40.0
_LEVELS_TRIED = np.linspace(0, 1, 201).tolist()
_WRITTEN = "A simulated answer."


def chance_of_knowing(level: float) -> float:
    """The easier something was to follow, the more of it is learnt."""
    return 0.9 - 0.8 * level


def at_level(values: Sequence[T], level: float) -> T:
    return values[round(min(max(level, 0.0), 1.0) * (len(values) - 1))]


def numbers_around(cuts: Sequence[float]) -> list[float]:
    """Some in each class that these borders make, in order. They are whole if the borders are."""
    margin = max((cuts[-1] - cuts[0]) / max(len(cuts) - 1, 1), abs(cuts[0]) / 2) or 1.0
    spread = np.linspace(cuts[0] - margin, cuts[-1] + margin, 8 * (len(cuts) + 1) + 1)
    decimals = [0] if all(float(cut).is_integer() for cut in cuts) else [0, 2]
    rounded = {round(number, places) + 0.0 for number in spread.tolist() for places in decimals}  # never -0
    return sorted(rounded | {*cuts})


def height_of(difficulty: float, hard_end: HardEnd) -> float:
    """How high an answer is, from 0 to 1."""
    return 1 - difficulty if hard_end == "low" else difficulty


def for_label(
    choices: Sequence[T], classes: Sequence[int], target: Target, level: float, rng: np.random.Generator
) -> T:
    """One of the choices, which have these classes: of the level's class, or of the nearest that there is."""
    wanted = at_level(range(1, target.levels + 1), level)
    nearest = min(sorted(set(classes) - {0}), key=lambda each: abs(each - wanted), default=0)
    if 0 in classes and rng.random() < IGNORED_SHARE:
        nearest = 0
    fitting = [choice for choice, each in zip(choices, classes, strict=True) if each == nearest]
    return fitting[rng.integers(len(fitting))]


class Answerer:
    """Fills in questionnaires."""

    def __init__(self, target: Target, rng: np.random.Generator, hard_end: HardEnd) -> None:
        self._target, self._rng, self._hard_end = target, rng, hard_end
        self._label_answers: list[dict[str, Any]] = []
        self._label_classes: list[int] = []

    def fill_in(self, form: Questionnaire, level: float) -> dict[str, Any]:
        """By item. One that was left out has None."""
        answers = {item.id: self._answer(item, level) for item in form.items}
        if self._target.is_in_form(form.id):
            if not self._label_answers:
                self._try_levels(form)
            height = height_of(level, self._hard_end)
            answers |= for_label(self._label_answers, self._label_classes, self._target, height, self._rng)
        return answers

    def response_time_s(self, item: Item) -> float:
        return round(float(self._rng.lognormal(2.5 if item.kind == "text" else 0.8, 0.35)), 3)

    def _answer(self, item: Item, level: float) -> Any:
        rng = self._rng
        if not item.required and rng.random() < _SKIPPED_SHARE:
            return None
        if item.correct:
            return _test_answer(item, rng.random() < chance_of_knowing(level))
        if item.kind == "multiple":
            ticked = rng.choice(item.options, rng.integers(len(item.options)) + 1, replace=False)
            return [option for option in item.options if option in ticked]
        if item.kind == "text":
            return _WRITTEN
        return _answer_at(item, level + rng.normal(0, 0.1) if item.is_ranked else rng.random())

    def _try_levels(self, form: Questionnaire) -> None:
        """Find the class that each way of answering the label's items gives."""
        target = self._target
        is_score = target.kind == "score"
        items = (
            scored_items(form)[target.name] if is_score else [i for i in form.items if i.id == target.name]
        )
        for level in _LEVELS_TRIED:
            answers = {
                item.id: _test_answer(item, level > (number + 0.5) / len(items))
                if item.correct and is_score
                else _answer_at(item, level, () if is_score else target.label.cuts)
                for number, item in enumerate(items)
            }
            self._label_answers.append(answers)
            self._label_classes.append(target.class_of(target.answer_in(answers, scores_of(form, answers))))


def _answer_at(item: Item, level: float, cuts: Sequence[float] = ()) -> Any:
    level = 1 - level if item.reverse else level
    if item.is_ranked:
        return at_level(item.values, level)
    if item.kind == "number":
        return at_level(_numbers_for(item, cuts), level)
    if item.kind == "text":
        return _WRITTEN
    option = at_level(item.options, level)
    return [option] if item.kind == "multiple" else option


def _numbers_for(item: Item, cuts: Sequence[float] = ()) -> list[float]:
    low, high = item.minimum, item.maximum
    usual_low, usual_high = _USUAL_NUMBERS
    allowed = [n for n in (numbers_around(cuts) if cuts else ()) if _within(n, low, high)]
    if low is None:
        low = usual_low if high is None else min(0.0, high - 1)
    if high is None:
        high = low + usual_high - usual_low
    spread = np.linspace(low, high, 41).round(0 if high - low >= 4 else 2).clip(low, high)
    return [int(n) if n.is_integer() else n for n in allowed or sorted(set(spread.tolist()))]


def _within(number: float, low: float | None, high: float | None) -> bool:
    return (low is None or number >= low) and (high is None or number <= high)


def _test_answer(item: Item, right: bool) -> Any:
    number = float(parse_number(item.correct[0]) or 0)
    whole = int(number) if number.is_integer() else number
    possible: Mapping[str, Sequence[Any]] = {
        "choice": item.options,
        "multiple": [item.correct, *([option] for option in item.options)],
        "text": [item.correct[0], _WRITTEN],
        "number": [whole, *_numbers_for(item)],
    }
    answers = possible.get(item.kind, item.values)
    return next((answer for answer in answers if is_right(item, answer) == right), answers[0])
