"""Work on a session is done once, and kept."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from engagekit.core.progress import Progress, no_progress
from engagekit.sync.inputs import SessionFiles, map_sessions

Outcome = TypeVar("Outcome")


def map_cached(
    function: Callable[[SessionFiles], Outcome],
    sessions: Sequence[SessionFiles],
    failures: list[str],
    jobs: int = 0,
    progress: Progress = no_progress,
) -> Iterator[tuple[SessionFiles, Outcome]]:
    """As ``map_sessions``. ``function`` is a module's own, and depends on nothing but the session."""
    return map_sessions(function, sessions, failures, jobs, progress)
