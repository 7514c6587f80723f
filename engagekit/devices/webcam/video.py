"""A video file's frames, upright and with their own times, past any damage."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from engagekit.core.errors import InputError
from engagekit.core.streams import Array

MAX_PIXELS = 8192 * 8192


class Frame(NamedTuple):
    time_s: float
    """From the start of the video, or on ``time.perf_counter`` for a camera."""
    rgb: Array
    """(height, width, 3) bytes."""


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged_s: list[float] = []
        """When each packet that could not be decoded was due."""
        with self._open() as container:
            stream = container.streams.video[0]
            self._origin_s = float((stream.start_time or 0) * (stream.time_base or 0))
            self.rate_hz = float(stream.average_rate or stream.guessed_rate or 30)
            whole_s = (container.duration or 0) / av.time_base
            self.duration_s = float((stream.duration or 0) * (stream.time_base or 0)) or whole_s
            """As the file states it; 0 if it does not."""
            if stream.width * stream.height > MAX_PIXELS:
                raise InputError(f"{path} has frames larger than 8192 x 8192 pixels. Scale it down.")
            # AVI stores no presentation times, and FFmpeg's guesses at them can be out of order. Decoding
            # times serve instead, less the frames by which the decoder lags.
            self._is_avi = container.format.name == "avi"
        if self._is_avi:
            self._origin_s += next(self._decode(0), (0.0,))[0]
            self.damaged_s.clear()

    def _open(self) -> InputContainer:
        if not self.path.is_file():
            raise InputError(f"There is no video at {self.path}. Check the path.")
        try:
            # A playlist posing as a video must not make FFmpeg reach for the network.
            container = av.open(
                str(self.path.resolve()), options={"protocol_whitelist": "file"}, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} cannot be read as a video ({error.strerror}). If the recording was cut short, "
                "repair it or use another copy."
            ) from error
        if not container.streams.video or container.streams.video[0].codec_context is None:
            container.close()
            raise InputError(f"{self.path} has no picture that can be decoded. Choose a video file.")
        return container

    def frames(self, start_s: float = 0.0, end_s: float = np.inf) -> Iterator[Frame]:
        """The frames shown from ``start_s`` up to, but not at, ``end_s``."""
        converter = VideoReformatter()
        for time_s, picture in self._pictures(start_s):
            if time_s >= end_s:
                return
            if time_s >= start_s:
                rgb = converter.reformat(picture, format="rgb24").to_ndarray()
                yield Frame(time_s, np.rot90(rgb, round(picture.rotation / 90)))

    def _pictures(self, start_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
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

    def _decode(self, seek_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
        with self._open() as container:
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
