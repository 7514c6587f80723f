"""Writing millions of rows of CSV or TSV quickly.

Turning a float into its shortest text is most of the cost. Sensors repeat few values, so each distinct
value is formatted once.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import compute

from engagekit.core.streams import Array, Floats
from engagekit.core.tables import as_text
from engagekit.sync.formats.numbers import lines_of

_BATCH_CELLS = 600_000


@dataclass(frozen=True, slots=True)
class Fixed:
    """Numbers of 1 or more to write with this many decimals, as times are: never with an exponent."""

    values: Floats
    decimals: int

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice) -> "Fixed":
        return Fixed(self.values[rows], self.decimals)


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    line_end: str
    missing: str

    def cell(self, value: object) -> str:
        """One value as text that a spreadsheet will not run and that cannot break its row."""
        if value is None or (isinstance(value, float) and not np.isfinite(value)):
            return self.missing
        if not isinstance(value, str):
            return str(value)
        if self.separator == "\t":  # readers of TSV take every line for a row, quoted or not
            value = " ".join(value.split())
        text = as_text(value)
        if any(mark in text for mark in (self.separator, '"', "\r", "\n")):
            return '"' + text.replace('"', '""') + '"'
        return text or self.missing

    def lines(self, rows: Iterable[Iterable[object]]) -> bytes:
        """A small table, header included."""
        text = "".join(self.separator.join(map(self.cell, row)) + self.line_end for row in rows)
        return text.encode(errors="replace")

    def write(self, file: IO[bytes], columns: Mapping[str, Array | Fixed], *, header: bool = True) -> None:
        """A large table. Text columns are arrays of ``str`` objects."""
        if header:
            file.write(self.lines([columns]))
        count, step = len(next(iter(columns.values()))), max(1, _BATCH_CELLS // len(columns))
        for first in range(0, count, step):
            cells = [self._cells(column[first : first + step]) for column in columns.values()]
            cells[-1] = compute.binary_join_element_wise(cells[-1], "", self.line_end)
            lines = compute.binary_join_element_wise(*cells, self.separator)
            all_lines = pa.ListArray.from_arrays([0, len(lines)], lines)
            file.write(compute.binary_join(all_lines, "")[0].as_buffer())

    def _cells(self, column: Array | Fixed) -> Any:
        if isinstance(column, Fixed):
            whole = np.floor(column.values)
            scale = 10**column.decimals
            ticks = whole.astype(np.int64) * scale + np.rint((column.values - whole) * scale).astype(np.int64)
            digits = pa.array(ticks).cast(pa.string())
            return compute.binary_replace_slice(digits, -column.decimals, -column.decimals, ".")
        if column.dtype.kind in "OU":
            known = {text: i for i, text in enumerate(dict.fromkeys(column))}
            rows = np.array([known[text] for text in column], dtype=np.int32)
            cells = [self.cell(str(text)).encode(errors="replace") for text in known]
            return pa.array(cells, pa.string()).take(rows)
        if column.dtype.kind != "f":
            return pa.array(column.astype(np.int64, copy=False)).cast(pa.string())
        distinct = pa.array(column).dictionary_encode()
        lines = lines_of(distinct.dictionary.to_numpy()[:, None], self.missing.encode())
        texts = compute.split_pattern(pa.array([lines], pa.string()), "\n").flatten()
        return texts.take(distinct.indices)


CSV = Dialect(",", "\n", "")
RECORDER_CSV = Dialect(",", "\r\n", "nan")
"""As Python's ``csv`` module writes it, and so as the EduGage recorders did."""
TSV = Dialect("\t", "\n", "n/a")
