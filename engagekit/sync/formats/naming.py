"""What each session is called in an export, settled before it writes its first file."""

from dataclasses import replace

from engagekit.core.errors import InputError
from engagekit.sync.finding.parts import Part
from engagekit.sync.formats.writer import Naming, name_sessions
from engagekit.sync.inputs import SessionFiles, Sessions
from engagekit.sync.meaning.sessions import session_in


def named_sessions(sessions: Sessions, failures: list[str]) -> dict[SessionFiles, Naming]:
    """The sessions, with parts and tasks that lie in separate files joined, and the names of each.

    Names go inside files, so they are settled before any file is written.
    """
    failures += sessions.failures
    found: dict[tuple[str, str], list[SessionFiles]] = {}
    for session in sessions:
        origin = session.parts[0].origin
        found.setdefault((origin.participant, origin.session), []).append(session)
    joined = [replace(group[0], parts=_parts_of(group)) for group in found.values()]
    journalled = (session_in(session.parts[0].folder) for session in joined if session.parts[0].place)
    several = any(session and session.info.session_id for session in journalled)
    return dict(zip(joined, name_sessions(list(found), several), strict=True))


def _parts_of(group: list[SessionFiles]) -> tuple[Part, ...]:
    parts = sorted((part for session in group for part in session.parts), key=lambda part: part.origin.part)
    first: dict[object, Part] = {}
    for part in parts:
        origin = part.origin
        other = first.setdefault((origin.part, origin.task, origin.acq), part)
        # Other recorders' files become further runs, but an EduGage session is one log.
        if other is not part and (not origin.from_name or any(one.kind == "edugage" for one in group)):
            raise InputError(
                f"{other.path} and {part.path} are both session {origin.session} of participant "
                f"{origin.participant}. Export them to separate folders."
            )
    return tuple(parts)
