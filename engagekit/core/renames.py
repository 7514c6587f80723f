"""The record of a corrected participant id.

A recording is never rewritten, so it keeps the id that was typed on the day. A correction is a line in a
small file inside the session's folder, and so travels with every copy and backup of the session.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from engagekit.core.errors import InputError, require_version
from engagekit.core.outputs import rewritten

RENAMES = "renames.jsonl"
RENAMES_VERSION = 1


@dataclass(frozen=True, slots=True)
class Correction:
    old: str
    new: str
    wall_time: str


def corrected_id(session_folder: Path) -> str | None:
    """The id that this session was deliberately given; None if it was never corrected."""
    corrections = read_corrections(session_folder)
    return corrections[-1].new if corrections else None


def read_corrections(session_folder: Path) -> list[Correction]:
    """Oldest first."""
    path = session_folder / RENAMES
    if not path.is_file():
        return []
    corrections = []
    for text in filter(str.strip, path.read_text(encoding="utf-8-sig", errors="replace").splitlines()):
        try:
            line = json.loads(text)
            version, fields = line["v"], (line["from"], line["to"], line["wall_time"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged. Restore it from the backup, or delete it and correct the id again."
            ) from error
        require_version(version, RENAMES_VERSION, path)
        corrections.append(Correction(*map(str, fields)))
    return corrections


def add_correction(session_folder: Path, correction: Correction) -> None:
    """Adding the same one again changes nothing. The file only grows, as a backup expects of it."""
    if correction in read_corrections(session_folder):
        return
    path = session_folder / RENAMES
    line = {
        "v": RENAMES_VERSION,
        "from": correction.old,
        "to": correction.new,
        "wall_time": correction.wall_time,
    }
    earlier = path.read_bytes() if path.exists() else b""
    with rewritten(path) as unfinished:
        unfinished.write_bytes(earlier + json.dumps(line).encode() + b"\n")
