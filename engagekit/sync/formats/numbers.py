"""Long tables of numbers, as tab-separated text.

Turning floats into their shortest text is most of what an export costs. orjson does that for a whole array,
three times as fast as Arrow, and its list only needs other separators.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import orjson

from engagekit.core.streams import Array

_BATCH_CELLS = 2**15  # whose text stays in the processor's cache
_COMMA, _POINT, _ZERO, _TAB, _LINE_END = b",.0\t\n"


def table_text(parts: Sequence[Array]) -> Iterator[bytes]:
    """BIDS's lines, some at a time, of (rows, columns) arrays side by side, which may differ in type."""
    step = max(1, _BATCH_CELLS // sum(part.shape[1] for part in parts))
    for first in range(0, len(parts[0]), step):
        texts = [lines_of(part[first : first + step], b"n/a") for part in parts]
        if len(texts) == 1:
            yield texts[0]
        else:
            yield b"\n".join(map(b"\t".join, zip(*map(bytes.splitlines, texts), strict=True))) + b"\n"


def lines_of(table: Array, missing: bytes) -> bytes:
    """A line for each of (rows, columns). ``missing`` stands for whatever is not finite."""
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
    lines = text.tobytes().replace(b"\0", b"")
    return lines if np.isfinite(cells).all() else lines.replace(b"null", missing)
