"""The picture at a place on a timeline."""

import textwrap
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from engagekit.analysis.curves.kept_frames import kept_frame
from engagekit.analysis.curves.values import Timeline
from engagekit.core.errors import InputError
from engagekit.core.pages import pdf_picture, read_pages
from engagekit.core.video import VideoReader

_LETTERS_A_LINE, _LINES = 44, 9
_LAST_FRAME_S = 1.0


def frame_at(
    timeline: Timeline, place: float, *, stimulus: str = "", width_px: int = 640
) -> Image.Image | None:
    """The video's frame or the page. None for an activity, and for a file that is missing or damaged.

    Args:
        timeline: One of a study's findings.
        place: In seconds, or for pages from 0 to 1 on the first.
        stimulus: Which of the timeline's files; by default the first that is at hand.
        width_px: The most that the picture may be, across and down.
    """
    paths = (file.path for file in timeline.files if file.path and stimulus in ("", file.stimulus))
    if (path := next(paths, None)) is None:
        return None
    try:
        if timeline.medium != "pages":
            return kept_frame(path, place, width_px, lambda: _frame(path, place, width_px))
        return _fitted(_page(path, place, width_px), width_px)
    except (InputError, OSError, Image.DecompressionBombError):
        return None


def _fitted(picture: Image.Image, width_px: int) -> Image.Image:
    picture.thumbnail((width_px, width_px))
    return picture


def _frame(path: Path, place_s: float, width_px: int) -> Image.Image | None:
    reader = VideoReader(path)
    # A video of slides may have few frames, and past the last one none would follow.
    for start_s in (place_s, min(place_s, reader.duration_s) - max(_LAST_FRAME_S, 2 / reader.rate_hz)):
        if frame := next(reader.frames(max(start_s - 0.999 / reader.rate_hz, 0.0)), None):
            return _fitted(Image.fromarray(frame.rgb), width_px)
    return None


def _page(path: Path, place: float, width_px: int) -> Image.Image:
    pages = read_pages(path)
    page = pages[min(max(int(place), 0), len(pages) - 1)]
    if page.kind == "pdf":
        return pdf_picture(page, width_px, width_px).convert("RGB")
    if page.kind == "markdown":
        return _opening_words(page.text, width_px)
    with Image.open(page.path) as picture:
        upright = ImageOps.exif_transpose(picture).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _opening_words(text: str, width_px: int) -> Image.Image:
    """Laying out Markdown takes the app, so this is only its text."""
    paragraphs = (" ".join(part.split()).lstrip("# ") for part in text.split("\n\n"))
    lines = [line for part in paragraphs for line in textwrap.wrap(part, _LETTERS_A_LINE)]
    lines = lines if len(lines) <= _LINES else [*lines[: _LINES - 1], "…"]
    picture, size = Image.new("RGB", (width_px, width_px * 9 // 16), "white"), max(width_px / 27, 1)
    font = ImageFont.truetype(_font_file(), size)
    ImageDraw.Draw(picture).multiline_text((size, size), "\n".join(lines), "black", font, spacing=size / 2)
    return picture


def _font_file() -> Path:
    """That of the charts, without the time that importing matplotlib takes."""
    spec = find_spec("matplotlib")
    return Path((spec and spec.origin) or "").parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
