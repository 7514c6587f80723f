"""Where a video or page lies on a made-up participant's screen."""

from contextlib import suppress
from pathlib import Path

from engagekit.core.errors import InputError
from engagekit.core.event_kinds import Rect
from engagekit.core.pages import pdf_picture, read_pages
from engagekit.core.video import video_info


def video_place(path: Path, screen_px: tuple[int, int]) -> Rect:
    video = video_info(path)
    return _as_large_as_fits((video.width, video.height), screen_px)


def page_place(path: Path, number: int, screen_px: tuple[int, int]) -> Rect:
    """Only the app lays Markdown out, so that fills the screen, as does a page that cannot be drawn."""
    from PIL import Image, ImageOps

    with suppress(InputError, OSError):
        page = read_pages(path)[number - 1]
        if page.kind == "pdf":
            return _as_large_as_fits(pdf_picture(page, *screen_px).size, screen_px)
        if page.kind == "picture":
            with Image.open(page.path) as picture:
                return _as_large_as_fits(ImageOps.exif_transpose(picture).size, screen_px)
    return (0, 0, *screen_px)


def _as_large_as_fits(size: tuple[int, int], screen_px: tuple[int, int]) -> Rect:
    (width, height), scale = screen_px, min(screen_px[0] / size[0], screen_px[1] / size[1])
    wide, high = round(scale * size[0], 1), round(scale * size[1], 1)
    return (width - wide) / 2, (height - high) / 2, wide, high
