"""Slide changes and thumbnails. Only key frames are decoded, and the stretches in which they differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array
from engagekit.core.video import open_video, start_of

_EVERY_S = 0.4  # between the frames that are compared
_SHORTEST_SLIDE_S = 3.0  # changes that follow each other faster are an animation
_ROUNDING_S = 0.001  # of a container's frame times
_MOST_KEY_FRAMES = 1500  # keeps the thumbnails of a long lecture within 65 MB


class Still(NamedTuple):
    time_s: float
    rgb: Array
    """(90, 160, 3) bytes."""


@dataclass(frozen=True, slots=True)
class Pictures:
    slides_s: list[float]
    """The last moment at which each slide was seen before the next."""
    thumbnails: list[Still]


def differs(one: Still, other: Still) -> bool:
    """Over 2% of the picture changed: a new slide does that, a presenter in a corner does not."""
    moved = np.abs(one.rgb[..., 1].astype(np.int16) - other.rgb[..., 1]) > 25
    return bool(moved.mean() > 0.02)


def watch(path: Path, duration_s: float, progress: Progress = no_progress) -> Pictures:
    slides_s, thumbnails = [], []
    with open_video(path) as container:
        keys = []
        for key in _stills(container, 0.0, max(2.0, duration_s / _MOST_KEY_FRAMES), keys_only=True):
            keys.append(key)
            progress(0.3 * key.time_s, duration_s, "Looking for slide changes")
        for first, last in zip(keys, [*keys[1:], None], strict=True):
            thumbnails.append(first)
            if last is None or differs(first, last):
                progress(0.3 * duration_s + 0.7 * first.time_s, duration_s, "Looking for slide changes")
                for before, after in _changes(container, first, last):
                    slides_s.append(before.time_s)
                    thumbnails.append(after)
    apart_s = np.diff([-np.inf, *slides_s, np.inf])
    lasting = np.maximum(apart_s[:-1], apart_s[1:]) >= _SHORTEST_SLIDE_S
    return Pictures(list(compress(slides_s, lasting)), thumbnails)


def _changes(container: InputContainer, first: Still, last: Still | None) -> list[tuple[Still, Still]]:
    """The frames before and after each change of slide, from one key frame to the next or to the end."""
    changes: list[tuple[Still, Still]] = []
    moving = 0  # how many frames in a row have each differed from the one before
    for before, after in pairwise(_stills(container, first.time_s, _EVERY_S, keys_only=False)):
        moving = moving + 1 if differs(before, after) else 0
        if moving == 1:
            changes.append((before, after))
        elif moving == 4:  # footage, not a transition
            return changes[:-1]
        settled = changes and not moving
        if last and (after.time_s >= last.time_s or (settled and not differs(after, last))):
            break
    return changes


def _stills(container: InputContainer, from_s: float, every_s: float, *, keys_only: bool) -> Iterator[Still]:
    stream, start_s, shrink = container.streams.video[0], start_of(container), VideoReformatter()
    stream.codec_context.skip_frame = "NONKEY" if keys_only else "NONREF"
    if not keys_only:
        container.seek(round((start_s + from_s + _ROUNDING_S) * av.time_base))
    due_s = from_s - _ROUNDING_S
    for packet in container.demux(stream):
        # A packet with no time stamp is the end, which flushes the decoder.
        unwanted = not packet.is_keyframe or float((packet.pts or 0) * packet.time_base) - start_s < due_s
        if keys_only and packet.pts is not None and unwanted:
            continue
        for frame in packet.decode():
            if frame.pts is not None and (time_s := frame.time - start_s) >= due_s:
                due_s = time_s + every_s - _ROUNDING_S
                small = shrink.reformat(frame, 160, 90, "rgb24", interpolation="AREA")
                yield Still(time_s, np.ascontiguousarray(small.to_ndarray()))
