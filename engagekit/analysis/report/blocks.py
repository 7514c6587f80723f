"""What a report or a result is made of: sections of tables and charts, as values.

Nothing here knows how it will be shown. Each presenter walks the same blocks.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Fields: TypeAlias = Mapping[str, Any]
"""A result, or a part of one: what blocks are made from."""
MISSING = "–"
"""Stands in a table for a figure that is not defined."""


@dataclass(frozen=True)
class Cell:
    """A table cell that is tinted as "good", "fair" or "poor", with a hint shown on hovering."""

    text: str
    tone: str = ""
    hint: str = ""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    """How to read it."""
    title: str = ""
    """Where that of its section does not say what it holds."""
    warning: str = ""
    """What the reader must know before believing it."""
    name: str = ""
    """Of its CSV file. A table without a name repeats another, and has no file."""
    records: Sequence[Mapping[str, object]] = ()
    """For the CSV file: the numbers behind rows whose cells hold several, such as ``0.81 ± 0.05``."""
    grid: bool = False
    """On a page, set it in equal cells."""
    brief: "Table | None" = None
    """What the terminal shows in place of a table that is too wide for it."""
    headline: bool = False
    """A summary shows it, although it is not the first of its section."""


@dataclass(frozen=True)
class Chart:
    draw: Callable[[], "Figure"]
    """Called only by a presenter that shows charts, since drawing is slow."""
    caption: str = ""
    name: str = ""
    """Of its SVG file."""


@dataclass(frozen=True)
class Details:
    """Blocks that a page folds away under one line."""

    summary: str
    blocks: Sequence["Block"]
    aside: str = ""
    opened: bool = False


Block: TypeAlias = Table | Chart | Details | Markup
"""Markup is ready-made HTML, which only a page shows."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    lead: str = ""
    source: str = ""
    """The file it came from, which then stands for all of its sections in the menu."""
    finding: str = ""
    """What it all comes to. Every presenter shows this first."""


def number(value: float | None, style: str = ".3f") -> str:
    """An undefined figure is NaN, or None once it has been saved."""
    return MISSING if value is None or not math.isfinite(value) else format(value, style)


def with_ends(value: float | None, interval: Sequence[float | None], style: str) -> str:
    """As in ``0.812 [0.70, 0.92]``, or the value alone. The ends get at most two decimals."""
    low, high = (number(end, style.replace(".3f", ".2f")) for end in interval)
    return number(value, style) if MISSING in (low, high) else f"{number(value, style)} [{low}, {high}]"


def p_text(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p)


def unfolded(blocks: Iterable[Block]) -> Iterator[Table | Chart | Markup]:
    """The blocks in order, with those inside each ``Details`` in its place."""
    for block in blocks:
        if isinstance(block, Details):
            yield from unfolded(block.blocks)
        else:
            yield block
