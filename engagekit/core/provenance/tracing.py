"""From the inputs of a command to the studies and participants behind them.

A backup, a rescued recording or a copied folder does not say where its study is. There the origin is the
session, known by when it began, and a study claims those of its own sessions.
"""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.event_kinds import SessionInfo
from engagekit.core.events import session_info_of
from engagekit.core.folder import DATA, JOURNAL, STUDY_FILE, session_folders, study_around
from engagekit.core.journal import read_journal
from engagekit.core.provenance.checksums import matching
from engagekit.core.provenance.lists import (
    Entry,
    OutputOrigin,
    computer_entries,
    identify,
    is_from,
    study_entries,
)
from engagekit.core.provenance.strays import strays_began

_SESSION = "session-"


def origins_of(
    target: Path, sources: Iterable[Path | str], participants: Collection[str] | None = None
) -> tuple[OutputOrigin, ...]:
    """The studies behind ``sources``, and the one that ``target`` lies in.

    ``participants`` are those whom the output is known to hold, who may be fewer than its sources cover.
    """
    found = [origin for source in set(sources) for origin in _behind(Path(source))]
    if study := study_around(target.parent):
        found.append(_origin(study, ()))
    by_study: dict[tuple[str, str], list[OutputOrigin]] = {}
    for origin in found:
        by_study.setdefault((origin.study, origin.id), []).append(origin)
    origins = [replace(same[0], participants=everyone_in(same)) for same in by_study.values()]
    if participants is None:
        return tuple(origins)
    held = set(map(str, participants))
    untraced = held - {name for origin in origins for name in origin.participants or ()}

    def narrowed(origin: OutputOrigin) -> OutputOrigin:
        covered = held if origin.participants is None else set(origin.participants)
        # With nobody in common, the folder and the recording disagree on the id, and both are kept.
        return replace(origin, participants=tuple(sorted((covered & held or covered) | untraced)))

    return tuple(origin if origin.id.startswith(_SESSION) else narrowed(origin) for origin in origins)


def everyone_in(origins: Collection[OutputOrigin]) -> tuple[str, ...] | None:
    if any(origin.participants is None for origin in origins):
        return None
    return tuple(sorted({name for origin in origins for name in origin.participants or ()}))


def _origin(study: Path, participants: Iterable[str] | None) -> OutputOrigin:
    return OutputOrigin(str(study), identify(study), None if participants is None else tuple(participants))


def _behind(source: Path) -> Iterator[OutputOrigin]:
    resolved = source.resolve()
    for study in (file.parent.resolve() for file in resolved.glob(f"*/{STUDY_FILE}")):
        yield _origin(study, _everyone(study))
    # A participant's folder may be a link to another disk, so the path is also read as it was typed.
    for path in {Path(os.path.abspath(source)), resolved}:  # noqa: PTH100, which keeps links
        if (around := study_around(path)) and (found := _within(around, path)):
            yield from found
            return
    for entry in _holding(resolved, computer_entries()):
        yield from map(_as_it_is_now, entry.origins)
    journals = [*resolved.rglob(f"*{JOURNAL}")] if resolved.is_dir() else []
    if resolved.name.startswith("part-"):
        journals += resolved.parent.glob(f"*{JOURNAL}")
    for began in sorted({*map(_began, journals), *strays_began(resolved)} - {""}):
        yield OutputOrigin("", _session_id(began), None)


def sessions_as_origins(study: Path) -> dict[str, OutputOrigin]:
    """What each of the study's sessions stands for, by the id that it has as an origin."""
    people: dict[str, tuple[str, ...]] = {}
    for session in session_folders(study):
        if began := _began(session / JOURNAL):
            people[began] = (*people.get(began, ()), session.parent.name)
    return {_session_id(began): OutputOrigin(str(study), "", names) for began, names in people.items()}


def _began(journal: Path) -> str:
    with suppress(EngagekitError, OSError):
        events = (entry.event for entry in read_journal(journal, [SessionInfo.kind]))
        return session_info_of(events).wall_time or ""
    return ""


def _session_id(began: str) -> str:
    """A digest, since the list outlives a withdrawal."""
    return _SESSION + hashlib.sha256(began.encode()).hexdigest()[:16]


def _within(around: Path, source: Path) -> list[OutputOrigin]:
    study = around.resolve()
    if (around / DATA) in source.parents:
        return [_origin(study, source.relative_to(around / DATA).parts[:1])]
    if entries := _holding(source.resolve(), study_entries(study)):
        own = _origin(study, everyone_in([entry.origins[0] for entry in entries]))
        is_own = is_from(study)
        listed = (entry for entry in computer_entries() if entry.path == entries[0].path)
        return [own, *(origin for entry in listed for origin in entry.origins if not is_own(origin))]
    if source.is_file() and source.suffix not in {".toml", ".h5"}:  # such as a video that lies in the folder
        return []
    return [_origin(study, _everyone(study))]


def _everyone(study: Path) -> list[str]:
    return [folder.name for folder in (study / DATA).glob("*") if folder.is_dir()]


def _holding(source: Path, entries: list[Entry]) -> list[Entry]:
    """The outputs that ``source`` is or lies in, or else those that it is a moved or renamed copy of."""
    places = {source, *source.parents}
    if around := [entry for entry in entries if entry.path in places]:
        return around
    same = matching(source, [entry.checksum for entry in entries])
    return [entry for entry in entries if entry.checksum == same]


def _as_it_is_now(origin: OutputOrigin) -> OutputOrigin:
    """Version 1 kept the participants only in the study's own list."""
    study = Path(origin.study)
    if origin.participants is None and origin.study and is_from(study)(origin):
        listed = [one for entry in study_entries(study) for one in entry.origins if one.id == origin.id]
        return _origin(study, everyone_in(listed) if listed else None)
    return origin
