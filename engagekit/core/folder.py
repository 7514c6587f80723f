"""Where things are kept.

A study has ``study.toml`` and ``data/<participant>/<session>/part-001.xdf``. What belongs to no study goes
in the folders that each system sets aside for a user. ``platformdirs`` is imported only for those, since
every command loads this module.
"""

import os
import re
from pathlib import Path

STUDY_FILE = "study.toml"
STUDY_AS_RUN = "study-as-run.toml"
"""In a session's folder: the study file as it was when the session began."""
AREAS = "areas.toml"
"""Beside the study file: the areas of interest."""
DATA = "data"
DERIVED = "derived"
"""Windows, exports and reports that the app makes from the study's data."""
JOURNAL = "journal.jsonl"
ALIGNMENT = ".alignment.jsonl"
EDUGAGE_LOG = re.compile(r"(\d+)_(\d+)_engagement_log\.csv", re.IGNORECASE)
"""The file by which a session of the EduGage release is found, with its participant and session."""

FITS, REPLIES = PRIVATE_CACHES = ("resume", "llm")
"""The caches that hold participants' data, and that a withdrawal therefore empties."""
SESSIONS = "sessions"
"""The cache of work on sessions. It is kept by person, so a withdrawal erases only theirs."""

_ELSEWHERE = "ENGAGEKIT_STATE"
"""A variable that names another folder for all but the cache."""


def study_around(path: Path) -> Path | None:
    """The study that an absolute path is, or lies in."""
    return next((folder for folder in (path, *path.parents) if (folder / STUDY_FILE).is_file()), None)


def session_folder(study: Path, participant: str, session: str) -> Path:
    return study / DATA / participant / session


def session_folders(study: Path) -> list[Path]:
    return sorted(path for path in (study / DATA).glob("*/*") if path.is_dir())


def part_path(session: Path, part: int) -> Path:
    return session / f"part-{part:03}.xdf"


def part_number(path: Path) -> int | None:
    """The number in ``part-001.xdf``; None for any other name."""
    number = path.name.removeprefix("part-").removesuffix(".xdf")
    return int(number) if number.isdecimal() and path.name.startswith("part-") else None


def part_paths(session: Path) -> list[Path]:
    return sorted(path for path in session.glob("part-*.xdf") if part_number(path) is not None)


def capture_path(xdf: Path, device: str) -> Path:
    """The raw packets of one device, kept beside the recording they were decoded into."""
    return xdf.with_name(f"{xdf.stem}.{device}.packets.txt")


def log_path(xdf: Path) -> Path:
    """A recording's log. The stimulus program's own may lie beside it as ``NAME.log``."""
    return xdf.with_name(f"{xdf.stem}.engagekit.log")


def alignment_path(recording: Path) -> Path:
    """The corrections that ``align --save`` keeps beside a recording."""
    return recording.with_name(recording.stem + ALIGNMENT)


def parts_folder(out: Path) -> Path:
    """Where finished camera work waits until the output is whole: beside it, since it is as private."""
    return out.resolve().with_name(f".{out.resolve().name}.parts")


def cache_folder(name: str) -> Path:
    """For what can be fetched or computed again."""
    import platformdirs

    return platformdirs.user_cache_path("engagekit", appauthor=False) / name


def state_folder() -> Path:
    import platformdirs

    return Path(os.environ.get(_ELSEWHERE) or platformdirs.user_state_path("engagekit", appauthor=False))


def rescue_folder() -> Path:
    """Where a recording or a journal goes if its own disk is still unusable when it ends."""
    import platformdirs

    folder = os.environ.get(_ELSEWHERE) or platformdirs.user_data_path("engagekit", appauthor=False)
    return Path(folder, "rescued")
