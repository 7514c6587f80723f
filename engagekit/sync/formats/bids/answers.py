"""A questionnaire's answers as columns, and those columns in the study's own words."""

from collections.abc import Mapping, Sequence

from engagekit.core.asked import AskedItem
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.roster import LEVEL_COLUMN
from engagekit.core.scoring import CORRECT
from engagekit.core.tables import as_text
from engagekit.sync.formats.bids.files import scale_levels
from engagekit.sync.formats.writer import Row
from engagekit.sync.meaning.versions import score_of
from engagekit.sync.wording import answer_text, question_in_words

_OLDEST = 89
"""BIDS caps ages, because a higher one can single a person out."""
PLACE_COLUMNS: dict[str, Row] = {
    "block": {"Description": "The id of the study's block."},
    "block_position": {"Description": "The round of that block, from 1."},
}


def answer_cells(answers: Mapping[str, object]) -> Row:
    return {
        item: answer_text(answer) if isinstance(answer, list) else _capped(item, answer)
        for item, answer in answers.items()
    }


def _capped(item: str, value: object) -> object:
    is_age = "age" in item.lower().replace("-", "_").split("_")
    is_number = str(value).replace(".", "", 1).isdecimal()
    return _OLDEST if is_age and is_number and float(str(value)) > _OLDEST else value


def with_suffix(values: Mapping[str, object] | None, suffix: str) -> Row:
    """No id has a dot, so these names never clash with an item's."""
    return {f"{name}.{suffix}": value for name, value in (values or {}).items()}


def form_columns(info: SessionInfo, form: str) -> dict[str, Row]:
    """Each item with its response time, and then the scores."""
    columns: dict[str, Row] = {}
    for item in (info.questionnaires or {}).get(form, ()):
        columns[item.id] = item_column(item.id, [item])
        time = {"Description": f"From the showing of the item {item.id} to its answer.", "Units": "s"}
        columns[f"{item.id}.response_time"] = time
    return columns | score_columns(info, form)


def right_columns(info: SessionInfo, form: str) -> dict[str, Row]:
    tested = (item.id for item in (info.questionnaires or {}).get(form, ()) if item.answer_key)
    return {
        f"{item}.correct": {"Description": f"1 if {item} was answered correctly, else 0."} for item in tested
    }


def score_columns(info: SessionInfo, form: str) -> dict[str, Row]:
    if (heading := (info.questionnaire_headings or {}).get(form)) is None:
        return {}
    columns: dict[str, Row] = {}
    for score in heading.scores:
        items = [item for item in (info.questionnaires or {}).get(form, ()) if score_of(item) == score]
        total = "sum" if (heading.recorded_as or {}).get(score, score) == CORRECT else heading.total
        words = f"The {total} of {', '.join(map(_as_counted, items))}. n/a if one of them was left out."
        columns[f"{score}.score"] = {"Description": words, "Derivative": True}
    return columns


def _as_counted(item: AskedItem) -> str:
    return item.id + (" (1 if correct, else 0)" if item.answer_key else " (reversed)" if item.reverse else "")


def item_column(item: str, asked: Sequence[AskedItem]) -> Row:
    """An item that the study declares the same may have been worded in several ways. Each is given."""
    if not asked:
        return {"Description": f"The answer to the item {item}. The recordings do not say what was asked."}
    levels: dict[str, str] = {}
    for one in reversed(asked):
        if one.kind == "scale":
            levels |= scale_levels(one)
        elif one.kind == "choice":
            levels |= levels_of(one.options)
    description = " / ".join(dict.fromkeys(map(_in_words, asked)))
    return {"Description": description} | ({"Levels": levels} if levels else {})


def _in_words(item: AskedItem) -> str:
    """Sliders and choices of several have no ``Levels``, so their words must say it all."""
    if item.kind == "multiple":
        return f"{question_in_words(item)} Those that were chosen have | between them."
    return question_in_words(item) if item.kind == "slider" else item.text


def levels_of(options: Sequence[str]) -> dict[str, str]:
    """A key must be the very text of its cell."""
    return {as_text(" ".join(option.split())): option for option in options}


def factor_cells(levels: Mapping[str, str] | None) -> Row:
    return {LEVEL_COLUMN + factor: level for factor, level in (levels or {}).items()}


def factor_columns(factors: Mapping[str, Sequence[str]] | None) -> dict[str, Row]:
    return {
        LEVEL_COLUMN + factor: {
            "Description": f"The level of the factor {factor}.",
            "Levels": levels_of(levels),
        }
        for factor, levels in (factors or {}).items()
    }
