"""A result's folder: which files it has, and whether they can be written."""

import re
from collections.abc import Iterable
from pathlib import Path

from engagekit.core.errors import OutputError
from engagekit.core.provenance import folders

PAGE, FIELDS, METHODS, FIGURES = "report.html", "results.json", "methods.txt", "figures"
_OUR_NAMES = (
    *(PAGE, FIELDS, METHODS, "scores.csv", "comparisons.csv", "folds.csv", "predictions.csv"),
    *(
        f"{FIGURES}/{name}.svg"
        for name in ("models", "forecasts", "comparisons", "burden", "confusion", "gates")
    ),
    f"{FIGURES}/predicted-*.svg",
)


def is_folder(out: Path) -> bool:
    """A name without an ending is one, and so is a folder that is there already."""
    return not out.suffix or out.is_dir()


def require_room(folder: Path) -> None:
    """Find the user's files that would be in the way, before there is a result to say which it needs."""
    if folder.is_file():
        raise OutputError(f"{folder} is a file. Give the name of a folder to write.")
    found = [path for pattern in _OUR_NAMES for path in folder.glob(pattern)]
    found += [folder / FIGURES] if (folder / FIGURES).is_file() else []
    ours = folders.contents_of(folder, "").unchanged if found else []
    if theirs := [path.relative_to(folder).as_posix() for path in found if path not in ours]:
        raise OutputError(
            f"{folder} holds files that engagekit did not write, or that were edited since, and that would "
            f"be replaced: {folders.named(theirs)}. Move them out, or choose another folder."
        )


def file_names(stems: Iterable[str], ending: str) -> list[str]:
    """A name may hold a plug-in's, so it is made safe, and distinct, on every file system."""
    names: list[str] = []
    for given in stems:
        stem = re.sub(r"\W+", "-", given).lower()[:80]
        while stem + ending in names:
            stem += "-again"
        names.append(stem + ending)
    return names
