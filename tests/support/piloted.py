"""The pilot's checks on real recordings, which nobody made by its steps: stretches of them stand in."""

import numpy as np
import pandas as pd

from engagekit.acquisition.decode import decode_capture
from engagekit.core import catalog
from engagekit.core.recording import Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.probes.pilot.checks import check_sensors
from engagekit.probes.pilot.checks.evidence import Sensed
from engagekit.probes.pilot.checks.samples import check_rate
from engagekit.probes.pilot.steps import STILL, PilotCue, PilotStep, TakenStep, turn_step
from engagekit.probes.pilot.verdict import PilotCheck
from engagekit.sync.channels.describing import described
from engagekit.sync.quality.kinds import signal_columns
from engagekit.sync.reading import read_recording


def stream_of(kind, channels, rate_hz, values, times_s=None):
    values = np.asarray(values, np.float64).reshape(len(values), -1)
    info = StreamInfo(kind.lower(), kind, tuple(channels), rate_hz, "double64", "engagekit-test")
    return Stream(info, np.arange(len(values)) / rate_hz if times_s is None else times_s, values)


def checked(streams, *steps):
    """The checks by (stream, name)."""
    streams = [described(stream) for stream in streams]
    sensors = [
        Sensed("muse", stream, kind, columns, steps)
        for stream in streams
        for kind, columns in signal_columns(stream.info).items()
    ]
    rates = [check for s in streams if signal_columns(s.info) for check in check_rate("muse", s, steps)]
    return {(c.stream, c.name): c for c in [*rates, *check_sensors(sensors)] if isinstance(c, PilotCheck)}


def still(start_s, seconds=STILL.seconds):
    return TakenStep(STILL, start_s, start_s + seconds)


def turning(start_s, end_s):
    return TakenStep(turn_step("muse"), start_s, end_s)


def blinking(*blinks_s):
    """As if each had been asked for half a second before."""
    start_s, pauses_s = blinks_s[0] - 0.5, [*np.diff(blinks_s), 2.0]
    cues = tuple(PilotCue("", seconds, "blink") for seconds in pauses_s)
    step = PilotStep("blink", "", "", (PilotCue("", 1), *cues))
    return TakenStep(step, start_s - 1, start_s - 1 + step.seconds)


def muse_streams(capture, folder):
    """With times from the first sample."""
    decode_capture("muse", capture, path := folder / f"{capture.name}.xdf")
    streams = [stream for stream in read_recording(path) if signal_columns(stream.info)]
    zero_s = min(stream.times_s[0] for stream in streams)
    return {s.name: Stream(s.info, s.times_s - zero_s, s.values) for s in streams}


MUSE_BLINKS_S = (2.4, 6.0, 6.9, 12.5, 14.2, 14.9)
"""In ``test_eeg_quality``; model-labelled from a plot."""


def heart_streams(path):
    """ECG in millivolts, with the pulse and skin conductance where the file has them."""
    data = np.load(path)
    if "fs" in data:
        return [stream_of("ECG", catalog.ECG, float(data["fs"]), data["ecg"] * 5.0)]
    streams = [stream_of("ECG", catalog.ECG, float(data["ecg_fs"]), data["ecg"] * 1000.0)]
    if "ppg" in data:
        streams.append(stream_of("PPG", [Channel("ppg", "a.u.", "PPG")], float(data["ppg_fs"]), data["ppg"]))
    if "eda" in data:
        streams.append(stream_of("EDA", catalog.EDA, float(data["eda_fs"]), data["eda"]))
    return streams


def cyton_stream(path):
    labels = "Fp1", "Fp2", "C3", "C4", "P7", "P8", "O1", "O2"
    channels = [Channel(label, "microvolts", "EEG") for label in labels]
    return stream_of("EEG", channels, 250, np.loadtxt(path, usecols=range(1, 9)))


def emotiv_stream(path):
    table = pd.read_csv(path).drop(columns="closed")
    return stream_of("EEG", [Channel(label, "microvolts", "EEG") for label in table], 128, table.to_numpy())


def physilog_stream(path):
    table = pd.read_csv(path)
    columns = [f"{sensor} {axis}" for sensor in ("Accel", "Gyro") for axis in "XYZ"]
    return stream_of("IMU", catalog.IMU, 32, table[columns].to_numpy(), table.t.to_numpy())
