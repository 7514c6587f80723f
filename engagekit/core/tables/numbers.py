"""Numbers as people and spreadsheets spell them: decimal commas, thousands marks, words for nothing."""

import math
import re
from collections.abc import Iterable

MISSING = (
    "",
    "nan",
    "NaN",
    "NAN",
    "-nan",
    "NA",
    "N/A",
    "n/a",
    "na",
    "#N/A",
    "null",
    "NULL",
    "None",
    "-",
    "–",
)
_MISSING = frozenset(MISSING)
_SPACING = str.maketrans({"−": "-", "–": "-", **dict.fromkeys(" \xa0\u202f\u2009'’")})
_SPELLINGS = {
    ".": re.compile(r"[+-]?((\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?(e[+-]?\d+)?|inf)", re.IGNORECASE | re.ASCII),
    ",": re.compile(r"[+-]?((\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?|inf)", re.IGNORECASE | re.ASCII),
}


def parse_number(cell: str, decimal: str) -> float | None:
    """NaN for an empty cell, and None if it is not a number with this decimal mark."""
    if cell in _MISSING:
        return math.nan
    cell = cell.translate(_SPACING)
    if not _SPELLINGS[decimal].fullmatch(cell):
        return None
    try:
        return float(cell.replace(",", "") if decimal == "." else cell.replace(".", "").replace(",", "."))
    except ValueError:
        return None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove. ``1,5`` proves the comma; ``1,500`` proves nothing."""
    proven = set()
    for cell in cells:
        if "," in cell or "." in cell:
            possible = [mark for mark in _SPELLINGS if parse_number(cell, mark) is not None]
            if len(possible) == 1:
                proven.add(possible[0])
    return proven
