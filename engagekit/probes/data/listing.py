"""Paths under a heading, as withdrawals and corrections report them."""

from collections.abc import Iterable
from pathlib import Path


def listed(title: str, paths: Iterable[Path]) -> str:
    lines = [str(path) for path in paths]
    return "\n  ".join([title, *lines]) if lines else ""
