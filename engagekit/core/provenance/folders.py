"""An output that is a folder. It lists its files in a manifest, which travels with it and names no host.

People add to such folders, so one is never replaced whole: their files stay where they are throughout.
"""

import json
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path, PurePosixPath

from engagekit.core.errors import OutputError, require_version
from engagekit.core.outputs import remove_file, replace_file, rewritten
from engagekit.core.provenance import old_exports
from engagekit.core.provenance.checksums import checksum, matching
from engagekit.core.provenance.marks import marked_kind

MANIFEST = ".engagekit.json"
MANIFEST_VERSION = 1
INCOMPLETE = "INCOMPLETE.txt"
_WARNING = "engagekit was stopped while it replaced these files, so old and new are mixed. Make them again.\n"
_MOST_NAMED = 5
_TELLING = ("engagekit.json", "dataset_description.json", "participants.csv")

Manifest = Mapping[str, list[str]]
"""Each file's checksum. It has two while it is being replaced, and none if it holds the user's additions."""


@dataclass(frozen=True, slots=True)
class Contents:
    """The files that we wrote into a folder, and that are still there."""

    unchanged: list[Path]
    edited: list[Path]


def read_manifest(folder: Path) -> Manifest | None:
    try:
        version, files = _parsed((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    require_version(version, MANIFEST_VERSION, folder / MANIFEST)
    return files


@lru_cache(maxsize=4)
def _parsed(content: bytes) -> tuple[object, Manifest]:
    stored = json.loads(content)
    inside = {name: list(map(str, sums)) for name, sums in stored["files"].items() if _stays_inside(name)}
    return stored["v"], inside


def _stays_inside(name: str) -> bool:
    """A folder may come from anyone, and what its manifest names gets deleted."""
    return not Path(name).anchor and ".." not in (*Path(name).parts, *PurePosixPath(name).parts)


def write_manifest(folder: Path, files: Manifest) -> None:
    with rewritten(folder / MANIFEST) as unfinished:
        content = {"v": MANIFEST_VERSION, "files": dict(sorted(files.items()))}
        unfinished.write_bytes(json.dumps(content, indent=0).encode() + b"\n")


def holds_output(folder: Path) -> bool:
    return read_manifest(folder) is not None or old_exports.is_export(folder)


def contents_of(folder: Path, kind: str) -> Contents:
    if (manifest := read_manifest(folder)) is not None:
        present = {folder / name: sums for name, sums in manifest.items() if (folder / name).is_file()}
        same = {path for path, sums in present.items() if matching(path, sums)}
        return Contents(sorted(same), sorted(present.keys() - same))
    if old_exports.is_export(folder):
        return Contents(*old_exports.export_files(folder))
    if kind == "face tables":
        return Contents([path for path in files_under(folder) if marked_kind(path) == kind], [])
    return Contents([], [])


def is_unchanged(path: Path) -> bool | None:
    """What the folder around a file says of it. None if it is no part of any folder of ours."""
    if path.name == MANIFEST:
        return read_manifest(path.parent) is not None
    for depth, folder in enumerate(path.parents):
        if (manifest := read_manifest(folder)) is not None:
            sums = manifest.get(path.relative_to(folder).as_posix())
            return None if sums is None else bool(matching(path, sums))
        if depth < old_exports.DEEPEST and old_exports.is_in_export(folder, path):
            return True
    return None


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


@dataclass(frozen=True, slots=True)
class Replacement:
    """How the files of the folder ``new`` take the place of the output in ``target``."""

    new: Path
    target: Path
    manifest: Manifest
    earlier: Manifest
    """The files of the earlier output that are as we wrote them."""
    left: list[str]
    """Its edited files that the new one does not have. They stay."""

    def carry_out(self) -> None:
        """A kill at any point leaves every file known as ours, old or new, beside a warning."""
        new, target = self.new, self.target
        if not target.exists():
            write_manifest(new, self.manifest)
            replace_file(new, target)
            return
        (new / INCOMPLETE).write_text(_WARNING, encoding="utf-8")
        both = {**self.earlier, INCOMPLETE: [checksum(new / INCOMPLETE)]}
        both |= {name: both.get(name, []) + sums for name, sums in self.manifest.items()}
        write_manifest(target, both)
        replace_file(new / INCOMPLETE, target / INCOMPLETE)
        # These go first: where letter case is ignored, an old sub-p1 is the new sub-P1.
        remove_files([target / name for name in self.earlier.keys() - {*self.manifest, INCOMPLETE}], target)
        for name in self.manifest:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(new / name, target / name)
        (target / INCOMPLETE).unlink()
        write_manifest(target, self.manifest)


def plan_replacement(new: Path, target: Path, kind: str, merged: Collection[str]) -> Replacement:
    """``merged`` names files that already hold all that the user put in their namesakes."""
    names = [path.relative_to(new).as_posix() for path in files_under(new)]
    manifest = {name: [] if name in merged else [checksum(new / name)] for name in names}
    contents, listed = contents_of(target, kind), read_manifest(target)
    ours = {path.relative_to(target).as_posix() for path in contents.unchanged}
    _require_room(target, {name: manifest[name] for name in manifest.keys() - {*merged, *ours}}, ours)
    _require_closed(contents.unchanged)
    earlier = {name: listed[name] if listed else [checksum(target / name)] for name in ours}
    edited = [path.relative_to(target).as_posix() for path in contents.edited]
    return Replacement(new, target, manifest, earlier, [name for name in edited if name not in manifest])


def _require_room(target: Path, wanted: Manifest, ours: Collection[str]) -> None:
    """Refuse if a file of the user's has the name of a new file, unless the two are the same."""
    folded = {name.casefold(): target / name for name in ours}
    in_the_way = []
    for name, sums in sorted(wanted.items()):
        path, namesake = target / name, folded.get(name.casefold())
        if path.exists() and not matching(path, sums) and not (namesake and namesake.samefile(path)):
            in_the_way.append(name)
        in_the_way += [str(above) for above in PurePosixPath(name).parents if (target / above).is_file()]
    if in_the_way:
        raise OutputError(
            f"{target} holds files that engagekit did not write, or that were edited since, and that would "
            f"be replaced: {named(in_the_way)}. Nothing was changed. Move them out, or choose another folder."
        )


def named(names: Iterable[object]) -> str:
    unique = list(dict.fromkeys(map(str, names)))
    more = f" and {len(unique) - _MOST_NAMED:,} more" if len(unique) > _MOST_NAMED else ""
    return ", ".join(unique[:_MOST_NAMED]) + more


def _require_closed(files: Iterable[Path]) -> None:
    """Windows cannot replace a file that a spreadsheet has open. Find that out before changing any."""
    for path in files if sys.platform == "win32" else ():
        try:
            path.open("r+b").close()
        except PermissionError as error:
            raise OutputError(
                f"{path} cannot be replaced, so nothing was changed. If a program has it open, close it."
            ) from error


def remove_files(files: Collection[Path], within: Path) -> None:
    """Also the folders that this empties, up to ``within`` itself.

    What tells that the rest are ours goes last, so that they are still known after an interruption.
    """
    ordered = sorted(files, key=lambda f: (not f.name.endswith(_TELLING), len(f.parts), f), reverse=True)
    for parent, its_files in groupby(ordered, key=lambda file: file.parent):
        for file in its_files:
            remove_file(file)
        with suppress(OSError):  # a mount point, or on Windows a folder that is being looked at
            for folder in (parent, *parent.parents):
                if not folder.is_relative_to(within) or folder.is_symlink() or any(folder.iterdir()):
                    break
                folder.rmdir()
