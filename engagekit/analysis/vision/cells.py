"""Checking what people give: files or their folder, the cells of a table, and one of a few choices."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from engagekit.core.errors import InputError, require_version
from engagekit.core.numbers import parse_number
from engagekit.core.streams import Array, Floats
from engagekit.core.text import in_natural_order, plain


def files_in(path: Path, endings: tuple[str, ...], what: str) -> list[Path]:
    """The file itself, or the files anywhere in a folder that are not hidden, with 2 before 10."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} does not exist. Check the path.")
    found = (file for file in path.rglob("*") if file.name.lower().endswith(endings) and file.is_file())
    shown = [file for file in found if not any(part[0] == "." for part in file.relative_to(path).parts)]
    if not shown:
        raise InputError(f"{path} holds no {what} ({', '.join(endings)}). Check the path.")
    return [Path(name) for name in in_natural_order(shown)]


def _refuse(table: pd.DataFrame, column: str, wrong: Array, where: object, wanted: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        value = table[column].iloc[row]
        found = "is empty" if pd.isna(value) or value == "" else f"is {str(value)!r}"
        raise InputError(f"{where}, data row {row + 1}: {column} {found}. Write {wanted}.")


def texts(table: pd.DataFrame, column: str, where: object) -> Array:
    values = table[column].fillna("").astype(str).str.strip().to_numpy(object)
    _refuse(table, column, values == "", where, "it in every row")
    return np.asarray(values)


def numbers(
    table: pd.DataFrame,
    column: str,
    where: object,
    least: float = 0,
    most: float = math.inf,
    *,
    whole: bool = False,
) -> Floats:
    cells = table[column]
    if not pd.api.types.is_numeric_dtype(cells):
        cells = cells.map(lambda cell: parse_number(str(cell)))
    values = np.asarray(pd.to_numeric(cells), float)
    right = np.isfinite(values) & (values >= least) & (values <= most)
    if whole:
        right &= values == values.round()
    wanted = "a whole number" if whole else "a number"
    if math.isfinite(least):
        wanted += f" from {least:g} to {most:g}" if math.isfinite(most) else f" of at least {least:g}"
    _refuse(table, column, ~right, where, wanted)
    return values


def codes(table: pd.DataFrame, column: str, labels: Sequence[str], where: object) -> Array:
    """Each cell's position in ``labels``. Either half of a label such as Calm/Satisfied will do."""
    known = {plain(name): i for i, label in enumerate(labels) for name in (label, *label.split("/"))}
    cells, spellings = pd.factorize(table[column], use_na_sentinel=False)
    values = np.array([known.get(plain(spelling), -1) for spelling in spellings], np.int8)[cells]
    _refuse(table, column, values < 0, where, f"one of: {', '.join(labels)}")
    return np.asarray(values)


def check_version(table: pd.DataFrame, newest: int, where: object) -> None:
    """Tables that engagekit wrote have a ``format_version`` column. Typed ones need none."""
    if "format_version" not in table:
        return
    versions = pd.to_numeric(table["format_version"], errors="coerce").dropna()
    if len(versions):
        require_version(int(min(versions.max(), 1e9)), newest, where)


def choose(given: object, choices: Iterable[str], what: str) -> str:
    """The choice that ``given`` spells. ``what`` opens the message if there is none."""
    known = {plain(choice): choice for choice in choices}
    if plain(given) not in known:
        raise InputError(f"{what} is {str(given)!r}. Choose from: {', '.join(known.values())}.")
    return known[plain(given)]
