"""Which line of a TOML file a value is on. No TOML library keeps that, so statements are parsed singly."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from engagekit.core.toml import parse_toml

Place: TypeAlias = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_LONGEST_DETAILED = 200  # lines; finding each entry of a longer array would take quadratic time


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return parse_toml(text)
    except ValueError:
        return None


def _places(value: Any, place: Place) -> Iterator[Place]:
    yield place
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(inner, (*place, key))


def _table(header: Any, lengths: dict[Place, int]) -> Place:
    """The place a ``[header]`` or ``[[header]]`` opens; ``lengths`` counts the arrays of tables so far."""
    place: Place = ()
    while isinstance(header, dict) and header:
        ((key, header),) = header.items()
        place += (key,)
        if isinstance(header, list):
            lengths[place] = lengths.get(place, 0) + 1
        if place in lengths:
            place += (lengths[place] - 1,)
    return place


def line_numbers(text: str) -> dict[Place, int]:
    """The line, from 1, on which each table, key and array entry of valid TOML begins."""
    found: dict[Place, int] = {}
    lengths: dict[Place, int] = {}
    table: Place = ()
    pending: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        pending.append(line + "\n")
        detailed = len(pending) <= _LONGEST_DETAILED
        if not detailed and not line.partition("#")[0].rstrip().endswith(("]", '"""', "'''")):
            continue
        statement = "".join(pending)
        if (data := _parsed(statement)) is None:
            for place in _places(detailed and _parsed(statement + "]"), table):
                found.setdefault(place, number)
            continue
        if statement.lstrip().startswith("["):
            table, data = _table(data, lengths), {}
        first = number - len(pending) + 1
        for place in [*(table[:n] for n in range(len(table))), *_places(data, table)]:
            found.setdefault(place, first)
        pending = []
    del found[()]
    return found


def line_of(place: Place, lines: dict[Place, int]) -> int | None:
    """The line of a value or, if it is not written, of the nearest table around it."""
    return next((lines[place[:n]] for n in range(len(place), 0, -1) if place[:n] in lines), None)
