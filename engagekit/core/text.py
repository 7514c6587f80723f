"""Turning values into text for people, and matching the names they type. Nothing heavy is imported here."""

import difflib
import json
import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def people_text(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def clock_text(seconds: float, decimals: int = 0) -> str:
    """As a player shows it: ``4:07``, ``1:04:07``, or with decimals ``4:07.25``."""
    whole_minutes, rest = divmod(round(max(seconds, 0.0), decimals), 60)
    hours, minutes = divmod(int(whole_minutes), 60)
    start = f"{hours}:{minutes:02}" if hours else minutes
    width = len("00.") + decimals if decimals else len("00")
    return f"{start}:{rest:0{width}.{decimals}f}"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the closest choice, or else all of them."""
    known = {choice.casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(word[:80].casefold(), known, n=1):
        return f"Did you mean {known[close[0]]!r}?"
    return f"Choose from {', '.join(known.values())}." if known else "There are none to choose from."


def plain(text: object) -> str:
    """Without letter case, spaces or punctuation: ``Off-Task`` and ``off task`` are the same."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(text)).casefold())


def unquoted(path: str) -> str:
    """Windows Explorer's "Copy as path" puts quotes around it."""
    return path[1:-1] if re.fullmatch(r'"[^"]+"', path) else path


def natural_key(name: str) -> str:
    """Sorts P2 before P10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def in_natural_order(names: Iterable[object]) -> list[str]:
    """Each name once."""
    return sorted(set(map(str, names)), key=lambda name: (natural_key(name), name))


def strict_json(value: object, indent: int | None = None) -> str:
    """JSON that any language can read: NaN becomes null, arrays lists, and paths text."""
    return json.dumps(_json_values(value), indent=indent, default=str)


def _json_values(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_values(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def listed(title: str, items: Iterable[object]) -> str:
    """One to a line under a heading; empty if there are none."""
    lines = [str(item) for item in items]
    return "\n  ".join([title, *lines]) if lines else ""
