"""What was made from a study, so that a withdrawal can find every copy of someone's data."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engagekit.core.errors import OutputError
from engagekit.core.folder import PRIVATE_CACHES, cache_folder, parts_folder, state_folder
from engagekit.core.provenance import folders, lists
from engagekit.core.provenance.checksums import matching
from engagekit.core.provenance.lists import LEDGER, Entry, OutputOrigin
from engagekit.core.provenance.marks import marked_kind
from engagekit.core.provenance.strays import STRAYS, find_strays, forget_strays, note_stray
from engagekit.core.provenance.tracing import everyone_in, sessions_as_origins
from engagekit.core.scratch import discard, is_in_use, is_scratch, noted_leftovers, recoverable

__all__ = [
    "CACHE",
    "LEDGER",
    "STRAYS",
    "UNFINISHED",
    "Output",
    "erase_output",
    "find_strays",
    "forget_participant",
    "note_stray",
    "read_ledger",
    "rename_participant",
]

UNFINISHED, CACHE = "unfinished", "cache"
"""The kinds that are of no use to anyone, and are to be erased wherever they lie."""
_PART = re.compile(r"(\.new-)?[0-9a-f]{32}\.npz|\.engagekit-[0-9a-f]{8}")


@dataclass(frozen=True, slots=True)
class Output:
    path: Path
    kind: str
    participants: frozenset[str] | None
    """Whose data it may hold; None if that is not known."""
    files: tuple[Path, ...]
    """The files that we wrote, that exist now and are still ours."""
    edited: tuple[Path, ...] = ()
    """Files that we wrote and that differ now. They are the lab's, but may still hold the same data.

    For a leftover, where the lab's files in it will be once it is erased.
    """


def read_ledger(study: Path) -> list[Output]:
    """The outputs of a study that still exist, what interrupted runs left behind, and the caches."""
    study = study.resolve()
    by_path: dict[Path, list[Entry]] = {}
    for entry in _entries_of(study):
        by_path.setdefault(_whole(entry), []).append(entry)
    outputs = [_output(path, entries) for path, entries in by_path.items()]
    # One that merely lies in the study, with no participant traced, is known no better than a copy is.
    outputs = [one for one in outputs if (one.files or one.edited) and one.participants != frozenset()]
    # Leftovers come first, since the export around one helps to tell the lab's files in it.
    return [*_unfinished(study, by_path), *outputs, *_caches()]


def _entries_of(study: Path) -> Iterator[Entry]:
    """Each with this study as its only origin."""
    is_from = lists.is_from(study)
    listed = lists.study_entries(study)
    for entry in listed:
        origin = entry.origins[0]
        if entry.path.is_relative_to(study):
            yield entry
            continue
        if not origin.study or is_from(origin):
            yield entry
        if origin.study and origin.study != str(study):  # it may have been moved or copied with the study
            with suppress(ValueError):  # another drive
                beside = Path(os.path.normpath(study / os.path.relpath(entry.path, origin.study)))
                if beside != entry.path:
                    yield replace(entry, path=beside)
    known = {(entry.path, entry.checksum) for entry in listed}
    sessions = sessions_as_origins(study)
    for entry in lists.computer_entries():
        own = [sessions[origin.id] for origin in entry.origins if origin.id in sessions]
        if (entry.path, entry.checksum) not in known:
            own += filter(is_from, entry.origins)
        yield from (replace(entry, origins=(origin,)) for origin in own)


def _whole(entry: Entry) -> Path:
    """Version 0.1 listed an export piece by piece if its folder held other files."""
    is_piece = entry.kind == "export" and not folders.holds_output(entry.path)
    return entry.path.parent if is_piece and folders.holds_output(entry.path.parent) else entry.path


def _output(path: Path, entries: list[Entry]) -> Output:
    kind, checksums = entries[-1].kind, [entry.checksum for entry in entries if entry.checksum]
    files, edited = [], []
    if os.path.isdir(path):  # noqa: PTH112, which is False where permission is lacking
        contents = folders.contents_of(path, kind)
        files, edited = contents.unchanged, contents.edited
        if not edited and (path / folders.MANIFEST).exists():
            files = [*files, path / folders.MANIFEST]
    elif same := matching(path, checksums):
        files, entries = [path], [entry for entry in entries if entry.checksum == same]
    elif not checksums and marked_kind(path, listed=True):
        files = [path]
    elif os.path.isfile(path):  # noqa: PTH113
        edited = [path]
    return Output(path, kind, _people([entry.origins[0] for entry in entries]), tuple(files), tuple(edited))


def _people(origins: Collection[OutputOrigin]) -> frozenset[str] | None:
    return None if (people := everyone_in(origins)) is None else frozenset(people)


def _unfinished(study: Path, outputs: Iterable[Path]) -> Iterator[Output]:
    """Whatever this computer noted, and what other computers and version 0.1 left without a note."""
    outside = [path for path in outputs if not path.is_relative_to(study)]
    places = {*outside, *(path.parent for path in outside)}
    found = [path for folder in places for path in folder.glob(".*") if is_scratch(path)]
    found += filter(_holds_parts, map(parts_folder, outside))
    for folder, names, _ in os.walk(study):
        hidden = [Path(folder, name) for name in names if name.startswith(".")]
        found += [path for path in hidden if is_scratch(path) or _holds_parts(path)]
        names[:] = [name for name in names if not name.startswith(".")]
    people: dict[Path, frozenset[str] | None] = dict.fromkeys(found)
    is_from = lists.is_from(study)
    for left in noted_leftovers():
        if not left.resumable:
            people[left.folder] = None
        elif own := list(filter(is_from, left.origins)):
            people[left.folder] = _people(own) or None
    for path, participants in people.items():
        if path.is_dir() and not is_in_use(path):
            theirs = recoverable(path)
            ours = tuple(file for file in folders.files_under(path) if file not in theirs)
            yield Output(path, UNFINISHED, participants, ours, tuple(theirs.values()))


def _holds_parts(path: Path) -> bool:
    named = path.name.endswith(".parts") and path.is_dir() and not path.is_symlink()
    return named and all(_PART.fullmatch(inside.name) for inside in path.iterdir())


def _caches() -> Iterator[Output]:
    """Whose data a fit or a reply holds cannot always be traced, and each can be had again. So all go."""
    for folder in map(cache_folder, PRIVATE_CACHES):
        loose = tuple(path for path in sorted(folder.glob("*")) if path.is_file() and path.suffix != ".lock")
        if loose:
            yield Output(folder, CACHE, None, loose)
        for path in sorted(folder.glob("*/")):
            if path.is_dir() and not is_in_use(path):
                yield Output(path, CACHE, None, tuple(folders.files_under(path)))


def erase_output(output: Output) -> None:
    """Remove its files, and the folders that this empties."""
    is_work = output.kind in (UNFINISHED, CACHE) and output.path not in map(cache_folder, PRIVATE_CACHES)
    if is_work and is_in_use(output.path):
        raise OutputError(f"A command has begun to work in {output.path}. Let it end, and try again.")
    if is_work:
        discard(output.path)
    folders.remove_files(output.files, output.path)
    if output.edited and output.path.is_dir() and not is_work:  # or they would pass for an old export's
        names = (path.relative_to(output.path).as_posix() for path in output.edited)
        folders.write_manifest(output.path, {name: [] for name in names})


def forget_participant(study: Path, participant: str, erased: Iterable[Path]) -> None:
    """Take a participant's id, and the outputs that were erased, out of the lists."""
    study, gone = study.resolve(), set(erased)

    def remains(entry: Entry) -> bool:
        return entry.path not in gone and (entry.path.exists() or not entry.path.is_relative_to(study))

    _change_ids(study, {participant: ()}, remains)
    forget_strays(study, gone)


def rename_participant(study: Path, old: str, new: str) -> None:
    """After an id is corrected, so that withdrawing the new id finds what was made under the old one."""
    _change_ids(study.resolve(), {old: (new,)}, lambda _: True)


def _change_ids(study: Path, becomes: Mapping[str, tuple[str, ...]], keep: Callable[[Entry], bool]) -> None:
    def changed(origin: OutputOrigin) -> OutputOrigin:
        if origin.participants is None:
            return origin
        names = (name for old in origin.participants for name in becomes.get(old, (old,)))
        return replace(origin, participants=tuple(names))

    def change(is_own: Callable[[OutputOrigin], bool], entries: list[Entry]) -> Iterator[Entry]:
        for entry in filter(keep, entries):
            yield replace(entry, origins=tuple(changed(one) if is_own(one) else one for one in entry.origins))

    if (study / LEDGER).exists():
        lists.change_study(study, partial(change, lambda _: True))
    if (state_folder() / LEDGER).exists():
        lists.change_computer(partial(change, lists.is_from(study)))
