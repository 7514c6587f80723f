"""What the module of each export format provides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from engagekit.core.recording import Recording
from engagekit.sync.formats.naming import Naming
from engagekit.sync.inputs import Session

Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Written:
    """What is left of a session once its own files are written."""

    naming: Naming
    simulated: bool
    notes: list[str]
    tables: Mapping[str, list[Row]] = field(default_factory=dict)
    """Its rows of the tables that all sessions share."""


class Writer(Protocol):
    def write_session(self, session: Session, naming: Naming, folder: Path, alignment: str) -> Written:
        """Write one session's files under ``folder``. It may run in another process."""

    def finish(self, sessions: Sequence[Written], folder: Path) -> list[str]:
        """Write the files that all sessions share, and return notes."""


def rows_of(sessions: Sequence[Written], table: str) -> list[Row]:
    return [row for session in sessions for row in session.tables.get(table, [])]


def problems_of(parts: Sequence[Recording]) -> list[str]:
    return [problem for part in parts for problem in part.problems]
