"""BIDS's two kinds of small file."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from engagekit.core.asked import AskedItem
from engagekit.sync.formats.delimited import TSV
from engagekit.sync.formats.writer import Row
from engagekit.sync.wording import scale_labels


def json_bytes(content: Mapping[str, object]) -> bytes:
    """Keys whose value is None are left out."""
    known = {key: value for key, value in content.items() if value is not None}
    return json.dumps(known, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n"


def tsv_bytes(rows: Sequence[Row], columns: Iterable[str] = ()) -> bytes:
    """``columns`` come first, and then any others that the rows have."""
    header = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    cells = ([round(v, 6) if isinstance(v, float) else v for v in map(row.get, header)] for row in rows)
    return TSV.lines([header, *cells])


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def write_json(path: Path, content: Mapping[str, object]) -> None:
    write_file(path, json_bytes(content))


def write_tsv(path: Path, rows: Sequence[Row], columns: Iterable[str] = ()) -> None:
    write_file(path, tsv_bytes(rows, columns))


def scale_levels(item: AskedItem) -> dict[str, str]:
    """A sidecar's ``Levels``, which must list every value of the column."""
    labels = scale_labels(item)
    return {str(value): labels.get(value, f"{value} of {item.values[-1]}") for value in item.values}


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number added to each that is empty or was used before."""
    taken: dict[str, None] = {}
    for name in names:
        tries = (name if n == 1 and name else f"{name or 'ch'}{n}" for n in range(1, len(taken) + 3))
        taken[next(tried for tried in tries if tried not in taken)] = None
    return list(taken)
