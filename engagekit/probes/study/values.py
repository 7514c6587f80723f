"""Values that people type in several places: names and lists of numbers."""

import re

from engagekit.core.numbers import parse_number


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
