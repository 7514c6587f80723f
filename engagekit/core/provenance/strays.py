"""The two lists of recordings that had to be kept outside their study: the study's, and this computer's."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from engagekit.core.folder import state_folder
from engagekit.core.provenance.lists import read_lines, write_lines

STRAYS = "strays.jsonl"
STRAYS_VERSION = 1


def note_stray(path: Path, study: Path, participant: str, began: str) -> None:
    """Record that ``path`` holds part of a session that began at that wall time, and nothing else.

    The study's disk has just failed, so this computer keeps a list too.
    """
    place = {"path": path.resolve().as_posix(), "study": str(study.resolve())}
    line = {"v": STRAYS_VERSION, **place, "participant": participant, "began": began}
    for folder in (state_folder(), study):
        if folder != study or study.is_dir():  # never recreate a study on the mount point of its drive
            with suppress(OSError):
                if line not in _strays(folder):
                    _append(folder / STRAYS, line)


def find_strays(study: Path, participant: str, began: Collection[str]) -> list[Path]:
    """Studies share ids and get moved, so a session is known by when it began, unless its journal is lost."""
    lines = _strays(study) + [
        line
        for line in _strays(state_folder())
        if (line.get("began") in began if began else line.get("study") == str(study.resolve()))
    ]
    return sorted({Path(str(line["path"])) for line in lines if line.get("participant") == participant})


def ids_with_strays(study: Path) -> set[str]:
    """In this study, or in any other on this computer."""
    return {str(line.get("participant")) for line in _strays(study) + _strays(state_folder())}


def find_strays_begun(study: Path, began: Collection[str]) -> list[Path]:
    """Those of the sessions that began at these wall times."""
    lines = _strays(study) + _strays(state_folder())
    return sorted({Path(str(line["path"])) for line in lines if line.get("began") in began})


def strays_began(source: Path) -> set[str]:
    """When the sessions began that were kept in ``source``, or in a folder around it."""
    places = ((Path(str(line["path"])), str(line.get("began", ""))) for line in _strays(state_folder()))
    return {began for path, began in places if path.is_relative_to(source) or source.is_relative_to(path)}


def forget_strays(study: Path, gone: Collection[Path]) -> None:
    for path in filter(Path.exists, (study / STRAYS, state_folder() / STRAYS)):
        write_lines(path, [line for line in _strays(path.parent) if Path(str(line["path"])) not in gone])


def _strays(folder: Path) -> list[dict[str, object]]:
    return [line for line in read_lines(folder / STRAYS, STRAYS_VERSION) if "path" in line]


def _append(path: Path, line: Mapping[str, object]) -> None:
    """Rewriting the list would need room, which a disk that has just failed may lack."""
    path.parent.mkdir(parents=True, exist_ok=True)
    torn = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")  # by a crash
    with path.open("a", encoding="utf-8") as file:
        file.write(("\n" if torn else "") + json.dumps(line) + "\n")
