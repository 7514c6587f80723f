"""Real recordings of two devices as streams, with a known fault planted in one's clock."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engagekit.core import catalog
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo
from tests.support.hearts import HALVES

START_S = 5000.0


def names_in(folder, half):
    """The files of ``ppg_ecg`` in one half of the people."""
    own = HALVES[half]
    rest = ["neurokit_rest"] if half == "held out" else []
    return [*own["bidmc"], *sorted(path.stem for path in folder.glob(f"chu_*_{own['chu']}.npz")), *rest]


def wave(path, kind, name=""):
    """The ``ecg`` or the ``ppg`` of one of those files."""
    data = np.load(path)
    values, rate_hz = data[kind], float(data[f"{kind}_fs"])
    values = values[int(data["beats_lead"])] if values.ndim > 1 else values
    info = StreamInfo(name or kind, kind.upper(), (Channel(kind),), rate_hz, can_drop_samples=False)
    return Stream(info, START_S + np.arange(len(values)) / rate_hz, values[:, None])


def intervals(beats_s, name="strap", every_s=1.0):
    """As a strap sends them: in a notification each second, and stamped on arrival."""
    info = StreamInfo(name, "RR", (Channel("rr", "milliseconds"),))
    stamps_s = np.ceil(beats_s[1:] / every_s) * every_s if every_s else beats_s[1:]
    return Stream(info, stamps_s, np.float32(1000 * np.diff(beats_s))[:, None])


def shaken(folder, name):
    """The accelerometer of ``faros`` or ``physilog``."""
    table = pd.read_csv(folder / f"{name}.csv.xz").dropna(subset="Accel X")
    rate_hz, per_g = {"faros": (100.0, 1000), "physilog": (32.0, 1)}[name]
    values = table[["Accel X", "Accel Y", "Accel Z"]].to_numpy(np.float32) / per_g
    return Stream(
        StreamInfo(name, "Motion", catalog.ACCELERATION, rate_hz), START_S + table["t"].to_numpy(), values
    )


def wrists(folder):
    """By recording: the pulses of CogWear's two wrist devices, with the stamps that each gave."""
    found = {}
    for name, rate_hz in (("empatica", 64), ("samsung", 25)):
        info = StreamInfo(name, "PPG", (Channel("ppg"),), rate_hz)
        for key, rows in pd.read_csv(folder / f"{name}_bvp.csv.xz").groupby("recording"):
            stream = Stream(info, rows["t"].to_numpy(), rows[["value"]].to_numpy())
            found.setdefault(key, []).append(stream)
    return {key: streams for key, streams in found.items() if len(streams) == 2}


def planted(stream, shift_s=0.0, drift_ppm=0.0, step=(0.0, 0.0)):
    """The drift turns about the stream's middle. ``step`` is when, from its start, and by how much."""
    times_s = stream.times_s
    late_s = (
        shift_s + drift_ppm * 1e-6 * (times_s - times_s.mean()) + step[1] * (times_s > times_s[0] + step[0])
    )
    return replace(stream, times_s=times_s + late_s)


def excerpt(stream, start_s, end_s):
    inside = (stream.times_s >= START_S + start_s) & (stream.times_s < START_S + end_s)
    return replace(stream, times_s=stream.times_s[inside], values=stream.values[inside])
