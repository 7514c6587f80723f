"""Reading ``roster.csv``: who takes part, and which playlist each was given. People edit it in Excel."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from engagekit.core.errors import InputError, require_version
from engagekit.core.folder import DATA
from engagekit.core.names import NAME_RULE, is_safe_name
from engagekit.core.numbers import parse_number
from engagekit.core.tables.layout import plain_name
from engagekit.core.tables.reading import rows_in, table_bytes
from engagekit.core.text import in_natural_order

ROSTER = "roster.csv"
ROSTER_VERSION = 1
COLUMNS = ("participant", "slot", "videos", "dropout", "note")
LEVEL_COLUMN = "factor_"
"""With a factor's id after it, the heading of each person's level."""
_YES = {"yes", "y", "true", "1", "x", "dropout"}
_NO = {"no", "n", "false", "0", "-", ""}


@dataclass(frozen=True, slots=True)
class RosterEntry:
    participant: str
    slot: int | None = None
    videos: tuple[str, ...] = ()
    """Empty until the participant starts. Once given, it does not follow changes to the study."""
    dropout: bool = False
    """The data is kept, but the slot goes to the next participant."""
    note: str = ""
    extra: Mapping[str, str] = field(default_factory=dict)
    """The lab's own columns."""
    has_started: bool | None = field(default=None, compare=False)
    """None if the roster has no such column."""
    levels: Mapping[str, str] = field(default_factory=dict)
    """By the ``level_key`` of each between factor."""

    @property
    def should_have_data(self) -> bool:
        """Without the column, a start can only be told by its giving both a slot and videos."""
        return bool(self.slot and self.videos) if self.has_started is None else self.has_started


def id_key(name: str) -> str:
    """Equal for two spellings of one id: file systems ignore case, and spreadsheets turn 007 into 7."""
    name = name.strip()
    if name.isdecimal():
        return name.lstrip("0") or "0"
    return name.casefold()


def level_key(factor: str) -> str:
    """A factor's id as it comes back from a heading, which keeps neither case nor hyphens."""
    return plain_name(LEVEL_COLUMN + factor).removeprefix(LEVEL_COLUMN)


def find(entries: Sequence[RosterEntry], participant: str) -> RosterEntry | None:
    key = id_key(participant)
    return next((entry for entry in entries if id_key(entry.participant) == key), None)


def read_roster(folder: Path) -> list[RosterEntry]:
    """Everyone in the roster, and anyone else who has data. Ids are spelled as their data folder is."""
    names = in_natural_order(path.name for path in (folder / DATA).glob("*") if path.is_dir())
    recorded = {id_key(name): name for name in names}
    entries = [
        replace(entry, participant=recorded.pop(id_key(entry.participant), entry.participant))
        for entry in listed_in_roster(folder)
    ]
    return entries + [RosterEntry(name) for name in recorded.values() if is_safe_name(name)]


def listed_in_roster(folder: Path) -> list[RosterEntry]:
    """The file's own rows; none if there is no roster."""
    path = folder / ROSTER
    return list(_listed(table_bytes(path), path)) if path.exists() else []


@lru_cache(maxsize=4)
def _listed(data: bytes, path: Path) -> tuple[RosterEntry, ...]:
    """Reading any recording asks for the roster, so it is parsed again only once its content has changed."""
    entries: dict[str, RosterEntry] = {}
    for entry in _entries(data, path):
        if entries.setdefault(id_key(entry.participant), entry) is not entry:
            raise InputError(f"{path} lists {entry.participant} twice. Remove one of the rows.")
    return tuple(entries.values())


def _entries(data: bytes, path: Path) -> list[RosterEntry]:
    rows = rows_in(data, path, required=["participant"])
    people = (
        row for row in rows if row["participant"].casefold() not in {"total", "sum"} or row.get("videos")
    )
    return [_entry(row, path) for row in people]


def _entry(row: dict[str, str], path: Path) -> RosterEntry:
    own = {name: row.pop(name) for name in (*COLUMNS, "version", "has_started") if name in row}
    if not is_safe_name(name := own["participant"]):
        which = f"the id {name[:80]!r}" if name else "a row with no participant"
        raise InputError(f"{path} has {which}. {NAME_RULE}")
    require_version(_whole(own.get("version", ""), "version", name, path) or 1, ROSTER_VERSION, path)
    if (dropout := own.get("dropout", "").casefold()) not in _YES | _NO:
        raise InputError(f"{path}: {name} has {dropout!r} under dropout. Write yes, or leave it empty.")
    videos = tuple(filter(None, re.split(r"[\s,;]+", own.get("videos", ""))))
    slot = _whole(own.get("slot", ""), "slot", name, path)
    has_started = own["has_started"].casefold() not in _NO if "has_started" in own else None
    levels = {
        key.removeprefix(LEVEL_COLUMN): row.pop(key) for key in list(row) if key.startswith(LEVEL_COLUMN)
    }
    return RosterEntry(name, slot, videos, dropout in _YES, own.get("note", ""), row, has_started, levels)


def _whole(cell: str, column: str, participant: str, path: Path) -> int | None:
    if isinstance(number := parse_number(cell), int) and 1 <= number < 1e6:
        return number
    if cell:
        raise InputError(
            f"{path}: {participant} has the {column} {cell[:40]!r}. Write a whole number from 1."
        )
    return None
