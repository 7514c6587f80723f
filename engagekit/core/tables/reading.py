"""The one reader for tables that people type, re-save or record.

The header is found first, and then the rows are read in one of two ways. A typed sheet is read cell by cell,
which copes with empty rows, decimal commas and a repeated header, and names the line of a mistake. A log, or
any large table, goes through Arrow, which is many times faster. If Arrow finds that it is not as a program
would write it, someone has edited it, and it is read as a typed sheet.
"""

import csv
import gzip
import io
import lzma
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engagekit.core.errors import InputError
from engagekit.core.numbers import MISSING, UnclearNumberError, decimal_marks, is_number, parse_numbers
from engagekit.core.tables.layout import (
    HEADER_WITHIN_LINES,
    Header,
    check_names,
    column_names,
    find_header,
    plain_name,
    spellings_of,
    split_line,
)
from engagekit.core.tables.writing import from_text
from engagekit.core.text import counted

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 2 * 2**30
_LARGEST_TYPED_BYTES = 2**16
_PROOF_ROWS = 200


@dataclass(frozen=True, slots=True)
class _TableRequest:
    path: Path
    required: Sequence[str]
    spellings: Mapping[str, str]
    text: Sequence[str] | bool
    is_log: bool = False
    """Then the required columns must be numbers or ``text``, and rows of another width are no mistake."""

    def is_text(self, name: str) -> bool:
        return self.text if isinstance(self.text, bool) else name in self.text

    def needs_numbers(self, name: str) -> bool:
        return self.is_log and name in self.required and not self.is_text(name)


def read_table(
    path: Path | str,
    required: Sequence[str] = (),
    text: Sequence[str] | bool = (),
    aliases: Mapping[str, str] | None = None,
) -> "pd.DataFrame":
    """Read a CSV (also ``.gz`` or ``.xz``) or Parquet file, whatever its separator, case or title rows.

    ``required`` and ``text`` columns are named as given here, and the others in lower case. ``text``
    columns (``True``: all) hold strings, with ``""`` for an empty cell. The others hold numbers if every
    cell is a number or empty, and strings if not. ``aliases`` maps other headings to ours.
    """
    known = [*required, *(() if isinstance(text, bool) else text)]
    request = _TableRequest(Path(path), required, spellings_of(known, aliases or {}), text)
    if request.path.suffix.lower() == ".parquet":
        return _read_parquet(request)
    table: pd.DataFrame = _read_csv(request)[0].to_pandas()
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].str.strip().map(from_text)
    return table


def read_rows(path: Path | str, required: Sequence[str] = ()) -> list[dict[str, str]]:
    """A short CSV as ``read_table`` gives it with ``text=True``, row by row, without pandas or Arrow."""
    return rows_in(table_bytes(Path(path)), Path(path), required)


def rows_in(data: bytes, path: Path, required: Sequence[str] = ()) -> list[dict[str, str]]:
    """``read_rows`` of the ``table_bytes`` that were read from ``path``."""
    request = _TableRequest(path, required, spellings_of(required, {}), text=True)
    with _as_utf8(request.path):
        header = _header_of(data, request)
        rows, _ = _typed_rows(data, header, request)
    return [
        {name: from_text(cell) for name, cell in zip(header.names, row, strict=False) if name}
        for row in rows.values()
    ]


def read_arrow(
    path: Path | str,
    required: Sequence[str] = (),
    text: Sequence[str] = (),
    problems: list[str] | None = None,
) -> Any:
    """Read a recorder's log as an Arrow table, without importing pandas if the file is clean.

    ``required`` columns that are not ``text`` must be numbers: float64, null where missing. Fields past the
    header's are dropped. Rows cut short are skipped, and counted in ``problems``.
    """
    request = _TableRequest(Path(path), required, spellings_of([*required, *text], {}), text, is_log=True)
    table, cut_rows = _read_csv(request)
    if cut_rows and problems is not None:
        problems.append(f"{request.path.name}: skipped {counted(cut_rows, 'incomplete row')}.")
    return table


def _read_parquet(request: _TableRequest) -> "pd.DataFrame":
    import pandas as pd
    import pyarrow as pa

    try:
        table = pd.read_parquet(request.path)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"{request.path} cannot be read as a table ({error}). Make it again, or use another copy."
        ) from error
    names = column_names([str(name) for name in table.columns], request.spellings)
    check_names(names, request.required, request.path, "its header")
    table.columns = names
    cells = {
        name: table[name].convert_dtypes().astype("string").fillna("").str.strip().tolist()
        for name, kind in table.dtypes.items()
        if request.is_text(name) or not pd.api.types.is_numeric_dtype(kind)
    }
    for name, column in _converted(cells, request, "row", range(1, len(table) + 1)).items():
        table[name] = column.to_pandas().set_axis(table.index)
    return table


def _read_csv(request: _TableRequest) -> tuple[Any, int]:
    """The Arrow table, and how many of a log's rows were cut short."""
    data = table_bytes(request.path)
    with _as_utf8(request.path):
        header = _header_of(data, request)
        is_large = request.is_log or len(data) >= _LARGEST_TYPED_BYTES
        if is_large and (found := _read_large_log(data, header, request)):
            return found
        return _read_typed_sheet(data, header, request)


@contextmanager
def _as_utf8(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _header_of(data: bytes, request: _TableRequest) -> Header:
    first_lines = list(islice(_lines(data), HEADER_WITHIN_LINES))
    return find_header(first_lines, request.required, request.spellings, request.path)


def _lines(data: bytes, first: int = 0) -> "islice[str]":
    return islice(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline=""), first, None)


def table_bytes(path: Path) -> bytes:
    too_large = InputError(f"{path} holds over {MAX_TABLE_BYTES >> 30} GB, the limit for a table. Split it.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise too_large
    if (packing := {".gz": gzip, ".xz": lzma}.get(path.suffix.lower())) is None:
        return path.read_bytes()
    unpacked = io.BytesIO()
    try:
        with packing.open(path) as file:
            while piece := file.read(2**24):
                if unpacked.write(piece) and unpacked.tell() > MAX_TABLE_BYTES:
                    raise too_large
    except (EOFError, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Use another copy of it.") from None
    return unpacked.getvalue()


def _read_large_log(data: bytes, header: Header, request: _TableRequest) -> tuple[Any, int] | None:
    """None unless every column is plainly all numbers or all text. Only a log's rows may differ in width."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    first_row = split_line(next(_lines(data, header.line + 1), ""), header.separator)
    may_have_decimal_commas = header.separator != "," and b"," in data
    if len(first_row) < len(header.names) or not all(header.names) or may_have_decimal_commas:
        return None
    numeric = [
        name
        for name, cell in zip(header.names, first_row, strict=False)
        if request.needs_numbers(name) or (not request.is_text(name) and is_number(cell.strip()))
    ]
    if header.separator != "," and b"." in data and not _proves_decimal_point(data, header, numeric):
        return None
    types = {name: pa.float64() if name in numeric else pa.string() for name in header.names}
    unnamed = [f" {i}" for i in range(len(header.names), len(first_row))] if request.is_log else []
    cut_rows: list[str] = []
    ragged_rows: list[str] = []

    def on_other_width(row: Any) -> str:
        if '"' in row.text:
            return "error"
        if row.actual_columns >= len(header.names):
            ragged_rows.append(row.text)
            return "error"
        if row.text.replace(header.separator, "").strip():
            cut_rows.append(row.text)
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(
                use_threads=False, skip_rows=header.line + 1, column_names=header.names + unnamed
            ),
            arrow_csv.ParseOptions(
                delimiter=header.separator, invalid_row_handler=on_other_width if request.is_log else None
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=MISSING, include_columns=header.names),
        )
    except pa.ArrowException:
        if ragged_rows and b'"' not in data:
            return _read_large_log(_without_surplus_fields(data, header), header, request)
        return None
    may_have_empty_rows = all(table[name].null_count for name in numeric)
    return None if may_have_empty_rows else (table, len(cut_rows))


def _proves_decimal_point(data: bytes, header: Header, numeric: Sequence[str]) -> bool:
    """By the first rows. Arrow would take the point of ``4.188`` for one, where it may mark thousands."""
    rows = (split_line(line, header.separator) for line in islice(_lines(data, header.line + 1), _PROOF_ROWS))
    cells = {
        cell.strip() for row in rows for name, cell in zip(header.names, row, strict=False) if name in numeric
    }
    return "." in decimal_marks(cells)


def _without_surplus_fields(data: bytes, header: Header) -> bytes:
    """Arrow needs rows of one width, and a headband's optics may log more fields in some than in others."""
    separator = re.escape(header.separator)
    field = rf"[^{separator}\r\n]*+"
    named_fields = separator.join([field] * len(header.names))
    return re.sub(rf"([\r\n]{named_fields}){separator}[^\r\n]*".encode(), rb"\1", data)


def _read_typed_sheet(data: bytes, header: Header, request: _TableRequest) -> tuple[Any, int]:
    import pyarrow as pa

    rows, cut_rows = _typed_rows(data, header, request)
    cells = {name: [row[i] for row in rows.values()] for i, name in enumerate(header.names) if name}
    columns = _converted(cells, request, "line", list(rows), comma_is_likely=header.separator != ",")
    return pa.table(columns), cut_rows


def _typed_rows(data: bytes, header: Header, request: _TableRequest) -> tuple[dict[int, list[str]], int]:
    """The rows by their line, none narrower than the header, and how many of a log's were cut short."""
    width, cut_rows = len(header.names), 0
    rows: dict[int, list[str]] = {}
    for line, row in _data_rows(data, header, request.path):
        if not request.is_log and any(row[width:]):
            raise InputError(
                f"{request.path}, line {line}: {len(row)} cells, but the header has {width}. Put quotes "
                f"around any cell that holds {header.separator!r}."
            )
        if request.is_log and len(row) < width - header.names.count(""):
            cut_rows += 1
        else:
            rows[line] = row + [""] * (width - len(row))
    return rows, cut_rows


def rows_of_text(text: str, header: Header, where: str) -> list[tuple[int, list[str]]]:
    """The rows below the header, each with its line, of a table that is in hand, such as pasted cells."""
    return list(_data_rows(text.encode(errors="replace"), header, where))


def _data_rows(data: bytes, header: Header, path: Path | str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with the line that it ends on."""
    reader = csv.reader(_lines(data, header.line + 1), delimiter=header.separator, skipinitialspace=True)
    try:
        for cells in reader:
            row = [cell.strip() for cell in cells]
            if any(row) and not _repeats_header(row, header):
                yield header.line + 1 + reader.line_num, row
    except csv.Error as error:
        line = header.line + 1 + reader.line_num
        raise InputError(f"{path}, line {line}: {error}. Check for a quote that is not closed.") from None


def _repeats_header(row: list[str], header: Header) -> bool:
    """As happens when one file is appended to another. Most rows are ruled out by a digit, which is quick."""
    if not row[0] or row[0][-1].isdigit() or not any(header.names[:1]):
        return False
    return all(plain_name(cell) == plain_name(name) for cell, name in zip(row, header.names, strict=False))


def _converted(
    columns: Mapping[str, list[str]],
    request: _TableRequest,
    unit: str,
    places: Sequence[int],
    *,
    comma_is_likely: bool = False,
) -> dict[str, Any]:
    """Each column as Arrow numbers or text. An error names a cell's ``unit`` (line or row) by ``places``."""
    import pyarrow as pa

    def refusal(name: str, cell: str, why: str) -> InputError:
        place = places[columns[name].index(cell)]
        return InputError(f"{request.path}, {unit} {place}: {name} is {cell[:40]!r}, {why}")

    distinct = {name: dict.fromkeys(cells) for name, cells in columns.items() if not request.is_text(name)}
    marks = {mark for cells in distinct.values() for mark in decimal_marks(cells)}
    arrays = {name: pa.array(cells, pa.string()) for name, cells in columns.items()}
    for name, cells in distinct.items():
        if word := next((cell for cell in cells if not is_number(cell)), None):
            if request.needs_numbers(name):
                raise refusal(name, word, "which is not a number. Correct it, or empty the cell.")
            continue
        try:
            values = parse_numbers(cells, marks, comma_is_likely=comma_is_likely)
        except UnclearNumberError as error:
            raise refusal(name, error.text, error.why) from None
        arrays[name] = pa.array([values[cell] for cell in columns[name]], pa.float64(), from_pandas=True)
    return arrays
