"""The page that every report is set in: one HTML file with no script and nothing to fetch.

Blocks are built by the functions here, which escape all text.
"""

import base64
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings, filterwarnings

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from engagekit import __version__
from engagekit.core.outputs import staged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = ("#2563a8", "#d9730d", "#1b8a72", "#b03a6b", "#6f58b5", "#8a7a1e", "#3f9bc4", "#6b7480")
INK, MUTED, RULE = "#1c2530", "#5d6875", "#dfe3e8"
_WIDTH_IN = 10.4


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Markup]
    lead: str = ""
    source: str = ""
    """The file it came from, which then stands for all of its sections in the menu."""


@dataclass(frozen=True)
class Cell:
    """A table cell that is tinted as "good", "fair" or "poor", with a hint shown on hovering."""

    text: str
    tone: str = ""
    hint: str = ""


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: Any) -> Markup:
    return Markup(_templates().get_template(template).render(values))


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def note(text: str) -> Markup:
    """Something the reader must not miss."""
    return Markup('<p class="note">{}</p>').format(text)


def bullets(items: Iterable[str]) -> Markup:
    return Markup("<ul>{}</ul>").format(Markup().join(Markup("<li>{}</li>").format(item) for item in items))


def tiles(figures: Iterable[tuple[object, str]]) -> Markup:
    """Headline figures, as (value, label)."""
    tile = Markup("<div><b>{}</b><span>{}</span></div>")
    inner = Markup().join(tile.format(_cell(value).text, label) for value, label in figures)
    return Markup('<div class="tiles">{}</div>').format(inner)


def details(summary: str, blocks: Iterable[Markup], *, aside: str = "", opened: bool = False) -> Markup:
    fold = Markup("<details{}><summary>{} <small>{}</small></summary>{}</details>")
    return fold.format(" open" * opened, summary, aside, Markup().join(blocks))


def _cell(value: object) -> Cell:
    if isinstance(value, Cell):
        return value
    if value is None or (isinstance(value, Real) and not math.isfinite(value)):
        return Cell("–")
    if isinstance(value, Real) and not isinstance(value, Integral):
        return Cell(f"{float(value):.3g}" if abs(float(value)) < 100 else f"{float(value):,.0f}")
    return Cell(str(value))


def table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "", *, grid: bool = False
) -> Markup:
    """Figures are set flush right, or in a ``grid`` of equal cells. NaN and None show as a dash."""
    cells = [[_cell(value) for value in row] for row in rows]
    numeric = [
        i > 0 and all(row[i].text[:1] in "0123456789+-−–<" for row in cells if i < len(row))
        for i in range(len(columns))
    ]
    return render("table.html", columns=columns, rows=cells, numeric=numeric, caption=caption, grid=grid)


def _style() -> dict[Any, Any]:
    from matplotlib import rcsetup

    return {
        "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#b6bdc6",
        "axes.labelcolor": MUTED,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.titleweight": "bold",
        "axes.axisbelow": True,
        "figure.constrained_layout.hspace": 0.07,
        "figure.constrained_layout.wspace": 0.05,
        "grid.color": RULE,
        "font.size": 9,
        "legend.frameon": False,
        "text.color": INK,
        "text.parse_math": False,  # a title with two dollar signs is still a title
        "xtick.color": MUTED,
        "ytick.color": MUTED,
        "svg.hashsalt": "engagekit",
    }


@contextmanager
def chart(
    height_in: float = 3.0, columns: int = 1, rows: int = 1, **options: Any
) -> Iterator[tuple["Figure", Any]]:
    """A figure as wide as the page, and its axes as ``subplots`` gives them. Draw inside the block."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_style()):
        drawing = Figure(figsize=(_WIDTH_IN, height_in), layout="constrained")
        yield drawing, drawing.subplots(rows, columns, **options)


def figure(drawing: "Figure", caption: str = "") -> Markup:
    """Embed as an image, in which nothing that a label says can act on the page."""
    from matplotlib import rc_context

    buffer = BytesIO()
    with rc_context(_style()), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing from")
        drawing.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    image = Markup('<img alt="{0}" src="data:image/svg+xml;base64,{1}">')
    return captioned(image.format(caption, base64.b64encode(buffer.getvalue()).decode()), caption)


def captioned(content: Markup, caption: str) -> Markup:
    return Markup("<figure>{}<figcaption>{}</figcaption></figure>").format(content, caption)


def render_page(title: str, sections: Sequence[Section], subtitle: str = "", simulated: bool = False) -> str:
    values = {"title": title, "subtitle": subtitle, "simulated": simulated, "version": __version__}
    return str(render("page.html", sections=[section for section in sections if section.blocks], **values))


def write_page(
    path: Path,
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    simulated: bool = False,
    force: bool = False,
) -> None:
    with staged(path, force=force) as scratch:
        scratch.write_text(render_page(title, sections, subtitle, simulated), encoding="utf-8")
