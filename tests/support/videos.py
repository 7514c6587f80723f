"""Reading and writing small videos with PyAV alone, independently of engagekit's reader."""

from fractions import Fraction

import av


def frames_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def write_video(path, frames, times_s=None, *, fps=30, codec="libx264", rotation=0, **options):
    """``rotation`` is the anticlockwise turn, in degrees, with which a player shows the frames."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tick = Fraction(1, fps if times_s is None else 1000)
    if codec == "libx264":
        options = {"preset": "superfast", "crf": "18"} | options
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, fps, options, time_base=tick)
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.bit_rate = 4_000_000
        if rotation:
            stream.set_display_rotation(rotation)
        for number, rgb in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(rgb.copy(), format="rgb24")
            frame.pts, frame.time_base = number if times_s is None else round(times_s[number] * 1000), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
