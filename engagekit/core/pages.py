"""Self-paced pages without a screen: a Markdown file split at ``---``, a PDF, or a folder of pictures."""

import re
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from engagekit.core.errors import InputError
from engagekit.core.study_data import read_source
from engagekit.core.text import in_natural_order

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp"})
MAX_PAGES = 2000
_PAGE_BREAK = re.compile(r"^[ \t]*-{3,}[ \t]*$", re.MULTILINE)
_WORDS_PER_S = 200 / 60
_SHORTEST_PAGE_S = 2.0
_PICTURE_PAGE_S = 30.0
_WORD = re.compile(r"[\u3400-\u9fff]{1,2}|[^\W\u3400-\u9fff]+")
"""Chinese has no spaces, and about two characters to a word."""
_pdfium = threading.Lock()
"""PDFium must never be called from two threads at once."""


@dataclass(frozen=True, slots=True)
class SourcePage:
    kind: Literal["markdown", "picture", "pdf"]
    path: Path
    number: int
    """From 1."""
    text: str = ""


def read_pages(path: Path) -> list[SourcePage]:
    """At least one. Raises ``InputError`` with the reason if there are none, or too many."""
    try:
        pages = _pages_in(path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    if not pages:
        raise InputError(f"{path} has no pages. Give a Markdown file, a PDF, or a folder of pictures.")
    if len(pages) > MAX_PAGES:
        raise InputError(f"{path} has {len(pages):,} pages, past the limit of {MAX_PAGES:,}. Split it.")
    return pages


def reading_s(page: SourcePage) -> float:
    """A guess at how long an ordinary reader takes."""
    if page.kind != "markdown":
        return _PICTURE_PAGE_S
    return max(len(_WORD.findall(page.text)) / _WORDS_PER_S, _SHORTEST_PAGE_S)


def _pages_in(path: Path) -> list[SourcePage]:
    if path.is_dir():
        names = (p.name for p in path.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES)
        visible = in_natural_order(name for name in names if not name.startswith("."))
        return [SourcePage("picture", path / name, number) for number, name in enumerate(visible, 1)]
    if path.suffix.lower() in PICTURE_SUFFIXES:
        path.stat()
        return [SourcePage("picture", path, 1)]
    if path.suffix.lower() == ".pdf":
        return [SourcePage("pdf", path, number) for number in range(1, _pdf_length(path) + 1)]
    texts = filter(None, (text.strip() for text in _PAGE_BREAK.split(read_source(path))))
    return [SourcePage("markdown", path, number, text) for number, text in enumerate(texts, 1)]


def _pdf_length(path: Path) -> int:
    import pypdfium2

    try:
        with _pdfium, path.open("rb") as file, pypdfium2.PdfDocument(file) as document:
            return len(document)
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{path} cannot be opened as a PDF ({error}). Export it again.") from error


def pdf_picture(page: SourcePage, width_px: int, height_px: int) -> "Image":
    """A page of a PDF, as large as fits."""
    import pypdfium2

    try:
        with _pdfium, page.path.open("rb") as file, pypdfium2.PdfDocument(file) as document:
            drawn = document[page.number - 1]
            width, height = drawn.get_size()
            picture: Image = drawn.render(scale=min(width_px / width, height_px / height)).to_pil().copy()
            return picture
    except (pypdfium2.PdfiumError, OSError) as error:
        raise InputError(f"Page {page.number} of {page.path} cannot be drawn ({error}).") from error
