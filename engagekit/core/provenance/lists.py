"""The two lists of outputs, both called ``outputs.jsonl``.

A study lists what was made from it or in it, and the list travels with the study. This computer lists all
that it wrote, which covers outputs of no study and of studies that are read-only or have moved. An output
has one line, however many files it has and however often it is made again.

A study's list begins with the ids by which it is known wherever it lies. A copy has the ids of the original,
and is told from it by the original still being in its place. Version 1 had no ids and no checksums; there,
the path of an output outside the study serves as an id.
"""

import json
import os
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from engagekit.core.errors import require_version
from engagekit.core.folder import state_folder
from engagekit.core.outputs import rewritten

LEDGER = "outputs.jsonl"
LEDGER_VERSION = 2
MOST_MISSING = 500
"""Outputs that are gone stay listed for a while, as they may be on a drive that is not plugged in."""
_LOCK_WAIT_S = 10.0


@dataclass(frozen=True, slots=True)
class OutputOrigin:
    """A study that an output was made from."""

    study: str
    """Where it was when last seen; empty if that is not known."""
    id: str
    """Empty for a study that could not be given one, being read-only."""
    participants: tuple[str, ...] | None
    """Whose data the output may hold; None if that is not known."""


@dataclass(frozen=True, slots=True)
class Entry:
    path: Path
    kind: str
    checksum: str
    """Empty for a folder, which has a manifest, and in version 1."""
    origins: tuple[OutputOrigin, ...]


def read_lines(path: Path, newest: int) -> tuple[dict[str, Any], ...]:
    """Every whole line. One torn by a crash is skipped. Do not change the lines, which are shared."""
    try:
        lines = _parsed(path.read_bytes())
    except OSError:
        return ()
    for line in lines:
        require_version(line.get("v"), newest, path)
    return lines


@lru_cache(maxsize=8)
def _parsed(content: bytes) -> tuple[dict[str, Any], ...]:
    lines = []
    for text in content.decode("utf-8-sig", errors="replace").splitlines():
        with suppress(ValueError):
            if isinstance(line := json.loads(text), dict) and ("path" in line or "ids" in line):
                lines.append(line)
    return tuple(lines)


def write_lines(path: Path, lines: Iterable[dict[str, Any]]) -> None:
    with rewritten(path) as unfinished:
        unfinished.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")


def origins_in(line: dict[str, Any]) -> tuple[OutputOrigin, ...]:
    return tuple(OutputOrigin(str(one["study"]), str(one["id"]), _people(one)) for one in line["origins"])


def _people(line: dict[str, Any]) -> tuple[str, ...] | None:
    return tuple(map(str, people)) if isinstance(people := line.get("participants"), list) else None


def _id_of_path(path: object) -> str:
    return f"{zlib.crc32(ascii(path).encode()):08x}"


def _entries(folder: Path) -> list[Entry]:
    try:
        content = (folder / LEDGER).read_bytes()
    except OSError:
        return []
    return list(_entries_in(content, folder))


@lru_cache(maxsize=8)
def _entries_in(content: bytes, folder: Path) -> tuple[Entry, ...]:
    """Cached, since a withdrawal asks about every file in a study."""
    entries = []
    of_version_1: dict[tuple[Path, str], Entry] = {}
    for line in _parsed(content):
        require_version(line.get("v"), LEDGER_VERSION, folder / LEDGER)
        with suppress(KeyError, TypeError):
            path, kind = folder / line["path"], str(line.get("kind", ""))
            if line["v"] == 1:
                origin = OutputOrigin(str(line.get("study", "")), _id_of_path(line["path"]), _people(line))
                of_version_1[path, origin.study] = Entry(
                    path, kind, "", (origin,)
                )  # of several, the last counts
            else:
                entries.append(Entry(path, kind, str(line["checksum"]), origins_in(line)))
    return (*of_version_1.values(), *entries)


def computer_entries() -> list[Entry]:
    return _entries(state_folder())


def study_entries(study: Path) -> list[Entry]:
    """Each has this study, or the one that it was copied from, as its only origin."""
    entries = [entry for entry in _entries(study) if entry.origins]
    if all(entry.origins[0].study for entry in entries):
        return entries
    noted = [origin for entry in computer_entries() for origin in entry.origins]

    def placed(origin: OutputOrigin) -> OutputOrigin:
        """Version 1 noted the study only on the computer. An output may come from several."""
        places = [one.study for one in noted if one.id == origin.id]
        own = [place for place in places if not _still_there(Path(place), origin.id, study)]
        return replace(origin, study=origin.study or next(iter(own or places), ""))

    return [replace(entry, origins=(placed(entry.origins[0]),)) for entry in entries]


def _head(study: Path) -> dict[str, Any]:
    return next((line for line in read_lines(study / LEDGER, LEDGER_VERSION) if "ids" in line), {})


def ids_of(study: Path) -> list[str]:
    """Its own comes first."""
    paths = [line.get("path") for line in read_lines(study / LEDGER, LEDGER_VERSION) if line["v"] == 1]
    old = [_id_of_path(path) for path in paths if Path(str(path)).is_absolute()]
    return list(dict.fromkeys([*map(str, _head(study).get("ids", ())), *old]))


def identify(study: Path) -> str:
    """The study's id, which a new study or a copy is given now. Empty if it cannot be written to."""
    if _head(study).get("study") != str(study):
        with suppress(OSError):
            change_study(study, list)
    return next(iter(ids_of(study)), "")


def is_from(study: Path) -> Callable[[OutputOrigin], bool]:
    """Tests whether an origin is this study, perhaps since moved, and not the one that it is a copy of."""
    ids = ids_of(study)

    @lru_cache
    def test(place: str, its_id: str) -> bool:
        if place == str(study):
            return not its_id or its_id in ids
        return its_id in ids and not (place and _still_there(Path(place), its_id, study))

    return lambda origin: test(origin.study, origin.id)


def _still_there(place: Path, its_id: str, study: Path) -> bool:
    return its_id in ids_of(place) and not place.samefile(study)  # one folder may have two names


def change_study(study: Path, change: Callable[[list[Entry]], Iterable[Entry]]) -> None:
    with _locked():
        ids, last_seen = ids_of(study), _head(study).get("study")
        if not ids or not last_seen or _still_there(Path(last_seen), ids[0], study):
            ids.insert(0, secrets.token_hex(8))
        entries = _without_the_long_gone(list(change(study_entries(study))))
        head = {"v": LEDGER_VERSION, "ids": ids, "study": str(study)}
        write_lines(study / LEDGER, [head, *(_line(entry, study) for entry in entries)])


def change_computer(change: Callable[[list[Entry]], Iterable[Entry]]) -> None:
    with _locked():
        entries = _without_the_long_gone(list(change(computer_entries())))
        folder = state_folder()
        write_lines(folder / LEDGER, (_line(entry, folder) for entry in entries))


def _line(entry: Entry, folder: Path) -> dict[str, Any]:
    path = entry.path.as_posix().removeprefix(f"{folder.as_posix()}/")
    origins = [{"study": o.study, "id": o.id, "participants": o.participants} for o in entry.origins]
    fields = {"path": path, "kind": entry.kind, "checksum": entry.checksum, "origins": origins}
    return {"v": LEDGER_VERSION, **fields}


def _without_the_long_gone(entries: list[Entry]) -> list[Entry]:
    if len(entries) <= MOST_MISSING:
        return entries
    missing = [entry for entry in entries if not os.path.exists(entry.path)]  # noqa: PTH110, never raises
    forgotten = set(missing[:-MOST_MISSING])
    return [entry for entry in entries if entry not in forgotten]


@contextmanager
def _locked() -> Iterator[None]:
    """Against this computer's other commands. Without a usable state folder, the study's list still works."""
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):
            state_folder().mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(state_folder() / f"{LEDGER}.lock", timeout=_LOCK_WAIT_S))
        yield
