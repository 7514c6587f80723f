"""The HTML presenter: sections as one file with no script and nothing to fetch. All text is escaped."""

import base64
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from io import BytesIO
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from engagekit import __version__
from engagekit.analysis.report.blocks import MISSING, Block, Cell, Chart, Details, Section, Table
from engagekit.analysis.report.charts import to_svg

if TYPE_CHECKING:
    from PIL.Image import Image

SvgOf: TypeAlias = Callable[[Chart], bytes]
_STARTS_OF_NUMBERS = "0123456789+-−<" + MISSING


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


def small_print(text: str) -> Markup:
    return Markup('<p class="small">{}</p>').format(text)


def note(text: str) -> Markup:
    """Something the reader must not miss."""
    return Markup('<p class="note">{}</p>').format(text)


def bullets(items: Iterable[str]) -> Markup:
    return Markup("<ul>{}</ul>").format(Markup().join(Markup("<li>{}</li>").format(item) for item in items))


def embedded(picture: "Image") -> str:
    """An address that holds the picture itself."""
    kind = "png" if picture.has_transparency_data else "jpeg"
    picture.save(buffer := BytesIO(), kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def tiles(figures: Iterable[tuple[object, str]]) -> Markup:
    """Headline figures, as (value, label)."""
    tile = Markup("<div><b>{}</b><span>{}</span></div>")
    inner = Markup().join(tile.format(_cell(value).text, label) for value, label in figures)
    return Markup('<div class="tiles">{}</div>').format(inner)


def _cell(value: object) -> Cell:
    if isinstance(value, Cell):
        return value
    if value is None or (isinstance(value, Real) and not math.isfinite(value)):
        return Cell(MISSING)
    if isinstance(value, Real) and not isinstance(value, Integral):
        return Cell(f"{float(value):.3g}" if abs(float(value)) < 100 else f"{float(value):,.0f}")
    return Cell(str(value))


def _table(table: Table) -> Markup:
    """Columns of numbers, except the first, are set flush right."""
    rows = [[_cell(value) for value in row] for row in table.rows]
    numeric = [
        i > 0 and all(row[i].text[:1] in _STARTS_OF_NUMBERS for row in rows if i < len(row))
        for i in range(len(table.columns))
    ]
    caption = ". ".join(filter(None, (table.title, table.caption)))
    html = render(
        "table.html", columns=table.columns, rows=rows, numeric=numeric, caption=caption, grid=table.grid
    )
    return note(table.warning) + html if table.warning else html


def _drawn(chart: Chart) -> bytes:
    return to_svg(chart.draw())


def _chart(chart: Chart, svg_of: SvgOf) -> Markup:
    """Embedded as an image, in which nothing that a label says can act on the page."""
    figure = Markup(
        '<figure><img alt="{0}" src="data:image/svg+xml;base64,{1}"><figcaption>{0}</figcaption></figure>'
    )
    return figure.format(chart.caption, base64.b64encode(svg_of(chart)).decode())


def _details(details: Details, svg_of: SvgOf) -> Markup:
    fold = Markup("<details{}><summary>{} <small>{}</small></summary>{}</details>")
    inner = Markup().join(_html(block, svg_of) for block in details.blocks)
    return fold.format(" open" if details.opened else "", details.summary, details.aside, inner)


def _html(block: Block, svg_of: SvgOf) -> Markup:
    match block:
        case Table():
            return _table(block)
        case Chart():
            return _chart(block, svg_of)
        case Details():
            return _details(block, svg_of)
    return block


def render_page(
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    simulated: bool = False,
    svg_of: SvgOf = _drawn,
) -> str:
    """Sections without blocks are left out. ``svg_of`` is for a caller who has drawn the charts already."""
    values = {"title": title, "subtitle": subtitle, "simulated": simulated, "version": __version__}
    shown = [section for section in sections if section.blocks]
    return str(render("page.html", sections=shown, html=partial(_html, svg_of=svg_of), **values))


def render_for_notebook(tables: Iterable[tuple[Section, Table]], notes: Iterable[str]) -> str:
    """Without our style sheet, which would restyle the whole notebook."""
    parts: list[Markup] = []
    shown = None
    for section, table in tables:
        if section is not shown:
            parts.append(Markup("<h4>{}</h4>").format(section.title))
            parts += [Markup("<p><b>{}</b></p>").format(section.finding)] if section.finding else []
            parts += [paragraph(section.lead), *(map(note, notes) if shown is None else ())]
        parts.append(_table(table))
        shown = section
    return str(Markup("\n").join(parts))
