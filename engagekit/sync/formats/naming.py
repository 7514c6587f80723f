"""Whose each session is, settled before an export writes its first file."""

from collections.abc import Sequence
from dataclasses import replace

from engagekit.core.errors import InputError
from engagekit.core.folder import part_number
from engagekit.sync.formats.writer import Naming, name_sessions
from engagekit.sync.inputs import SessionFiles, map_sessions
from engagekit.sync.reading import read_parts


def _identity(session: SessionFiles) -> tuple[str, str, int]:
    """Participant, session and first part. Only a loose XDF file has to be opened to learn them."""
    if session.kind == "edugage" or session.study:
        participant, visit = session.name.split("/")
        return participant, visit, part_number(session.paths[0]) or 1
    first = read_parts(session)[0]
    return first.participant, first.session, first.part


def named_sessions(sessions: Sequence[SessionFiles], failures: list[str]) -> dict[SessionFiles, Naming]:
    """The sessions, with parts that were given as separate files joined, and the names of each.

    Names go inside files, so they are settled before any file is written.
    """
    found: dict[tuple[str, str], dict[int, SessionFiles]] = {}
    for session, (participant, visit, part) in map_sessions(_identity, sessions, failures, jobs=1):
        if (other := found.setdefault((participant, visit), {}).setdefault(part, session)) is not session:
            raise InputError(
                f"{other.paths[0]} and {session.paths[0]} are both session {visit} of participant "
                f"{participant}. Export them to separate folders."
            )
    ordered = [[parts[part] for part in sorted(parts)] for parts in found.values()]
    joined = [
        replace(parts[0], paths=tuple(path for part in parts for path in part.paths)) for parts in ordered
    ]
    return dict(zip(joined, name_sessions(list(found)), strict=True))
