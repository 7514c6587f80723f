"""Small recordings whose every value is a known function of time."""

import numpy as np

from engagekit.core import catalog
from engagekit.core.events import EVENTS, Event
from engagekit.core.recording import Recording, Stream
from engagekit.core.streams import Channel, StreamInfo
from engagekit.core.xdf import XdfWriter

START_S = 5000.0


def wave(times_s, hz=10.0):
    return 800 + 20 * np.sin(2 * np.pi * hz * (times_s - START_S))


def heartbeats(times_s, beats_s, width_s=0.012):
    """Microvolts: an R and a T wave at each beat, over a little noise."""
    lag_s = times_s[:, None] - np.asarray(beats_s)
    waves = 1000 * np.exp(-((lag_s / width_s) ** 2)) + 200 * np.exp(-(((lag_s - 0.25) / 0.05) ** 2))
    return waves.sum(axis=1) + np.random.default_rng(0).normal(0, 8, len(times_s))


def stream(name, channels, rate_hz, signal=wave, *, kind="", start_s=START_S, seconds=100, gaps=(), **info):
    """The device's clock runs 0.1% fast, so its samples never fall on a window's grid."""
    if isinstance(channels, int):
        channels = tuple(Channel(f"c{i}") for i in range(channels))
    times_s = start_s + np.arange(int(seconds * rate_hz)) / (rate_hz * 1.001)
    for begin_s, end_s in gaps:
        times_s = times_s[(times_s < START_S + begin_s) | (times_s >= START_S + end_s)]
    values = np.empty((len(times_s), len(channels)))
    values[:] = np.asarray(signal(times_s)).T.reshape(len(times_s), -1) if len(times_s) else 0
    return Stream(StreamInfo(name, kind, channels, rate_hz, "double64", **info), times_s, values)


def eeg(**options):
    return stream("muse_eeg", catalog.EEG, 256, kind="EEG", **options)


def gaze(name, x=500.0):
    return stream(
        name, catalog.GAZE, 30, lambda t: [0 * t + 3, x + t - START_S, *[0 * t + 3] * 5], kind="Gaze"
    )


def markers(texts_by_time, name="cues"):
    info = StreamInfo(name, "Markers", (Channel("marker"),), format="string")
    values = np.array([[text] for text in texts_by_time.values()], dtype=object)
    return Stream(info, START_S + np.array(list(texts_by_time), dtype=float), values)


def opening(participant="P1", **fields):
    return [Event(START_S, "session_start", {"participant": participant, "window_s": 20, **fields})]


def lecture(probes, video="tides", start_s=2.0, position_s=0.0, first_index=0, practice=False, pause_s=2.0):
    """``probes`` maps each onset, in seconds from the start, to its answer; None leaves it unanswered."""
    about = {"video": video, "practice": practice}
    events = [Event(START_S + start_s, "video_start", {**about, "position_s": position_s, "duration_s": 90})]
    for index, (onset_s, answer) in enumerate(probes.items(), first_index):
        position_s += onset_s - start_s
        here = {**about, "probe_index": index, "position_s": position_s}
        events.append(Event(START_S + onset_s, "probe", here))
        start_s = onset_s + pause_s
        if answer:
            events.append(Event(START_S + start_s, "answer", {**here, "answer": answer}))
            events.append(Event(START_S + start_s, "video_resume", here))
    return [*events, Event(START_S + start_s + 1, "video_end", {**about, "position_s": position_s + 1})]


def recording(streams=None, probes=None, participant="P1", **fields):
    events = opening(participant, **fields) + lecture(probes or {30: "2", 60: "4"})
    return Recording([eeg()] if streams is None else streams, events)


def save(made, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with XdfWriter(path) as writer:
        for one in made.streams:
            writer.write(writer.add_stream(one.info), one.times_s, one.values)
        if made.events:
            texts = np.array([[event.encode()] for event in made.events], dtype=object)
            writer.write(writer.add_stream(EVENTS), np.array([e.time_s for e in made.events]), texts)
    return path
