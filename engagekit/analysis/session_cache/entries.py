"""Where outcomes are kept: ``sessions/PERSON/STUDY-WORK`` in the user's cache folder, all three as digests.

An entry is a line with its stamp, a line with the checksum of the rest, and a pickle. Loading a pickle can
run code, so entries never lie in a study, which people send each other. New work on a session replaces the
old, under the same name.
"""

import hashlib
import logging
import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from engagekit.analysis.session_cache.stamps import absolute, digest_of
from engagekit.core.folder import DATA, SESSIONS, cache_folder
from engagekit.core.ledger import CACHE, Output
from engagekit.core.roster import id_key
from engagekit.sync.inputs import Attempt, SessionFiles

_UNUSED_S = 30 * 24 * 3600
_UNFINISHED_S = 3600
_UNTRACED = "untraced"
"""In place of a person, for a recording in no study: it may be an export of anyone's, under another id."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CacheEntry:
    path: Path
    session_stamp: str
    """Empty if the session has none, and nothing may then be kept."""

    @property
    def _first_line(self) -> bytes:
        return f"{digest_of(self.path.name, self.session_stamp)}\n".encode()

    def is_kept(self) -> bool:
        with suppress(OSError), self.path.open("rb") as file:
            return file.read(len(self._first_line)) == self._first_line
        return False

    def read(self) -> Attempt[Any] | None:
        """None if it is gone, damaged, or was replaced a moment ago."""
        try:
            content = self.path.read_bytes()
        except OSError:
            return None
        checksum, _, pickled = content.removeprefix(self._first_line).partition(b"\n")
        if not content.startswith(self._first_line) or checksum != _checksum(pickled):
            return None
        with suppress(OSError):
            self.path.touch()
        result: Attempt[Any] = pickle.loads(pickled)
        return result

    def write(self, result: Attempt[Any]) -> bool:
        """Whether it could be. Another process sees the old entry or the new one, never half of it."""
        if not self.session_stamp:
            return True
        pickled = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        unfinished = self.path.with_name(f"{self.path.name}.{uuid4().hex[:8]}")
        try:
            self.path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(exist_ok=True)
            unfinished.write_bytes(b"".join([self._first_line, _checksum(pickled), b"\n", pickled]))
            unfinished.replace(self.path)
        except OSError as error:
            _log.debug("%s could not be kept: %s", self.path, error)
            with suppress(OSError):
                unfinished.unlink()
            return False
        return True


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


def entry_of(function: Callable[..., Any], session: SessionFiles, stamp: str) -> CacheEntry:
    person = _person(session.parts[0].origin.participant) if session.study else _UNTRACED
    work = digest_of(_described(function), absolute(session.paths[0]), session.corrections)[:24]
    return CacheEntry(cache_folder(SESSIONS) / person / f"{_study(session.study)}-{work}", stamp)


def _described(function: Callable[..., Any]) -> object:
    if isinstance(function, partial):
        return _described(function.func), _checksum(pickle.dumps((function.args, function.keywords)))
    if "<" in function.__qualname__:
        raise TypeError(
            f"{function.__qualname__} is not a module's own function, so it cannot be told apart."
        )
    return function.__module__, function.__qualname__


def _person(participant: str) -> str:
    return digest_of(id_key(participant))[:16]


def _study(study: Path | None) -> str:
    return digest_of(study)[:16]


def clear_out(sessions: Sequence[SessionFiles]) -> None:
    """Remove what has long been unused, and whoever has left these studies, as by a withdrawal elsewhere."""
    present: dict[str, set[str]] = {}
    for study in {session.study for session in sessions if session.study}:
        names = [path.name for path in (study / DATA).glob("*")]
        names += [session.parts[0].origin.participant for session in sessions if session.study == study]
        present[_study(study)] = set(map(_person, names))
    now_s = time.time()
    for path in list(cache_folder(SESSIONS).glob("*/*")):
        people = present.get(path.name.partition("-")[0])
        with suppress(OSError):
            is_old = now_s - path.stat().st_mtime > (_UNFINISHED_S if path.suffix else _UNUSED_S)
            if is_old or (people is not None and path.parent.name not in people):
                path.unlink()
                path.parent.rmdir()  # unless it has more


def kept_of(participants: Iterable[str]) -> list[Output]:
    """All that may be about people with these ids. It takes in every study, since any may be a copy."""
    folders = [
        cache_folder(SESSIONS) / name for name in (*sorted(set(map(_person, participants))), _UNTRACED)
    ]
    found = (Output(folder, CACHE, None, tuple(sorted(folder.glob("*")))) for folder in folders)
    return [output for output in found if output.files]
