"""Work on a session is done once, and kept, so that one more participant costs one participant.

``stamps`` says what an outcome was made from, and ``entries`` keeps it in the user's cache folder. An entry
is used only under the very stamp that it was kept with. Whatever goes wrong here costs time and nothing else.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

from engagekit.analysis.session_cache.entries import CacheEntry, clear_out, entry_of
from engagekit.analysis.session_cache.stamps import Stamps
from engagekit.core.progress import Progress, no_progress
from engagekit.sync.inputs import Attempt, SessionFiles, attempt, attempt_each, outcomes_of

Outcome = TypeVar("Outcome")
Work: TypeAlias = Callable[[SessionFiles], Any]
_SYSTEM_ERROR = re.compile(r"\[(Errno|WinError) ")


def map_cached(
    function: Callable[[SessionFiles], Outcome],
    sessions: Sequence[SessionFiles],
    failures: list[str],
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Iterator[tuple[SessionFiles, Outcome]]:
    """As ``map_sessions``, but only sessions that are new or changed are worked on.

    ``function`` is a module's own, or a ``partial`` of one. It may depend on the session as ``read_parts``
    gives it, the files beside it, the study file and the person's row of the roster, and on nothing else.
    Its outcome is pickled, and is the caller's to change.
    """
    return outcomes_of(sessions, _attempts(function, sessions, jobs), failures, progress)


def _attempts(function: Work, sessions: Sequence[SessionFiles], jobs: int) -> Iterator[Attempt[Any]]:
    stamps = Stamps()
    entries = [entry_of(function, session, stamps.of(session)) for session in sessions]
    kept = [entry.is_kept() for entry in entries]
    new = attempt_each(function, [_afresh(s) for s, has in zip(sessions, kept, strict=True) if not has], jobs)
    clear_out(sessions)
    for session, entry, has in zip(sessions, entries, kept, strict=True):
        if not has or (result := entry.read()) is None:
            result = attempt(function, _afresh(session)) if has else next(new)
            if stamps.of(session) == entry.session_stamp:
                _keep(entry, result)
        yield result


def work_ahead(
    functions: Sequence[Work],
    sessions: Sequence[SessionFiles],
    jobs: int = 0,
    progress: Progress = no_progress,
) -> None:
    """Do and keep several kinds of work from one reading of each session, for ``map_cached`` to find.

    A failure is not told here, but when the work is asked for.
    """
    stamps, lacking = Stamps(), []
    for session in sessions:
        stamp = stamps.of(session)
        entries = {function: entry_of(function, session, stamp) for function in functions}
        entries = {function: entry for function, entry in entries.items() if not entry.is_kept()}
        if stamp and len(entries) > 1:
            lacking.append((session, stamp, entries))
    wanted = {session.paths: list(entries) for session, _, entries in lacking}
    results = attempt_each(partial(_all_work, wanted), [session for session, _, _ in lacking], jobs)
    for done, (session, stamp, entries) in enumerate(lacking):
        progress(done, len(lacking), session.name)
        [attempts], _ = next(results)
        if stamps.of(session) == stamp and not all(map(_keep, entries.values(), attempts)):
            return  # nothing can be kept, so all would be done twice


def _all_work(wanted: dict[Any, list[Work]], session: SessionFiles) -> list[Attempt[Any]]:
    shared = replace(session, shared_reading={})
    return [attempt(function, _afresh(shared)) for function in wanted[session.paths]]


def _afresh(session: SessionFiles) -> SessionFiles:
    """Without the failures of other work."""
    return replace(session, failures=[])


def _keep(entry: CacheEntry, result: Attempt[Any]) -> bool:
    """False if the cache cannot be written. A failure that may pass, such as a locked file, is not kept."""
    _, errors = result
    return any(map(_SYSTEM_ERROR.search, errors)) or entry.write(result)
