"""The one reader for tables that people type or re-save.

A clean file goes straight through Arrow. Any other (ragged or empty rows, decimal commas, a repeated
header) is read cell by cell, and gives the same table or a message that names the line.
"""

import codecs
import csv
import gzip
import io
import lzma
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.tables.layout import HEADER_WITHIN_LINES, Layout, find_layout, plain_name, split_line
from engagekit.core.tables.numbers import MISSING, decimal_marks, parse_number
from engagekit.core.tables.writing import from_text
from engagekit.core.text import counted

if TYPE_CHECKING:
    import pandas as pd

MAX_TABLE_BYTES = 2 * 2**30
_SMALL_BYTES = 2**16


@dataclass(frozen=True, slots=True)
class _Request:
    path: Path
    layout: Layout
    text: Collection[str]
    numeric: Collection[str]
    problems: list[str] | None


def read_table(
    path: Path | str,
    required: Sequence[str] = (),
    text: Sequence[str] | bool = (),
    aliases: Mapping[str, str] | None = None,
) -> "pd.DataFrame":
    """Read a CSV (also ``.gz`` or ``.xz``) or Parquet file, whatever its separator, case or title rows.

    ``required`` and ``text`` columns are named as given here, and the others in lower case. ``text``
    columns (``True``: all) hold strings, with ``""`` for an empty cell. The others hold floats if every cell
    is a number or empty, and strings if not. ``aliases`` maps other headings to ours.
    """
    import pandas as pd

    if Path(path).suffix.lower() == ".parquet":
        return pd.read_parquet(path)
    table = _read(Path(path), required, text, aliases or {}, numeric=(), problems=None).to_pandas()
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].str.strip().map(from_text)
    return table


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
    numeric = [name for name in required if name not in text]
    return _read(Path(path), required, text, {}, numeric, [] if problems is None else problems)


def _read(
    path: Path,
    required: Sequence[str],
    text: Sequence[str] | bool,
    aliases: Mapping[str, str],
    numeric: Collection[str],
    problems: list[str] | None,
) -> Any:
    data = _file_bytes(path)
    try:
        lines = list(islice(_lines(data), HEADER_WITHIN_LINES))
        known = [*required, *(() if isinstance(text, bool) else text)]
        layout = find_layout(lines, required, known, aliases, path)
        request = _Request(path, layout, layout.names if text is True else text or (), numeric, problems)
        table = _read_clean(data, request, "".join(lines[layout.header_line + 1 :][:1]))
        if table is None and problems is not None and b'"' not in data and b"\n" in data:
            table = _read_ragged(data, request, len("".join(lines[: layout.header_line + 1]).encode()))
        return _read_cells(data, request) if table is None else table
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")


def _file_bytes(path: Path) -> bytes:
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


def _read_clean(data: bytes, request: _Request, first_line: str) -> Any:
    """None unless every row is regular and every column is plainly all numbers or all text."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    layout = request.layout
    first_row = split_line(first_line, layout.separator)
    if len(first_row) < len(layout.names) or not all(layout.names):
        return None
    if len(data) < _SMALL_BYTES and request.problems is None:  # cell by cell gives the better messages
        return None
    surplus = len(first_row) - len(layout.names) if request.problems is not None else 0
    types = {}
    for name, cell in zip(layout.names, first_row, strict=False):
        is_text = name in request.text or (name not in request.numeric and not _is_number(cell.strip()))
        types[name] = pa.string() if is_text else pa.float64()
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(
                use_threads=False,
                skip_rows=layout.header_line + 1,
                column_names=[*layout.names, *(f" {i}" for i in range(surplus))],
            ),
            arrow_csv.ParseOptions(delimiter=layout.separator),
            arrow_csv.ConvertOptions(column_types=types, null_values=MISSING, include_columns=layout.names),
        )
    except pa.ArrowException:
        return None
    numbers = [table[name] for name, kind in types.items() if kind == pa.float64()]
    may_have_empty_rows = all(column.null_count for column in numbers)
    # Where commas do not separate cells, 1.234 may be a thousand and more.
    return None if may_have_empty_rows or (layout.separator != "," and b"," in data) else table


def _read_ragged(data: bytes, request: _Request, header_bytes: int) -> Any:
    """Cut a large log's rows to the header's width, so that it too can go through Arrow."""
    layout, width = request.layout, len(request.layout.names)
    header_bytes += len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
    text = np.frombuffer(data[header_bytes:] + b"\n", np.uint8)
    marks, ends = np.flatnonzero(text == ord(layout.separator)), np.flatnonzero(text == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    firsts = np.searchsorted(marks, starts)
    counts = np.searchsorted(marks, ends) - firsts + 1
    cuts = np.where(counts < width, starts, ends)
    cuts[counts > width] = marks[firsts[counts > width] + width - 1]
    kept_and_cut = np.diff(np.column_stack([cuts, ends]).ravel(), prepend=0)
    body = text[:-1][np.repeat(np.tile([True, False], len(ends)), kept_and_cut)].tobytes()
    table = _read_clean(data[:header_bytes] + body, request, _lines(body).readline())
    if table is not None:
        _report_cut_rows(
            request, int(np.sum((counts < width) & (ends - starts > (text[ends - 1] == ord("\r")))))
        )
    return table


def _report_cut_rows(request: _Request, count: int) -> None:
    if count and request.problems is not None:
        request.problems.append(f"{request.path.name}: skipped {counted(count, 'incomplete row')}.")


def _is_number(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,")


def _rows(data: bytes, request: _Request) -> tuple[list[int], list[list[str]]]:
    """The data rows, as wide as the header, and the line that each ends on."""
    layout, path = request.layout, request.path
    width, first = len(layout.names), plain_name(layout.names[0]) if layout.names else ""
    reader = csv.reader(
        islice(_lines(data), layout.header_line + 1, None), delimiter=layout.separator, skipinitialspace=True
    )
    numbers, rows, cut = [], [], 0
    try:
        for raw in reader:
            row, line = [cell.strip() for cell in raw], layout.header_line + 1 + reader.line_num
            if not any(row) or (len(row[0]) >= len(first) > 0 and _is_header(row, layout)):
                continue
            if request.problems is None and any(row[width:]):
                raise InputError(
                    f"{path}, line {line}: {len(row)} cells, but the header has {width}. Put quotes around "
                    f"any cell that holds {layout.separator!r}."
                )
            if request.problems is not None and len(row) < width - layout.names.count(""):
                cut += 1
                continue
            numbers.append(line)
            rows.append(row[:width] + [""] * (width - len(row)))
    except csv.Error as error:
        line = layout.header_line + 1 + reader.line_num
        raise InputError(f"{path}, line {line}: {error}. Check for a quote that is not closed.") from None
    _report_cut_rows(request, cut)
    return numbers, rows


def _is_header(row: list[str], layout: Layout) -> bool:
    """Appending one file to another repeats the header."""
    return not row[0][-1].isdigit() and all(
        plain_name(cell) == plain_name(name) for cell, name in zip(row, layout.names, strict=False)
    )


def _read_cells(data: bytes, request: _Request) -> Any:
    import pyarrow as pa

    lines, rows = _rows(data, request)
    columns = {name: [row[i] for row in rows] for i, name in enumerate(request.layout.names) if name}
    distinct = {name: set(cells) for name, cells in columns.items() if name not in request.text}
    proven = {name: decimal_marks(cells) for name, cells in distinct.items()}
    elsewhere = set().union(*proven.values())
    arrays = {}
    for name, cells in columns.items():
        numbers = (
            _numbers(request, name, cells, lines, proven[name] or elsewhere) if name in distinct else None
        )
        arrays[name] = (
            pa.array(cells, pa.string())
            if numbers is None
            else pa.array(numbers, pa.float64(), from_pandas=True)
        )
    return pa.table(arrays)


def _numbers(
    request: _Request, name: str, cells: list[str], lines: list[int], marks: set[str]
) -> list[float] | None:
    """The column's values, or None if it is text."""

    def refuse(cell: str, why: str) -> InputError:
        return InputError(f"{request.path}, line {lines[cells.index(cell)]}: {name} is {cell[:40]!r}, {why}")

    distinct = dict.fromkeys(cells)
    mark = "," if marks == {","} else "."
    values = {}
    for cell in distinct:
        if (value := parse_number(cell, mark)) is None:
            if all(map(_is_number, distinct)):
                raise refuse(
                    cell, "but other rows use a decimal point. Use the same decimal mark throughout."
                )
            if name in request.numeric:
                raise refuse(cell, "which is not a number. Correct it, or empty the cell.")
            return None
        values[cell] = value
    doubtful = {0: ",", 1: "", 2: ",."}[len(marks)]
    if unclear := next((cell for cell in distinct if any(sign in cell for sign in doubtful)), None):
        raise refuse(unclear, "which may hold decimals or thousands. Save the file with decimal points only.")
    return [values[cell] for cell in cells]
