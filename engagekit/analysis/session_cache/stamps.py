"""A digest of everything that work on a session can depend on: its data, its study, and our code.

It leaves out what others add to the study, such as their rows of the roster, unless that changes a name.
"""

import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from uuid import uuid4

import engagekit
from engagekit.analysis.fingerprint import code_digest
from engagekit.analysis.session_cache.change_time import change_time
from engagekit.core.errors import EngagekitError
from engagekit.core.folder import EDUGAGE_LOG, STUDY_FILE, study_around
from engagekit.core.roster import RosterEntry, id_key, listed_in_roster
from engagekit.sync.finding.parts import Part
from engagekit.sync.inputs import SessionFiles
from engagekit.sync.meaning import naming_of

_READ_WHOLE_BYTES = 2**20
_END_BYTES = 2**14
_SIDECARS = (".json", ".jsonl", ".toml")
_EDUGAGE_CSV = re.compile(r"(\d+_\d+_).*\.csv", re.IGNORECASE)
_THIS_PROCESS = uuid4().hex


def digest_of(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


class Stamps:
    """For one batch. It reads each roster once, and a session's files whenever it is asked."""

    def __init__(self) -> None:
        self._rosters: dict[Path, dict[str, RosterEntry]] = {}

    def of(self, session: SessionFiles) -> str:
        """Empty if a file cannot be read just now. What is made without it must not be kept."""
        parts = [_absolute(part) for part in session.parts]
        try:
            files = [(str(path), _state(path)) for path in sorted(set(_files(session, parts)))]
            naming = [naming_of(part.place or part.path, session.search) for part in parts]
            row = session.study and self._roster(session.study).get(id_key(parts[0].origin.participant))
            code = _code(session.search)
        except OSError:
            return ""
        return digest_of(code, session.name, session.kind, session.corrections, parts, files, naming, row)

    def _roster(self, study: Path) -> dict[str, RosterEntry]:
        if study not in self._rosters:
            try:
                self._rosters[study] = {id_key(entry.participant): entry for entry in listed_in_roster(study)}
            except EngagekitError:  # work goes on without it, too
                self._rosters[study] = {}
        return self._rosters[study]


def absolute(path: Path) -> Path:
    """Links are not followed, since where a recording seems to lie says which study it is in."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _absolute(part: Part) -> Part:
    """The app and a command spell one study differently."""
    return replace(
        part,
        path=absolute(part.path),
        folder=absolute(part.folder),
        place=part.place and absolute(part.place),
        journals=tuple(map(absolute, part.journals)),
        rest=part.rest and absolute(part.rest),
    )


def _files(session: SessionFiles, parts: list[Part]) -> Iterator[Path]:
    studies = {session.study}
    for part in parts:
        yield from filter(None, (part.path, part.rest, *part.journals))
        for path in {part.place or part.path, part.path.resolve()}:
            studies.add(study_around(path))
            if path.parent.is_dir():
                yield from (file for file in path.parent.iterdir() if _may_belong(file.name, part))
    yield from (study / STUDY_FILE for study in studies if study)


def _may_belong(name: str, part: Part) -> bool:
    """Our own session has its folder to itself. Other recordings may share one with many people's."""
    if name.startswith("."):  # such as a lock, which looking at can touch
        return False
    if EDUGAGE_LOG.fullmatch(part.path.name):
        named = _EDUGAGE_CSV.fullmatch(name)
        return named is None or part.path.name.startswith(named[1])
    return bool(part.place) or name.startswith(part.path.name.partition(".")[0]) or name.endswith(_SIDECARS)


def _state(path: Path) -> object:
    """A small file's content. A large one goes by its size, its ends and the times of its last change."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size <= _READ_WHOLE_BYTES:
            return hashlib.sha256(file.read()).hexdigest()
        ends = hashlib.sha256(file.read(_END_BYTES))
        file.seek(-_END_BYTES, os.SEEK_END)
        ends.update(file.read())
        changed = change_time(file.fileno())
    return status.st_size, status.st_mtime_ns, changed, ends.hexdigest()


@lru_cache(maxsize=1)
def _code(search: str) -> tuple[str, str]:
    """After an upgrade under a running program, the files are not its code. It then shares no entries."""
    import psutil

    began_s, now_s = psutil.Process().create_time(), time.time()
    sources = (
        Path(folder, name)
        for folder, _, names in os.walk(Path(engagekit.__file__).parent)
        for name in names
        if name.endswith(".py")
    )
    changed = any(began_s < path.stat().st_mtime <= now_s for path in sources)
    return _installed(), _THIS_PROCESS if changed else ""


@cache
def _installed() -> str:
    """Our source, Python, and every library: the folder that describes one has its version in its name."""
    libraries = {found.name for place in filter(None, sys.path) for found in Path(place).glob("*.dist-info")}
    return digest_of(code_digest(), sys.version, sorted(libraries))
