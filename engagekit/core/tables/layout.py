"""Finding a table's header: which line it is on, what separates its cells, and what they are called."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from engagekit.core.errors import InputError

MAX_COLUMNS = 10_000
HEADER_WITHIN_LINES = 50
_SEPARATORS = ",;\t|"


@dataclass(frozen=True, slots=True)
class Layout:
    header_line: int
    """From 0."""
    separator: str
    names: list[str]
    """Empty for a column without a heading."""


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip(" \t\"'\xa0\ufeff\u200b").casefold())


def split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def find_layout(
    lines: Sequence[str],
    required: Sequence[str],
    known: Sequence[str],
    aliases: Mapping[str, str],
    where: object,
) -> Layout:
    """The header is the first line with all ``required`` names; with none required, the widest line."""
    spellings = {plain_name(name): name for name in known}
    spellings |= {plain_name(alias): name for alias, name in aliases.items()}
    best: tuple[int, int, int, str, list[str]] = (-1, 0, 0, ",", [])
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if line.count(separator) > MAX_COLUMNS:
                raise InputError(
                    f"{where}, line {number + 1}: over {MAX_COLUMNS:,} columns, which is the limit."
                )
            names = _names(split_line(line, separator), spellings)
            found = len(set(required) & set(names))
            score = (found, 0 if required and not found else sum(map(bool, names)), -number, separator, names)
            best = max(best, score, key=lambda score: score[:3])
        if required and best[0] == len(set(required)):
            break
    _, _, number, separator, names = best
    if missing := [name for name in required if name not in names]:
        present = ", ".join(name[:40] for name in names[:12] if name)
        raise InputError(
            f"{where} has no column named {', '.join(missing)}"
            + (f" (line {1 - number} has {present})" if present else "")
            + f". It needs a header row with {', '.join(required[:20])}."
        )
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"{where}, line {1 - number}: two columns are named {repeated[0]}. Rename or remove one."
        )
    return Layout(-number, separator, names)


def _names(cells: list[str], spellings: Mapping[str, str]) -> list[str]:
    """A known name as the caller spells it and others in lower case, unless only case tells two apart."""
    plain = [plain_name(cell) for cell in cells]
    counts = Counter(plain)
    return [
        cell.strip() if counts[name] > 1 else spellings.get(name, name)
        for cell, name in zip(cells, plain, strict=True)
    ]
