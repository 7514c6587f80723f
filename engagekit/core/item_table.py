"""Questions from a spreadsheet, a row each: pasted cells, or a CSV file."""

import re
from collections.abc import Sequence
from typing import Any

from engagekit.core.errors import InputError
from engagekit.core.numbers import parse_number
from engagekit.core.sections import Item, Question
from engagekit.core.tables.layout import HEADER_WITHIN_LINES, Header, find_header, plain_name, spellings_of
from engagekit.core.tables.reading import rows_of_text
from engagekit.core.tables.writing import from_text
from engagekit.core.text import did_you_mean

MAX_ROWS = 1000
_KEYS = [*(Item.model_fields | Question.model_fields)]
_SPELLINGS = spellings_of(
    _KEYS,
    {
        "question": "text",
        "type": "kind",
        "answers": "options",
        "choices": "options",
        "right answer": "correct",
        "correct answer": "correct",
        "reversed": "reverse",
        "subscale": "score",
        "picture": "image",
    },
)
_LISTS = {"option": "options", "choice": "options", "label": "labels"}
_NUMBERS = {"levels", "first", "step", "minimum", "maximum"}
_YES = {"yes", "y", "true", "1", "x"}
_NO = {"no", "n", "false", "0", "-"}

Row = tuple[int, list[str]]
"""The line, from 1, and the cells."""


def items_from_text(text: str) -> list[dict[str, Any]]:
    """Cells copied from a spreadsheet, as the tables of a questionnaire's items or a quiz's questions.

    The first row may name the columns by their keys. Otherwise each row is a question and then its options.
    """
    where = "The pasted table"
    rows = rows_of_text(text, Header(-1, "\t", []), where)
    if rows and _is_header(rows[0][1]):
        return _items(rows[0][1], rows[1:], where)
    width = max((len(cells) for _, cells in rows), default=0)
    return _items(["text", *["option"] * width], rows, where)


def items_from_csv(text: str, where: str) -> list[dict[str, Any]]:
    """The same for a file, which has a header and may have any separator."""
    lines = text.splitlines()[:HEADER_WITHIN_LINES]
    header = find_header(lines, ["text"], _SPELLINGS, where)
    return _items(header.names, rows_of_text(text, header, where), where)


def _key_of(heading: str) -> str:
    """Empty for a heading that is no key. ``Option 2`` and ``Option B`` are columns of ``options``."""
    name = plain_name(heading)
    if found := re.fullmatch(r"(option|choice|label)(_?\d+|_[a-z])?", name):
        return _LISTS[found[1]]
    return _SPELLINGS.get(name, "")


def _is_header(cells: Sequence[str]) -> bool:
    """A question may have an option called Text or Low, but is never itself called by a key."""
    first = next(filter(None, cells))
    return bool(_key_of(first)) or "question" in map(plain_name, cells)


def _column_keys(headings: Sequence[str], where: str) -> list[str]:
    """A list may run on into columns without a heading."""
    keys: list[str] = []
    for heading in headings:
        key = _key_of(heading)
        if heading and not key:
            advice = did_you_mean(heading, _KEYS)
            raise InputError(f"{where} has an unknown column {heading[:40]!r}. {advice} Or leave it out.")
        if key and key in keys and key not in _LISTS.values():
            raise InputError(f"{where} has two columns for {key}. Leave one out.")
        runs_on = not heading and keys and keys[-1] in _LISTS.values()
        keys.append(keys[-1] if runs_on else key)
    if "text" not in keys:
        raise InputError(f"{where} has no column for the questions. Head one with text.")
    return keys


def _items(headings: Sequence[str], rows: Sequence[Row], where: str) -> list[dict[str, Any]]:
    if not rows:
        raise InputError(f"{where} holds no questions. Give each a row: the question, then its options.")
    if len(rows) > MAX_ROWS:
        raise InputError(f"{where} has {len(rows):,} rows, past the limit of {MAX_ROWS:,}. Split it.")
    width = max(len(cells) for _, cells in rows)
    keys = _column_keys([*headings, *[""] * (width - len(headings))], where)
    return [_item(keys, cells, f"{where}, line {line}") for line, cells in rows]


def _item(keys: Sequence[str], cells: Sequence[str], where: str) -> dict[str, Any]:
    columns: dict[str, list[str]] = {}
    for key, cell in zip(keys, [*cells, *[""] * len(keys)], strict=False):
        columns.setdefault(key, []).append(from_text(cell))
    if stray := next(filter(None, columns.pop("", [])), None):
        raise InputError(f"{where}: {stray[:40]!r} is in a column with no heading. Give it one.")
    item = {key: _value(key, values, where) for key, values in columns.items() if any(values)}
    if "text" not in item:
        raise InputError(f"{where}: the row has no question. Write one, or leave the row out.")
    if "correct" in item:
        item["correct"] = _right_answers(item)
    return item


def _value(key: str, cells: list[str], where: str) -> Any:
    cell = cells[0]
    if key in _LISTS.values():
        entries = [entry.strip() for entry in cell.split("|")] if len(cells) == 1 else cells
        last = max(number for number, entry in enumerate(["-", *entries]) if entry)
        return entries[:last] if key == "labels" else list(filter(None, entries))
    if key in _NUMBERS:
        if (number := parse_number(cell)) is None:
            raise InputError(f"{where}: {key} is {cell[:40]!r}. Write a number, or empty the cell.")
        return number
    if key in ("required", "reverse"):
        if cell.casefold() not in _YES | _NO:
            raise InputError(f"{where}: {key} is {cell[:40]!r}. Write yes or no.")
        return cell.casefold() in _YES
    return cell.lower() if key == "kind" else cell


def _right_answers(item: dict[str, Any]) -> str | list[str]:
    """Spelled as the options are. Several are separated by ``|``."""
    options = item.get("options", [])
    if item["correct"] in options:
        return str(item["correct"])
    spelled = {option.casefold(): option for option in options}
    answers = [answer.strip() for answer in item["correct"].split("|")]
    answers = [each if each in options else spelled.get(each.casefold(), each) for each in answers]
    return answers if len(answers) > 1 else answers[0]
