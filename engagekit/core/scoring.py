"""Scoring a questionnaire: which test questions were right, and each subscale's total."""

from collections.abc import Mapping
from statistics import fmean
from typing import TYPE_CHECKING, Any

from engagekit.core.numbers import parse_number

if TYPE_CHECKING:  # reading a recording should not wait for pydantic
    from engagekit.core.sections import Item, Questionnaire

CORRECT = "correct"
"""The score that counts the right answers among test questions that name no other."""


def is_right(item: "Item", answer: Any) -> bool:
    """Typed text is right in any letter case and spacing, if it is one of the right answers."""
    if item.kind == "multiple":
        return set(answer or ()) == set(item.correct)
    if item.kind == "choice":
        return answer in item.correct
    if item.kind == "text":
        return _folded(answer or "") in map(_folded, item.correct)
    return answer is not None and answer in map(parse_number, item.correct)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def value_of(item: "Item", answer: Any) -> float | None:
    """What an answer adds to its score, after reversing. None if it was left out or is no number."""
    if item.correct:
        return float(is_right(item, answer))
    if not isinstance(answer, int | float):
        return None
    if not item.reverse:
        return float(answer)
    low, high = (item.values[0], item.values[-1]) if item.is_ranked else (item.minimum, item.maximum)
    return None if low is None or high is None else float(low + high - answer)


def scored_items(form: "Questionnaire") -> dict[str, list["Item"]]:
    """By the score that they count towards."""
    scored: dict[str, list[Item]] = {}
    for item in form.items:
        if name := item.score or (CORRECT if item.correct else ""):
            scored.setdefault(name, []).append(item)
    return scored


def scores_of(form: "Questionnaire", answers: Mapping[str, Any]) -> dict[str, float]:
    """A score with an item left out is not given, since neither a sum nor a mean would compare."""
    scores = {}
    for name, items in scored_items(form).items():
        values = [value for item in items if (value := value_of(item, answers.get(item.id))) is not None]
        if len(values) == len(items):
            scores[name] = sum(values) if form.total == "sum" or name == CORRECT else fmean(values)
    return scores
