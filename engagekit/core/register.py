"""The one way to write an output: staged, and with each file recorded along with whose data it holds."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from engagekit.core.ledger import note_output
from engagekit.core.outputs import staged


@dataclass(slots=True)
class Draft:
    path: Path
    """Unused, and with the target's name. Write a file or a folder here; its parent is scratch space."""
    participants: set[str] | None = None
    """Whose data it holds. Left unset, that is everyone whom the sources cover."""


@contextmanager
def output(target: Path, kind: str, sources: Iterable[Path | str], *, force: bool = False) -> Iterator[Draft]:
    """The draft becomes ``target`` only on success. ``force`` replaces only files that we wrote."""
    with staged(target, force=force) as path:
        yield Draft(path)
    note_output(target, kind, sources)


def is_ours(path: Path) -> bool:
    """Whether a file is an output of ours, even if no list names it."""
    return path.suffix in {".h5", ".model"}
