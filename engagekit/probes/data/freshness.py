"""Whether an output in ``derived/`` still agrees with its study.

Any output is stale if a source is newer. That misses a file that was put back with its old date, a session
that ended while the output was being made, and an upgrade. So for what the app or ``update`` made, a digest
of the sources is kept in the user's cache too.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import stat_result
from pathlib import Path
from stat import S_ISDIR

from engagekit import __version__
from engagekit.core.errors import InputError
from engagekit.core.folder import AREAS, DATA, DERIVED, STUDY_FILE, cache_folder
from engagekit.core.provenance.folders import INCOMPLETE, MANIFEST, read_manifest
from engagekit.core.roster import ROSTER
from engagekit.core.stimuli import digest_of
from engagekit.core.study_data import path_in, question_files, read_source
from engagekit.core.toml import parse_toml

REPORT, TABLES = "report.html", "tables"


def is_stale(path: Path, study: Path) -> bool:
    """Whether anything that it was made from was changed or removed since."""
    if (path / INCOMPLETE).exists() or (path.name in (REPORT, TABLES) and _has_lost_its_areas(study)):
        return True
    if path.name == TABLES and _has_lost_a_table(path):
        return True
    made_ns, sources = _made_ns(path), _sources(path, study)
    if any(status.st_mtime_ns > made_ns for status in sources.values()):
        return True
    with suppress(OSError, ValueError):
        noted_ns, digest = _note_on(path).read_text(encoding="ascii").split()
        return int(noted_ns) == made_ns and digest != _digest(sources)
    return False


@contextmanager
def noting_sources(path: Path, study: Path) -> Iterator[None]:
    """Around the making of an output."""
    digest = _digest(_sources(path, study))
    yield
    with suppress(OSError):  # the dates alone then decide
        (note := _note_on(path)).parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{_made_ns(path)} {digest}", encoding="ascii")


def _note_on(path: Path) -> Path:
    return cache_folder(DERIVED) / digest_of(str(path.resolve()))


def _digest(sources: dict[Path, stat_result]) -> str:
    """Of the files alone, since a lock that comes and goes changes its folder's date."""
    files = (
        (path.name, status.st_size, status.st_mtime_ns)
        for path, status in sources.items()
        if not S_ISDIR(status.st_mode)
    )
    return digest_of(__version__, sorted(files))


def _made_ns(path: Path) -> int:
    return (path / MANIFEST if (path / MANIFEST).exists() else path).stat().st_mtime_ns


def _sources(path: Path, study: Path) -> dict[Path, stat_result]:
    """Those that exist."""
    found = {}
    for source in _places(path, study):
        with suppress(OSError, ValueError):
            found[source] = source.stat()
    return found


def _places(path: Path, study: Path) -> Iterator[Path]:
    """A folder stands for what was removed from it. Hidden files are locks, which looking at can touch."""
    data = study / DATA
    yield from (study / STUDY_FILE, study / ROSTER, data)
    with suppress(OSError, ValueError, InputError):  # a quiz may be scored with today's key
        named = question_files(parse_toml(read_source(study / STUDY_FILE)))
        yield from (path_in(study, written) for written in named)
    for pattern in ("[!.]*", "*/[!.]*", "*/*/[!.]*"):
        yield from data.glob(pattern)
    if path.name in (REPORT, TABLES):  # they also show the areas of interest, and saved evaluations
        yield study / AREAS
        for pattern in ("*.json", "*/results.json"):
            yield from (study / DERIVED).glob(pattern)


def _has_lost_a_table(tables: Path) -> bool:
    """An erasure stops at a table that a spreadsheet has open, and leaves part of the set."""
    return not all((tables / name).exists() for name in read_manifest(tables) or ())


def _has_lost_its_areas(study: Path) -> bool:
    """A deleted file has no date, but the tables show that there was one."""
    return not (study / AREAS).exists() and "areas.csv" in (read_manifest(study / DERIVED / TABLES) or ())
