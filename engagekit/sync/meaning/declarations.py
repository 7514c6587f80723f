"""The study file's ``same`` key: lines by which a study says that versions mean the same.

A line is ``LABEL: MARK = MARK``, with the older version first. The label is for people. A mark, such as
``scale5-3fa9c1d2``, stands for one version's content, so a line never covers a change that is made later.
"""

import hashlib
import json
import re
from collections.abc import Iterable

_MARK = re.compile(r"[a-z][a-z\d]*-[0-9a-f]{8}")


def mark_of(shape: str, *content: object) -> str:
    """``shape`` is what two versions must share if their answers are to be pooled, such as ``scale5``."""
    return f"{shape}-{hashlib.sha256(json.dumps(content).encode()).hexdigest()[:8]}"


def block_name(block: str) -> str:
    """How a block is told from a stimulus of the same id, where either can give a level."""
    return f"block {block}"


def same_shape(*marks: str) -> bool:
    return len({mark.partition("-")[0] for mark in marks}) <= 1


def declaration(label: str, old: str, new: str) -> str:
    """The line for two marks; empty if they can never be the same."""
    plain_label = re.sub(r"[^\w -]+", " ", label)  # so that it can be pasted between quotes
    return f"{plain_label}: {old} = {new}" if same_shape(old, new) else ""


def declared_marks(line: str) -> list[str]:
    """Raises ``ValueError``."""
    if not line.strip():
        return []
    marks = [mark.strip() for mark in line.rpartition(":")[2].split("=")]
    if len(marks) < 2 or not all(map(_MARK.fullmatch, marks)):
        raise ValueError(
            f"{line[:80]!r} does not name two versions. Copy the whole line that the check gives for the "
            'change, such as "probe: scale5-3fa9c1d2 = scale5-7be01a44".'
        )
    if not same_shape(*marks):
        raise ValueError(
            f"{line[:80]!r} joins answers of different kinds, or with different numbers of levels or "
            "options, or different values. They can never be the same. Remove the line."
        )
    return marks


def join_marks(declared: Iterable[list[str]]) -> dict[str, tuple[str, ...]]:
    """For each declared mark, all that mean the same. The one that was declared last comes last."""
    groups: dict[str, tuple[str, ...]] = {}
    for marks in declared:
        earlier = [other for mark in marks for other in groups.get(mark, ()) if other not in marks]
        group = tuple(dict.fromkeys([*earlier, *marks]))
        groups |= dict.fromkeys(group, group)
    return groups
