"""A Markdown page as HTML, which the style sheet sets as the participant's window does.

As there, raw HTML stays text, links lead nowhere, and only pictures beside the file are shown.
"""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from PIL import Image

from engagekit.analysis.gaze.pictures import still_of
from engagekit.analysis.report.page import embedded
from engagekit.core.pages import PICTURE_SUFFIXES, SourcePage

_PICTURE_PX = 400
_PX_AN_EM, _WIDEST_EM, _TALLEST_EM = 16, 38, 17


def page_html(page: SourcePage) -> Markup:
    def picture(renderer: object, tokens: Sequence[Token], index: int, *rest: object) -> str:
        token = tokens[index]
        html = _picture(page.path.parent, str(token.attrs["src"])) or escape(f"[{token.content}]")
        return str(html)  # as Markup, it would escape what the parser joins it to

    parser = MarkdownIt("js-default")  # tables, and no raw HTML
    parser.add_render_rule("image", picture)
    for rule in ("link_open", "link_close"):
        parser.add_render_rule(rule, lambda *_: "")
    return Markup(parser.render(page.text))


def _picture(folder: Path, address: str) -> Markup | None:
    written = unquote(address).replace("\\", "/")
    if urlsplit(address).scheme or written.startswith("/"):
        return None
    path = folder / written
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        return None
    if (still := still_of(path, "pages", 0, _PICTURE_PX)) is None:
        return None
    with Image.open(path) as whole:
        down, across = still.shape[:2]
        width_em = max(whole.size) / _PX_AN_EM * across / max(down, across)
    width_em = min(width_em, _WIDEST_EM, _TALLEST_EM * across / down)
    return Markup('<img alt="" style="width: {:.2f}em" src="{}">').format(
        width_em, embedded(Image.fromarray(still))
    )
