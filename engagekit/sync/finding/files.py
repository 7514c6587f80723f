"""Walking the folders that a user names, through links and junctions."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from engagekit.core.folder import DATA, DERIVED, EDUGAGE_LOG, JOURNAL, STUDY_FILE
from engagekit.core.text import natural_key

_XDF = re.compile(r".*\.(xdf|xdfz|xdf\.gz)", re.IGNORECASE)


@dataclass(slots=True)
class Listing:
    folders: dict[Path, list[Path]] = field(default_factory=dict)
    """Those that were walked and have recordings or a journal, each with its recordings."""
    studies: list[Path] = field(default_factory=list)
    """Those whose data was walked whole."""
    failures: list[str] = field(default_factory=list)


def real_path(path: Path) -> Path:
    """Unlike ``resolve``, this does not raise at a loop of links."""
    return Path(os.path.realpath(path))


def study_of(folder: Path) -> tuple[Path, tuple[str, ...]] | None:
    """The study whose data this folder is part of, and the folders from its ``data`` down."""
    for path in (Path(os.path.abspath(folder)), real_path(folder)):  # noqa: PTH100
        for data in (path, *path.parents):
            if data.name.casefold() == DATA and (data.parent / STUDY_FILE).exists():
                return real_path(data.parent), path.relative_to(data).parts
    return None


def list_files(top: Path) -> Listing:
    """Recordings anywhere below, but not what a study derived from its own, nor hidden files."""
    listing = Listing()
    if (within := study_of(top)) and not within[1]:
        listing.studies.append(within[0])
    _walk(top, (), listing)
    return listing


def _walk(folder: Path, above: tuple[Path, ...], listing: Listing) -> None:
    try:
        with os.scandir(folder) as scan:
            # Not the order of paths, which ignores case on Windows only.
            entries = sorted(scan, key=lambda entry: (natural_key(entry.name.casefold()), entry.name))
    except OSError as error:
        listing.failures.append(f"{folder} cannot be opened ({error.strerror}), so it was left out.")
        return
    names = {entry.name for entry in entries}
    above = (*above, real_path(folder))
    if is_study := STUDY_FILE in names:
        listing.studies.append(above[-1])
    files: list[Path] = []
    below: list[Path] = []
    for name in (entry.name for entry in entries if entry.name[0] != "."):
        path = folder / name
        if _XDF.fullmatch(name) or EDUGAGE_LOG.fullmatch(name):
            (below if os.path.isdir(path) else files).append(path)  # noqa: PTH112 - it never raises
        elif name == "preprocessed_data" or (
            is_study and name != DATA and (DATA in names or name == DERIVED)
        ):
            continue
        elif os.path.isdir(path):  # noqa: PTH112
            below.append(path)
        elif not os.path.exists(path) and not path.suffix:  # noqa: PTH110
            listing.failures.append(
                f"{path} is a link to nothing. Connect the drive that it points to, or remove the link."
            )
    if files or JOURNAL in names:
        listing.folders[folder] = files
    for path in below:
        if not any(walked.is_relative_to(real_path(path)) for walked in above):
            _walk(path, above, listing)
        elif (within := study_of(folder)) and len(within[1]) < 2:  # in place of a participant or a session
            listing.failures.append(f"{path} is a link to a folder above it. Point it at the recordings.")
