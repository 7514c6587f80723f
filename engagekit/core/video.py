"""Video files without a player: which names count as videos, the one opener, and what a file holds.

PyAV is imported on first use, because every study needs the list of names and few commands open a video.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engagekit.core.errors import InputError
from engagekit.core.streams import Array

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg", ".mts", ".ts")
VIDEO_PATTERNS = " ".join(f"*{suffix}" for suffix in VIDEO_SUFFIXES)
"""As a file dialog takes them."""
MAX_PIXELS = 8192 * 8192

_CONVERT = "Copy it again, or convert it to MP4 (H.264 and AAC)."
_TICKS_PER_S = 1_000_000
"""FFmpeg counts a whole container's times in microseconds."""
_END_TOLERANCE_S = 2.0
"""An undamaged file's stated length can pass its last packet by about this much."""
_SHORTEST_VIDEO_S = 0.2
STILL_S = 0.4
"""A frame that lasts longer is a held slide."""
_BEFORE_KEY_FRAME_S = 0.1


@dataclass(frozen=True, slots=True)
class VideoInfo:
    duration_s: float
    width: int
    height: int
    fps: float
    has_audio: bool


@contextmanager
def open_video(path: Path) -> Iterator["InputContainer"]:
    """The file's container. FFmpeg's errors, while opening or reading, become one that names the file."""
    import av

    if not path.is_file():
        raise InputError(f"There is no video at {path}. Check the name, or copy the file there.")
    try:
        # A playlist posing as a video must not make FFmpeg reach for the network.
        options = {"protocol_whitelist": "file"}
        with av.open(str(path.resolve()), options=options, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be played ({error.strerror}). {_CONVERT}") from error


def start_of(container: "InputContainer") -> float:
    """The time stamp that a player shows as 0:00."""
    return (container.start_time or 0) / _TICKS_PER_S


def _stated_duration_s(container: "InputContainer") -> float:
    """Of the picture, or failing that of the whole file; 0 if the file does not say."""
    stream = container.streams.video[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / _TICKS_PER_S


def video_info(path: Path) -> VideoInfo:
    """Decodes the first frame and looks for the last, so a file that was only partly copied is refused."""
    status = path.stat() if path.is_file() else None
    return _video_info(path, status and (status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=256)
def _video_info(path: Path, revision: object) -> VideoInfo:
    with open_video(path) as container:
        stream = container.streams.video[0] if container.streams.video else None
        if stream is None or (frame := next(container.decode(stream), None)) is None:
            raise InputError(f"{path} has no picture. {_CONVERT}")
        stated_s = _stated_duration_s(container)
        fps = float(stream.average_rate or stream.guessed_rate or 0)
        if stated_s:
            container.seek(int((start_of(container) + stated_s) * _TICKS_PER_S))
        ends = (
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux()
            if packet.pts is not None
        )
        found_s = max(ends, default=0.0) - start_of(container)
        if found_s < stated_s - _END_TOLERANCE_S:
            raise InputError(f"{path} should last {stated_s:.0f} s, but its end is missing. {_CONVERT}")
        if (duration_s := stated_s or found_s) < _SHORTEST_VIDEO_S:
            raise InputError(f"{path} is a still picture, not a video. {_CONVERT}")
        return VideoInfo(duration_s, frame.width, frame.height, fps, bool(container.streams.audio))


def playable_from(path: Path, position_s: float) -> float:
    """The latest place, up to ``position_s``, from which a player skips nothing.

    Sent elsewhere, it goes on at the next key frame of an MPEG-TS file, which has no index of them. In a
    video without sound, it goes on after the held slide.
    """
    with open_video(path) as container:
        is_indexed = container.format.name != "mpegts"
        if not container.streams.video or (is_indexed and container.streams.audio):
            return position_s
        stream, start_s = container.streams.video[0], start_of(container)
        back_s, places_s = 0.0, list[float]()
        while not places_s and back_s < 4 * position_s + 5:  # some containers seek late, so back off
            container.seek(int((start_s + max(0.0, position_s - back_s)) * _TICKS_PER_S))
            for packet in container.demux(stream):
                if packet.pts is None:
                    continue
                shown_s = float(packet.pts * packet.time_base) - start_s
                decoded_s = shown_s if packet.dts is None else float(packet.dts * packet.time_base) - start_s
                if decoded_s > position_s:
                    break
                if shown_s <= position_s and is_indexed:
                    places_s.append(shown_s)
                elif shown_s <= position_s and packet.is_keyframe:
                    places_s.append(decoded_s - _BEFORE_KEY_FRAME_S)
            back_s = 4 * back_s + 5
    place_s = max([0.0, *places_s])
    return position_s if is_indexed and (not places_s or position_s - place_s < STILL_S) else place_s


class RgbFrame(NamedTuple):
    time_s: float
    """From the start of the video, or on ``time.perf_counter`` for a camera."""
    rgb: Array
    """(height, width, 3) bytes."""


class VideoReader:
    """A file's frames, upright and with their own times, past any damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged_s: list[float] = []
        """When each packet that could not be decoded was due."""
        with open_video(path) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{path} has no picture that can be decoded. Choose a video file.")
            stream = container.streams.video[0]
            self._origin_s = float((stream.start_time or 0) * (stream.time_base or 0))
            self.rate_hz = float(stream.average_rate or stream.guessed_rate or 30)
            self.duration_s = _stated_duration_s(container)
            """As the file states it; 0 if it does not."""
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{path} has frames larger than 8192 x 8192 pixels. Scale it down.")
            # AVI stores no presentation times, and FFmpeg's guesses at them can be out of order. Decoding
            # times serve instead, less the frames by which the decoder lags.
            self._is_avi = container.format.name == "avi"
        if self._is_avi:
            self._origin_s += next(self._decode(0), (0.0,))[0]
            self.damaged_s.clear()

    def frames(self, start_s: float = 0.0, end_s: float = np.inf) -> Iterator[RgbFrame]:
        """The frames shown from ``start_s`` up to, but not at, ``end_s``."""
        from av.video.reformatter import VideoReformatter

        converter = VideoReformatter()
        for time_s, picture in self._pictures(start_s):
            if time_s >= end_s:
                return
            if time_s >= start_s:
                rgb = converter.reformat(picture, format="rgb24").to_ndarray()
                yield RgbFrame(time_s, np.rot90(rgb, round(picture.rotation / 90)))

    def _pictures(self, start_s: float) -> Iterator[tuple[float, "VideoFrame"]]:
        """Decode from a key frame at or before ``start_s``. Some containers seek late, so back off."""
        back_s = 1.0 if self._is_avi else 0.0
        while True:
            seek_s = max(0.0, start_s - back_s)
            pictures = self._decode(seek_s)
            first = next(pictures, None)
            if not seek_s or (first and first[0] <= start_s):
                break
            back_s = 4 * back_s + 5
        if first:
            yield first
            yield from pictures

    def _decode(self, seek_s: float) -> Iterator[tuple[float, "VideoFrame"]]:
        import av

        with open_video(self.path) as container:
            stream = container.streams.video[0]
            stream.thread_count = 1  # the work is spread over processes instead
            time_s = -1 / self.rate_hz
            try:
                if seek_s:
                    container.seek(int((seek_s + self._origin_s) / (stream.time_base or 1)), stream=stream)
                for packet in container.demux(stream):
                    try:
                        pictures = packet.decode()
                    except av.FFmpegError:
                        self.damaged_s.append(time_s)
                        continue
                    for picture in pictures:
                        assert isinstance(picture, av.VideoFrame)
                        stamp = picture.dts if self._is_avi else picture.pts
                        if stamp is None or picture.time_base is None:
                            time_s += 1 / self.rate_hz
                        else:
                            time_s = max(0.0, float(stamp * picture.time_base) - self._origin_s)
                        yield time_s, picture
            except av.FFmpegError:
                self.damaged_s.append(time_s)
