"""Values that people type in several places: names and lists of numbers."""

import re

from engagekit.core.numbers import parse_number

_SAFE_NAME = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_-]{0,63})")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
NAME_RULE = "Use up to 64 letters (A to Z), digits, - and _, starting with a letter or digit."


def is_safe_name(name: str) -> bool:
    """Whether this can be a folder's name on Windows, macOS and Linux alike."""
    return bool(_SAFE_NAME.fullmatch(name)) and not _WINDOWS_DEVICE.fullmatch(name)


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
