"""The one rule for a number that a person typed or a spreadsheet saved.

Either a point or a comma may mark the decimals, and the other one, a space or an apostrophe the thousands.
Some spellings prove which is meant: ``1,5`` can only be one and a half. ``1,500`` proves nothing, so it is
read as the numbers around it are, and refused if they prove nothing either. A lone ``1.500`` is 1.5,
except where decimal commas are to be expected, as in a table whose cells are not parted by commas.
"""

import math
import re
from collections.abc import Collection, Set

MISSING = frozenset(
    {"", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "n/a", "na", "#N/A", "null", "NULL", "None", "-", "–"}
)
"""What a cell holds when it has no value."""

_SPELLINGS = {
    ".": re.compile(r"[+-]?((\d*|(?!0)\d{1,3}(,\d{3})+)(\.\d*)?(e[+-]?\d+)?|inf)", re.IGNORECASE),
    ",": re.compile(r"[+-]?((\d*|(?!0)\d{1,3}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?|inf)", re.IGNORECASE),
}
_SPACE_BEFORE_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_LARGEST_WHOLE = 1e15
"""Up to here a float holds every whole number exactly."""
LONGEST_TIME_S = 1e9
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")


class UnclearNumberError(ValueError):
    """A number that could be read in two ways. ``why`` continues a sentence that quotes ``text``."""

    def __init__(self, text: str, why: str) -> None:
        super().__init__(f"{text!r}, {why}")
        self.text, self.why = text, why


def parse_number(text: str) -> int | float | None:
    """A number typed by itself, as an int if it is whole. None unless it is clearly one finite number."""
    text = text.strip()
    if not is_number(text):
        return None
    try:
        number = parse_numbers([text])[text]
    except UnclearNumberError:
        return None
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < _LARGEST_WHOLE else number


def parse_numbers(
    texts: Collection[str], marks_nearby: Set[str] = frozenset(), *, comma_is_likely: bool = False
) -> dict[str, float]:
    """The value of each number in a column or a list, and NaN for one that is missing.

    ``marks_nearby``, such as the decimal marks of the other columns, decide if these prove none themselves.
    With ``comma_is_likely``, a point that nothing proves is refused like such a comma.
    """
    marks = decimal_marks(texts) or marks_nearby
    mark = "," if marks == {","} else "."
    values = {}
    for text in texts:
        if (value := _value(text, mark)) is None:
            raise UnclearNumberError(
                text, "but other rows use a decimal point. Use the same decimal mark throughout."
            )
        values[text] = value
    if len(marks) != 1:
        for text in texts:
            if "," in text or (marks and "." in text):
                raise UnclearNumberError(
                    text, "which may hold decimals or thousands. Save the file with decimal points only."
                )
            if comma_is_likely and "." in text:
                raise UnclearNumberError(
                    text,
                    "which may hold decimals or thousands. Save the file without thousands marks, or if "
                    "these are decimals, with commas between its cells.",
                )
    return values


def is_number(text: str) -> bool:
    """With either decimal mark. A missing value counts."""
    return _value(text, ".") is not None or _value(text, ",") is not None


def decimal_marks(texts: Collection[str]) -> set[str]:
    """The decimal marks that these numbers prove."""
    # Only a comma or a second point can prove the comma, which spares parsing most cells of a long column.
    candidates = {".": texts, ",": [text for text in texts if "," in text or text.count(".") > 1]}
    return {
        mark
        for mark, other in (".,", ",.")
        if any(_value(text, other) is None and _value(text, mark) is not None for text in candidates[mark])
    }


def _value(text: str, decimal_mark: str) -> float | None:
    if text in MISSING:
        return math.nan
    spelling = _SPELLINGS[decimal_mark]
    if not spelling.fullmatch(text):
        # A spreadsheet puts an apostrophe before a number that it keeps as text.
        text = _SPACE_BEFORE_THOUSANDS.sub("", text.removeprefix("'")).replace("−", "-").replace("–", "-")
        if not spelling.fullmatch(text):
            return None
    thousands_mark = "," if decimal_mark == "." else "."
    try:
        return float(text.replace(thousands_mark, "").replace(decimal_mark, "."))
    except ValueError:
        return None


def number_or_text(typed: str) -> int | float | str:
    """A number if that is what was typed, with a decimal point or comma; otherwise the text."""
    number = parse_number(typed)
    return typed.strip() if number is None else number


def split_numbers(typed: str) -> list[int | float | str]:
    """A typed or pasted list. Commas separate, except in ``57,5; 116,25`` where something else does."""
    typed = typed.strip("[] \n")
    parts = re.split(r"[\s;]+", typed)
    if len(parts) == 1 or any(part.endswith(",") or part.count(",") > 1 for part in parts):
        parts = re.split(r"[\s;,]+", typed)
    return [number_or_text(part.strip('"')) for part in parts if part]


def parse_time(text: str) -> float:
    """Seconds from ``90``, ``90.5``, ``1:30`` or ``0:01:30.5``. Raises ValueError otherwise."""
    text = text.strip()
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = clock.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    if (number := parse_number(text.removesuffix("s"))) is not None and 0 <= number < LONGEST_TIME_S:
        return float(number)
    raise ValueError(f'{text[:40]!r} is not a time. Write seconds (90.5) or minutes and seconds ("1:30").')
