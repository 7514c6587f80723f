"""Frames of stimuli, kept in the user's cache: each can take decoding ten seconds of a lecture."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from PIL import Image

from engagekit import __version__
from engagekit.analysis.session_cache.change_time import change_time
from engagekit.core.folder import cache_folder
from engagekit.core.stimuli import digest_of

_UNUSED_S = 30 * 24 * 3600


def kept_frame(
    video: Path, place_s: float, width_px: int, make: Callable[[], Image.Image | None]
) -> Image.Image | None:
    """What ``make`` gave last time, or gives now. Trouble with the cache costs only time."""
    with video.open("rb") as file:
        status, changed = os.fstat(file.fileno()), change_time(file.fileno())
    revision = str(video.resolve()), status.st_size, status.st_mtime_ns, changed
    name = digest_of(__version__, revision, float(place_s), width_px)
    path = cache_folder("frames") / f"{name}.png"
    with suppress(OSError, SyntaxError), Image.open(path, formats=["PNG"]) as kept:  # PIL's "broken PNG"
        path.touch()
        return kept.convert("RGB")
    if (picture := make()) is not None:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            picture.save(path, compress_level=1)
            _remove_unused(path.parent)
    return picture


def _remove_unused(folder: Path) -> None:
    for path in list(folder.glob("*.png")):
        if time.time() - path.stat().st_mtime > _UNUSED_S:
            path.unlink()
