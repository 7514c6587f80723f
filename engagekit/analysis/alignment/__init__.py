"""Checking the devices' clocks against the body: two devices on one person see the same heartbeats.

``traces`` finds the beats and movements in each stream, ``sync.clock`` matches them, ``pairs`` judges each
lag, and ``moves`` works out the corrections.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engagekit.analysis.alignment.pairs import Pair, compare_streams, concerns_of
from engagekit.core.folder import ALIGNMENT
from engagekit.core.recording import Recording
from engagekit.sync.inputs import SessionFiles
from engagekit.sync.reading import read_parts

__all__ = ["Pair", "PartAlignment", "align_parts", "align_session", "compare_streams"]


@dataclass(frozen=True, slots=True)
class PartAlignment:
    """One recording. Each part of a resumed session has its own clock, and so its own lags."""

    label: str
    """The session, and the part if it has several."""
    path: Path | None
    pairs: tuple[Pair, ...]
    applied: tuple[str, ...] = ()
    """What reading said about saved corrections. The lags are those that are left after them."""

    @property
    def concerns(self) -> list[str]:
        return list(concerns_of(self.pairs))


def align_parts(name: str, parts: Sequence[Recording]) -> list[PartAlignment]:
    return [
        PartAlignment(
            f"{name}, part {part.part}" if len(parts) > 1 else name,
            part.path,
            tuple(compare_streams(part)),
            tuple(problem for problem in part.problems if ALIGNMENT in problem),
        )
        for part in parts
    ]


def align_session(session: SessionFiles) -> list[PartAlignment]:
    return align_parts(session.name, read_parts(session))
