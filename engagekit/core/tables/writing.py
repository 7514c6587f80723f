"""Writing tables whose text stays text."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from engagekit.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def as_text(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    """Undo :func:`as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def check_table_name(path: Path) -> None:
    """Call this before the work, so that a bad name does not cost its result."""
    if path.suffix.lower() not in {".csv", ".parquet"}:
        raise InputError(f"{path} must end in .csv or .parquet.")


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """Write Parquet if the name ends in ``.parquet``, and otherwise CSV."""
    if path.suffix.lower() == ".parquet":
        table.to_parquet(path, index=False)
        return

    def safe(cell: object) -> object:
        return as_text(cell) if isinstance(cell, str) else cell

    table = table.rename(columns=safe)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].astype(object).map(safe)
    table.to_csv(path, index=False, lineterminator="\n")
