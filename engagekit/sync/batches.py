"""What calls that work through many sessions share."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from engagekit.core.errors import InputError

Paths: TypeAlias = Path | str | Iterable[Path | str]


def given_paths(inputs: Paths) -> list[Path]:
    """One path or several, as a list."""
    if not (paths := [Path(inputs)] if isinstance(inputs, Path | str) else list(map(Path, inputs))):
        raise InputError("Name at least one recording.")
    return paths


def merged_notes(notes: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Each (who, what) as a sentence, said once for all whom it concerns so that rare ones stand out."""
    concerned: dict[str, dict[str, None]] = {}
    for who, what in notes:
        concerned.setdefault(what, {})[who] = None
    return (f"{', '.join(names)}: {what}" for what, names in concerned.items())
