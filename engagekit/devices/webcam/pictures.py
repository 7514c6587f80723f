"""The camera frames that a study chose to keep, from the raw capture to a video file."""

import io
from fractions import Fraction
from pathlib import Path

import av

from engagekit.core.errors import InputError
from engagekit.core.provenance.marks import VIDEO_MARK
from engagekit.core.register import output
from engagekit.devices.capture import read_capture
from engagekit.devices.webcam.protocol import PICTURE

_MILLISECOND = Fraction(1, 1000)


def export_pictures(capture: Path, out: Path, *, force: bool = False) -> tuple[int, float]:
    """Write a Matroska video without recompressing. Returns the frame count and the first frame's time.

    Frames are timed by when the computer received them, on the recording's clock.
    """
    if out.suffix.lower() != ".mkv":
        raise InputError(f"{out} will be a Matroska video. Give it a name that ends in .mkv.")
    # A crash can cut the last picture short of its end marker.
    pictures = (p for p in read_capture(capture) if p.channel == PICTURE and p.payload.endswith(b"\xff\xd9"))
    count, first_s, last_ms = 0, 0.0, -1
    with (
        output(out, "camera frames", [capture], force=force) as draft,
        av.open(str(draft.path), "w") as container,
    ):
        container.metadata["comment"] = VIDEO_MARK
        stream = container.add_stream("mjpeg", pix_fmt="yuvj420p", time_base=_MILLISECOND)
        for count, (arrival_s, _, jpeg) in enumerate(pictures, 1):
            if count == 1:
                first_s = arrival_s
                with av.open(io.BytesIO(jpeg), "r") as first:
                    stream.width, stream.height = first.streams.video[0].width, first.streams.video[0].height
            packet = av.Packet(jpeg)
            packet.pts = packet.dts = last_ms = max(last_ms + 1, round((arrival_s - first_s) * 1000))
            packet.stream, packet.time_base, packet.is_keyframe = stream, _MILLISECOND, True
            container.mux(packet)
        if not count:
            raise InputError(
                f"{capture} holds no camera frames. They are kept only if the study sets keep_frames_hz."
            )
    return count, first_s
