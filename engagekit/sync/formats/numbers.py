"""Long tables of numbers, as tab-separated text.

Turning floats into their shortest text is most of what an export costs. orjson does that for a whole array,
three times as fast as Arrow, and its list only needs other separators.
"""

from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import chain

import numpy as np
import orjson

from engagekit.core.streams import Array

_BATCH_CELLS = 2**15  # whose text stays in the processor's cache
_COMMA, _POINT, _ZERO, _TAB, _LINE_END = b",.0\t\n"
_NULL = b"null"


def table_text(parts: Sequence[Array]) -> Iterator[bytes]:
    """BIDS's lines, some at a time, of (rows, columns) arrays side by side, which may differ in type."""
    step = max(1, _BATCH_CELLS // sum(part.shape[1] for part in parts))
    for first in range(0, len(parts[0]), step):
        *leading, last = (lines_of(part[first : first + step], b"n/a") for part in parts)
        if leading:
            beginnings = (text.replace(b"\n", b"\t\n").splitlines() for text in leading)
            yield b"".join(chain.from_iterable(zip(*beginnings, BytesIO(last), strict=True)))
        else:
            yield last


def lines_of(table: Array, missing: bytes) -> bytes:
    """A line for each of (rows, columns). ``missing``, of up to four bytes, stands for what is not finite."""
    cells = np.ascontiguousarray(table).ravel()
    listed = orjson.dumps(cells, option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(listed, np.uint8)[1:].copy()
    text[-1] = _COMMA
    ends = np.flatnonzero(text == _COMMA)
    text[ends] = _TAB
    text[ends[table.shape[1] - 1 :: table.shape[1]]] = _LINE_END
    # A whole number loses its ".0", so that levels and counts are read as such.
    whole = ends[cells == np.trunc(cells)]
    whole = whole[(text[whole - 2] == _POINT) & (text[whole - 1] == _ZERO)]
    text[whole - 2] = text[whole - 1] = 0
    if not (finite := np.isfinite(cells)).all():
        nulls = ends[~finite] - len(_NULL)
        for place, byte in enumerate(missing.ljust(len(_NULL), b"\0")):
            text[nulls + place] = byte
    return text.tobytes().replace(b"\0", b"")
