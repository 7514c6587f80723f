"""Finding a participant's id in outputs that no list names, and in the lab's own files."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

from engagekit.core.errors import EngagekitError
from engagekit.core.tables import read_table
from engagekit.probes.data.fingerprints import read_head, unpacked

LONGEST_TEXT = 64 * 2**20
_TEXT = re.compile(
    r"README|.*\.(csv|tsv|txt|md|json|jsonl|html|xml|log|toml|ya?ml|ipynb|py|r|rmd|qmd|m|sps|do|tex)"
    r"(\.(gz|xz|bz2))?",
    re.IGNORECASE,
)


def is_text(name: str) -> bool:
    return bool(_TEXT.fullmatch(name))


def is_named_after(name: str, ids: Collection[str]) -> bool:
    """``P07``, ``P07.json``, ``P07 consent.pdf`` or ``sub-P07``."""
    return any(re.fullmatch(rf"(sub-)?{re.escape(each)}([._ -].*)?", name, re.IGNORECASE) for each in ids)


def mentions(text: str, ids: Collection[str]) -> bool:
    """An id like 7 or "pilot" turns up in names and texts by chance; one like P07 does not."""
    return _has_id(text, [each for each in ids if re.search("[A-Za-z]", each) and re.search(r"\d", each)])


def file_concerns(path: Path, ids: Collection[str]) -> bool:
    """For a file of the lab's own."""
    if is_named_after(path.name, ids) or mentions(f"{path.name} {_text(path)}", ids):
        return True
    return path.suffix.lower() in {".h5", ".hdf5", ".parquet"} and output_holds(path, ids)


def output_holds(path: Path, ids: Collection[str]) -> bool:
    """Whether a windows file, model, table, report or other output of ours includes them."""
    try:
        people = _people(path)
    except (EngagekitError, OSError, KeyError, ValueError, zipfile.BadZipFile):  # it lists no participants
        people = None
    if people is None:
        return is_named_after(path.name, ids) or _has_id(_text(path), ids)
    return not people.isdisjoint(ids)


def _people(path: Path) -> set[str] | None:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"\x89HDF":
        from engagekit.sync.windows import open_windows

        return set(open_windows(path).columns["participant"])
    if magic == b"PK\x03\x04":
        from engagekit.analysis.store import trained_on

        return set(trained_on(path))
    if magic == b"PAR1":  # whatever a copy of it is called
        import pandas as pd

        return set(map(str, pd.read_parquet(path, columns=["participant"])["participant"]))
    if path.suffix.lower() == ".csv":
        return set(read_table(path, ["participant"], text=["participant"])["participant"])
    return None


def _text(path: Path) -> str:
    if not is_text(path.name):
        return ""
    with path.open("rb") as file:
        text = read_head(unpacked(file), LONGEST_TEXT).decode(errors="replace")
    return re.sub(r"base64,[\w+/=]+", "", text)


def _has_id(text: str, ids: Collection[str]) -> bool:
    return any(re.search(rf"(?<![A-Za-z0-9]){re.escape(each)}(?![A-Za-z0-9])", text) for each in ids)
