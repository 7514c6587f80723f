"""Files as LabRecorder writes them for other people's bridges, with signals of a known size."""

from dataclasses import dataclass
from xml.sax.saxutils import escape

import numpy as np

from tests.support import labrecorder as lr
from tests.support.handmade import heartbeats

START_S = 1000.0
_FORMATS = {"float32": "<f4", "double64": "<f8", "int32": "<i4"}


@dataclass
class Outlet:
    """``labels``, ``units`` and ``types`` are lists, or texts with a comma between channels. One fits all."""

    name: str
    type: str
    rate_hz: float
    values: np.ndarray
    labels: object = ""
    units: object = ""
    types: object = ""
    source_id: str = ""
    format: str = "float32"
    label_tag: str = "label"
    times_s: object = None

    def header(self, number):
        count = self.values.shape[1]
        lists = [
            text.split(",") if isinstance(text, str) else text
            for text in (self.labels, self.units, self.types)
        ]
        rows = zip(*(texts * count if len(texts) == 1 else texts for texts in lists), strict=True)
        tag = self.label_tag
        channels = "".join(
            f"<channel><{tag}>{escape(label)}</{tag}><unit>{unit}</unit><type>{kind}</type></channel>"
            for label, unit, kind in rows
        )
        desc = f"<channels>{channels}</channels>"
        return lr.header(number, self.name, count, self.rate_hz, self.format, self.type, self.source_id, desc)


def record(path, *outlets, extra=b""):
    data = lr.START
    for number, outlet in enumerate(outlets, 1):
        count = len(outlet.values)
        times_s = np.arange(count) / (outlet.rate_hz or 1) if outlet.times_s is None else outlet.times_s
        values = np.ascontiguousarray(outlet.values, _FORMATS[outlet.format])
        data += outlet.header(number)
        data += lr.samples(number, START_S + times_s, values)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data + extra)
    return path


def noise(rate_hz, channels, level=0.0, sd=1.0, seconds=12):
    return level + np.random.default_rng(1).normal(0, sd, (int(seconds * rate_hz), channels))


def brain(rate_hz, channels, seconds=12):
    """Microvolts: 10 µV of alpha, whose power is 50 µV², over 4 µV of noise."""
    alpha = 10 * np.sin(2 * np.pi * 10 * np.arange(int(seconds * rate_hz)) / rate_hz)
    return alpha[:, None] + noise(rate_hz, channels, sd=4, seconds=seconds)


def heart(rate_hz, seconds=12):
    """Microvolts, at 72 beats a minute."""
    return heartbeats(np.arange(int(seconds * rate_hz)) / rate_hz, np.arange(0.3, seconds, 60 / 72))[:, None]


def at_rest(rate_hz, per_g=1.0):
    """An accelerometer with gravity along z."""
    return per_g * noise(rate_hz, 3, np.array([0, 0, 1]), 0.01)
