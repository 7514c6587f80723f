"""What the module of an export format is given, which is a session and its names, and what it gives back."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from engagekit.core.event_kinds import SessionInfo
from engagekit.core.recording import Recording
from engagekit.sync.inputs import SessionFiles

Row: TypeAlias = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Naming:
    """One session's names: ours, EduGage's numbers and BIDS's labels."""

    participant: str
    session: str
    number: int
    session_number: int
    label: str
    session_label: str
    """Empty if nobody has a second session, and the study plans none."""

    @property
    def prefix(self) -> str:
        """How EduGage's file names begin."""
        return f"{self.number}_{self.session_number}_"


@dataclass(frozen=True, slots=True)
class ExportedSession:
    """What is left of a session once its own files are written."""

    naming: Naming
    simulated: bool
    notes: list[str]
    tables: Mapping[str, list[Row]] = field(default_factory=dict)
    """Its rows of the tables that all sessions share."""
    info: SessionInfo = field(default_factory=SessionInfo)
    """What was asked, as its first part says."""
    dropout: bool = False


class Writer(Protocol):
    def write_session(
        self, session: SessionFiles, naming: Naming, folder: Path, alignment: str
    ) -> ExportedSession:
        """Write one session's files under ``folder``. It may run in another process."""

    def finish(self, sessions: Sequence[ExportedSession], folder: Path) -> list[str]:
        """Write the files that all sessions share, and return notes."""


def rows_of(sessions: Sequence[ExportedSession], table: str) -> list[Row]:
    return [row for session in sessions for row in session.tables.get(table, [])]


def problems_of(parts: Sequence[Recording]) -> list[str]:
    return [problem for part in parts for problem in part.problems]


def is_dropout(parts: Sequence[Recording]) -> bool:
    return any(part.origin and part.origin.dropout for part in parts)


def name_sessions(sessions: Sequence[tuple[str, str]], several: bool = False) -> list[Naming]:
    """Names for each (participant, session). No two participants ever share a number or a label.

    With ``several``, the study has more than one session, even if nobody has come to a second yet.
    """
    people, visits = [participant for participant, _ in sessions], [session for _, session in sessions]
    numbers, visit_numbers = numbers_for(people), numbers_for(visits)
    labels, visit_labels = labels_for(people, drop="sub-"), labels_for(visits, drop="ses-")
    if len(set(people)) == len(people) and not several:
        visit_labels = dict.fromkeys(visits, "")
    return [
        Naming(who, visit, numbers[who], visit_numbers[visit], labels[who], visit_labels[visit])
        for who, visit in sessions
    ]


def numbers_for(names: Iterable[str]) -> dict[str, int]:
    """A name such as P04 keeps its number if it is free. The others get the lowest numbers left."""
    ordered = sorted(set(names), key=lambda name: (len(name), name))
    owners: dict[int, str] = {}
    for name in ordered:
        if own := re.fullmatch(r"\D*(\d{1,9})", name, re.ASCII):
            owners.setdefault(int(own[1]), name)
    numbers = {name: number for number, name in owners.items()}
    free = (number for number in count(1) if number not in owners)
    return numbers | {name: next(free) for name in sorted(set(ordered) - set(numbers))}


def labels_for(names: Iterable[str], drop: str = "") -> dict[str, str]:
    """Letters and digits only, and distinct even on a file system that ignores case."""
    labels: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(set(names), key=lambda name: (not (name.isascii() and name.isalnum()), name)):
        plain = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name.removeprefix(drop)))[:60] or "x"
        tries = (plain if n == 1 else f"{plain}x{n}" for n in count(1))
        labels[name] = next(label for label in tries if label.lower() not in taken)
        taken.add(labels[name].lower())
    return labels
