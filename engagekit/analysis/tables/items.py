"""Columns for what a study asks, in the words that its participants saw."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from engagekit.analysis.tables.columns import FIXED, Cells, Column, Group, ValueType
from engagekit.core.asked import AskedForm, AskedItem
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.labels import Target
from engagekit.core.numbers import parse_number
from engagekit.core.scoring import value_of
from engagekit.core.sections import Item
from engagekit.sync.wording import UNKNOWN_QUESTION, answer_text, scale_labels

_TYPES: dict[str, ValueType] = {"scale": "integer", "slider": "integer", "number": "number"}
MARKED = "marker"
"""The kind of a stand-in item for a group of another program's marker."""
_MOST_LISTED = 11
_UNKNOWN = "The recordings do not say how this was worded."


def items_of(asked: Iterable[AskedItem], answered: Iterable[str] = ()) -> list[AskedItem]:
    """With a stand-in for each answer whose wording was not kept."""
    known = {item.id: item for item in asked}
    return [*known.values(), *(AskedItem(name, _UNKNOWN, "") for name in answered if name not in known)]


def form_items(info: SessionInfo, form: str, answered: Iterable[str] = ()) -> list[AskedItem]:
    return items_of((info.questionnaires or {}).get(form, ()), answered)


def rating_item(info: SessionInfo) -> AskedItem:
    return info.probe_question or AskedItem("rating", UNKNOWN_QUESTION, "scale", levels=info.rating_levels)


def item_column(holder: str, item: AskedItem) -> Column:
    kind = _TYPES.get(item.kind, "category" if item.kind == "choice" else "text")
    name = f"{holder}.{item.id}"
    return Column(name, kind, item.text, _levels(item), group=Group.ITEMS, source=("item", holder))


def _levels(item: AskedItem) -> tuple[str, ...]:
    if item.kind not in ("scale", "slider"):
        return item.options
    labels = scale_labels(item)
    levels = [f"{value} = {labels[value]}" if value in labels else str(value) for value in item.values]
    if len(levels) > _MOST_LISTED and not item.options:
        return levels[0], levels[1], "...", levels[-1]
    return tuple(levels)


def cell_of(item: AskedItem, answer: Any) -> Any:
    if item.kind in _TYPES:
        return answer if isinstance(answer, int | float) else None
    return as_given(answer)


def as_given(answer: Any) -> str | None:
    """A typed number keeps all its digits."""
    return (f"{answer:.15g}" if isinstance(answer, float) else answer_text(answer)) or None


def number_of(item: AskedItem, answer: Any) -> float | None:
    """What it adds to a score, for an item that is no test question."""
    if item.answer_key:
        return None
    if item.kind == MARKED:
        return parse_number(answer or "")
    if not item.kind:  # whether it is reversed is not known
        return None
    fields = "kind", "levels", "first", "step", "reverse", "minimum", "maximum"
    return value_of(Item.model_construct(**{name: getattr(item, name) for name in fields}), answer)


def time_column(holder: str, item: AskedItem) -> Column:
    about = f"The response time of {holder}.{item.id}."
    return Column(f"{holder}.{item.id}_time_s", "number", about, (), "s", Group.ITEMS, ("time", holder))


def score_cells(info: SessionInfo, form: str, scores: Mapping[str, float]) -> Cells:
    heading = (info.questionnaire_headings or {}).get(form, AskedForm())
    cells: Cells = {}
    for score in dict.fromkeys([*heading.scores, *scores]):
        names = score, (heading.recorded_as or {}).get(score)
        counting = [item for item in form_items(info, form) if item.score in names]
        parts = ", ".join(f"“{item.text}”" + (" (reversed)" if item.reverse else "") for item in counting)
        about = f"The {heading.total} of {parts}." if counting else "How many test questions were right."
        column = Column(f"{form}.{score}", "number", about, group=Group.ITEMS, source=("score", form))
        cells[column] = scores.get(score)
    return cells


def class_names(target: Target) -> tuple[str, ...]:
    return target.meaning.classes if target.meaning else tuple(map(str, target.steps))


def label_columns(target: Target) -> list[Column]:
    """``label`` and ``positive``, for this study."""
    names, label, positive = class_names(target), FIXED["label"], FIXED["positive"]
    meaning = target.meaning.in_words() if target.meaning else f"The label is the rating. {target.asked}"
    high = ", ".join(names[target.high_from - 1 :])
    return [
        replace(label, levels=names, description=f"{label.description} {meaning}".strip()),
        replace(positive, description=f"The label counts as high: {high}."),
    ]
