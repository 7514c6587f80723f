"""Entering an output in the lists: this computer's, and that of each study behind it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from engagekit.core.folder import STUDY_FILE
from engagekit.core.provenance import lists
from engagekit.core.provenance.lists import Entry, OutputOrigin
from engagekit.core.provenance.tracing import everyone_in

_log = logging.getLogger(__name__)


@contextmanager
def recorded(entry: Entry) -> Iterator[None]:
    """List an output before it is put in place, and forget the one before it only afterwards."""
    earlier = [old for old in lists.computer_entries() if old.path == entry.path]
    studies = _studies(entry.origins)
    earlier += [old for study in studies for old in lists.study_entries(study) if old.path == entry.path]
    _change(studies, entry, lambda _: True)
    try:
        yield
    except OSError:
        if entry.checksum and entry.checksum not in [old.checksum for old in earlier]:  # the old file stands
            _change(studies, None, lambda old: (old.path, old.checksum) != (entry.path, entry.checksum))
        raise
    if earlier:
        studies |= _studies(origin for old in earlier for origin in old.origins)
        _change(studies, entry, lambda old: old.path != entry.path)


def _studies(origins: Iterable[OutputOrigin]) -> set[Path]:
    """Those that are still where they were."""
    return {
        study
        for origin in origins
        if origin.study and ((study := Path(origin.study)) / STUDY_FILE).is_file()
        if lists.is_from(study)(origin)
    }


def _change(studies: set[Path], entry: Entry | None, keep: Callable[[Entry], bool]) -> None:
    """Add an entry to each list. One that cannot be written, as in a read-only archive, is passed over."""
    tests = {study: lists.is_from(study) for study in studies}

    def seen_here(origin: OutputOrigin) -> OutputOrigin:
        """A study that was moved is noted in its new place, so that a later copy is known for one."""
        return next(
            (replace(origin, study=str(s)) for s, is_from in tests.items() if is_from(origin)), origin
        )

    def changed(new: list[Entry], entries: list[Entry]) -> list[Entry]:
        kept = [
            replace(old, origins=tuple(map(seen_here, old.origins))) for old in [*filter(keep, entries), *new]
        ]
        return list(dict.fromkeys(kept))

    changes = [partial(lists.change_computer, partial(changed, [entry] if entry else []))]
    for study, is_from in tests.items():
        new = []
        if entry and (own := list(filter(is_from, entry.origins))):
            new = [replace(entry, origins=(replace(own[0], participants=everyone_in(own)),))]
        changes.append(partial(lists.change_study, study, partial(changed, new)))
    for change in changes:
        try:
            change()
        except OSError as error:
            _log.info("A list of outputs could not be written: %s", error)
