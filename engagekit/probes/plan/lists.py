"""Reading probe times that were chosen elsewhere."""

import json
import re
from pathlib import Path
from typing import Any

from engagekit.core.errors import InputError
from engagekit.core.numbers import (
    LONGEST_TIME_S,
    UnclearNumberError,
    is_number,
    parse_numbers,
    parse_time,
    split_numbers,
)
from engagekit.core.tables import read_table
from engagekit.core.text import did_you_mean, plain

MAX_BYTES = 2**20
_ALIASES = {
    **dict.fromkeys(["time", "time (s)", "seconds", "timestamp", "at"], "time_s"),
    **dict.fromkeys(["probes_s", "probe_s", "cue", "cues", "cue_s"], "time_s"),
    **dict.fromkeys(["video_uid", "video_id", "lecture"], "video"),
}


def read_probe_list(path: Path, video: str = "") -> list[float]:
    """Times from bare values, the JSON of ``plan``, or a table with a ``time_s`` column.

    If the table has a ``video`` column too, only the rows of ``video`` count.
    """
    if path.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{path} is over {MAX_BYTES >> 20} MB, the limit for a probe list. Is it the right file?"
        )
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    try:
        if text.startswith("{"):
            values = _listed_in_json(text)
        elif re.search("[A-Za-z]{2}", text):
            values = _column(path, video)
        else:
            values = _bare(text)
        times_s = _times([str(value) for value in values])
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not times_s:
        raise InputError(f"{path} holds no times. Write one on each line, in seconds or as 1:30.")
    return times_s


def _times(cells: list[str]) -> list[float]:
    try:
        numbers = parse_numbers([cell for cell in cells if is_number(cell)])
    except UnclearNumberError as error:
        raise ValueError(
            f"the comma in {error.text[:40]!r} may mark decimals or thousands. Use decimal points."
        ) from None
    # What is no number of seconds may still be a time such as 1:30, and otherwise parse_time says why not.
    seconds = {cell: number for cell, number in numbers.items() if 0 <= number < LONGEST_TIME_S}
    return sorted({seconds[cell] if cell in seconds else parse_time(cell) for cell in cells})


def _bare(text: str) -> list[object]:
    lines = [bare for line in text.strip("[]").splitlines() if (bare := line.strip(' \t;,"'))]
    if len(lines) == 1:
        return list(split_numbers(lines[0]))
    if any(re.search(r"[;\t]|\d +\d", line) for line in lines):
        raise ValueError("it has several columns but no header. Name the column of times time_s.")
    return list(lines)


def _listed_in_json(text: str) -> list[Any]:
    try:
        return list(json.loads(text)["probes_s"])
    except (KeyError, TypeError, RecursionError, json.JSONDecodeError):
        raise ValueError('It should be JSON like {"probes_s": [58, 121]}.') from None


def _column(path: Path, video: str) -> list[str]:
    rows = read_table(path, required=["time_s"], text=True, aliases=_ALIASES)
    if video and "video" in rows and any(rows["video"]):
        names = rows["video"].replace("", None).ffill().fillna("")  # a name may be written only once
        if not (own := names.map(plain) == plain(video)).any():
            raise InputError(f"{path} has no rows for {video!r}. {did_you_mean(video, names.unique())}")
        rows = rows[own]
    return [cell for cell in rows["time_s"] if cell]
