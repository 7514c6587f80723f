"""Times as people type them."""

import re

from engagekit.core.numbers import parse_number

LONGEST_TIME_S = 1e9
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")


def parse_time(text: str) -> float:
    """Seconds from ``90``, ``90.5``, ``1:30`` or ``0:01:30.5``. Raises ValueError otherwise."""
    text = text.strip()
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = clock.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds.replace(",", "."))
    if (number := parse_number(text.removesuffix("s"))) is not None and 0 <= number < LONGEST_TIME_S:
        return float(number)
    raise ValueError(f'{text[:40]!r} is not a time. Write seconds (90.5) or minutes and seconds ("1:30").')
