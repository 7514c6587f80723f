"""Pauses in a lecture's speech, found against its own background: level, hiss and music matter little."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.lib.stride_tricks import sliding_window_view

from engagekit.core.arrays import runs
from engagekit.core.progress import Progress, no_progress
from engagekit.core.streams import Array, Floats
from engagekit.core.video import open_video, start_of

STEP_S = 0.01
SHORTEST_PAUSE_S = 0.25
_RATE_HZ = 8000
_STEP = 80  # samples in STEP_S
_FRAME = 256  # samples in each spectrum
_LAG = 3  # steps between the two spectra that are compared
_SPEECH_BINS = slice(300 * _FRAME // _RATE_HZ, 3400 * _FRAME // _RATE_HZ)
_LEAST_CONTRAST_DB = 3.0  # by which speech stands out from its background
_QUIET_SHARE = 0.3  # of the way from the background's level up to the voice's: below it is a pause


@dataclass(frozen=True, slots=True)
class Sound:
    """Two (n,) tracks with a value every ``STEP_S`` from the start of the video. Empty without audio."""

    peak: Floats
    change: Floats
    """How much the speech band's spectrum moves. A voice never holds still; notes and hum do."""


def listen(path: Path, duration_s: float, progress: Progress = no_progress) -> Sound:
    """Decodes in blocks, so memory does not grow with the samples of a long lecture."""
    peaks, changes = [np.empty(0)], [np.empty(0)]
    taper = np.hanning(_FRAME).astype(np.float32)
    # The lead-in centres each compared pair of frames on its step.
    pending = np.zeros((_FRAME + _LAG * _STEP) // 2, np.float32)
    with open_video(path) as container:
        for block in _blocks(container, _RATE_HZ):
            pending = np.concatenate([pending, block])
            if len(pending) < _FRAME + _LAG * _STEP:
                continue
            frames = sliding_window_view(pending, _FRAME)[::_STEP]
            spectra = np.abs(np.fft.rfft(frames * taper)[:, _SPEECH_BINS])
            changes.append(np.square(spectra[_LAG:] - spectra[:-_LAG]).sum(axis=1))
            peaks.append(np.abs(frames[_LAG:, :_STEP]).max(axis=1))
            pending = pending[len(peaks[-1]) * _STEP :]
            progress(sum(map(len, peaks)) * STEP_S, duration_s, "Listening for pauses")
    return Sound(np.concatenate(peaks), np.concatenate(changes))


class ClipReader:
    """Stretches of a lecture's sound, asked for in order. Only the last minute that was decoded is kept."""

    def __init__(self, container: InputContainer, rate_hz: int) -> None:
        self._blocks, self._rate_hz = _blocks(container, rate_hz), rate_hz
        self._kept: Array = np.empty(0, np.float32)
        self._decoded = 0

    def read(self, start_s: float, end_s: float, working: Callable[[], object]) -> Array:
        start, end = round(start_s * self._rate_hz), round(end_s * self._rate_hz)
        while self._decoded < end and (block := next(self._blocks, None)) is not None:
            working()
            self._kept = np.concatenate([self._kept[-60 * self._rate_hz :], block])
            self._decoded += len(block)
        first = self._decoded - len(self._kept)
        assert first <= start
        return self._kept[start - first : end - first]


def _blocks(container: InputContainer, rate_hz: int) -> Iterator[Array]:
    """Mono samples on the video's time line: a late start and holes in the track are filled with silence."""
    if not container.streams.audio:
        return
    stream = container.streams.best("audio")
    assert isinstance(stream, av.AudioStream)
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(template=stream),
        graph.add("aresample", f"{rate_hz}:async=1:first_pts={round(start_of(container) * stream.rate)}"),
        graph.add("aformat", "sample_fmts=flt:channel_layouts=mono"),
        graph.add("abuffersink"),
    ).configure()
    graph.set_audio_frame_size(10 * rate_hz)

    def ready() -> Iterator[Array]:
        try:
            while True:
                yield graph.pull().to_ndarray()[0]
        except (av.BlockingIOError, av.EOFError):
            return

    for number, frame in enumerate(container.decode(stream), 1):
        graph.push(frame)
        if number % 256 == 0:
            yield from ready()
    graph.push(None)
    yield from ready()


def find_pauses(change: Floats) -> Floats:
    """(n, 2): when each pause starts and ends. A silent track, or steady noise, has none."""
    if len(change) < 100:
        return np.empty((0, 2))
    smooth = np.convolve(change, np.full(9, 1 / 9), "same")
    level_db = 10 * np.log10(smooth + 1e-4 * np.percentile(smooth, 90) + 1e-14)
    floor_db, speech_db = _local_levels(level_db)
    spoken = speech_db - floor_db >= _LEAST_CONTRAST_DB
    if spoken.mean() < 0.05:
        return np.empty((0, 2))
    # Where nothing stands out from the background, nobody is speaking.
    quiet = ~spoken | (level_db < floor_db + _QUIET_SHARE * (speech_db - floor_db))
    edges = runs(quiet) * STEP_S
    return np.asarray(edges[edges[:, 1] - edges[:, 0] >= SHORTEST_PAUSE_S])


def _local_levels(level_db: Floats) -> tuple[Floats, Floats]:
    """The background's and the voice's level over the surrounding half minute, since both change."""
    stride, reach = round(5 / STEP_S), round(15 / STEP_S)
    centres = np.arange(0, len(level_db), stride)
    levels = np.array([np.percentile(level_db[max(c - reach, 0) : c + reach], [5, 90]) for c in centres])
    steps = np.arange(len(level_db))
    return np.interp(steps, centres, levels[:, 0]), np.interp(steps, centres, levels[:, 1])
