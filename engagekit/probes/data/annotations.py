"""Giving a corrected id to annotations, which cannot be made again. It is in their names and in each row."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from engagekit.core.ledger import Output
from engagekit.core.register import ANNOTATIONS, output

_FIRST_CELL = re.compile(rb'^("?)([\w-]+)(?="?[,;\t])', re.MULTILINE)


def annotation_names(study: Path, outputs: Iterable[Output], old: str, new: str) -> dict[Path, Path]:
    """Each file of theirs in the study, with the name under which the replay view will look for it."""
    listed = (each.path for each in outputs if each.kind == ANNOTATIONS and each.path.is_relative_to(study))
    own_name = re.compile(rf"{re.escape(old)}(?=_\d+_part-\d+_)")
    named = (path for path in (study / ANNOTATIONS).glob("*.csv") if own_name.match(path.name))
    return {
        path: path.with_name(new + path.name.removeprefix(old)) if own_name.match(path.name) else path
        for path in sorted({*listed, *named})
    }


def write_corrected(source: Path, target: Path, ids: Mapping[str, str]) -> None:
    """Nothing else in the file changes, in case it was edited in a spreadsheet."""
    people = set()

    def corrected(cell: re.Match[bytes]) -> bytes:
        people.add(name := ids.get(cell[2].decode(), cell[2].decode()))
        return cell[1] + name.encode()

    with output(target, ANNOTATIONS, [], opened=True) as draft:
        draft.path.write_bytes(_FIRST_CELL.sub(corrected, source.read_bytes()))
        draft.participants = people - {"participant"}
