"""A still picture of a place in a video or in pages."""

from pathlib import Path
from typing import Literal

import numpy as np

from engagekit.analysis.curves.values import ShownFile, Timeline
from engagekit.core.pages import PICTURE_SUFFIXES
from engagekit.core.streams import Array


def still_of(
    path: Path | None, medium: Literal["video", "pages"], place: float, width_px: int
) -> Array | None:
    """(height, width, 3) bytes. None if it cannot be drawn, and for Markdown, which only the app lays out."""
    from engagekit.analysis.curves.frames import frame_at  # loads PIL

    if path is None or is_markdown(path, medium):
        return None
    timeline = Timeline("", "", medium, (ShownFile("", "", path),), place)
    picture = frame_at(timeline, place, width_px=width_px)
    return None if picture is None else np.asarray(picture)


def is_markdown(path: Path, medium: str) -> bool:
    return medium == "pages" and path.is_file() and path.suffix.lower() not in {".pdf", *PICTURE_SUFFIXES}
