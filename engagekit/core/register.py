"""The one way to write an output: staged, and with each file recorded along with whose data it holds."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from engagekit.core.errors import OutputError
from engagekit.core.folder import study_around
from engagekit.core.outputs import already_exists, check_output, replace_file
from engagekit.core.provenance import folders, lists
from engagekit.core.provenance.checksums import checksum, matching
from engagekit.core.provenance.entering import recorded
from engagekit.core.provenance.lists import Entry
from engagekit.core.provenance.marks import TABLES, marked_kind
from engagekit.core.provenance.tracing import origins_of
from engagekit.core.scratch import Scratch, scratch_folder

ANNOTATIONS = "annotations"
"""The one kind that is a person's work and cannot be computed again, so that no other kind replaces it."""


@dataclass(slots=True)
class Draft:
    path: Path
    """Unused, and with the target's name. Write a file or a folder here; its parent is scratch space."""
    _scratch: Scratch
    participants: set[str] | None = None
    """Whose data it holds. Left unset, that is everyone whom the sources cover."""
    merged: set[str] = field(default_factory=set)
    """Files of a folder that carry over what the user added to their namesakes, and so may replace them."""
    notes: list[str] = field(default_factory=list)
    """What the user should know, once the output is in place."""

    def expect(self, size_bytes: int) -> None:
        """Say about how large it will be, for the message if the disk fills up."""
        self._scratch.expected_bytes = size_bytes


@contextmanager
def output(
    target: Path, kind: str, sources: Iterable[Path | str], *, force: bool = False, opened: bool = False
) -> Iterator[Draft]:
    """The draft becomes ``target`` only on success. ``force`` replaces only files that we wrote.

    ``opened`` is for saving a file that the user opened in order to change it, whoever wrote it.
    """
    check = partial(check_output, force=True) if opened else partial(check_target, kind=kind, force=force)
    check(target)
    place = target.resolve()
    with scratch_folder(_same_disk_as(place), target) as scratch:
        draft = Draft(scratch.folder / place.name, scratch)
        yield draft
        check(target)
        is_folder = draft.path.is_dir()
        if place.exists() and place.is_dir() != is_folder:
            is_now, wanted = ("file", "folder") if is_folder else ("folder", "file")
            raise OutputError(f"{target} is a {is_now}. Give the name of a {wanted} to write.")
        origins = origins_of(place, sources, draft.participants)
        if is_folder:
            replacement = folders.plan_replacement(draft.path, place, kind, draft.merged)
            with recorded(Entry(place, kind, "", origins)):
                replacement.carry_out()
            if replacement.left:
                names = folders.named(replacement.left)
                draft.notes.append(f"No longer part of {target}, but kept because you edited them: {names}.")
        else:
            with recorded(Entry(place, kind, checksum(draft.path), origins)):
                replace_file(draft.path, place)


def _same_disk_as(place: Path) -> Path:
    is_beside = not place.is_dir() or (os.access(place.parent, os.W_OK) and not os.path.ismount(place))
    return place.parent if is_beside else place


def check_target(target: Path, kind: str = "", *, force: bool = False) -> None:
    """Refuse a name that may not be written. Call this before the work, so that it does not cost a result."""
    if target.is_dir():  # its files are judged one by one, once the names of the new ones are known
        if not folders.holds_output(target):
            check_output(target, force=force)
        elif not force:
            raise already_exists(target)
        return
    check_output(target, force=True)
    if target.exists() and not (target.is_file() and target.stat().st_size == 0):
        found = _kind_of(target.resolve())
        if found is None:
            raise OutputError(
                f"{target} already exists, and engagekit did not write it, or it was edited since. Not even "
                "--force replaces it. Choose another name, or first move or delete it yourself."
            )
        if found == ANNOTATIONS != kind:
            raise OutputError(f"{target} holds annotations, which cannot be made again. Choose another name.")
    check_output(target, force=force)


def is_ours(path: Path) -> bool:
    """Whether a file is an output of ours, even if no list names it: a copy, or one of version 0.1."""
    return _kind_of(path.resolve()) is not None


def _kind_of(path: Path) -> str | None:
    """Of the output that a file is, or is part of. Empty if it is ours but its kind is not recorded."""
    if not path.is_file():
        return None
    study = study_around(path.parent)
    entries = [*lists.computer_entries(), *(lists.study_entries(study) if study else ())]
    if same := matching(path, [entry.checksum for entry in entries]):
        return next(entry.kind for entry in entries if entry.checksum == same)
    if (unchanged := folders.is_unchanged(path)) is not None:
        return "" if unchanged else None
    here = [entry for entry in entries if entry.path == path]
    if path.suffix.lower() in TABLES and any(entry.checksum for entry in here):
        return None  # people edit tables, and that leaves our columns as they were
    return marked_kind(path, listed=bool(here))
